//! Making a request of the engine from one of its own workers, for a user who is elsewhere.

use std::sync::Arc;

use crate::{
    Result,
    api::{Request, request::AnyRequest},
    reply::Encoded,
};

#[derive(Clone)]
pub struct Requester(Arc<dyn Fn(AnyRequest) -> Result<Encoded> + Send + Sync>);

impl Requester {
    pub fn new(ask: impl Fn(AnyRequest) -> Result<Encoded> + Send + Sync + 'static) -> Self {
        Self(Arc::new(ask))
    }

    /// It waits for the engine, so it must never be called on the engine's thread.
    pub fn call<R: Request>(&self, request: R) -> Result<R::Answer> {
        self.0(request.into())?.decode()
    }
}
