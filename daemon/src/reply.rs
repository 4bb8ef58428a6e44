//! The way back from the engine to whoever asked.
//!
//! Answers of all types share one channel and one socket, so they travel encoded. Both ends are typed by the table in
//! [`crate::api::request`].

use std::{
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, Sender},
    },
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};

use crate::{Error, Result, api::Progress};

/// One message from the engine.
#[derive(Serialize, Deserialize)]
pub enum Frame {
    Progress(Progress),
    Answer(Result<Encoded>),
}

/// An answer on its way. Nothing can be read from it until it is decoded.
#[derive(Serialize, Deserialize)]
pub struct Encoded(Box<RawValue>);

impl Encoded {
    pub fn decode<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_str(self.0.get()).map_err(|error| {
            Error::Failed(format!("the daemon's answer cannot be read; if Daylily was upgraded, restart it ({error})"))
        })
    }
}

/// The reply to a request of any type. It can only carry an error.
#[derive(Clone)]
pub struct AnyReply {
    frames: Sender<Frame>,
    is_abandoned: Arc<AtomicBool>,
}

impl AnyReply {
    pub fn channel() -> (Self, Receiver<Frame>) {
        let (frames, receiver) = mpsc::channel();
        (Self { frames, is_abandoned: Arc::default() }, receiver)
    }

    pub fn typed<T>(self) -> Reply<T> {
        Reply(self, PhantomData)
    }

    pub fn fail(&self, error: Error) {
        self.send(Frame::Answer(Err(error)));
    }

    /// Returns a function that marks the reply as abandoned. It does not keep the channel open, as a clone would.
    pub fn abandoner(&self) -> impl Fn() + use<> {
        let is_abandoned = self.is_abandoned.clone();
        move || is_abandoned.store(true, Ordering::Relaxed)
    }

    /// Whoever asked may have gone, and the work stands all the same.
    fn send(&self, frame: Frame) {
        let _ = self.frames.send(frame);
    }
}

/// The reply to a request whose answer is a `T`.
pub struct Reply<T>(AnyReply, PhantomData<fn(T)>);

impl<T> Clone for Reply<T> {
    fn clone(&self) -> Self {
        self.0.clone().typed()
    }
}

impl<T: Serialize> Reply<T> {
    pub fn answer(&self, answer: T) {
        self.send(Ok(answer));
    }

    pub fn send(&self, answer: Result<T>) {
        self.0.send(Frame::Answer(answer.and_then(|answer| Ok(Encoded(to_raw_value(&answer)?)))));
    }

    pub fn show(&self, progress: Progress) {
        self.0.send(Frame::Progress(progress));
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.is_abandoned.load(Ordering::Relaxed)
    }
}
