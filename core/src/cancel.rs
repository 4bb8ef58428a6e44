//! Ending a piece of work from another thread.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// Work either polls the token, or gives it something whose loss ends the work, such as the pipe to a supervisor.
#[derive(Clone, Default)]
pub struct CancelToken(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_cancelled: bool,
    resources: BTreeMap<u64, Box<dyn Send>>,
    next_key: u64,
}

impl CancelToken {
    pub fn cancel(&self) {
        let mut state = self.state();
        state.is_cancelled = true;
        state.resources.clear();
    }

    pub fn is_cancelled(&self) -> bool {
        self.state().is_cancelled
    }

    /// Keeps `resource` until the token is cancelled or the guard is dropped.
    pub fn drop_on_cancel(&self, resource: impl Send + 'static) -> CancelGuard<'_> {
        let mut state = self.state();
        let key = state.next_key;
        state.next_key += 1;
        if !state.is_cancelled {
            state.resources.insert(key, Box::new(resource));
        }
        CancelGuard { token: self, key }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[must_use = "dropping the guard drops the resource"]
pub struct CancelGuard<'a> {
    token: &'a CancelToken,
    key: u64,
}

impl Drop for CancelGuard<'_> {
    fn drop(&mut self) {
        self.token.state().resources.remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{TryRecvError, channel};

    use super::*;

    #[test]
    fn a_resource_goes_with_its_own_guard_or_on_cancelling() {
        let token = CancelToken::default();
        let register = || {
            let (sender, receiver) = channel::<()>();
            (token.drop_on_cancel(sender), move || receiver.try_recv() == Err(TryRecvError::Disconnected))
        };
        let ((first, first_is_gone), (_second, second_is_gone)) = (register(), register());
        drop(first);
        assert!(first_is_gone() && !second_is_gone() && !token.is_cancelled());
        token.cancel();
        let (_late, late_is_gone) = register();
        assert!(second_is_gone() && late_is_gone() && token.is_cancelled());
    }
}
