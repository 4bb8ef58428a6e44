//! Adding a channel that takes replies.

use std::time::Duration;

use daylily_connectors::notify::{Button, Fix, Notification, Undelivered, deliver, ntfy, telegram::Bot};
use daylily_control::phone::TEST_BUTTON;
use daylily_core::{
    cancel::CancelToken,
    config::{
        Channel, Config, Medium, SecretSource, ServiceUrl, TELEGRAM,
        edit::{Settings, with_channel},
    },
};
use daylily_executors::{Context, broker::random_token};

use super::{GivenSecret, host_of, refused, usage};
use crate::{Home, Result, error::refuse};

const PAIRING_TIME: Duration = Duration::from_secs(10 * 60);

/// Makes two topics with names that cannot be guessed. Returns the one to subscribe to.
pub fn add_ntfy(home: &Home, server: &ServiceUrl, token: Option<SecretSource>) -> Result<String> {
    let topic = |prefix| random_token().map(|name| format!("{server}/{prefix}-{name}")).trying("make a topic's name");
    let (notices, replies) = (topic("daylily-notices")?, topic("daylily-replies")?);
    let settings = Settings::default().with("by", "ntfy").with("url", &notices).with("replies", &replies);
    let settings = token.iter().fold(settings, Settings::with_secret);
    match ntfy::try_replying(&replies.parse().map_err(usage)?, &CancelToken::default()) {
        Ok(()) => test_and_add(home, &settings).map(|()| notices),
        Err(Undelivered { why, fix: Some(Fix::Secret), .. }) => refuse!(
            "{why}. Buttons carry no token, so run this on the server: ntfy access everyone 'daylily-replies-*' write-only"
        ),
        Err(failure) => refuse!("{failure}"),
    }
}

/// `show_link` gets the address that pairs the chat in which it is opened. Returns that chat.
pub fn add_telegram(
    home: &Home,
    server: Option<&ServiceUrl>,
    token: GivenSecret,
    show_link: impl FnOnce(&str),
) -> Result<i64> {
    if home.config()?.notify.iter().any(|channel| channel.by == Medium::Telegram) {
        refuse!("a Telegram chat is paired already; to pair another, first remove its [[notify]] from config.toml");
    }
    let url = server.map_or_else(|| TELEGRAM.parse().map_err(usage), |server| Ok(server.url().clone()))?;
    let (secret, code) = (token.read(home)?, random_token().trying("make a code")?);
    let chat = Bot::new(url, secret).and_then(|bot| bot.pair(&code, show_link, PAIRING_TIME)).map_err(refused)?;
    let settings = Settings::default().with("by", "telegram").with("chat", chat);
    let settings = server.iter().fold(settings, |settings, server| settings.with("url", server.to_string()));
    test_and_add(home, &settings.with_secret(&token.keep(home, "telegram")?)).map(|()| chat)
}

fn test_and_add(home: &Home, settings: &Settings) -> Result<()> {
    let alone = with_channel("", settings).map_err(usage)?;
    let channel: Channel = Config::parse("the new channel", alone.as_bytes())?.notify.remove(0);
    let test = Notification {
        title: "Daylily: test".to_owned(),
        text: "Daylily's notices come here. Press the button, and the daemon answers.".to_owned(),
        buttons: vec![Button { label: "Test the buttons".to_owned(), data: TEST_BUTTON.to_owned() }],
        ..Notification::default()
    };
    deliver(&channel, &test, &host_of(home)?, &CancelToken::default()).map_err(refused)?;
    home.edit_config(|text| with_channel(text, settings))
}
