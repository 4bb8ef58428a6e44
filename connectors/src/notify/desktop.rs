//! A desktop notification, sent over the session bus.

use std::collections::HashMap;

use daylily_core::cancel::CancelToken;
use zbus::{Variant, connection::Builder};

use super::{Notification, Undelivered, error_detail, fitted, in_time};

const SERVICE: &str = "org.freedesktop.Notifications";
const OBJECT: &str = "/org/freedesktop/Notifications";
const NO_EARLIER_NOTICE: u32 = 0;
const DEFAULT_EXPIRY: i32 = -1;

pub fn show(notification: &Notification, cancel: &CancelToken) -> Result<(), Undelivered> {
    let title = fitted(&notification.title, 250);
    // The body is markup, and the title is not.
    let body = fitted(&notification.text, 4_000).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let (icon, actions, hints) = ("", Vec::<&str>::new(), HashMap::<&str, Variant>::new());
    let arguments = ("Daylily", NO_EARLIER_NOTICE, icon, title, body, actions, hints, DEFAULT_EXPIRY);
    let call = async {
        let bus = Builder::session().build().await?;
        bus.call_method(Some(SERVICE), OBJECT, Some(SERVICE), "Notify", &arguments).await.map(drop)
    };
    in_time("the desktop", cancel, call)?.map_err(|error| {
        Undelivered::because(format!(
            "could not reach the desktop{}; it needs a desktop session, and DBUS_SESSION_BUS_ADDRESS where Daylily is started",
            error_detail(&error.to_string())
        ))
    })
}
