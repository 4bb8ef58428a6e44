//! The engine's state and its loop. Each other file here adds the methods for one job.

mod agents;
mod approvals;
mod cases;
mod checkup;
mod choices;
mod decisions;
mod drafts;
mod errands;
mod events;
mod file_triggers;
mod halting;
mod investigations;
mod keeping;
mod landings;
mod missed;
mod models;
mod notices;
mod perceiving;
mod procedures;
mod proofs;
mod proposals;
mod recovery;
mod remembering;
mod requests;
mod runs;
mod schedules;
mod settings;
mod simulator;
mod skills;
mod snapshots;
mod steering;
mod talking;
mod tasks;
mod trails;
mod trials;
mod views;
mod workers;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, mpsc::Receiver},
    time::{Duration, Instant},
};

use daylily_control::dispatch::Ticket;
use daylily_core::{
    config::Config,
    id::{Id, ProposalId, TaskId},
    procedure::{Procedure, ProcedureName},
    task::Task,
};
use daylily_executors::{Context, Host};
use daylily_store::{BlobFolder, Memo, Record, Store};
use jiff::{Timestamp, civil::Date, tz::TimeZone};

use self::{
    errands::RunningSteps,
    file_triggers::Arrivals,
    halting::Halt,
    notices::Outbox,
    perceiving::{Patrol, Senses, Series},
    proposals::Replays,
    remembering::Mind,
    talking::Turns,
    workers::Workers,
};
pub use self::{
    events::{Event, Events},
    keeping::{StoreFiles, restore},
    simulator::Simulator,
};
use crate::{
    Clock, Error, Home, Result,
    api::{Done, RunReport},
    error::refuse,
    reply::Reply,
    socket::Greeting,
};

/// Timers stand still while the machine sleeps, so the calendar is looked at this often.
const LONGEST_NAP: Duration = Duration::from_secs(30);

/// A duty that fails stays due, and must not keep the engine spinning.
const NAP_IN_TROUBLE: Duration = Duration::from_millis(250);

/// How often running steps are looked at.
const STEP_GLANCE: Duration = Duration::from_millis(250);

pub enum Role {
    Daemon {
        page: String,
    },
    /// No sensors and no schedules, and it starts no task that was left for the daemon.
    Command,
    /// A daemon that starts no sensors, on a machine that is made up.
    Simulation(simulator::Machine),
}

pub struct Engine {
    home: Home,
    clock: Clock,
    role: Role,
    host: Arc<Host>,
    store: Store,
    blobs: Arc<BlobFolder>,
    events: Events,
    inbox: Receiver<Event>,

    // Copies of what is in the store, read again whenever a transaction fails.
    procedures: BTreeMap<ProcedureName, Procedure>,
    tickets: BTreeMap<TaskId, Ticket>,

    /// The runs that steps of errands wait for, each with its errand and the step's place.
    parents: HashMap<TaskId, (TaskId, usize)>,
    halt: Option<Halt>,

    first_own_task: TaskId,
    /// Earlier tasks that a command has let go on, and so runs.
    adopted: HashSet<TaskId>,
    steps: RunningSteps,
    turns: Turns,
    mind: Mind,
    outbox: Outbox,
    /// Those who wait to hear that all has ended.
    halting: Vec<Reply<Done>>,
    workers: Workers,
    waiters: Vec<(TaskId, Reply<RunReport>)>,
    replays: Replays,
    /// Tasks whose requirements are being looked for. They hold their place as running, in memory only.
    looking: HashSet<TaskId>,
    /// Proposals that are being tested against a live service.
    proving: HashSet<ProposalId>,
    senses: Senses,
    series: Memo<Series>,
    patrol: Patrol,
    trails: trails::Trails,
    timetable: schedules::Timetable,
    arrivals: Arrivals,
    day_ends_at: Timestamp,
    connections: usize,
    /// Set when something failed in the background: what it was, and when to recover.
    trouble: Option<(Error, Instant)>,
    /// The tasks that could not be started. They wait for the recovery, and the others go on.
    held_up: HashSet<TaskId>,
    /// The last recovery left out what it cannot do beside a worker.
    is_recovery_partial: bool,
    keeper: keeping::Keeper,
    is_sweep_due: bool,
    is_stopping: bool,
}

impl Engine {
    /// The caller holds the home's lock.
    pub fn start(home: Home, clock: Clock, role: Role) -> Result<(Self, Events)> {
        let config = home.config()?;
        let store = Store::open(&home.state.join(keeping::DATABASE))?;
        let blobs = Arc::new(BlobFolder::new(home.state.join(keeping::BLOBS)).trying("open the store's blobs")?);
        let (events, inbox) = Events::channel();
        let mut engine = Self {
            host: host(&home, config, &blobs),
            first_own_task: store.next_id::<Task>()?,
            connections: usize::from(matches!(role, Role::Command)),
            events: events.clone(),
            procedures: BTreeMap::new(),
            tickets: BTreeMap::new(),
            parents: HashMap::new(),
            halt: None,
            adopted: HashSet::new(),
            steps: RunningSteps::new(),
            turns: Turns::default(),
            mind: Mind::default(),
            outbox: Outbox::default(),
            halting: Vec::new(),
            workers: Workers::default(),
            waiters: Vec::new(),
            replays: Replays::default(),
            looking: HashSet::new(),
            proving: HashSet::new(),
            senses: Senses::default(),
            series: Memo::default(),
            patrol: Patrol::new(&role),
            trails: Default::default(),
            timetable: Default::default(),
            arrivals: Arrivals::default(),
            day_ends_at: Timestamp::MIN,
            trouble: None,
            held_up: HashSet::new(),
            is_recovery_partial: false,
            keeper: Default::default(),
            is_sweep_due: false,
            is_stopping: false,
            home,
            clock,
            role,
            store,
            blobs,
            inbox,
        };
        engine.look_for_downtime()?;
        engine.recover()?;
        if engine.restored_from().is_some() {
            engine.queue_what_is_due()?;
        }
        engine.keep_up();
        // A command should see what comes of the failures that were waiting for it.
        while !engine.is_daemon() && !engine.workers.is_empty() {
            engine.turn();
        }
        Ok((engine, events))
    }

