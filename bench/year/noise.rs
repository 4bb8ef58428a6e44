//! Errors in logs, commands that fail at the prompt, and files saved at any hour. Only a burst means anything.

use anyhow::Result;
use daylily_signal_schema::{Signal, SignalKind, Source};

use crate::world::{MINUTE, World};

pub const LOGS: [&str; 2] = ["/var/log/shop/web.log", "/var/log/shop/worker.log"];
/// For each log.
const STRAYS_A_WEEK: f64 = 3.0;
/// `#` stands for a number.
const STRAYS: [&str; 12] = [
    "ERROR upstream timed out after # ms while reading the response header",
    "ERROR connection reset by peer 10.0.3.#",
    "ERROR could not resolve host cdn#.example.com, will retry",
    "ERROR client sent a malformed request line of # bytes",
    "ERROR deadlock detected in transaction #, rolled back",
    "ERROR TLS handshake with 192.0.2.# failed: unexpected EOF",
    "ERROR thumbnail for upload # skipped: unsupported image format",
    "ERROR rate limit reached, backing off for # s",
    "ERROR session # expired during checkout",
    "ERROR mail to customer # bounced: mailbox full",
    "ERROR broken pipe while streaming export #",
    "ERROR cache entry # has a bad checksum and was dropped",
];
const BURSTS: [&str; 6] = [
    "ERROR relation \"order_items\" does not exist at character #",
    "ERROR payment gateway refused the API key for request #",
    "ERROR too many open files while accepting on socket #",
    "ERROR could not resolve template invoice-#.html, giving up",
    "ERROR connection pool exhausted with # waiting",
    "ERROR certificate for shop.example.com ran out # hours ago",
];
const TYPED: [&str; 6] = ["grep -r TODO src", "git push", "cargo test", "ls /mnt/usb", "make", "ssh nas"];
const SAVED: [&str; 4] = ["work/notes.md", "work/todo.txt", "work/plan.ods", "work/draft-2.md"];

impl World {
    pub fn plan_noise(&mut self) -> Result<()> {
        for day in 0..self.days {
            for (log, hour) in (0..LOGS.len()).flat_map(|log| (0..24).map(move |hour| (log, f64::from(hour)))) {
                if self.chance(STRAYS_A_WEEK / 168.0) {
                    let (time, line) = (self.some_time_on(day, hour..hour + 1.0)?, self.pick(&STRAYS));
                    self.if_awake_at(time, move |world| world.log_error(log, line));
                }
            }
            let acts = if self.holiday.contains(&day) { 0 } else { self.rng.u32(..8) };
            for _ in 0..acts {
                let (time, command) = (self.some_time_on(day, 9.0..22.0)?, self.pick(&TYPED));
                self.if_awake_at(time, move |world| world.fail_at_prompt(command));
                let (time, file) = (self.some_time_on(day, 9.0..22.0)?, self.pick(&SAVED));
                self.if_awake_at(time, move |world| Ok(world.daylily.sense_file(&world.path(file), false)?));
            }
        }
        Ok(())
    }

    pub fn start_burst(&mut self, subject: &str) {
        let log = LOGS.iter().position(|log| *log == subject).unwrap_or_default();
        let (line, minutes) = (BURSTS[self.ledger.drifts.len() % BURSTS.len()], self.between(10.0..40.0));
        for _ in 0..self.rng.u32(10..100) {
            let pause = MINUTE.mul_f64(self.between(0.0..minutes));
            self.after(pause, move |world| world.log_error(log, line));
        }
    }

    /// The sensor passes on only the lines that are errors, each with the fingerprint that it has learned for it.
    fn log_error(&mut self, log: usize, line: &str) -> Result<()> {
        let time = self.now.strftime("%Y-%m-%d %H:%M:%S");
        let line = format!("{time} {}", line.replace('#', &self.rng.u32(2..250).to_string()));
        let pattern = self.learners[log].learn(&line).fingerprint.to_string();
        let signal = Signal::new(SignalKind::TOOL_FAILED, Source::Log, LOGS[log], self.now);
        Ok(self.daylily.sense(vec![signal.with_text(&line).alike_by(&pattern)])?)
    }

    fn fail_at_prompt(&mut self, command: &str) -> Result<()> {
        let signal = Signal::new(SignalKind::TOOL_FAILED, Source::Shell, command, self.now);
        self.home.spool().put(&signal.with_text("exited with status 1 in ~/work").alike_by("1"))?;
        Ok(self.daylily.take_spool()?)
    }
}
