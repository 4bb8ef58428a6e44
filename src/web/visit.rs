//! What every view needs: the engine, the user's zone and home, and addresses that hold the token.

use std::{fmt::Display, path::Path, sync::Arc};

use daylily_core::files::abbreviate;
use daylily_daemon::{
    Client, Error,
    api::{Request, Status, request},
};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use maud::{Markup, html};

use super::{
    Site,
    receipts::{Receipt, Receipts},
};

pub struct Visit {
    site: Arc<Site>,
    pub zone: TimeZone,
    /// The settings in force may then be older than those in config.toml.
    pub has_broken_config: bool,
    pub is_in_fleet: bool,
    pub status: Status,
    /// Of the action that led here, with its number.
    pub receipt: Option<(u64, Receipt)>,
}

impl Site {
    pub(super) fn call<R: Request>(&self, request: R) -> Result<R::Answer, Error> {
        Client::new(self.home.clone()).call(request)
    }

    pub(super) fn asset(&self, path: &str) -> String {
        format!("{}&start={}", self.gate.link(path), self.started)
    }
}

impl Visit {
    pub(super) fn begin(site: Arc<Site>, receipt: Option<u64>) -> Result<Self, Error> {
        let config = site.home.config();
        Ok(Self {
            status: site.call(request::Glance)?,
            // A mistake in config.toml is among the status's problems.
            has_broken_config: config.is_err(),
            is_in_fleet: config.as_ref().is_ok_and(|config| config.fleet.is_some()),
            zone: config.unwrap_or_default().zone(),
            receipt: receipt.and_then(|number| Some((number, site.receipts.get(number)?))),
            site,
        })
    }

    pub fn call<R: Request>(&self, request: R) -> Result<R::Answer, Error> {
        self.site.call(request)
    }

    pub fn receipts(&self) -> &Receipts {
        &self.site.receipts
    }

    pub fn link(&self, path: impl Display) -> String {
        self.site.gate.link(path)
    }

    pub fn asset(&self, path: &str) -> String {
        self.site.asset(path)
    }

    pub fn path(&self, path: impl AsRef<Path>) -> String {
        abbreviate(path.as_ref(), &self.site.home.user)
    }

    pub fn local(&self, time: Timestamp) -> DateTime {
        self.zone.to_datetime(time)
    }

    /// As short as it can be, seen from today.
    pub fn time(&self, time: Timestamp) -> Markup {
        let (then, today) = (self.local(time), self.local(self.status.now).date());
        let format = match then.date() {
            day if day == today => "today %H:%M",
            day if day.tomorrow().is_ok_and(|next| next == today) => "yesterday %H:%M",
            day if today.tomorrow().is_ok_and(|next| next == day) => "tomorrow %H:%M",
            day if day.year() == today.year() => "%-d %b %H:%M",
            _ => "%-d %b %Y %H:%M",
        };
        html! { time datetime=(format!("{time:.0}")) title=(then.strftime("%A %F %T")) { (then.strftime(format)) } }
    }
}
