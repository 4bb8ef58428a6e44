//! What starts a procedure by itself: files that arrive and scheduled times.

mod files;
mod own_writes;
mod schedules;
mod switch;
mod unmatched;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    rc::Rc,
    time::Instant,
};

use daylily_control::loops::DoubtfulFiles;
use daylily_core::{files::Stamp, procedure::ProcedureName};

use crate::engine::{
    catalog::Catalog,
    proposals::Proposals,
    sensing::Sensing,
    shared::{Context, part},
    tasks::Tasks,
};

part! {
    pub struct Triggers {
        uses {
            cx: Rc<Context>,
            catalog: Rc<Catalog>,
            tasks: Rc<Tasks>,
            proposals: Rc<Proposals>,
            sensing: Rc<Sensing>,
        }
        owns {
            /// Each file has the time at which it counts as having lain still, and the state that it must then still be
            /// in.
            settling: RefCell<BTreeMap<(ProcedureName, PathBuf), (Instant, Stamp)>>,
            /// Their runs were cancelled for later ones, which must come even if the procedure writes to them meanwhile.
            owed: RefCell<BTreeSet<(ProcedureName, PathBuf)>>,
            doubtful: RefCell<DoubtfulFiles>,
            /// These files trigger nothing. Each has the time at which it counts as having lain still.
            unmatched: RefCell<BTreeMap<(ProcedureName, PathBuf), Instant>>,
            next_times: schedules::NextTimes,
        }
    }
}
