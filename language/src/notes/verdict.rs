//! Weighs the clauses of a message against its horizon.

use daylily_core::preferences::NoteKind;
use jiff::civil::Date;

use super::{
    Reading,
    clause::{Clause, Force, Mood},
    dates::{Shape, mention},
    horizon::{Clarity, Horizon, horizon},
    lexicon::{mood::*, standing::*, time::*},
    phrases::{Phrases, tails},
};

pub fn verdict(clauses: &[Clause], today: Date) -> Reading {
    let message = Message(clauses.iter().collect());
    let has_rule = message.force() >= Force::Firm;
    let is_timed = |clause: &&Clause| !(is_history(clause) || (has_rule && is_separate_request(clause)));
    let timed: Vec<_> = message.0.iter().copied().filter(is_timed).collect();
    let kind = match horizon(&timed, today) {
        Some(horizon) => match message.with_horizon(horizon) {
            NoteKind::Temporary => return Reading { kind: NoteKind::Temporary, until: horizon.last_day },
            kind => kind,
        },
        None => message.without_horizon(),
    };
    Reading { kind, until: None }
}

/// The reading of a message that [`verdict`] would drop or ask about, though its sentence `rule` is one for code to
/// enforce. A rule that comes with a task, as in "tidy up but don't touch this", is not meant to last.
pub fn verdict_on_rule(clauses: &[Clause], rule: &[Clause], is_readable: bool, today: Date) -> Option<Reading> {
    let message = Message(clauses.iter().filter(|clause| !clause.is_request()).chain(rule).collect());
    let rule = Message(rule.iter().collect());
    let is_task = |clause: &&&Clause| {
        matches!(clause.mood, Mood::Order | Mood::OneOff)
            && clause.force <= Force::Possible
            && !BAN.found_in(&clause.words)
    };
    let has_task = rule.0.iter().filter(is_task).any(|clause| !POLICY_VERB.starts(&clause.words)) && rule.0.len() > 1;
    let is_for_one_task = (has_task || rule.says(THIS_ONE)) && rule.force() < Force::Firm;
    let recurs = rule.force() >= Force::Firm && rule.says(CONDITION);
    let may_pass = is_for_one_task || message.may_pass() || rule.says(ONE_OFF);
    match horizon(&message.0, today).filter(|_| !recurs) {
        _ if is_for_one_task && !is_readable => None,
        Some(horizon) => Some(Reading { kind: NoteKind::Temporary, until: horizon.last_day }),
        None => Some(Reading::undated(if may_pass { NoteKind::Temporary } else { NoteKind::Lasting })),
    }
}

/// Whether something shows that the words are for this moment. To find no sign of a rule is not to know that.
pub fn is_surely_passing(clauses: &[Clause], today: Date) -> bool {
    let is_dated = |clause: &Clause| {
        tails(&clause.words).any(|tail| mention(tail, today).is_some_and(|it| it.shape != Shape::Length))
    };
    let marks_occasion =
        |clause: &Clause| clause.mood == Mood::Question || ONE_OFF.found_in(&clause.words) || is_dated(clause);
    let is_about_one_thing = |clause: &Clause| {
        OF_THE_MOMENT.found_in(&clause.words) || (clause.is_request() && ONE_THING.found_in(&clause.words))
    };
    let details_one_off = clauses.len() > 1 && Message(clauses.iter().collect()).opens_with_one_off();
    details_one_off
        || clauses.iter().any(marks_occasion)
        || clauses.iter().all(|clause| !clause.is_own() || is_about_one_thing(clause))
}

/// "You did it well today" dates what happened, and not what is wanted.
fn is_history(clause: &Clause) -> bool {
    matches!(clause.mood, Mood::Distant | Mood::Remark)
        && PAST.found_in(&clause.words)
        && !ENDING.found_in(&clause.words)
}

/// In "Send it today. I prefer PDF" the day belongs to the request.
fn is_separate_request(clause: &Clause) -> bool {
    clause.is_request() && ![ENDING, JUST_FOR, REFERS_BACK].iter().any(|phrases| phrases.found_in(&clause.words))
}

struct Message<'a>(Vec<&'a Clause>);

