//! What each clause of a sentence does, and how strongly it is worded as a rule.

use super::{
    lexicon::{mood::*, standing::*},
    phrases::tails,
    sentences::Sentence,
};

/// A statement shorter than this is an interjection.
const SHORTEST_STATEMENT: usize = 3;

pub struct Clause {
    pub words: String,
    pub mood: Mood,
    pub force: Force,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    Question,
    /// Past, imagined, or someone else's: not what the user wants now.
    Distant,
    Remark,
    /// A request to fetch or make one thing.
    OneOff,
    Order,
    Statement,
}

/// How sure the wording makes it that more than this moment is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    None,
    /// "Keep it short."
    Possible,
    /// "Direct flights only." With a reason beside it, this may well be meant for a while.
    Terse,
    /// "Invoices go in Finance." Beside a request, this may be a detail of that request.
    Likely,
    /// "Always ask first", "I prefer tea."
    Firm,
    /// "From now on."
    Permanent,
}

impl Clause {
    /// Whether it asks for something once, and for nothing more.
    pub fn is_request(&self) -> bool {
        matches!(self.mood, Mood::Question | Mood::OneOff | Mood::Order) && self.force == Force::None
    }

    /// Whether the user speaks here of what they want or do.
    pub fn is_own(&self) -> bool {
        self.force > Force::None || matches!(self.mood, Mood::OneOff | Mood::Order | Mood::Statement)
    }

    /// Whether it is an order or a ban that may reach beyond the moment.
    pub fn is_wish(&self) -> bool {
        self.force > Force::None && (self.mood == Mood::Order || BAN.found_in(&self.words))
    }

    /// Whether it says what is wanted, unlike a bare "from now on".
    pub fn stands_alone(&self) -> bool {
        PERMANENT.strip(&self.words).is_none_or(|rest| !rest.is_empty())
    }
}

pub fn clauses(sentence: &Sentence) -> Vec<Clause> {
    let pieces: Vec<_> = sentence.parts.iter().flat_map(|part| JOINT.cut_before(part)).collect();
    let mut clauses = Vec::new();
    // A question or a report runs on through the sentence.
    let mut frame = None;
    for (index, &piece) in pieces.iter().enumerate() {
        let words = FILLER.strip_all(piece);
        if words.is_empty() {
            continue;
        }
        // "…, so I'd like" follows from a question or a story, and is no part of it.
        if TURN.starts(piece) {
            frame = None;
        }
        if QUESTION.found_in(words) || (clauses.is_empty() && QUESTION_IF_FIRST.starts(words)) {
            frame = Some(Mood::Question);
        } else if SECOND_HAND.found_in(words) {
            frame = Some(Mood::Distant);
        }
        let mood = match frame.unwrap_or_else(|| mood(words)) {
            Mood::Statement if index + 1 == pieces.len() && sentence.has_question_mark() => Mood::Question,
            mood => mood,
        };
        clauses.push(Clause { words: words.to_owned(), mood, force: force(words, mood) });
    }
    apply_triggers(&mut clauses);
    clauses
}

/// "Every Monday, send me the list" is a rule, though neither half is one alone.
fn apply_triggers(clauses: &mut [Clause]) {
    let is_trigger = |clause: &Clause| clause.mood == Mood::Statement && TRIGGER.starts(&clause.words);
    if clauses.iter().any(is_trigger) {
        let is_action = |clause: &&mut Clause| {
            matches!(clause.mood, Mood::Order | Mood::OneOff) || (clause.is_own() && WANT.starts(&clause.words))
        };
        clauses.iter_mut().filter(is_action).for_each(|action| action.force = action.force.max(Force::Firm));
    }
}

fn mood(words: &str) -> Mood {
    // "… again" is a complaint, but "never book it again" is an order.
    let words = words
        .strip_suffix(" again")
        .filter(|rest| rest.starts_with("never ") || rest.starts_with("do not ever "))
        .unwrap_or(words);
    if ONE_OFF_VERB.starts(words) {
        Mood::OneOff
    } else if THIRD_PERSON.found_in(words) {
        Mood::Distant
    } else if REMARK.found_in(words) || (OUTBURST.found_in(words) && !ORDER.starts(words)) {
        Mood::Remark
    } else if POLICY_VERB.starts(words) || ORDER.starts(words) {
        Mood::Order
    } else if HABIT_OF_OTHERS.found_in(words) && !TASTE.found_in(words) && !RULE.found_in(words) {
        Mood::Remark
    } else if PAST.found_in(words) && !TASTE.starts(words) && !PERMANENT.found_in(words) {
        Mood::Distant
    } else {
        Mood::Statement
    }
}

fn force(words: &str, mood: Mood) -> Force {
    match mood {
        Mood::Question | Mood::Distant => Force::None,
        Mood::Remark if PERMANENT.found_in(words) && !RECURRING.found_in(words) => Force::Permanent,
        Mood::Remark => Force::None,
        _ if PERMANENT.found_in(words) => Force::Permanent,
        Mood::OneOff if RECURRING.found_in(words) => Force::Likely,
        Mood::OneOff if MANNER.found_in(words) => Force::Possible,
        Mood::OneOff if QUALIFIER.found_in(words) && !ONE_THING.found_in(words) => Force::Possible,
        Mood::OneOff => Force::None,
        _ if TASTE.found_in(words) && PICK.found_in(words) => Force::Possible,
        _ if TASTE.found_in(words) => Force::Firm,
        _ if ONE_OFF.found_in(words) => Force::None,
        Mood::Order => force_of_order(words),
        Mood::Statement => force_of_statement(words),
    }
}

fn force_of_order(words: &str) -> Force {
    let sets_policy = POLICY_VERB.starts(words) || BAN.found_in(words);
    let is_specific = ONE_THING.found_in(words) || words.contains('/');
    if RECURRING.found_in(words) {
        Force::Firm
    } else if (RULE.found_in(words) || QUALIFIER.found_in(words)) && (sets_policy || !is_specific) {
        Force::Likely
    } else if is_terse_rule(words) {
        Force::Terse
    } else {
        match (sets_policy, KIND_OF_THING.found_in(words)) {
            (true, true) => Force::Likely,
            (true, false) => Force::Possible,
            (false, true) if !is_specific => Force::Possible,
            (false, _) => Force::None,
        }
    }
}

fn force_of_statement(words: &str) -> Force {
    let is_routine = RECURRING.found_in(words) && OWN_ROUTINE.starts(words);
    if RULE.found_in(words) || is_routine {
        Force::Likely
    } else if is_terse_rule(words) {
        Force::Terse
    } else if BAN.found_in(words) || tails(words).count() >= SHORTEST_STATEMENT {
        Force::Possible
    } else {
        Force::None
    }
}

fn is_terse_rule(words: &str) -> bool {
    [GENERIC, MANNER, TOPIC_AND_RULE].iter().any(|shapes| shapes.found_in(words)) && !OF_THE_MOMENT.found_in(words)
}
