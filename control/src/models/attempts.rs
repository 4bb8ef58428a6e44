//! Whether a call waits for its model, and how often work is put off for one.

use daylily_core::units::Period;
use jiff::Timestamp;

/// A longer wait is not sat out: the work is put off, or the user is told.
const LONGEST_WAIT: Period = Period::seconds(15);
const MAX_ATTEMPTS: usize = 4;
/// Work starts again this often because the model was out of reach.
pub const MAX_WAITS: u8 = 3;

#[derive(Debug, PartialEq, Eq)]
pub enum Attempt {
    Now,
    After(Period),
    /// The call ends, and its work may start again at this time.
    PutOff(Timestamp),
}

/// `free_at` is when the model can next be called, and `attempts` is how often this call has been tried.
pub fn next_attempt(free_at: Timestamp, attempts: usize, now: Timestamp) -> Attempt {
    if free_at > LONGEST_WAIT.after(now) || attempts >= MAX_ATTEMPTS {
        Attempt::PutOff(free_at.max(Period::seconds(1).after(now)))
    } else if free_at > now {
        Attempt::After(Period::between(now, free_at))
    } else {
        Attempt::Now
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::NOW;

    #[test]
    fn a_short_wait_is_sat_out_but_only_a_few_times() {
        let after = |seconds| Period::seconds(seconds).after(NOW);
        assert_eq!(next_attempt(NOW, 3, NOW), Attempt::Now);
        assert_eq!(next_attempt(after(15), 0, NOW), Attempt::After(Period::seconds(15)));
        assert_eq!(next_attempt(after(16), 0, NOW), Attempt::PutOff(after(16)));
        assert_eq!(next_attempt(NOW, 4, NOW), Attempt::PutOff(after(1)));
    }
}
