//! Takes each preference out of a message that holds several things.
//!
//! The message is cut wherever a new matter may begin, and what cannot stand alone is joined again. A cut must never
//! part a rule from its end or its condition, so in doubt the words stay together.

use std::ops::Range;

use daylily_core::preferences::{NoteKind, fold_whitespace};
use jiff::civil::Date;

use super::{
    Preference, by_wording, classify,
    clause::{Clause, Force, Mood},
    lexicon::seams::*,
    own_words,
    piece::{Piece, Role},
    read,
    sentences::{ends_part, quotation_length, sentences},
    words::normalise,
};

/// Each preference in `text`, without the requests around it. Reading one of them again gives that one back.
pub fn preferences_in(text: &str, today: Date) -> Vec<Preference> {
    let found = worded_in(text, today);
    match found.is_empty().then(|| classify(text, today)).filter(|reading| reading.kind == NoteKind::Unsure) {
        Some(reading) => vec![Preference { text: fold_whitespace(&own_words(text)), reading }],
        None => found,
    }
}

/// As [`preferences_in`], but only those whose wording shows a rule.
pub(super) fn worded_in(text: &str, today: Date) -> Vec<Preference> {
    let text = &own_words(text);
    let reading = by_wording(text, today);
    if reading.kind == NoteKind::None {
        return Vec::new();
    }
    let spans = spans(text);
    let pieces: Vec<_> = spans.iter().filter(|_| spans.len() > 1).map(|span| Piece::read(text, span, today)).collect();
    let parts: Vec<_> = groups(&pieces, reading.kind).into_iter().map(|span| tidied(&text[span])).collect();
    let is_smaller = |part: &String| part.len() < tidied(text).len();
    let found: Vec<_> = parts.iter().filter(|part| is_smaller(part)).flat_map(|part| worded_in(part, today)).collect();
    let has_lost_end =
        reading.kind == NoteKind::Temporary && found.iter().all(|part| part.reading.kind != reading.kind);
    if found.is_empty() || has_lost_end { vec![Preference { text: fold_whitespace(text), reading }] } else { found }
}

/// The sentences, cut again where one turns to a new matter.
fn spans(text: &str) -> Vec<Range<usize>> {
    let (mut cuts, mut start) = (vec![0], 0);
    for sentence in sentences(text) {
        let (said, mut from, mut at) = (sentence.said, 0, 0);
        while let Some(c) = said[at..].chars().next() {
            let before = &said[..at];
            at += quotation_length(before, &said[at..]).unwrap_or(c.len_utf8());
            let is_pause = ends_part(before, c, &said[at..]) && !"()（）:：".contains(c);
            if (is_pause || c == ' ') && is_seam(&said[from..at], is_pause.then_some(c), &said[at..]) {
                cuts.push(start + at);
                from = at;
            }
        }
        start += said.len();
        cuts.push(start);
    }
    cuts.windows(2).map(|cut| cut[0]..cut[1]).collect()
}

fn is_seam(before: &str, pause: Option<char>, after: &str) -> bool {
    const LOOK_AHEAD: usize = 60;
    /// Reading both sides at every comma of a longer sentence would take too long.
    const LONGEST: usize = 400;
    if before.len() > LONGEST {
        return false;
    }
    let next = normalise(&after[..after.floor_char_boundary(LOOK_AHEAD)]);
    if next.is_empty() || (pause.is_none() && !NEW_RULE.starts(&next)) {
        return false;
    }
    let earlier = read(before);
    let is_one_off = |clause: &Clause| clause.is_request() && clause.mood != Mood::Order;
    let is_whole = earlier.iter().any(|clause| clause.stands_alone() && clause.mood != Mood::Remark);
    let turns = matches!(pause, None | Some(';' | '；' | '\n')) || NEW_MATTER.starts(&next) || NEW_RULE.starts(&next);
    let sets_scene =
        earlier.iter().find(|clause| clause.stands_alone()).is_some_and(|first| SETS_SCENE.found_in(&first.words));
    is_whole
        && (ASIDE.starts(&next)
            || (!sets_scene && (turns || earlier.iter().all(is_one_off) || (after.len() <= LONGEST && asks(after)))))
}

/// Whether the rest of a sentence is a one-off request or a question.
fn asks(text: &str) -> bool {
    read(text).iter().all(|clause| clause.is_request() && clause.mood != Mood::Order)
}

/// The stretches of the text that each hold one preference.
fn groups(pieces: &[Piece], whole: NoteKind) -> Vec<Range<usize>> {
    let is_bound = |piece: &Piece| piece.role == Role::Lasting && !piece.outlasts(pieces);
    if whole == NoteKind::Temporary && pieces.iter().any(is_bound) {
        return groups_around_end(pieces);
    }
    let mut groups: Vec<Range<usize>> = Vec::new();
    // Where the circumstances begin that the next rule is for.
    let mut scene = None;
    for (index, piece) in pieces.iter().enumerate() {
        let (is_aside, is_context) = (ASIDE.starts(&piece.words), piece.role == Role::Context);
        let leans_back = !is_aside && piece.role != Role::SmallTalk && piece.leans_back();
        let next_is_temporary = pieces.get(index + 1).is_some_and(|next| next.role == Role::Temporary);
        let sets_scene = !piece.is_rule() && piece.may_end && next_is_temporary;
        let continues = (leans_back || (is_context && !is_aside)) && !sets_scene;
        let may_be_rule = is_context && (is_aside || leans_back || piece.force >= Force::Likely);

        if let Some(group) = groups.last_mut().filter(|group| continues && group.end == piece.span.start) {
            group.end = piece.span.end;
        } else if piece.is_rule() || (may_be_rule && !sets_scene) {
            let scene = scene.take().filter(|_| !is_aside && piece.force < Force::Permanent);
            let leaned_on = index.checked_sub(1).filter(|_| leans_back).map(|index| pieces[index].span.start);
            groups.push(scene.or(leaned_on).unwrap_or(piece.span.start)..piece.span.end);
        } else if is_context && (piece.may_end || whole != NoteKind::Lasting) {
            scene = scene.or(Some(piece.span.start));
        }
    }
    groups
}

/// One stretch for all that the message's end may be meant for, and one for each rule outside it.
fn groups_around_end(pieces: &[Piece]) -> Vec<Range<usize>> {
    let is_free = |piece: &Piece| piece.role == Role::Lasting && piece.outlasts(pieces) && !piece.leans_back();
    let bound = pieces.iter().filter(|piece| !matches!(piece.role, Role::Request | Role::SmallTalk) && !is_free(piece));
    let Some(bound) = bound.map(|piece| piece.span.clone()).reduce(|a, b| a.start..b.end) else { return Vec::new() };
    let free = pieces.iter().filter(|piece| is_free(piece) && !bound.contains(&piece.span.start));
    let mut groups: Vec<_> = free.map(|piece| piece.span.clone()).chain([bound.clone()]).collect();
    groups.sort_by_key(|group| group.start);
    groups
}

/// Without the words and marks that only joined it to the rest.
fn tidied(text: &str) -> String {
    let mut text = text.trim_matches(|c: char| c.is_whitespace() || ",;，；—–-".contains(c));
    while let Some(rest) = JOINING.iter().find_map(|word| after_word(text, word)) {
        text = rest.trim_start_matches([',', '，', ':', '：', ' ']);
    }
    fold_whitespace(text)
}

fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    (start.eq_ignore_ascii_case(word) && (!word.is_ascii() || rest.starts_with([' ', ',', ':']))).then_some(rest)
}
