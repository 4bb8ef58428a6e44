//! From what the sensors report to signals and incidents, and to proposals for sensing better.

mod absence;
mod alert_proposals;
mod causes;
mod clock_jumps;
mod closing;
mod emitted;
mod health;
mod incidents;
mod jobs;
mod metric_history;
mod periodic_check;
mod sensors;
mod series;
mod signals;
mod spool;

use std::{cell::RefCell, rc::Rc};

use daylily_store::Memo;

use self::periodic_check::PeriodicCheck;
use crate::engine::{
    catalog::Catalog,
    notices::Notices,
    proposals::Proposals,
    shared::{Context, Mailbox, part},
    tasks::Tasks,
};

pub use self::{
    causes::stamp,
    incidents::headline,
    jobs::{CronJob, WatchedJob},
    sensors::Report,
};

part! {
    pub struct Sensing {
        uses {
            cx: Rc<Context>,
            mailbox: Mailbox<Self>,
            catalog: Rc<Catalog>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            proposals: Rc<Proposals>,
        }
        owns {
            sensors: RefCell<sensors::Sensors>,
            periodic_check: PeriodicCheck = PeriodicCheck::new(cx.role.machine()),
            series: RefCell<Memo<series::Series>>,
            history: RefCell<metric_history::MetricHistory>,
            causes: RefCell<causes::Causes>,
        }
    }
}
