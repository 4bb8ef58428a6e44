//! What runs ask of the broker, and what servers answer.

use std::{path::Path, time::Duration};

use daylily_connectors::web::headers;
use daylily_core::{
    config::ServiceUrl,
    files::BlobId,
    run::{Answer, Exchange},
};
use daylily_executors::broker::{recordings, target};
use jiff::Timestamp;

use crate::halves;

const LOCAL: &str = "http://127.0.0.1:1/token/API_URL";

pub fn get(target: &str) -> Exchange {
    Exchange {
        target: target.to_owned(),
        answer: Answer::Error(target.to_owned()),
        ..Exchange::new("GET", "api", BlobId::of(b""))
    }
}

pub fn broker(text: &str) {
    let (asked, answered) = halves(text);
    for address in ["https://example.com", "http://example.com:81/api"] {
        let address: ServiceUrl = address.parse().unwrap();
        if let Some(url) = target::url_below(&address, asked) {
            assert_eq!((url.origin(), url.authority()), (address.url().origin(), address.url().authority()));
            assert!(Path::new(url.path()).starts_with(address.url().path()));
            assert!(url.path().split('/').all(|part| part.to_lowercase().replace("%2e", ".") != ".."));
        }
        for name in ["location", "link"].into_iter().filter(|_| !answered.contains(LOCAL)) {
            let value = target::rerouted(&address, LOCAL, name, answered).unwrap_or_default();
            assert!(value.split(LOCAL).skip(1).all(|rest| rest.is_empty() || rest.starts_with(['/', '?', '>'])));
        }
        assert_ne!(target::moved_to(&address, asked, answered), Some(address));
    }
    // A stand-in for a credential fits any value.
    if !answered.contains("redacted") {
        assert_eq!(recordings::Recordings::new(vec![get(answered), get(asked)]).take(&get(asked)), Some(get(asked)));
    }
}

pub fn headers(text: &str) {
    let wait = headers::wait_in(text, Timestamp::constant(1_800_000_000, 0));
    assert!(wait <= Some(Duration::from_hours(24)));
    if let Ok(seconds @ ..86_400) = text.parse() {
        assert_eq!(wait, Some(Duration::from_secs(seconds)));
    }
    headers::is_text(&headers::content_type(text).0);
    let (kind, encoding) = headers::content_type(&format!("Text/HTML; charset=\"GBK\";{text}"));
    assert_eq!((kind.as_str(), encoding), ("text/html", encoding_rs::GBK));
}
