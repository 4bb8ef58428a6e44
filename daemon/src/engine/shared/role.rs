//! What an engine is running as.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use daylily_perception::context::{Context as MachineContext, Uptime};

pub enum Role {
    Daemon {
        page: String,
    },
    /// It has no sensors and no schedules, and it starts no task that was left for the daemon.
    Command,
    /// It is a daemon that starts no sensors, on a machine that is made up.
    Simulation(Machine),
}

/// What the periodic check sees of a simulated machine.
#[derive(Clone)]
pub struct Machine {
    pub root: PathBuf,
    pub uptime: Arc<Mutex<Uptime>>,
}

impl Role {
    /// Returns where the machine's uptime, boots and package changes are read from.
    pub fn machine(&self) -> MachineContext {
        let Self::Simulation(Machine { root, uptime }) = self else { return MachineContext::new("/".as_ref()) };
        let uptime = uptime.clone();
        MachineContext::with_uptime(root, move || *uptime.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
