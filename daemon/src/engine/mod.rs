//! The engine: one loop that takes inputs and does what is due, and the parts that do the work.
//!
//! Each folder is a part. It owns its state, and is handed the [`Context`] and the lower parts that it uses. It tells
//! the parts above it by an [`Event`](shared::Event). The files beside this one are the loop's own: they alone know
//! every part, and no part knows them.

mod catalog;
mod coordinator;
mod delegation;
mod dispatch;
mod fleet;
mod halting;
mod input;
#[cfg(test)]
mod layer_tests;
mod maintenance;
mod models;
mod notices;
mod parts;
mod phone;
mod policy;
mod preferences;
mod proposals;
mod recovery;
mod repairs;
mod requests;
mod review;
mod routing;
mod runs;
mod sensing;
mod shared;
mod simulator;
mod steering;
mod tasks;
mod triggers;
mod versions;
mod views;

use std::{
    rc::Rc,
    sync::mpsc::Receiver,
    time::{Duration, Instant},
};

use self::{
    parts::Parts,
    shared::{Context, Job, Pool},
};
use crate::{Clock, Home, Result, api::Done, reply::Reply, socket::Greeting};

pub use self::{
    fleet::{Summary, is_always_on},
    input::{EngineHandle, Input},
    maintenance::traces::Traces,
    maintenance::{StoreFiles, restore},
    repairs::agents::patch::apply as apply_patch,
    review::ReviewKind,
    shared::Role,
    shared::diff::of_texts as diff_of_texts,
    simulator::Simulator,
};

/// Timers stand still while the machine sleeps, so the calendar is looked at this often. The gauges come a little more
/// often, and so this seldom wakes the engine.
const LONGEST_WAIT: Duration = Duration::from_secs(34);
/// A duty that fails stays due, and must not keep the engine spinning.
const LEAST_WAIT_AFTER_FAULT: Duration = Duration::from_millis(250);

/// It stays on the thread that started it. Other threads reach it through an [`EngineHandle`].
pub struct Engine {
    cx: Rc<Context>,
    pool: Rc<Pool>,
    parts: Rc<Parts>,
    inputs: Receiver<Input>,
    connections: usize,
    /// These callers wait to hear that a halt has ended all work.
    halting: Vec<Reply<Done>>,
    /// The last recovery left out what it cannot do beside a worker.
    is_recovery_partial: bool,
}

impl Engine {
    /// A daemon returns once its sensors are armed, and catches up when it runs. The caller holds the home's lock.
    pub fn start(home: Home, clock: Clock, role: Role) -> Result<(Self, EngineHandle)> {
        let (cx, pool) = (Rc::new(Context::open(home, clock, role)?), Rc::default());
        let (handle, inputs) = EngineHandle::channel();
        let mut engine = Self {
            parts: Parts::new(&cx, &pool, &handle),
            connections: usize::from(!cx.is_daemon()),
            halting: Vec::new(),
            is_recovery_partial: false,
            cx,
            pool,
            inputs,
        };
        engine.parts.tasks.leave_earlier_to_daemon()?;
        engine.parts.sensing.look_for_downtime()?;
        engine.reload()?;
        engine.resume_watching()?;
        if !matches!(engine.cx.role, Role::Daemon { .. }) {
            engine.catch_up()?;
        }
        Ok((engine, handle))
    }

    /// Does what was left over or fell due while no engine ran.
    fn catch_up(&mut self) -> Result<()> {
        self.resume_work()?;
        if self.cx.restored_from().is_some() {
            self.parts.triggers.queue_what_is_due()?;
        }
        self.do_due_work();
        // A command should see what comes of the failures that were waiting for it.
        while !self.cx.is_daemon() && !self.pool.is_idle() {
            self.turn();
        }
        Ok(())
    }

    pub fn run(mut self) {
        if self.cx.is_daemon() {
            let caught_up = self.catch_up();
            self.cx.note_fault(caught_up);
            self.cx.note_fault(self.parts.maintenance.check_self());
        }
        while !self.is_finished() {
            self.turn();
        }
        if self.cx.is_stopping() {
            self.cx.note_fault(self.recover_interrupted());
        }
    }

