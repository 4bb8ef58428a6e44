use std::{io::Write, time::Duration};

use super::*;

const STREAM_START: &str = "HTTP/1.1 200 OK\r\n\r\n: alive\n\n";

#[test]
fn a_status_says_whether_to_try_again() {
    let Err(ModelError::Unavailable { retry_after, .. }) = outcome("openai", response("429 Slow\nretry-after: 7", ""))
    else {
        panic!()
    };
    assert_eq!(retry_after, Some(Duration::from_secs(7)));
    assert!(matches!(outcome("anthropic", response("529 Busy", "")), Err(ModelError::Unavailable { .. })));
    let raw = json!({"type": "error", "error": {"message": "No tools"}}).to_string();
    for (status, body, expected) in [
        ("429 No", json!({"error": {"message": "Spent.", "code": "insufficient_quota"}}), "429: Spent; add credit"),
        ("401 No", json!({"error": {"message": format!("Bad {KEY}")}}), "401: Bad [redacted]; check the key"),
        ("400 No", json!({"error": "tiny does not support tools"}), "set tools = \"json\""),
        (
            "400 No",
            json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}),
            "error: No tools",
        ),
        ("400 No", json!([{"error": {"message": "No signature."}}]), "400: No signature"),
        ("400 No", json!({"error": {"message": "Use /v1/responses."}}), "set api = \"responses\""),
        ("200 OK", json!({"status": "fine"}), "not a model's answer"),
    ] {
        let Err(ModelError::Rejected(why)) = outcome("openai", response(status, body.to_string())) else {
            panic!("{status}")
        };
        assert!(why.contains(expected), "{why}");
    }
}

#[test]
fn an_error_in_a_stream_may_have_been_billed_once_text_has_come() {
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let text = json!({"type": "content_block_delta", "index": 0, "delta": {"text": "It"}});
    assert_eq!(
        outcome("anthropic", stream(&[text, error.clone()])),
        Err(ModelError::Stalled("tiny broke off: Overloaded".into()))
    );
    assert!(matches!(outcome("anthropic", stream(&[error])), Err(ModelError::Unavailable { .. })));
    let failed = |code| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}});
    assert!(matches!(outcome("responses", stream(&[failed("server_error")])), Err(ModelError::Unavailable { .. })));
    assert!(matches!(outcome("responses", stream(&[failed("context_length_exceeded")])), Err(ModelError::Rejected(_))));
}

#[test]
fn an_answer_that_breaks_off_is_never_a_completion() {
    let complete = stream(&[delta(json!({"content": "It"})), finish("stop")]);
    for answer in [
        stream(&[delta(json!({"content": "It"}))]),
        stream(&[delta(json!({"content": "It"})), finish("error")]),
        complete[..complete.len() - 9].to_vec(),
        response("200 OK", "{\"choices\": [{"),
        Vec::new(),
    ] {
        assert!(matches!(outcome("openai", answer), Err(ModelError::Stalled(_))));
    }
}

#[test]
fn silence_and_endless_answers_are_ended() {
    let why = |server: Server, timeout: &str| match ask(&model(&server, "openai", timeout), &prompt()).0 {
        Err(ModelError::Stalled(why)) => why,
        other => panic!("{other:?}"),
    };
    let repeating = |text: String| {
        Server::with(move |mut stream| {
            let _ = stream.write_all(STREAM_START.as_bytes());
            while stream.write_all(text.as_bytes()).is_ok() {}
        })
    };
    assert!(why(Server::stalling_after(STREAM_START), "timeout = '50ms'").contains("was silent for 50ms"));
    assert!(why(repeating(": alive\n\n".into()), "timeout = '50ms'").ends_with("raise timeout if it is slow"));
    assert!(why(repeating("x".repeat(65_536)), "").contains("was cut off"));
}

#[test]
fn cancelling_ends_the_call() {
    let (server, cancel) = (Server::stalling_after(STREAM_START), CancelToken::default());
    let result = complete(&model(&server, "openai", ""), None, &prompt(), &mut |_| cancel.cancel(), &cancel);
    assert_eq!(result, Err(ModelError::Interrupted));
}
