//! The ping that shows a monitor that Daylily is alive.

use daylily_connectors::notify::ping;
use daylily_control::notices as rules;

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
        let Some(next) = rules::ping(self.ping_due.get(), settings.every, now) else { return Ok(()) };
        self.ping_due.set(next);
        self.workers.spawn_delivery(
            move |_, cancel| ping(&settings.url, cancel),
            |this, result| {
                this.ping_problem.replace(result.err().map(|failure| format!("the last ping failed: {failure}")));
                Ok(())
            },
        );
        Ok(())
    }
}
