//! Preferences: the file, the day's notes, the questions about them, and the nightly pass that writes to the file.

mod file;
mod in_force;
mod lines;
mod night;
mod questions;
mod telling;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use daylily_core::preferences::Document;
use jiff::{Timestamp, civil::Date};

use self::file::FileState;
use crate::engine::{
    catalog::Catalog,
    models::Models,
    notices::Notices,
    policy::Policy,
    shared::{Context, WorkerId, Workers, part},
    tasks::Tasks,
};

part! {
    pub struct Preferences {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            catalog: Rc<Catalog>,
            policy: Rc<Policy>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            models: Rc<Models>,
        }
        owns {
            /// What is in force was worked out for this state of the file, and for this day.
            seen: Cell<Option<(Option<FileState>, Date)>>,
            last_parsed: RefCell<Option<Rc<Document>>>,
            day_ends_at: Cell<Timestamp> = Cell::new(Timestamp::MIN),
            /// This is the worker that last had the model read a day's notes.
            night: Cell<Option<WorkerId>>,
            night_problem: RefCell<Option<String>>,
        }
    }
}
