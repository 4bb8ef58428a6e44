use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    time::Duration,
};

use super::{Engine, perceiving::Report};
use crate::{
    Error, Result,
    api::{Progress, request::AnyRequest},
    error::trouble_in,
    reply::{AnyReply, Encoded, Frame},
    socket::Greeting,
};

/// A sensor that is this far ahead of the engine waits for it.
const BACKLOG: usize = 32;

pub enum Event {
    Connected(Sender<Greeting>),
    Disconnected,
    Request(AnyRequest, AnyReply),
    /// With the generation of the sensors that it came from.
    Sensed(u32, Report),
    FromWorker(Sequel),
    Stop,
}

/// What the engine is to do with a worker's result.
pub type Sequel = Box<dyn FnOnce(&mut Engine) -> Result<()> + Send>;

#[derive(Clone)]
pub struct Events(SyncSender<Event>);

impl Events {
    pub(super) fn channel() -> (Self, Receiver<Event>) {
        let (sender, receiver) = mpsc::sync_channel(BACKLOG);
        (Self(sender), receiver)
    }

    pub fn send(&self, event: Event) -> Result<()> {
        self.0.send(event).map_err(|_| stopped())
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
        self.send(Event::Request(request, reply))?;
        loop {
            match frames.recv_timeout(Duration::from_millis(100)) {
                Ok(Frame::Answer(answer)) => return answer,
                Ok(Frame::Progress(progress)) => on_progress(progress),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
            }
            if has_left() {
                abandon();
                return Err(stopped());
            }
        }
    }

    /// Has the engine do something for a worker, which waits for the result.
    pub(super) fn on_engine<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, result) = mpsc::channel();
        self.send(Event::FromWorker(Box::new(move |engine| {
            let outcome = work(engine);
            let trouble = trouble_in(&outcome);
            let _ = done.send(outcome);
            trouble
        })))?;
        result.recv().map_err(|_| stopped())?
    }
}

fn stopped() -> Error {
    Error::Failed("the work was cut short; `daylily status` shows what came of it".into())
}
