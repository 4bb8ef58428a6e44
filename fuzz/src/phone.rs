//! What comes from a phone's channel.

use daylily_connectors::notify::{ReplyContent, ntfy::Stream, telegram::Update};
use daylily_control::phone::Command;

pub fn replies(bytes: &[u8]) {
    let mut stream = Stream::default();
    let in_pieces: Vec<_> = bytes.chunks(7).flat_map(|piece| stream.read(piece)).collect();
    assert_eq!(in_pieces, Stream::default().read(bytes));
    assert!(in_pieces.iter().all(|reply| matches!(reply.said, ReplyContent::Tap(_))));

    let text = String::from_utf8_lossy(bytes);
    if let Some(Command::Tell(words) | Command::Ask(words)) = Command::read(&text) {
        assert!(!words.is_empty() && text.contains(&words));
    }
    if let Some((sender, ReplyContent::Words(_))) = serde_json::from_str::<Update>(&text).ok().and_then(Update::said)
        && let Ok(update @ serde_json::Value::Object(_)) = serde_json::from_str(&text)
        && update["message"].is_object()
    {
        assert!(update["message"]["forward_origin"].is_null());
        assert!(update["message"]["chat"].get("id").is_none_or(|chat| *chat == sender));
    }
}
