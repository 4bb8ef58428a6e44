//! Reaching a home's engine, or becoming it.

use std::{
    fs::{File, TryLockError},
    path::Path,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use daylily_executors::Context;
use daylily_store::Spool;

use crate::{
    Clock, Error, Home, Result,
    api::{
        Progress, Request, Restored,
        request::{self, AnyRequest},
    },
    engine::{Engine, EngineHandle, Input, Role, StoreFiles, restore},
    error::refuse,
    reply::Encoded,
    socket::{self, Connection},
};

/// How long an engine may hold the lock without answering. It may be waiting for a locked store.
const PATIENCE: Duration = Duration::from_secs(90);

enum Reached {
    Other(Connection),
    Lock(File),
}

fn reach(home: &Home) -> Result<Reached> {
    let (path, started) = (home.state.join("lock"), Instant::now());
    let lock = File::options().create(true).append(true).open(&path).trying_on("open", &path)?;
    while started.elapsed() < PATIENCE {
        match lock.try_lock() {
            Ok(()) => return Ok(Reached::Lock(lock)),
            Err(TryLockError::Error(error)) => Err(error).trying_on("lock", &path)?,
            Err(TryLockError::WouldBlock) => match Connection::open(home) {
                Ok(connection) => return Ok(Reached::Other(connection)),
                Err(_) => thread::sleep(Duration::from_millis(5)),
            },
        }
    }
    refuse!("another Daylily holds {} and does not answer", path.display())
}

/// An engine on a thread of this process.
struct Running {
    engine: EngineHandle,
    thread: JoinHandle<Result<()>>,
}

impl Running {
    fn start(home: &Home, role: Role, lock: File) -> Result<Self> {
        let files = StoreFiles::of(home);
        files.admit()?;
        let (home, clock, (report_start, started)) = (home.clone(), Clock::from_environment()?, mpsc::channel());
        // The engine cannot move between threads, so it starts on its own.
        let thread = thread::Builder::new().spawn(move || {
            let _lock = lock;
            let (engine, handle) = match Engine::start(home.clone(), clock, role) {
                Err(Error::Damaged(why)) => {
                    files.mark_damaged(&why).and_then(|()| files.refuse_if_damaged())?;
                    return Err(Error::Damaged(why));
                }
                started => started?,
            };
            let _server = socket::serve(&home, handle.clone()).trying("open the home's socket")?;
            let identity = files.identity();
            let _ = report_start.send(handle);
            engine.run();
            if files.identity() != identity {
                refuse!("the store in {} was deleted or replaced, so Daylily has stopped", home.state.display());
            }
            files.refuse_if_damaged()
        });
        let thread = thread.map_err(Error::no_thread)?;
        match started.recv() {
            Ok(engine) => Ok(Self { engine, thread }),
            Err(_) => Err(join(thread).err().unwrap_or_else(engine_failed)),
        }
    }

    fn wait(self) -> Result<()> {
        join(self.thread)
    }
}

/// Makes requests of the daemon, or else of an engine of its own, which finishes its work when the client is dropped.
pub struct Client {
    home: Home,
    own: Option<Running>,
}

impl Client {
    pub fn new(home: Home) -> Self {
        Self { home, own: None }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn call<R: Request>(&mut self, request: R) -> Result<R::Answer> {
        self.follow(request, |_| ())
    }

    /// The same, for a request that reports its progress.
    pub fn follow<R: Request>(&mut self, request: R, mut on_progress: impl FnMut(Progress)) -> Result<R::Answer> {
        self.exchange_or_examine(request.into(), &mut on_progress)?.decode()
    }

    fn exchange_or_examine(&mut self, request: AnyRequest, on_progress: &mut dyn FnMut(Progress)) -> Result<Encoded> {
        match self.exchange(request, on_progress) {
            Err(Error::Damaged(why)) => {
                // If that is so, the engine ends, and the next one says how to go on.
                if self.exchange(AnyRequest::ExamineStore, &mut |_| ()).is_err() {
                    self.let_go();
                    self.exchange(AnyRequest::ExamineStore, &mut |_| ())?;
                }
                Err(Error::Damaged(why))
            }
            answer => answer,
        }
    }

    /// Goes back to a backup, or with none to an empty store. It needs no engine, and so no store that works.
    pub fn restore(home: &Home, backup: Option<&Path>) -> Result<Restored> {
        let claim = Daemon::claim(home).map_err(|error| Error::Refused(format!("{error}; stop it first")))?;
        let restored = restore(home, backup)?;
        drop(claim);
        let status = backup.and_then(|_| Self::new(home.clone()).call(request::Status).ok());
        Ok(Restored { would_run: status.map(|status| status.open_tasks), ..restored })
    }

    fn let_go(&mut self) {
        if let Some(own) = self.own.take() {
            let _ = own.engine.send(Input::Disconnected);
            let _ = own.wait();
        }
    }

    fn exchange(&mut self, request: AnyRequest, on_progress: &mut dyn FnMut(Progress)) -> Result<Encoded> {
        let own = match self.own.take() {
            Some(own) => own,
            None => match reach(&self.home)? {
                Reached::Lock(lock) => Running::start(&self.home, Role::Command, lock)?,
                Reached::Other(connection) => {
                    let lost = |_| {
                        Error::Failed(
                            "Daylily stopped before it answered; `daylily status` shows what came of it".into(),
                        )
                    };
                    return connection.exchange(&request, on_progress).map_err(lost)?;
                }
            },
        };
        self.own.insert(own).engine.ask(request, on_progress, || false)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.let_go();
    }
}

/// The engine with its sensors and schedules.
pub struct Daemon(Running);

/// The right to be a home's daemon.
pub struct Claim(Home, File);

impl Claim {
    /// Returns once every sensor is armed.
    pub fn start(self, page: String) -> Result<Daemon> {
        Running::start(&self.0, Role::Daemon { page }, self.1).map(Daemon)
    }
}

impl Daemon {
    /// Waits for a command that holds the home, but not for another daemon.
    pub fn claim(home: &Home) -> Result<Claim> {
        loop {
            match reach(home)? {
                Reached::Lock(lock) => return Ok(Claim(home.clone(), lock)),
                Reached::Other(other) if other.greeting.is_daemon => {
                    refuse!("Daylily is already running for {} (process {})", home.folder.display(), other.greeting.pid)
                }
                Reached::Other(command) => drop(command),
            }
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// A function that asks the daemon to stop, from any thread.
    pub fn stopper(&self) -> impl Fn() + Send + use<> {
        let engine = self.0.engine.clone();
        move || _ = engine.send(Input::Stop)
    }

    pub fn wait(self) -> Result<()> {
        self.0.wait()
    }
}

/// Hands over what `leave` puts in the spool, without waiting for the engine or its store, whatever state they are in.
pub fn report(home: &Home, leave: impl FnOnce(&Spool) -> std::io::Result<()>) -> Result<()> {
    leave(&home.spool()).trying("leave a signal for Daylily")?;
    // If no engine is running, the next one finds it.
    let _ = socket::poke(home);
    Ok(())
}

fn join(thread: JoinHandle<Result<()>>) -> Result<()> {
    thread.join().map_err(|_| engine_failed())?
}

fn engine_failed() -> Error {
    Error::Failed("the engine failed; starting it again loses nothing".into())
}
