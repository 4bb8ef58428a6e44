//! A Telegram bot: sending to one chat, and long polling for what that chat says.
//!
//! Text is sent with no markup, so nothing in it needs escaping or can pose as a link to somewhere else.

use std::{ops::ControlFlow, time::Duration};

use daylily_core::{
    cancel::CancelToken,
    secret::Secret,
    words::{excerpt, visible},
};
use reqwest::Client;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};
use url::Url;

use super::{
    ChannelEvent, EventHandler, Fix, Incoming, Notification, ReplyContent, TIMEOUT, Undelivered, fitted, http,
    until_cancelled,
};
use crate::web::{host_of, response::read_up_to};

/// The limit is 4,096 units of UTF-16, and no text has more of those than it has bytes.
const LONGEST_TEXT: usize = 3_800;
const LONGEST_TITLE: usize = 250;
const POLL_SECONDS: u64 = 50;
const MAX_UPDATES: usize = 50;
const MAX_ANSWER_BYTES: usize = 16 << 20;
const LONGEST_PAUSE: u64 = 24 * 3600;

pub struct Bot {
    server: Url,
    token: Secret,
    client: Client,
}

#[derive(Deserialize)]
struct Answer<T> {
    result: Option<T>,
    #[serde(default)]
    description: String,
    parameters: Option<Parameters>,
}

#[derive(Deserialize)]
struct Parameters {
    retry_after: Option<u64>,
}

#[derive(Deserialize)]
pub struct Update {
    update_id: i64,
    message: Option<Message>,
    callback_query: Option<CallbackQuery>,
}

#[derive(Deserialize)]
struct Message {
    chat: Party,
    from: Option<Party>,
    text: Option<String>,
    forward_origin: Option<IgnoredAny>,
    via_bot: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct CallbackQuery {
    id: String,
    from: Party,
    message: Option<Message>,
    data: Option<String>,
}

/// A user or a chat. A user's own chat with the bot has the user's id.
#[derive(Deserialize)]
struct Party {
    id: i64,
    username: Option<String>,
}

impl Update {
    /// Returns what was said, and by whom, if it was said in that user's own chat with the bot.
    pub fn said(self) -> Option<(i64, ReplyContent)> {
        let (sender, chat, said) = match (self.callback_query, self.message) {
            (Some(query), _) => (query.from, query.message?.chat, ReplyContent::Tap(query.data?)),
            (None, Some(message)) if message.forward_origin.is_some() || message.via_bot.is_some() => {
                (message.from?, message.chat, ReplyContent::Forwarded)
            }
            (None, Some(message)) => {
                (message.from?, message.chat, ReplyContent::Words(message.text.unwrap_or_default()))
            }
            (None, None) => return None,
        };
        (sender.id == chat.id).then_some((sender.id, said))
    }

    fn next_offset(&self) -> i64 {
        self.update_id.saturating_add(1)
    }
}

impl Bot {
    pub fn new(server: Url, token: Secret) -> Result<Self, Undelivered> {
        // The token becomes part of a path.
        let is_plain =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !token.expose().split_once(':').is_some_and(|(bot, key)| is_plain(bot) && is_plain(key)) {
            return Err(Undelivered::because("that is not a bot's token; @BotFather gives one like 123456:ABC-def"));
        }
        Ok(Self { client: http::lasting_client(&server)?, server, token })
    }

    /// Shows the link that pairs a chat, waits until it is opened, and returns that chat.
    pub fn pair(self, code: &str, show_link: impl FnOnce(&str), patience: Duration) -> Result<i64, Undelivered> {
        let greeting = ReplyContent::Words(format!("/start {code}"));
        let pairing = async {
            let bot: Party = self.call("getMe", json!({})).await?;
            show_link(&format!("https://t.me/{}?start={code}", bot.username.unwrap_or_default()));
            let mut offset = None;
            loop {
                for update in self.updates(offset, POLL_SECONDS).await? {
                    offset = Some(update.next_offset());
                    if let Some((chat, _)) = update.said().filter(|(_, said)| *said == greeting) {
                        // This confirms all that came before, so that none of it is later taken for a command.
                        return self.updates(offset, 0).await.map(|_| chat);
                    }
                }
            }
        };
        let too_late = |_| Undelivered::because("nobody pressed Start in time, so nothing was set up");
        until_cancelled(&CancelToken::default(), async {
            tokio::time::timeout(patience, pairing).await.map_err(too_late)?
        })
    }

