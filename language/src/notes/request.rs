//! Reads a message to the coordinator. Unlike a note, it is about the work at hand unless it says otherwise.

use daylily_core::preferences::NoteKind;
use jiff::civil::Date;

use super::{
    Preference,
    clause::{Clause, Force, Mood},
    is_firm,
    lexicon::{
        mood::REFERS_BACK,
        seams::{LEANS_BACK, QUALIFIES, SETS_SCENE},
    },
    phrases::Phrases,
    read,
    sentences::sentences,
    split::worded_in,
    states_end,
};

/// With "always" and "never again", the only wording that makes a part of a request last.
const FROM_NOW_ON: Phrases = Phrases("from now on, ^ 以后, 以后都/今后/永远/总是/始终");

/// What in a request may reach beyond it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct StatedPreferences {
    /// What says outright how long it holds. Each is to be noted as if it had been told.
    pub kept: Vec<String>,
    /// What is worded as a rule or a taste, and may be meant to last.
    doubtful: Vec<String>,
    /// What is a condition if there is a task, and doubtful if there is none.
    conditional: Vec<String>,
}

impl StatedPreferences {
    pub fn of(text: &str, today: Date) -> Self {
        let (mut beyond, clauses) = (Self::default(), read(text));
        let asks = clauses.iter().any(|clause| clause.is_request() || (clauses.len() > 1 && may_be_task(clause)));
        for Preference { text, reading } in worded_in(text, today).into_iter().flat_map(|found| apart(found, today)) {
            let is_kept = match reading.kind {
                NoteKind::Lasting => is_outright(&text),
                NoteKind::Temporary => {
                    states_end(&text) && !read(&text).iter().any(may_be_task) && (reading.until.is_some() || !asks)
                }
                NoteKind::Unsure | NoteKind::None => false,
            };
            if is_kept {
                beyond.kept.push(text);
            } else if is_firm(&text) && reading.kind != NoteKind::Temporary {
                beyond.doubtful.push(text);
            } else if !asks && reading.kind != NoteKind::Unsure {
                beyond.conditional.push(text);
            }
        }
        beyond
    }

    /// What the user is asked about, once it is known whether the request led to a task.
    pub fn to_ask(self, has_task: bool) -> Vec<String> {
        if has_task { self.doubtful } else { [self.doubtful, self.conditional].concat() }
    }
}

/// A note keeps a rule together with the sentences around it. In a request those are the task, unless they lean on it.
fn apart(found: Preference, today: Date) -> Vec<Preference> {
    let leans = |clause: &Clause| {
        [REFERS_BACK, LEANS_BACK, QUALIFIES].iter().any(|it| it.found_in(&clause.words)) && clause.stands_alone()
    };
    let sentences = sentences(&found.text);
    let is_one_matter = sentences.iter().skip(1).any(|sentence| read(sentence.said).iter().any(leans));
    if found.reading.kind != NoteKind::Lasting || is_one_matter {
        return vec![found];
    }
    sentences.iter().flat_map(|sentence| worded_in(sentence.said, today)).collect()
}

/// The words must open the text, and no task may follow, or that would last along with the rule.
fn is_outright(text: &str) -> bool {
    let clauses = read(text);
    let Some(first) = clauses.iter().position(says_it_lasts) else { return false };
    let sets_scene =
        |clause: &Clause| !clause.is_own() || SETS_SCENE.found_in(&clause.words) || !clause.words.contains(' ');
    // After a bare "from now on", the next clause is the rule itself.
    let rule = first + usize::from(!clauses[first].stands_alone());
    rule < clauses.len() && clauses[..first].iter().all(sets_scene) && !clauses.iter().skip(rule + 1).any(may_be_task)
}

fn says_it_lasts(clause: &Clause) -> bool {
    let says = |words| Phrases(words).found_in(&clause.words);
    // In "rename the files always using lower case" the word is about how to do the task.
    let says_always = says("^ always") || (says("always") && clause.mood == Mood::Statement);
    clause.force >= Force::Likely
        && (says_always || (says("never/ever") && says("again")) || FROM_NOW_ON.found_in(&clause.words))
}

/// An unknown verb before a path reads as a weak statement.
fn may_be_task(clause: &Clause) -> bool {
    let is_weak = clause.force <= Force::Possible && !clause.is_wish() && !QUALIFIES.found_in(&clause.words);
    clause.is_request() || (is_weak && clause.words.contains('/'))
}
