use serde_json::{Value, json};

use super::*;
use crate::mock::{self, Server, response};

/// From the specification's example.
const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

fn notification(title: &str, text: &str) -> Notification {
    Notification {
        id: "n1".into(),
        time: "2027-03-12T09:00:00Z".parse().unwrap(),
        title: title.into(),
        text: text.into(),
        ..Notification::default()
    }
}

fn post(by: &str, notification: &Notification, answer: &str) -> (Result<(), Undelivered>, mock::Request) {
    let server = Server::answering([response(answer, SECRET)]);
    let config = format!("[[notify]]\nby = '{by}'\nurl = '{}topic'\nsecret_env = 'KEY'", server.url);
    let machine = mock::machine("/".as_ref(), &config, &[("KEY", SECRET)]);
    (deliver(&machine.config.notify[0], notification, &machine, &CancelToken::default()), server.request())
}

#[test]
fn the_signature_is_that_of_the_specifications_example() {
    let sign =
        |secret| webhook::signature(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, r#"{"test": 2432232314}"#);
    assert_eq!(sign(SECRET).unwrap(), "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    assert!(sign("whsec_").is_err() && sign("not base64").is_err());
}

#[test]
fn a_webhook_is_signed_with_the_time_of_the_attempt() {
    let before = Timestamp::now().as_second();
    let (result, request) = post("webhook", &notification("Hi", "there"), "204 Fine");
    result.unwrap();
    let data = json!({"id": "n1", "title": "Hi", "text": "there"});
    let expected = json!({"type": "daylily.notice", "timestamp": "2027-03-12T09:00:00Z", "data": data});
    assert_eq!(serde_json::from_str::<Value>(&request.body).unwrap(), expected);
    let time = request.headers["webhook-timestamp"].parse().unwrap();
    assert!((before..=Timestamp::now().as_second()).contains(&time));
    assert_eq!(request.headers["webhook-id"], "n1");
    assert_eq!(request.headers["webhook-signature"], webhook::signature(SECRET, "n1", time, &request.body).unwrap());
}

#[test]
fn ntfy_gets_any_text_as_a_message() {
    let (result, request) = post("ntfy", &notification("é\nb", "one\ntwo ✓"), "200 OK");
    result.unwrap();
    assert_eq!(
        [&request.line, &request.headers["title"], &request.body],
        ["POST /topic", "=?UTF-8?B?w6kgYg==?=", "one\ntwo ✓"]
    );
    assert_eq!(request.headers["authorization"], format!("Bearer {SECRET}"));
    let (_, request) = post("ntfy", &notification("Plain", &"é".repeat(5_000)), "200 OK");
    assert_eq!((request.headers["title"].as_str(), request.body), ("Plain", "é".repeat(1_998) + "…"));
}

#[test]
fn a_refusal_names_only_the_host_and_keeps_the_wait() {
    let why = "127.0.0.1 answered 429 Too Many Requests".to_owned();
    let expected = Undelivered { why, fix: None, retry_after: Some(Duration::from_secs(30)) };
    assert_eq!(post("ntfy", &notification("a", "b"), "429 Slow\nretry-after: 30").0, Err(expected));
}

#[test]
fn a_ping_is_one_get() {
    let server = Server::answering([response("200 OK", ""), response("404 No", "")]);
    let ping = || ping(&server.url.join("uuid").unwrap(), &CancelToken::default());
    assert_eq!((ping(), server.request().line.as_str()), (Ok(()), "GET /uuid"));
    assert_eq!(ping().unwrap_err().to_string(), "127.0.0.1 answered 404 Not Found; check url");
}

#[test]
fn a_command_gets_the_notice_in_variables_and_no_secret() {
    let config = "[[notify]]\nby = 'ntfy'\nurl = 'https://example.com/a'\nsecret_env = 'KEY'";
    let machine = mock::machine("/".as_ref(), config, &[("KEY", SECRET)]);
    command::run("true", &notification("$(a)", "b\0c"), &machine, &CancelToken::default()).unwrap();
    let expected =
        [("DAYLILY_NOTICE_ID", "n1"), ("DAYLILY_TEXT", "b c"), ("DAYLILY_TITLE", "$(a)"), ("PATH", "/usr/bin:/bin")];
    assert_eq!(
        machine.command_variables.take(),
        expected.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    );
}