    pub fn run(mut self) {
        while !self.workers.is_empty()
            || !(self.is_stopping || (!self.is_daemon() && self.connections == 0 && self.workers.untethered == 0))
        {
            self.turn();
        }
        if self.is_stopping {
            let wound_up = self.sort_out_interrupted();
            self.survive(wound_up);
        }
    }

    fn turn(&mut self) {
        let event = self.inbox.recv_timeout(self.nap());
        let looked = self.look_for_gap();
        self.survive(looked);
        if let Ok(event) = event {
            let handled = self.handle(event);
            self.survive(handled);
        }
        self.keep_up();
    }

    fn handle(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Connected(greet) if !self.is_stopping => {
                self.connections += 1;
                let _ = greet.send(Greeting { pid: std::process::id(), is_daemon: self.is_daemon() });
                self.refresh_preferences().and_then(|()| self.drain_spool())
            }
            Event::Connected(_) => Ok(()),
            Event::Disconnected => {
                self.connections -= 1;
                Ok(())
            }
            Event::Request(request, reply) => self.serve(request, reply),
            Event::Sensed(generation, report) => self.sensed(generation, report),
            Event::FromWorker(sequel) => sequel(self),
            Event::Stop => {
                tracing::info!("stopping");
                self.is_stopping = true;
                self.workers.cancel_all();
                Ok(())
            }
        }
    }

    /// Does whatever has become due.
    fn keep_up(&mut self) {
        if self.is_stopping {
            return;
        }
        let duties = [
            Self::recover_from_trouble,
            Self::refresh_preferences,
            Self::hide_new_secrets,
            Self::keep_halted,
            Self::end_day_if_over,
            Self::patrol_if_due,
            Self::fire_schedules,
            Self::take_settled_files,
            Self::propose_settled_edits,
            Self::sweep_when_idle,
            Self::watch_steps,
            Self::take_next_turn,
            Self::dispatch,
            Self::answer_waiters,
            Self::deliver_notices,
            Self::ping_if_due,
        ];
        for duty in duties {
            let done = duty(self);
            self.survive(done);
        }
    }

    fn nap(&self) -> Duration {
        let now = self.now();
        let times = [Some(self.day_ends_at), self.next_scheduled(), self.next_dispatch(now), self.next_post()]
            .into_iter()
            .flatten();
        let by_calendar = times.map(|time| Duration::try_from(time - now).unwrap_or_default());
        let instants = [
            self.arrivals.next_due(),
            self.replays.next_due(),
            Some(self.patrol.due),
            self.trouble.as_ref().map(|(_, recover_at)| *recover_at),
            (!self.steps.is_empty()).then(|| Instant::now() + STEP_GLANCE),
        ]
        .into_iter()
        .flatten();
        let by_timer = instants.map(|instant| instant.saturating_duration_since(Instant::now()));
        match by_calendar.chain(by_timer).fold(LONGEST_NAP, Duration::min) {
            _ if self.is_stopping => LONGEST_NAP,
            nap if self.trouble.is_some() => nap.max(NAP_IN_TROUBLE),
            nap => nap,
        }
    }

    /// All of `work` is stored, or none of it. Inside another transaction it is simply part of that.
    fn atomically<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.store.in_transaction() {
            return work(self);
        }
        self.store.begin()?;
        let result = work(self).and_then(|value| Ok(self.store.commit().map(|()| value)?));
        if result.is_err() {
            self.store.roll_back()?;
            self.reload()?;
        }
        result
    }

    /// Saves a record with an entry in the journal.
    fn record<R: Record>(&mut self, record: &R, event: &str) -> Result<()> {
        self.atomically(|engine| {
            engine.store.save(record)?;
            Ok(engine.store.journal(engine.now(), record.id(), event)?)
        })
    }

    fn find<R: Record>(&self, id: R::Id) -> Result<R> {
        match self.store.get(id)? {
            Some(record) => Ok(record),
            None if (1..self.store.next_id::<R>()?.number()).contains(&id.number()) => {
                refuse!("{id} is no longer kept: it was forgotten, or dropped as old history")
            }
            None => refuse!("there is no {id} among the {}", R::TABLE),
        }
    }

    fn procedure(&self, name: &ProcedureName) -> Result<&Procedure> {
        match self.procedures.get(name) {
            Some(procedure) => Ok(procedure),
            None if self.home.procedure(name).is_dir() => {
                refuse!("{name} has no approved version yet; run `daylily propose {name}` and approve it")
            }
            None => refuse!("there is no procedure {name}; `daylily status` lists them, and `daylily add` makes one"),
        }
    }

    fn is_daemon(&self) -> bool {
        !matches!(self.role, Role::Command)
    }

    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    fn zone(&self) -> TimeZone {
        self.host.config.zone()
    }

    fn today(&self) -> Date {
        self.now().to_zoned_datetime(self.zone()).date()
    }
}

fn host(home: &Home, config: Config, blobs: &Arc<BlobFolder>) -> Arc<Host> {
    Arc::new(Host::new(home.user.clone(), home.own_paths(), home.state.join("stages"), config, blobs.clone()))
}
