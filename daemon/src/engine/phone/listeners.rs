//! Keeping a connection open to each channel that takes replies.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use daylily_connectors::notify::{ChannelEvent, Undelivered, listen};
use daylily_control::notices::Reconnection;
use daylily_core::{cancel::CancelToken, config::Channel};
use daylily_signal_schema::Fingerprint;

use super::{Phone, replies::ReplyPosition};
use crate::{Result, engine::shared::Role};

pub(super) struct Listener {
    channel: Channel,
    state: State,
    reconnection: Reconnection,
}

enum State {
    Listening { cancel: CancelToken, since: Instant },
    Paused { until: Instant },
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let State::Listening { cancel, .. } = &self.state {
            cancel.cancel();
        }
    }
}

impl Phone {
    pub fn next_connection(&self) -> Option<Instant> {
        let until = |listener: &Listener| if let State::Paused { until } = listener.state { Some(until) } else { None };
        self.listeners.borrow().values().filter_map(until).min()
    }

    /// Only the daemon listens. It goes on while it is halted.
    pub fn keep_listening(&self) -> Result<()> {
        if !matches!(self.cx.role, Role::Daemon { .. }) {
            return Ok(());
        }
        let (host, mut listeners, now) = (self.cx.host(), self.listeners.borrow_mut(), Instant::now());
        for (id, _) in listeners.extract_if(.., |_, listener| !host.config.notify.contains(&listener.channel)) {
            self.notices.set_reply_problem(id, None);
        }
        for channel in host.config.notify.iter().filter(|channel| channel.takes_replies()) {
            let listener = listeners.entry(channel.id()).or_insert_with(|| Listener {
                channel: channel.clone(),
                state: State::Paused { until: now },
                reconnection: Reconnection::default(),
            });
            if matches!(listener.state, State::Paused { until } if until <= now) {
                listener.state = State::Listening { cancel: self.connect(&listener.channel)?, since: now };
            }
        }
        Ok(())
    }

    fn connect(&self, channel: &Channel) -> Result<CancelToken> {
        let (channel, id, mailbox) = (channel.clone(), channel.id(), self.workers.mailbox());
        let after = self.cx.store.fact(&id.to_string())?.map(|ReplyPosition(position)| position);
        Ok(self.workers.spawn_connection(
            move |host, cancel| {
                let mut on_event = |event| {
                    let (channel, cancel) = (channel.clone(), cancel.clone());
                    let taken = mailbox.call(move |this| match event {
                        _ if cancel.is_cancelled() || this.cx.is_stopping() => Ok(ControlFlow::Break(())),
                        ChannelEvent::Connected => {
                            this.notices.set_reply_problem(id, None);
                            Ok(ControlFlow::Continue(()))
                        }
                        ChannelEvent::Reply(reply) => this.take_reply(&channel, reply).map(ControlFlow::Continue),
                    });
                    // A reply that could not be stored comes again on the next connection.
                    taken.unwrap_or(ControlFlow::Break(()))
                };
                listen(&channel, after.as_deref(), host, cancel, &mut on_event).err()
            },
            move |this, failure| {
                this.connection_ended(id, failure);
                Ok(())
            },
        ))
    }

    fn connection_ended(&self, id: Fingerprint, failure: Option<Undelivered>) {
        let mut listeners = self.listeners.borrow_mut();
        let Some(listener) = listeners.get_mut(&id) else { return };
        let State::Listening { since, .. } = listener.state else { return };
        let requested = failure.as_ref().and_then(|it| it.retry_after).unwrap_or(Duration::ZERO);
        let pause = listener.reconnection.pause_after(since.elapsed()).max(requested);
        listener.state = State::Paused { until: Instant::now() + pause };
        let problem = failure.map(|it| format!("replies from {} cannot be heard: {it}", listener.channel.label()));
        self.notices.set_reply_problem(id, problem);
    }
}
