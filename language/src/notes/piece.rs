//! A sentence, or a part of one, read by itself.

use std::ops::Range;

use daylily_core::preferences::NoteKind;
use jiff::civil::Date;

use super::{
    by_wording,
    clause::{Clause, Force},
    lexicon::{mood::REFERS_BACK, seams::*, time::SCENE},
    may_end, read,
    words::normalise,
};
use crate::rules::{Force as Enforcement, force_of_whole};

pub struct Piece {
    pub span: Range<usize>,
    pub words: String,
    pub role: Role,
    pub force: Force,
    /// Whether it holds an end, or a circumstance that passes.
    pub may_end: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Lasting,
    Temporary,
    Request,
    SmallTalk,
    /// A reason, an exception, an end or a weak wish.
    Context,
}

impl Piece {
    pub fn read(text: &str, span: &Range<usize>, today: Date) -> Self {
        let said = &text[span.clone()];
        let clauses = read(said);
        let force = clauses.iter().filter(|clause| clause.stands_alone()).map(|clause| clause.force).max();
        let least = if force_of_whole(said) == Enforcement::Advice { Force::None } else { Force::Firm };
        let force = force.unwrap_or(least).max(least);
        let wishes = force >= Force::Likely || clauses.iter().any(Clause::is_wish);
        let (words, may_end) = (normalise(said), may_end(said, today));
        let role = match by_wording(said, today).kind {
            NoteKind::Lasting if force >= Force::Terse || clauses.len() > 1 => Role::Lasting,
            NoteKind::Temporary if wishes => Role::Temporary,
            NoteKind::None if clauses.iter().any(Clause::is_request) && force <= Force::Possible => Role::Request,
            NoteKind::None
                if !may_end && clauses.iter().all(|clause| !clause.is_own()) && !QUALIFIES.found_in(&words) =>
            {
                Role::SmallTalk
            }
            _ => Role::Context,
        };
        Self { span: span.clone(), words, role, force, may_end }
    }

    pub fn is_rule(&self) -> bool {
        matches!(self.role, Role::Lasting | Role::Temporary)
    }

    pub fn leans_back(&self) -> bool {
        REFERS_BACK.found_in(&self.words) || LEANS_BACK.found_in(NEW_MATTER.strip_all(&self.words))
    }

    /// Whether an end elsewhere in the message is plainly not meant for this piece.
    pub fn outlasts(&self, pieces: &[Piece]) -> bool {
        let keeps_its_end = |other: &Piece| {
            other.role == Role::Temporary && (other.span.start > self.span.start || !SCENE.starts(&other.words))
        };
        let mut ends = pieces.iter().filter(|other| other.may_end && other.role != Role::Request);
        self.force == Force::Permanent
            || (self.force == Force::Firm && (ASIDE.starts(&self.words) || ends.all(keeps_its_end)))
    }
}
