//! What comes to the engine from other threads.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    time::Duration,
};

use super::{
    Parts,
    shared::{Job, Mailbox, Requester, cut_short},
};
use crate::{
    Result,
    api::{Progress, request::AnyRequest},
    reply::{AnyReply, Encoded, Frame},
    socket::Greeting,
};

/// A sensor that is this far ahead of the engine waits for it.
const BACKLOG: usize = 32;

pub enum Input {
    Connected(Sender<Greeting>),
    Disconnected,
    Request(AnyRequest, AnyReply),
    /// It comes from a worker or a sensor.
    Job(Job<Parts>),
    Stop,
}

#[derive(Clone)]
pub struct EngineHandle(SyncSender<Input>);

impl EngineHandle {
    pub(super) fn channel() -> (Self, Receiver<Input>) {
        let (sender, receiver) = mpsc::sync_channel(BACKLOG);
        (Self(sender), receiver)
    }

    pub fn send(&self, input: Input) -> Result<()> {
        self.0.send(input).map_err(|_| cut_short())
    }

    /// `has_left` says whether whoever asked has gone, and is looked at while the answer takes long.
    pub fn ask(
        &self,
        request: AnyRequest,
        mut on_progress: impl FnMut(Progress),
        has_left: impl Fn() -> bool,
    ) -> Result<Encoded> {
        let (reply, frames) = AnyReply::channel();
        let abandon = reply.abandoner();
        self.send(Input::Request(request, reply))?;
        loop {
            match frames.recv_timeout(Duration::from_millis(100)) {
                Ok(Frame::Answer(answer)) => return answer,
                Ok(Frame::Progress(progress)) => on_progress(progress),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(cut_short()),
            }
            if has_left() {
                abandon();
                return Err(cut_short());
            }
        }
    }

    pub(super) fn requester(&self) -> Requester {
        let engine = self.clone();
        Requester::new(move |request| engine.ask(request, |_| (), || false))
    }

    pub(super) fn mailbox<P: 'static>(&self, part: fn(&Parts) -> &P) -> Mailbox<P> {
        let engine = self.clone();
        Mailbox::new(move |Job { ends, run }| {
            engine.send(Input::Job(Job { ends, run: Box::new(move |parts| run(part(parts))) }))
        })
    }
}
