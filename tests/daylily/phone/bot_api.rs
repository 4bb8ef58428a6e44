//! Telegram's Bot API, as strict as its documentation.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::*;

pub const TOKEN: &str = "123456:ABC-def_1";
pub const OWNER: i64 = 7_000_000_001;

#[derive(Default)]
pub struct State {
    updates: Vec<Value>,
    pub next_update: i64,
    /// A newer poll ends an older one.
    polls: u64,
    sent: VecDeque<Value>,
    pub toasts: Vec<String>,
    pub has_webhook: bool,
    /// The next message is refused for a second.
    pub is_flooded: bool,
    not_before: Option<Instant>,
    /// What a correct client never causes.
    pub mistakes: Vec<String>,
}

pub struct BotApi {
    pub url: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

fn refusal(status: u16, description: &str) -> String {
    let mut body = json!({"ok": false, "error_code": status, "description": description});
    if status == 429 {
        body["parameters"] = json!({"retry_after": 1});
    }
    http(status, "", &body.to_string())
}

fn mistake_in(message: &Value) -> Option<&'static str> {
    let length = message["text"].as_str().unwrap_or_default().trim().encode_utf16().count() as u64;
    let rows = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let buttons: Vec<_> = rows(&message["reply_markup"]["inline_keyboard"]).iter().flat_map(rows).collect();
    let end = |entity: &Value| entity["offset"].as_u64().unwrap() + entity["length"].as_u64().unwrap();
    let checks = [
        (message["chat_id"] != OWNER, "chat not found"),
        (length == 0, "message text is empty"),
        (length > 4096, "message is too long"),
        // With a mode, any of a dozen characters in a log line would have to be escaped.
        (!message["parse_mode"].is_null(), "can't parse entities"),
        (rows(&message["entities"]).iter().any(|entity| end(entity) > length), "entity ends after the end of the text"),
        (buttons.iter().any(|it| !(1..=64).contains(&text(&it["callback_data"]).len())), "BUTTON_DATA_INVALID"),
    ];
    checks.into_iter().find_map(|(is_wrong, mistake)| is_wrong.then_some(mistake))
}

fn respond((state, changed): &(Mutex<State>, Condvar), request: &str) -> String {
    let Some((method, _)) = request.strip_prefix(&format!("POST /bot{TOKEN}/")).and_then(|rest| rest.split_once(' '))
    else {
        return refusal(401, "Unauthorized");
    };
    let given: Value = serde_json::from_str(request.split_once("\r\n\r\n").unwrap().1).unwrap();
    let mut state = state.lock().unwrap();
    let result = match method {
        "getMe" => json!({"id": 123456, "is_bot": true, "first_name": "Home", "username": "home_bot"}),
        "getUpdates" if state.has_webhook => {
            return refusal(409, "Conflict: can't use getUpdates method while webhook is active");
        }
        "getUpdates" => {
            state.updates.retain(|update| update["update_id"].as_i64() >= given["offset"].as_i64());
            state.polls += 1;
            changed.notify_all();
            let (poll, patience) = (state.polls, Duration::from_secs(given["timeout"].as_u64().unwrap_or(0)));
            state =
                changed.wait_timeout_while(state, patience, |it| it.polls == poll && it.updates.is_empty()).unwrap().0;
            if state.polls != poll {
                return refusal(409, "Conflict: terminated by other getUpdates request");
            }
            let wanted = state.updates.iter().filter(|update| update["update_id"].as_i64() >= given["offset"].as_i64());
            wanted.take(given["limit"].as_u64().unwrap_or(100) as usize).cloned().collect()
        }
        "sendMessage" if std::mem::take(&mut state.is_flooded) => {
            state.not_before = Some(Instant::now() + Duration::from_secs(1));
            return refusal(429, "Too Many Requests: retry after 1");
        }
        "sendMessage" => {
            let is_early = state.not_before.is_some_and(|time| Instant::now() < time);
            if let Some(mistake) = mistake_in(&given).or(is_early.then_some("retry_after was not waited for")) {
                state.mistakes.push(mistake.to_owned());
                return refusal(400, &format!("Bad Request: {mistake}"));
            }
            state.sent.push_back(given);
            json!({"message_id": 1, "date": 1, "chat": {"id": OWNER, "type": "private"}})
        }
        "answerCallbackQuery" if text(&given["text"]).chars().count() <= 200 => {
            state.toasts.push(text(&given["text"]));
            json!(true)
        }
        _ => return refusal(404, "Not Found"),
    };
    http(200, "", &json!({"ok": true, "result": result}).to_string())
}

impl BotApi {
    pub fn start() -> Self {
        let shared = Arc::new((Mutex::new(State { next_update: 500, ..State::default() }), Condvar::new()));
        let served = shared.clone();
        let server = Server::start(move |request| respond(&served, request));
        Self { url: format!("http://127.0.0.1:{}", server.port), shared }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    fn push(&self, kind: &str, content: Value) {
        let mut state = self.state();
        state.next_update += 1;
        let update = json!({"update_id": state.next_update, kind: content});
        state.updates.push(update);
        self.shared.1.notify_all();
    }

    /// `more` has further fields of the message.
    pub fn say_as(&self, user: i64, words: &str, more: Value) {
        let mut message =
            json!({"message_id": 1, "date": 1, "from": {"id": user}, "chat": {"id": user}, "text": words});
        message.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.push("message", message);
    }

    pub fn say(&self, words: &str) {
        self.say_as(OWNER, words, Value::Null);
    }

    #[track_caller]
    pub fn tap_as(&self, user: i64, message: &Value, label: &str) {
        let buttons = message["reply_markup"]["inline_keyboard"][0].as_array().unwrap();
        let data = &buttons.iter().find(|button| button["text"] == label).unwrap()["callback_data"];
        let message = json!({"message_id": 1, "date": 1, "chat": {"id": user}});
        self.push("callback_query", json!({"id": "9", "from": {"id": user}, "message": message, "data": data}));
    }

    /// The bot's next message, which must say this.
    #[track_caller]
    pub fn next(&self, words: &str) -> Value {
        let message = wait_for(words, || {
            let mut state = self.state();
            assert_eq!(state.mistakes, [""; 0]);
            state.sent.pop_front()
        });
        assert_mentions(text(&message["text"]), words);
        message
    }
}
