//! The store, the clock and the settings, with the few conditions that hold for the whole engine.

use std::{
    cell::{Cell, OnceCell, RefCell},
    fmt::Display,
    rc::Weak,
    sync::Arc,
};

use daylily_core::id::Id;
use daylily_executors::{Context as _, Host};
use daylily_store::{BlobFolder, Record, Store};
use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::{Event, Halt, Listener, Role, fault::Fault, settings::host_with};
use crate::{Clock, Home, Result, error::refuse};

pub const DATABASE: &str = "daylily.db";
pub const BLOBS: &str = "blobs";

pub struct Context {
    pub home: Home,
    pub role: Role,
    pub store: Store,
    pub blobs: Arc<BlobFolder>,
    clock: Cell<Clock>,
    /// It holds the settings, and is replaced whenever they or the forbidden paths change.
    pub(super) host: RefCell<Arc<Host>>,
    pub(super) config_problem: RefCell<Option<String>>,
    pub(super) halt: Cell<Option<Halt>>,
    pub(super) fault: RefCell<Option<Fault>>,
    is_stopping: Cell<bool>,
    /// It is weak because the listener owns the parts, which own the context.
    listener: OnceCell<Weak<dyn Listener>>,
}

impl Context {
    /// The caller holds the home's lock.
    pub fn open(home: Home, clock: Clock, role: Role) -> Result<Self> {
        let config = home.config()?;
        let store = Store::open(&home.state.join(DATABASE))?;
        let blobs = Arc::new(BlobFolder::new(home.state.join(BLOBS)).trying("open the store's blobs")?);
        Ok(Self {
            host: host_with(config, &home, &blobs).into(),
            home,
            role,
            store,
            blobs,
            clock: clock.into(),
            config_problem: RefCell::default(),
            halt: Cell::default(),
            fault: RefCell::default(),
            is_stopping: Cell::default(),
            listener: OnceCell::new(),
        })
    }

    pub fn set_listener(&self, listener: Weak<dyn Listener>) {
        self.listener.get_or_init(|| listener);
    }

    /// The event is handled before this returns, and so inside the caller's transaction if there is one.
    pub fn announce(&self, event: Event<'_>) -> Result<()> {
        self.listener.get().and_then(Weak::upgrade).map_or(Ok(()), |listener| listener.hear(event))
    }

    /// All of `work` is stored, or none of it. Inside another transaction it is simply part of that.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_outermost = self.begin()?;
        let result = work();
        if is_outermost {
            self.end(result.is_ok())?;
        }
        result
    }

    /// The same, but the disk is waited for only after the dispatch, while the workers make their stages. Until then
    /// nothing may depend on it that a power cut would not take back as well.
    pub fn atomically_unsynced<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.store.deferring_sync(|| self.atomically(work))?
    }

    fn begin(&self) -> Result<bool> {
        let is_outermost = !self.store.in_transaction();
        if is_outermost {
            self.store.begin()?;
        }
        Ok(is_outermost)
    }

    fn end(&self, has_succeeded: bool) -> Result<()> {
        let committed = has_succeeded.then(|| self.store.commit()).transpose();
        if !matches!(committed, Ok(Some(()))) {
            self.store.roll_back()?;
            self.reload()?;
        }
        Ok(committed.map(drop)?)
    }

    /// Reads again whatever is kept in memory as a copy of the store.
    pub fn reload(&self) -> Result<()> {
        self.announce(Event::CopiesStale)?;
        // A halt holds even if it could not be stored.
        self.halt.set(self.halt().or(self.store.fact("")?));
        Ok(())
    }

    pub fn journal(&self, subject: impl Display, event: &str) -> Result<()> {
        Ok(self.store.journal(self.now(), subject, event)?)
    }

    /// Saves a record with an entry in the journal.
    pub fn record<R: Record>(&self, record: &R, event: &str) -> Result<()> {
        self.atomically(|| {
            self.store.save(record)?;
            self.journal(record.id(), event)
        })
    }

    pub fn find<R: Record>(&self, id: R::Id) -> Result<R> {
        match self.store.get(id)? {
            Some(record) => Ok(record),
            None if (1..self.store.next_id::<R>()?.number()).contains(&id.number()) => {
                refuse!("{id} is no longer kept: it was forgotten, or dropped as old history")
            }
            None => refuse!("there is no {id} among the {}", R::TABLE.name()),
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.get()
    }

    pub fn begin_stopping(&self) {
        self.is_stopping.set(true);
    }

    pub fn clock(&self) -> Clock {
        self.clock.get()
    }

    /// Only the simulator does this.
    pub fn set_clock(&self, clock: Clock) {
        self.clock.set(clock);
    }

    pub fn now(&self) -> Timestamp {
        self.clock().now()
    }

    pub fn is_daemon(&self) -> bool {
        !matches!(self.role, Role::Command)
    }

    pub fn zone(&self) -> TimeZone {
        self.host().config.zone()
    }

    pub fn today(&self) -> Date {
        self.now().to_zoned_datetime(self.zone()).date()
    }
}
