//! The time limit of a specialist that a model leads. Only its own work counts.

use std::{
    sync::mpsc::{RecvTimeoutError, channel},
    thread,
    time::{Duration, Instant},
};

use daylily_core::{
    cancel::CancelToken,
    run::{Failure, Limit},
    units::Period,
};

use super::ToolProxy;
use crate::{
    error::Result,
    sandbox::{Report, Spec, Supervisor},
};

/// The most that all of one specialist's waits may add to its life.
const MOST_WAITING: Period = Period::hours(1);
const POLL: Duration = Duration::from_millis(25);

/// The supervisor cannot tell waiting from work, so it holds only the sum of both limits.
pub fn launch_with_model(
    supervisor: Supervisor,
    spec: &Spec,
    proxy: &dyn ToolProxy,
    cancel: &CancelToken,
) -> Result<Report> {
    let (limit, mut spec) = (spec.limits.timeout, spec.clone());
    spec.limits.timeout = Period(limit.0.saturating_add(MOST_WAITING.0));
    let (started, waited_before, ending) = (Instant::now(), proxy.waited(), &CancelToken::default());
    let is_overdue = || started.elapsed().saturating_sub(proxy.waited().saturating_sub(waited_before)) >= limit.0;
    let (running, ended) = channel::<()>();
    let mut report = thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if cancel.is_cancelled() || is_overdue() {
                    ending.cancel();
                }
            }
        });
        let _running = running;
        supervisor.run(&spec, ending)
    })?;
    if report.failure == Some(Failure::Interrupted) && !cancel.is_cancelled() {
        report.failure = Some(Failure::Limit(Limit::Time(limit)));
    }
    Ok(report)
}