    pub(super) async fn send(&self, chat: i64, notification: &Notification) -> Result<(), Undelivered> {
        let (title, text) = (fitted(&notification.title, LONGEST_TITLE), fitted(&notification.text, LONGEST_TEXT));
        let (title, text) = (title.trim(), text.trim_end());
        let [head, body] = [title, text].map(|part| part.encode_utf16().count());
        let mut entities = vec![json!({"type": "bold", "offset": 0, "length": head})];
        if notification.is_code && body > 0 {
            entities.push(json!({"type": "pre", "offset": head + 1, "length": body}));
        }
        let mut message = json!({
            "chat_id": chat,
            "text": format!("{title}\n{text}"),
            "entities": entities,
            // Telegram would fetch any address that a log line holds.
            "link_preview_options": {"is_disabled": true},
        });
        if !notification.buttons.is_empty() {
            let row = notification.buttons.iter().map(|it| json!({"text": it.label, "callback_data": it.data}));
            message["reply_markup"] = json!({"inline_keyboard": [Value::from_iter(row)]});
        }
        self.call::<IgnoredAny>("sendMessage", message).await.map(drop)
    }

    /// An offset is sent only to confirm what has just come. After a quiet week Telegram numbers its updates afresh,
    /// and an old offset would drop them.
    pub(super) async fn listen(
        &self,
        chat: i64,
        after: Option<&str>,
        on_event: EventHandler<'_>,
    ) -> Result<(), Undelivered> {
        let mut updates = self.updates(None, 0).await?;
        if let Some(taken) = updates.iter().find(|update| Some(&*update.update_id.to_string()) == after) {
            updates = self.updates(Some(taken.next_offset()), 0).await?;
        }
        if on_event(ChannelEvent::Connected).is_break() {
            return Ok(());
        }
        loop {
            let offset = updates.last().map(Update::next_offset);
            for update in updates {
                if self.take(update, chat, on_event).await.is_break() {
                    return Ok(());
                }
            }
            updates = self.updates(offset, POLL_SECONDS).await?;
        }
    }

    async fn take(&self, update: Update, chat: i64, on_event: EventHandler<'_>) -> ControlFlow<()> {
        let (position, query) = (update.update_id.to_string(), update.callback_query.as_ref().map(|it| it.id.clone()));
        let said = update.said().filter(|(sender, _)| *sender == chat);
        let text = if said.is_some() { "" } else { "This chat is not paired, so nothing was done." };
        if let Some((_, said)) = said {
            on_event(ChannelEvent::Reply(Incoming { position, said }))?;
        }
        if let Some(query) = query {
            // This only ends the button's spinner, and fails for a tap that has waited.
            let _ =
                self.call::<IgnoredAny>("answerCallbackQuery", json!({"callback_query_id": query, "text": text})).await;
        }
        ControlFlow::Continue(())
    }

    async fn updates(&self, offset: Option<i64>, seconds: u64) -> Result<Vec<Update>, Undelivered> {
        let kinds = ["message", "callback_query"];
        let mut parameters = json!({"limit": MAX_UPDATES, "timeout": seconds, "allowed_updates": kinds});
        if let Some(offset) = offset {
            parameters["offset"] = offset.into();
        }
        self.call("getUpdates", parameters).await
    }

    async fn call<T: DeserializeOwned>(&self, method: &str, parameters: Value) -> Result<T, Undelivered> {
        let mut url = self.server.clone();
        url.set_path(&format!("{}/bot{}/{method}", self.server.path().trim_end_matches('/'), self.token.expose()));
        let patience = TIMEOUT.0 + Duration::from_secs(parameters["timeout"].as_u64().unwrap_or(0));
        let request = self.client.post(url).timeout(patience).header("content-type", "application/json");
        let failed = |error| http::unreachable(&self.server, &error);
        let response = request.body(parameters.to_string()).send().await.map_err(failed)?;
        let status = response.status();
        let answer =
            serde_json::from_slice::<Answer<T>>(&read_up_to(MAX_ANSWER_BYTES, response).await.map_err(failed)?);
        let (description, parameters) = match answer {
            Ok(Answer { result: Some(result), .. }) if status.is_success() => return Ok(result),
            Ok(answer) => (visible(&excerpt(&self.token.scrub_text(&answer.description), 200)), answer.parameters),
            Err(_) => ("it is no answer of the Bot API".to_owned(), None),
        };
        let fix = match status.as_u16() {
            401 | 404 => Some(Fix::BotToken),
            403 => Some(Fix::Unblock),
            409 => Some(Fix::OwnBot),
            _ => None,
        };
        let pause = parameters.and_then(|it| it.retry_after);
        Err(Undelivered {
            why: format!("{} answered {} ({description})", host_of(&self.server), status.as_u16()),
            fix,
            retry_after: pause.map(|seconds| Duration::from_secs(seconds.min(LONGEST_PAUSE))),
        })
    }
}
