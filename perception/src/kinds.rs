//! The kinds of signal that only these sensors send.

use daylily_signal_schema::{SignalKind, Source};

/// Who reports on the machine's context.
pub const CONTEXT: Source = Source::Daylily;

pub fn package_changed() -> SignalKind {
    named("package.changed")
}

pub fn system_rebooted() -> SignalKind {
    named("system.rebooted")
}

pub fn system_slept() -> SignalKind {
    named("system.slept")
}

pub fn system_woke() -> SignalKind {
    named("system.woke")
}

pub fn battery_low() -> SignalKind {
    named("battery.low")
}

pub fn metric_recovered() -> SignalKind {
    named("metric.recovered")
}

fn named(name: &str) -> SignalKind {
    name.parse().expect("the names above are valid kinds")
}