impl Message<'_> {
    fn without_horizon(&self) -> NoteKind {
        let has_request = self.0.iter().any(|clause| clause.is_request());
        match self.force() {
            Force::Permanent if !self.0.iter().any(|clause| clause.stands_alone() && clause.is_own()) => NoteKind::None,
            Force::Permanent if self.is_an_outburst() => NoteKind::Unsure,
            Force::Permanent => NoteKind::Lasting,
            Force::Firm if self.may_pass() || self.says(ONE_OFF) || self.is_an_outburst() => NoteKind::Unsure,
            Force::Firm => NoteKind::Lasting,
            _ if self.says(ONE_OFF) => NoteKind::None,
            Force::Likely if has_request && self.opens_with_one_off() => NoteKind::None,
            Force::Likely if self.may_pass() || (has_request && !self.has_condition()) => NoteKind::Unsure,
            Force::Likely => NoteKind::Lasting,
            Force::Terse if self.gives_no_reason() && !self.may_pass() && !self.says(OCCASION) => NoteKind::Lasting,
            Force::Terse if !has_request => NoteKind::Unsure,
            Force::Possible if self.is_of_the_moment() => NoteKind::None,
            Force::Possible if !has_request && self.has_wish_or_only_statements() => NoteKind::Unsure,
            Force::Terse | Force::Possible | Force::None => NoteKind::None,
        }
    }

    fn with_horizon(&self, horizon: Horizon) -> NoteKind {
        let force = self.force();
        let has_order = self.0.iter().any(|clause| clause.mood == Mood::Order);
        let is_one_off = self.opens_with_one_off() && force < Force::Firm && !self.opens_with_end();
        match horizon.clarity {
            _ if is_one_off => NoteKind::None,
            Clarity::Stated if self.says(CONDITION) && force >= Force::Likely => NoteKind::Unsure,
            Clarity::Stated if force > Force::None || has_order || self.opens_with_end() => NoteKind::Temporary,
            Clarity::LoneWeekday if force == Force::Firm && self.has_wish() => NoteKind::Unsure,
            Clarity::Weekday | Clarity::LoneWeekday if force >= Force::Firm || self.says(RECURRING) => {
                self.without_horizon()
            }
            Clarity::Weekday | Clarity::LoneWeekday if force == Force::Terse => NoteKind::Unsure,
            Clarity::Occasion if force == Force::Permanent && !self.says(BAN) => NoteKind::Unsure,
            _ if force >= Force::Likely || self.has_wish() || self.says(WHEREABOUTS) => NoteKind::Temporary,
            _ if self.says(JUST_FOR) && (force > Force::None || has_order) => NoteKind::Temporary,
            _ => NoteKind::None,
        }
    }

    fn force(&self) -> Force {
        self.0.iter().map(|clause| clause.force).max().unwrap_or(Force::None)
    }

    /// Whether the user says one of the phrases in their own voice.
    fn says(&self, phrases: Phrases) -> bool {
        self.0.iter().any(|clause| clause.is_own() && phrases.found_in(&clause.words))
    }

    fn may_pass(&self) -> bool {
        let gives_reason = |clause: &&&Clause| !clause.is_request() && !STARTING.starts(&clause.words);
        self.0.iter().filter(gives_reason).any(|clause| PASSING.found_in(&clause.words))
    }

    /// Whatever follows "write a poem" is likely to be about the poem.
    fn opens_with_one_off(&self) -> bool {
        let first =
            self.0.iter().find(|clause| clause.is_request() || clause.force >= Force::Likely || clause.is_wish());
        first.is_some_and(|clause| clause.is_request() && clause.mood != Mood::Order)
    }

    /// "Until Friday, …" sets the scene for whatever follows.
    fn opens_with_end(&self) -> bool {
        self.0.first().is_some_and(|clause| clause.mood == Mood::Statement && SCENE.found_in(&clause.words))
    }

    /// "If a job fails, …" makes the request that follows part of the rule.
    fn has_condition(&self) -> bool {
        self.0.first().is_some_and(|clause| clause.force >= Force::Likely)
            && self.0.iter().all(|clause| clause.mood != Mood::Question)
    }

    /// "Ugh, I hate printers."
    fn is_an_outburst(&self) -> bool {
        self.0.iter().any(|clause| OUTBURST.found_in(&clause.words)) && !self.has_wish()
    }

    fn gives_no_reason(&self) -> bool {
        self.0.iter().all(|clause| clause.force == Force::Terse || clause.is_wish())
    }

    fn is_of_the_moment(&self) -> bool {
        self.0.iter().all(|clause| clause.force == Force::None || OF_THE_MOMENT.found_in(&clause.words))
    }

    fn has_wish(&self) -> bool {
        self.0.iter().any(|clause| clause.is_wish())
    }

    /// A plain statement may be a rule, unless it stands in a story or in small talk.
    fn has_wish_or_only_statements(&self) -> bool {
        self.has_wish() || self.0.iter().all(|clause| !matches!(clause.mood, Mood::Distant | Mood::Remark))
    }
}
