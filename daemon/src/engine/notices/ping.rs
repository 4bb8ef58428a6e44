//! The ping that shows a monitor that Daylily is alive.

use daylily_connectors::notify::ping;
use daylily_core::units::Period;

use super::Notices;
use crate::Result;

impl Notices {
    /// A daemon that has a fault does not ping, so that the user hears of that too.
    pub fn ping_if_due(&self) -> Result<()> {
        let now = self.cx.now();
        let Some(settings) =
            self.cx.host().config.ping.clone().filter(|_| self.cx.is_daemon() && self.cx.fault().is_none())
        else {
            self.ping_problem.take();
            return Ok(());
        };
        let pace = settings.every.max(Period::seconds(1));
        if now < self.ping_due.get() && self.ping_due.get() <= pace.after(now) {
            return Ok(());
        }
        self.ping_due.set(pace.after(now));
        self.workers.spawn_delivery(
            move |_, cancel| ping(&settings.url, cancel),
            |this, result| {
                this.ping_problem.replace(result.err().map(|failure| format!("the last ping failed: {}", failure.why)));
                Ok(())
            },
        );
        Ok(())
    }
}
