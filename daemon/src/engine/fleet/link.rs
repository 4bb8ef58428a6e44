//! The thread that holds the connection, and the way to have it do something.

use std::time::Instant;

use daylily_connectors::{
    ConnectorError,
    fleet::{Key, Link, Next, Receiver, Sender, channel},
};
use daylily_control::notices::Reconnection;
use daylily_core::{cancel::CancelToken, config, units::Period};
use daylily_executors::Host;

use super::Fleet;
use crate::{Result, engine::shared::Mailbox};

/// Why the server could not be used, in words for the user.
pub(super) type Outage = String;
pub(super) type LinkResult<T> = std::result::Result<T, ConnectorError>;

/// It runs on the link's thread, or else hears why it cannot. It returns what is to follow on the engine's, and what
/// has gone wrong.
type Job = Box<dyn FnOnce(std::result::Result<&mut Link, &Outage>) -> (Callback, Option<Outage>) + Send>;
type Callback = Box<dyn FnOnce(&Fleet) -> Result<()> + Send>;

#[derive(Default)]
pub(super) struct LinkState {
    /// All else here is for these settings.
    settings: Option<config::Fleet>,
    connection: Option<Connection>,
    reconnection: Reconnection,
    retry_at: Option<Instant>,
    down_since: Option<Instant>,
}

struct Connection {
    jobs: Sender<Job>,
    cancel: CancelToken,
    began: Instant,
    up_since: Option<Instant>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl Fleet {
    pub(super) fn follow_settings(&self) {
        let (settings, mut link) = (&self.cx.host().config.fleet, self.link.borrow_mut());
        if link.settings != *settings {
            *link = LinkState { settings: settings.clone(), ..LinkState::default() };
            self.published.take();
        }
    }

    pub(super) fn up_since(&self) -> Option<Instant> {
        self.link.borrow().connection.as_ref()?.up_since
    }

    pub(super) fn next_connection(&self) -> Option<Instant> {
        self.link.borrow().retry_at.filter(|_| self.is_member())
    }

    pub(super) fn connect_if_due(&self, settings: &config::Fleet) {
        if self.next_connection().is_none_or(|time| time <= Instant::now()) {
            self.jobs(settings);
        }
    }

    /// Jobs run in order. One that finds no connection makes one, and one that fails ends it.
    pub(super) fn on_link<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Link) -> LinkResult<T> + Send + 'static,
        then: impl FnOnce(&Self, std::result::Result<T, Outage>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let job: Job = Box::new(move |link| {
            let result = link.map_err(Clone::clone).and_then(|link| work(link).map_err(|error| error.to_string()));
            let outage = result.as_ref().err().cloned();
            (Box::new(move |this| then(this, result)), outage)
        });
        self.follow_settings();
        // The other end lasts until the engine has heard that the connection is over.
        let _ = self.jobs(&self.settings()?).send(job);
        Ok(())
    }

    /// This is for work that the next connection makes up for, if it fails.
    pub(super) fn try_on_link(&self, work: impl FnOnce(&mut Link) -> LinkResult<()> + Send + 'static) -> Result<()> {
        self.on_link(work, |_, _| Ok(()))
    }

    fn jobs(&self, settings: &config::Fleet) -> Sender<Job> {
        let mut link = self.link.borrow_mut();
        link.retry_at = None;
        let connection = link.connection.get_or_insert_with(|| {
            let ((jobs, mut queue), settings, mailbox) = (channel(), settings.clone(), self.workers.mailbox());
            let cancel = self.workers.spawn_connection(
                move |host, cancel| {
                    // The library's own log would repeat each failure, and in its own words.
                    let _quiet = tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new());
                    (serve(&settings, host, cancel, &mut queue, &mailbox).err(), queue)
                },
                |this, (outage, queue)| this.link_ended(&outage.unwrap_or_default(), queue),
            );
            Connection { jobs, cancel, began: Instant::now(), up_since: None }
        });
        connection.jobs.clone()
    }

    fn link_came_up(&self) -> Result<()> {
        let was_down = {
            let mut link = self.link.borrow_mut();
            link.connection.iter_mut().for_each(|connection| connection.up_since = Some(Instant::now()));
            link.down_since.take().is_some()
        };
        if was_down {
            tracing::info!("the fleet's server can be reached again");
        }
        // The server may have lost all that it had.
        self.published.take();
        self.send_waiting_orders()?;
        self.note_server_back()
    }

    fn link_ended(&self, outage: &Outage, mut queue: Receiver<Job>) -> Result<()> {
        let (heartbeat, now) = (self.settings()?.heartbeat, Instant::now());
        let down_since = {
            let mut link = self.link.borrow_mut();
            let lasted = link.connection.take().map(|connection| now - connection.began).unwrap_or_default();
            // It must be back before the others take it for silent.
            link.retry_at = Some(now + link.reconnection.pause_after(lasted).min(heartbeat.0));
            if link.down_since.is_none() {
                tracing::warn!("the fleet is out of reach: {outage}");
            }
            *link.down_since.get_or_insert(now)
        };
        let results: Vec<_> =
            std::iter::from_fn(|| queue.try_recv().ok()).map(|job| job(Err(outage)).0(self)).collect();
        self.note_server_away(Period(now - down_since), outage)?;
        results.into_iter().collect()
    }
}

/// It returns `Ok` when the engine no longer wants the connection.
fn serve(
    settings: &config::Fleet,
    host: &Host,
    cancel: &CancelToken,
    queue: &mut Receiver<Job>,
    mailbox: &Mailbox<Fleet>,
) -> std::result::Result<(), Outage> {
    let words = |error: ConnectorError| error.to_string();
    let source = settings.key().ok_or("config.toml names no key")?;
    let key = Key::new(&host.secret(&source, cancel).map_err(|error| error.to_string())?).map_err(words)?;
    let mut link = Link::open(settings, key, host, cancel).map_err(words)?;
    link.make_streams().and_then(|()| link.receive_for(&settings.machine)).map_err(words)?;
    let (mut callback, mut outage): (Callback, _) = (Box::new(Fleet::link_came_up), None);
    loop {
        let cancel = cancel.clone();
        let _ = mailbox
            .post(move |this| if cancel.is_cancelled() || this.cx.is_stopping() { Ok(()) } else { callback(this) });
        outage.map_or(Ok(()), Err)?;
        (callback, outage) = match link.next(queue).map_err(words)? {
            Next::Job(job) => job(Ok(&mut link)),
            Next::Mail(mail, receipt) => {
                (Box::new(move |this: &Fleet| this.take_mail(&mail, receipt)) as Callback, None)
            }
            Next::End => return Ok(()),
        };
    }
}
