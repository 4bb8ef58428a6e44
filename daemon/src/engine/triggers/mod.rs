//! What starts a procedure by itself: files that arrive and scheduled times.

mod files;
mod own_writes;
mod schedules;
mod switch;
mod unmatched;

use std::{cell::RefCell, collections::BTreeMap, path::PathBuf, rc::Rc, sync::Weak, time::Instant};

use daylily_control::loops::DoubtfulFiles;
use daylily_core::procedure::{Procedure, ProcedureName};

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
            settling: RefCell<BTreeMap<(ProcedureName, PathBuf), files::Settling>>,
            /// The procedures whose workers may be writing in place. A cancelled one does so until it has ended.
            writers: RefCell<Vec<Weak<Procedure>>>,
            doubtful: RefCell<DoubtfulFiles>,
            /// These files trigger nothing. Each has the time at which it counts as having lain still.
            unmatched: RefCell<BTreeMap<(ProcedureName, PathBuf), Instant>>,
            next_times: schedules::NextTimes,
        }
    }
}