    fn is_finished(&self) -> bool {
        match self.cx.is_stopping() {
            true => self.pool.is_idle(),
            false => !self.cx.is_daemon() && self.connections == 0 && self.pool.is_empty(),
        }
    }

    fn turn(&mut self) {
        let input = self.inputs.recv_timeout(self.time_to_wait());
        self.cx.note_fault(self.parts.sensing.look_for_gap());
        if let Ok(input) = input {
            let handled = self.handle(input);
            self.cx.note_fault(handled);
        }
        self.do_due_work();
    }

    fn handle(&mut self, input: Input) -> Result<()> {
        match input {
            Input::Connected(greet) if !self.cx.is_stopping() => {
                self.connections += 1;
                let _ = greet.send(Greeting { pid: std::process::id(), is_daemon: self.cx.is_daemon() });
                self.parts.preferences.refresh().and_then(|()| self.parts.sensing.drain_spool())
            }
            Input::Connected(_) => Ok(()),
            Input::Disconnected => {
                self.connections -= 1;
                Ok(())
            }
            Input::Request(request, reply) => self.serve(request, reply),
            Input::Job(Job { ends, run }) => {
                ends.into_iter().for_each(|worker| self.pool.remove(worker));
                run(&self.parts)
            }
            Input::Stop => {
                tracing::info!("stopping");
                self.cx.begin_stopping();
                self.pool.cancel_all();
                Ok(())
            }
        }
    }

    fn do_due_work(&mut self) {
        if self.cx.is_stopping() {
            return;
        }
        let duties: [fn(&mut Self) -> Result<()>; _] = [
            Self::recover_if_due,
            |engine| engine.parts.preferences.refresh(),
            |engine| engine.parts.sensing.hide_new_secrets(),
            Self::keep_halted,
            |engine| engine.parts.preferences.end_day_if_over(),
            |engine| engine.check_if_due(),
            |engine| engine.parts.triggers.fire_schedules(),
            |engine| engine.parts.proposals.propose_settled_edits(),
            |engine| engine.parts.maintenance.sweep_when_idle(),
            |engine| engine.parts.delegation.watch_steps(),
            |engine| engine.parts.coordinator.take_next_turn(),
            |engine| engine.parts.triggers.take_settled_files(),
            |engine| engine.dispatch(),
            |engine| Ok(engine.cx.store.sync()?),
            |engine| engine.parts.runs.answer_waiters(),
            |engine| engine.parts.fleet.do_due_work(),
            |engine| engine.parts.notices.deliver_if_due(&*engine.parts.phone),
            |engine| engine.parts.phone.keep_listening(),
            |engine| engine.parts.notices.ping_if_due(),
        ];
        for duty in duties {
            let done = duty(self);
            self.cx.note_fault(done);
        }
    }

    fn check_if_due(&self) -> Result<()> {
        if self.parts.sensing.check_if_due()? { self.parts.review.send_digest_if_due() } else { Ok(()) }
    }

    fn time_to_wait(&self) -> Duration {
        let (now, parts) = (self.cx.now(), &self.parts);
        let times = [
            Some(parts.preferences.day_ends_at()),
            parts.triggers.next_scheduled(),
            parts.tasks.next_dispatch(now),
            parts.notices.next_due(),
        ];
        let instants = [
            parts.triggers.next_settled(),
            parts.proposals.next_settled(),
            Some(parts.sensing.next_check()),
            parts.delegation.next_poll(),
            parts.phone.next_connection(),
            parts.fleet.next_due(),
            self.cx.recovery_due(),
        ];
        let by_calendar = times.into_iter().flatten().map(|time| Duration::try_from(time - now).unwrap_or_default());
        let by_timer = instants.into_iter().flatten().map(|instant| instant.saturating_duration_since(Instant::now()));
        match by_calendar.chain(by_timer).fold(LONGEST_WAIT, Duration::min) {
            _ if self.cx.is_stopping() => LONGEST_WAIT,
            wait if self.cx.recovery_due().is_some() => wait.max(LEAST_WAIT_AFTER_FAULT),
            wait => wait,
        }
    }
}
