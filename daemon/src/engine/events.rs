use std::sync::mpsc::{self, Receiver, Sender, SyncSender};

use serde::Serialize;
use serde_json::Value;

use super::{Engine, perceiving::Report};
use crate::{Error, Result, api::Request, socket::Greeting};

/// A sensor that is this far ahead of the engine waits for it.
const BACKLOG: usize = 32;

pub enum Event {
    Connected(Sender<Greeting>),
    Disconnected,
    Request(Request, Reply),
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

    pub fn ask(&self, request: Request) -> Result<Value> {
        let (reply, answer) = mpsc::channel();
        self.send(Event::Request(request, Reply(reply)))?;
        answer.recv().map_err(|_| stopped())?
    }
}

fn stopped() -> Error {
    Error::Failed("the work was cut short; `daylily status` shows what came of it".into())
}

#[derive(Clone)]
pub struct Reply(Sender<Result<Value>>);

impl Reply {
    /// Whoever asked may have gone, and the work stands all the same.
    pub fn send(&self, answer: Result<impl Serialize>) {
        let _ = self.0.send(answer.and_then(|answer| Ok(serde_json::to_value(answer)?)));
    }
}
