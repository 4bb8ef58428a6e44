//! When the user is told: quiet hours, pauses after a failed delivery, digests and reminders.

use std::time::Duration;

use daylily_core::{
    preferences::Binding,
    review::{Delivery, Notice},
    units::Period,
};
use jiff::Timestamp;

const GIVE_UP_AFTER: Period = Period::hours(7 * 24);
const LONGEST_PAUSE: Period = Period::seconds(600);
/// More notices than this at once are one digest.
const MAX_SINGLY: usize = 3;
/// A notice that is older than this was held back.
const PROMPTLY: Period = Period::seconds(60);
const WEEK: Period = Period::hours(7 * 24);
const HALT_REMINDER_PACE: Period = Period::hours(24);

pub fn is_muted(bindings: &[Binding], subject: &str, text: &str) -> bool {
    bindings.iter().any(|binding| binding.silences(subject, text))
}

/// Until when a channel with these deliveries waiting is left alone. One failure pauses the whole channel.
pub fn paused_until<'a>(waiting: impl Iterator<Item = &'a Delivery>, now: Timestamp) -> Option<Timestamp> {
    let failed = waiting.filter(|delivery| delivery.attempts > 0);
    failed.map(|delivery| delivery.due).max().filter(|time| *time > now)
}

/// Counts a failed attempt and sets the time of the next. `requested` is the pause that the server asked for.
pub fn put_off(delivery: &mut Delivery, requested: Period, now: Timestamp) {
    let pause = Period::seconds(5 * 4u64.pow(delivery.attempts.min(6))).min(LONGEST_PAUSE);
    delivery.attempts += 1;
    delivery.due = pause.max(requested).after(now);
}

/// The pauses between the attempts to keep one connection open.
#[derive(Clone, Copy, Default)]
pub struct Reconnection {
    failures: u32,
}

impl Reconnection {
    const LONGEST_PAUSE: Duration = Duration::from_secs(120);

    /// A connection that has lasted starts the pauses afresh. Getting through is not enough, since two programs that
    /// poll one bot throw each other out in turn.
    pub fn pause_after(&mut self, lasted: Duration) -> Duration {
        self.failures = if lasted > Self::LONGEST_PAUSE { 0 } else { self.failures.min(8) } + 1;
        Duration::from_secs(1 << (self.failures - 1)).min(Self::LONGEST_PAUSE)
    }
}

/// A notice is given up only when it is old and every channel has been tried.
pub fn is_given_up(notice: &Notice, now: Timestamp) -> bool {
    GIVE_UP_AFTER.after(notice.time) < now && notice.undelivered.iter().all(|delivery| delivery.attempts > 0)
}

/// Whether these notices, none of which has left yet, go as one message.
pub fn go_as_digest(fresh: &[&Notice], now: Timestamp) -> bool {
    fresh.len() > MAX_SINGLY || fresh.iter().any(|notice| PROMPTLY.after(notice.time) < now)
}

/// Returns the time of the ping after this one, if one is due now. One that is too far off means a clock was set back.
pub fn ping(due: Timestamp, every: Period, now: Timestamp) -> Option<Timestamp> {
    let next = every.max(Period::seconds(1)).after(now);
    (due <= now || due > next).then_some(next)
}

/// The weekly digest is due if an item has been waiting since the time that this returns.
pub fn digest_cutoff(last_digest: Option<Timestamp>, now: Timestamp) -> Option<Timestamp> {
    let is_recent = last_digest.is_some_and(|time| (WEEK.before(time)..WEEK.after(time)).contains(&now));
    (!is_recent).then(|| WEEK.before(now))
}

pub fn is_halt_reminder_due(reminded_at: Timestamp, now: Timestamp) -> bool {
    HALT_REMINDER_PACE.after(reminded_at) <= now
}

#[cfg(test)]
mod tests {
    use daylily_core::id::{Id, NoticeId};
    use daylily_signal_schema::Fingerprint;

    use super::*;
    use crate::samples::NOW;

    fn after(seconds: u64) -> Timestamp {
        Period::seconds(seconds).after(NOW)
    }

    fn notice() -> Notice {
        Notice {
            id: NoticeId::from_number(1),
            time: NOW,
            subject: String::new(),
            text: String::new(),
            tasks: None,
            item: None,
            is_answer: false,
            is_code: false,
            is_muted: false,
            undelivered: vec![Delivery { channel: Fingerprint::of([]), due: NOW, attempts: 0, problem: None }],
            is_given_up: false,
        }
    }

    #[test]
    fn pauses_grow_to_a_limit_unless_the_server_asks_for_more() {
        let mut delivery = notice().undelivered.remove(0);
        let dues = [0, 0, 0, 0, 0, 0, 3_600].map(|requested| {
            put_off(&mut delivery, Period::seconds(requested), NOW);
            delivery.due
        });
        assert_eq!(dues, [5, 20, 80, 320, 600, 600, 3_600].map(after));
    }

    #[test]
    fn pauses_between_connections_grow_until_one_lasts() {
        let mut reconnection = Reconnection::default();
        let pauses =
            [0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 600].map(|lasted| reconnection.pause_after(Duration::from_secs(lasted)));
        assert_eq!(pauses.map(|pause| pause.as_secs()), [1, 2, 4, 8, 16, 32, 64, 120, 120, 120, 1]);
    }

    #[test]
    fn a_channel_waits_while_any_of_its_deliveries_is_put_off() {
        let mut waiting = [notice(), notice()].map(|mut notice| notice.undelivered.remove(0));
        assert_eq!(paused_until(waiting.iter(), NOW), None);
        put_off(&mut waiting[0], Period::seconds(0), NOW);
        assert_eq!(paused_until(waiting.iter(), NOW), Some(after(5)));
        assert_eq!(paused_until(waiting.iter(), after(5)), None);
    }

    #[test]
    fn an_old_notice_is_tried_once_before_it_is_given_up() {
        let (mut notice, late) = (notice(), after(8 * 24 * 3_600));
        assert!(!is_given_up(&notice, late));
        notice.undelivered[0].attempts = 1;
        assert!(is_given_up(&notice, late) && !is_given_up(&notice, after(3_600)));
    }

    #[test]
    fn notices_that_are_many_or_late_go_together() {
        let notice = notice();
        assert!(!go_as_digest(&[&notice; 3], after(60)));
        assert!(go_as_digest(&[&notice; 4], NOW) && go_as_digest(&[&notice; 2], after(61)));
    }

    #[test]
    fn a_clock_that_is_set_back_silences_neither_the_ping_nor_the_digest() {
        let (minute, month) = (Period::seconds(60), 30 * 24 * 3_600);
        assert_eq!(
            [NOW, after(30), after(month)].map(|due| ping(due, minute, NOW)),
            [Some(after(60)), None, Some(after(60))]
        );
        assert_eq!(
            [None, Some(NOW), Some(after(month))].map(|last| digest_cutoff(last, NOW).is_some()),
            [true, false, true]
        );
    }
}
