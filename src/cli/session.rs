use anyhow::Result;
use daylily_core::config::Config;
use daylily_daemon::{
    Home,
    api::{Check, Request, Severity},
};
use serde::Serialize;

use super::{
    progress::TimedClient,
    screen::{self, Screen},
    show,
};

/// One command's way to the engine and to the user.
pub struct Session {
    pub client: TimedClient,
    pub config: Config,
    pub json: bool,
}

impl Session {
    pub fn open(json: bool) -> Result<Self> {
        let home = Home::open()?;
        Ok(Self { config: home.config()?, client: TimedClient::new(home), json })
    }

    /// With the default settings, whatever config.toml holds.
    pub fn unconfigured(json: bool) -> Result<Self> {
        Ok(Self { config: Config::default(), client: TimedClient::new(Home::open()?), json })
    }

    pub fn home(&self) -> &Home {
        self.client.home()
    }

    pub fn screen(&self) -> Screen {
        Screen::new(self.config.zone(), self.home().user.clone())
    }

    pub fn present<T: Serialize + ?Sized>(&self, value: &T, show: impl FnOnce(&mut Screen, &T)) -> Result<()> {
        if self.json {
            return screen::print_json(value);
        }
        let mut screen = self.screen();
        show(&mut screen, value);
        screen.print()
    }

    pub fn fetch<R: Request>(&mut self, request: R, show: impl FnOnce(&mut Screen, &R::Answer)) -> Result<R::Answer> {
        let answer = self.client.call(request)?;
        self.present(&answer, show).map(|()| answer)
    }

    pub fn ask<R: Request>(&mut self, request: R, show: impl FnOnce(&mut Screen, &R::Answer)) -> Result<bool> {
        self.fetch(request, show).map(|_| true)
    }

    pub fn list<T>(
        &mut self,
        request: impl Request<Answer = Vec<T>>,
        show: impl FnOnce(&mut Screen, &[T]),
    ) -> Result<bool> {
        self.ask(request, |screen, rows| show(screen, rows))
    }

    pub fn examine(&mut self, request: impl Request<Answer = Vec<Check>>) -> Result<bool> {
        let checks = self.client.call(request)?;
        self.judge(&checks)
    }

    pub fn judge(&self, checks: &[Check]) -> Result<bool> {
        self.present(checks, show::checks)?;
        Ok(checks.iter().all(|check| check.severity != Severity::Problem))
    }
}
