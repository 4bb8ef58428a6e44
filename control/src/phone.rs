//! Deciding from a phone: what may be decided there, whether a button still counts, and what a message asks for.

use daylily_core::{
    files::BlobId,
    id::ReviewId,
    review::{Decision, Ruling, Verdict},
    units::Period,
};
use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const BUTTONS_LAST: Period = Period::hours(24);
/// For this long a late tap is still told which item it was for.
const BUTTONS_REMEMBERED: Period = Period::hours(30 * 24);
/// An incident's notice waits this long for its investigation, so that it can come with the repair.
pub const WAIT_FOR_REPAIR: Period = Period::seconds(60);
/// Whoever sends replies that are no buttons gets no more answers than this.
pub const STRAY_ANSWER_PACE: Period = Period::seconds(60);
/// The data of the button on the test notice.
pub const TEST_BUTTON: &str = "test";

/// The buttons of one item on one channel. Each sends back its own secret, and a tap on either spends both.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buttons {
    pub item: ReviewId,
    pub channel: Fingerprint,
    pub content: BlobId,
    pub made_at: Timestamp,
    pub approve: String,
    pub reject: String,
    pub is_spent: bool,
}

/// Why a tap changes nothing.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("{0} is already {state}", state = .1.in_hindsight())]
    Decided(ReviewId, Decision),
    #[error("that button for {0} was used already")]
    Spent(ReviewId),
    #[error("that button for {0} has expired")]
    Expired(ReviewId),
    #[error("{0} has changed since that button was sent")]
    Changed(ReviewId),
}

impl Buttons {
    pub fn ruling_for(&self, channel: Fingerprint, secret: &str) -> Option<Ruling> {
        match secret {
            _ if channel != self.channel => None,
            _ if secret == self.approve => Some(Ruling::Approve { accept_changes: false }),
            _ if secret == self.reject => Some(Ruling::Reject { reason: None }),
            _ => None,
        }
    }

    /// `state` and `content` are the item's as it is now.
    pub fn check(&self, state: Decision, content: BlobId, now: Timestamp) -> Result<(), Refusal> {
        // The first bound is for a clock that was put back.
        let is_fresh = (BUTTONS_LAST.before(self.made_at)..BUTTONS_LAST.after(self.made_at)).contains(&now);
        match state {
            Decision::Pending if self.is_spent => Err(Refusal::Spent(self.item)),
            Decision::Pending if !is_fresh => Err(Refusal::Expired(self.item)),
            Decision::Pending if content != self.content => Err(Refusal::Changed(self.item)),
            Decision::Pending => Ok(()),
            decided => Err(Refusal::Decided(self.item, decided)),
        }
    }

    pub fn is_forgotten(&self, now: Timestamp) -> bool {
        BUTTONS_REMEMBERED.after(self.made_at) < now
    }
}

/// What bears on whether a phone may decide an item.
#[derive(Clone, Copy)]
pub struct Risks {
    pub has_wider_grants: bool,
    pub is_unsandboxed: bool,
    pub verdict: Option<Verdict>,
    /// It asks for leave to act, and the message cannot hold all that it would do.
    pub is_cut_short: bool,
}

impl Risks {
    /// Whoever can read a topic can press its buttons, so these need the machine.
    pub fn why_not_by_phone(self) -> Option<&'static str> {
        let reasons = [
            (self.is_unsandboxed, "it runs outside the sandbox"),
            (self.has_wider_grants, "it asks for more than it has"),
            (self.verdict == Some(Verdict::Regressed), "past runs would come out differently"),
            (self.is_cut_short, "it is too long to show here"),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }
}

/// What the user can say in a paired chat.
#[derive(Debug, PartialEq)]
pub enum Command {
    Status,
    Review,
    Diff(ReviewId),
    Halt,
    Tell(String),
    Ask(String),
}

impl Command {
    /// A phone's keyboard adds a capital and a full stop, and Telegram's menu a slash and the bot's name.
    pub fn read(text: &str) -> Option<Self> {
        let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        let word = word.strip_prefix('/').map_or(word, |word| word.split('@').next().unwrap_or(word));
        match (word.trim_end_matches(['.', '!', '?', ':']).to_lowercase().as_str(), rest.trim()) {
            ("status", "") => Some(Self::Status),
            ("review", "") => Some(Self::Review),
            ("halt", "") => Some(Self::Halt),
            ("diff", id) => id.trim_end_matches('.').to_lowercase().parse().ok().map(Self::Diff),
            ("tell" | "ask", "") => None,
            ("tell", words) => Some(Self::Tell(words.to_owned())),
            ("ask", words) => Some(Self::Ask(words.to_owned())),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::NOW;

    #[test]
    fn a_button_counts_once_for_a_day_on_its_own_channel_and_content() {
        let (item, channel, content) = ("p1".parse().unwrap(), Fingerprint::of(["a"]), BlobId::of(b"shown"));
        let (approve, reject) = ("yes".to_owned(), "no".to_owned());
        let buttons = Buttons { item, channel, content, made_at: NOW, approve, reject, is_spent: false };
        assert_eq!(buttons.ruling_for(channel, "no"), Some(Ruling::Reject { reason: None }));
        assert_eq!([buttons.ruling_for(Fingerprint::of(["b"]), "yes"), buttons.ruling_for(channel, "")], [None, None]);

        let check = |content, hours| buttons.check(Decision::Pending, content, Period::hours(hours).after(NOW));
        assert_eq!([check(content, 23), check(content, 24)], [Ok(()), Err(Refusal::Expired(item))]);
        assert_eq!(check(BlobId::of(b"other"), 0), Err(Refusal::Changed(item)));
        let spent = Buttons { is_spent: true, ..buttons };
        assert_eq!(spent.check(Decision::Pending, content, NOW), Err(Refusal::Spent(item)));
    }

    #[test]
    fn commands_are_read_as_phones_type_them() {
        assert_eq!(
            ["Status.", "/status@home_bot", " STATUS\n"].map(Command::read),
            [const { Some(Command::Status) }; 3]
        );
        assert_eq!(Command::read("Diff P3."), Some(Command::Diff("p3".parse().unwrap())));
        assert_eq!(Command::read("Tell\nNo alerts today"), Some(Command::Tell("No alerts today".into())));
        assert_eq!(["halt the backup", "ask", "diff", "", "/"].map(Command::read), [const { None }; 5]);
    }
}
