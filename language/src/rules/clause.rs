//! Cuts a line into the clauses that may each be a rule, and trims what does not change a rule.

use super::{
    clock,
    paths::{PATH, take_paths},
};
use crate::notes::{
    lexicon::{
        mood::BAN,
        time::{CONDITION, UNTIL_DEED},
    },
    phrases::{Phrases, tails},
    sentences::{ends_part, ends_sentence},
    words::normalise,
};

/// Words that narrow a rule, or take it back.
pub const LIMITING: Phrases = Phrases(
    "except/excepting/exception/unless/but/apart/besides/only/if/when/whenever/while/during/after/before/though/however,
     other than, aside from, without/starting/beginning/tomorrow/tonight/overnight/sometimes/mostly/usually/next,
     fine/ok/okay/allowed/welcome/still/urgent/emergency/emergencies/critical/important/serious/kidding,
     no longer, used to, says/said/forget/cancel/scrap, can/may !not, weekend/weekends/weekday/weekdays/holidays,
     monday/tuesday/wednesday/thursday/friday/saturday/sunday/mondays/tuesdays/wednesdays/thursdays/fridays,
     saturdays/sundays/night/nights/morning/mornings/afternoon/afternoons/evening/evenings/lunch, # am/pm/hour/hours,
     除了/除非/除外/例外/但/不过/如果/要是/只/仅/可以/紧急/重要/周末/工作日/时候/期间/明天/下周/下个/今晚/晚上/夜里/半夜,
     早上/上午/中午/下午/开会/睡觉/取消/他说/她说, 周/星期 一/二/三/四/五/六/日/天, # 点",
);

const OPENING: Phrases = Phrases(
    "please/kindly/ok/okay/oh/and/but/also/so/just/btw/hey/daylily/actually/seriously/always/definitely/absolutely,
     by the way, new/house? rule, note/important/reminder, remember to/that?, make/be sure to/you,
     can/could/would/will you,
     you should/must/shall/may/will/can, you need/have to, i want/need you to, i would like you to,
     from now/here on, going forward, in the? future, as a rule, by default, whatever you do, no matter what,
     请你/请/麻烦/另外/还有/对了/记住/记得/你/以后/今后/永远/一律/始终/总是/千万/绝对/一定要/务必/先/都, 从 现在/今天 起/开始",
);
const CLOSING: Phrases = Phrases(
    "please/thanks/ever/again/anymore/whatsoever/period/permanently/always/either/too/ok, any more, at all times?,
     thank you, from now/here on, going forward, in the? future, for good, no exceptions, no matter what, full stop,
     under any circumstances, for any reason, 了/吧/啊/哦/谢谢",
);
/// A stretch that begins now and lasts whole days, as a temporary note does.
const STRETCH: Phrases = Phrases(
    "for/during? this/all week/month/quarter/year/sprint, for? today, for now, for the time being, for the moment,
     temporarily, for a while, for the rest of the/this day/week/month/quarter/year, for the day/week/month,
     for the? next/coming? a? #/few/couple? of? more? day/days/week/weeks/month/months,
     这/本 个? 周/星期/月 内?, 今天/暂时/这几天/这两天/最近/这段时间, 接下来/未来 的? # 个? 天/周/星期/月 内?",
);
const UNTIL: Phrases = Phrases("until/through");
const UNTIL_IN_CHINESE: Phrases = Phrases(
    "直到/到 .. 为止, !每 .. 周/星期/号/日/月底/完成/结束/回来/好/完 #? 之前/以前/前, 在? 我 .. 完/好 _ _? 之前/以前",
);
/// Marks a rule that holds without a break, so that what it waits for happens once.
const UNBROKEN: Phrases =
    Phrases("somepath, alert/alerts/notify/notifying/notifications/notices/ping/pings/warnings/mute/silence/disturb");
/// Where a second rule or a reason begins with no comma.
const JOINT: Phrases = Phrases(
    "and/but never/always/no/ask/mute/keep/stay/please/also, and/but do not, because, so !that/far, 并且/而且/因为/也别/也不要",
);

pub struct Clause {
    /// As typed, with [`PATH`] for each list of paths.
    pub said: String,
    /// Normalised and trimmed.
    pub words: String,
    /// A list for each [`PATH`] in the words.
    pub paths: Vec<Vec<String>>,
    /// Whether words such as "this week" were trimmed.
    pub has_stretch: bool,
    pub is_question: bool,
}

pub fn clauses(text: &str) -> Vec<Clause> {
    clauses_cut_at(text, JOINT)
}

pub fn clauses_cut_at(text: &str, joints: Phrases) -> Vec<Clause> {
    let (text, paths) = take_paths(text);
    let mut paths = paths.into_iter();
    let mut clauses = Vec::new();
    for said in pieces(&text) {
        let all = normalise(&without_thousands_marks(&said));
        let is_question = said.trim_end().ends_with(['?', '？']) && !Phrases("can/could/would/will you").found_in(&all);
        for words in joints.cut_before(&all) {
            let paths = paths.by_ref().take(words.matches(PATH).count()).collect();
            let (words, has_stretch) = trimmed(words);
            clauses.push(Clause { said: said.clone(), words: words.to_owned(), paths, has_stretch, is_question });
        }
    }
    let has_stretch = clauses.iter().any(|clause| clause.has_stretch);
    clauses
        .into_iter()
        .filter(|clause| !clause.words.is_empty())
        .map(|clause| Clause { has_stretch, ..clause })
        .collect()
}

/// The parts between commas and full stops, but for those that make no sense apart.
fn pieces(text: &str) -> Vec<String> {
    let (mut pieces, mut start, mut in_sentence) = (Vec::<String>::new(), 0, false);
    for (at, c) in text.char_indices() {
        let (before, end) = (&text[..at], at + c.len_utf8());
        let is_last = end == text.len() || ends_sentence(before, c, &text[end..]);
        if is_last || (ends_part(before, c, &text[end..]) && !matches!(c, ':' | '：')) {
            let piece = &text[std::mem::replace(&mut start, end)..end];
            match pieces.last_mut().filter(|last| in_sentence && belong_together(last, piece)) {
                Some(last) => last.push_str(piece),
                None => pieces.push(piece.to_owned()),
            }
            in_sentence = !is_last;
        }
    }
    pieces
}

fn belong_together(first: &str, second: &str) -> bool {
    const LONGEST: usize = 400;
    if first.len() > LONGEST {
        return false;
    }
    let (first, second) = (normalise(first), normalise(second));
    let (first, second) = (trimmed(&first).0, trimmed(&second).0);
    let is_hours = |words: &str| clock::hours(words).is_some_and(|(_, rest)| rest.is_empty());
    let lists_actions = Phrases("before *ing").found_in(first) && Phrases("or? *ing").starts(second);
    let awaits_asking = Phrases("^ before, 前 $, ^ 未经/没有/没").found_in(first);
    is_hours(first) || clock::starts_with_time(second) || lists_actions || awaits_asking
}

fn trimmed(mut words: &str) -> (&str, bool) {
    const MOST_TRIMS: usize = 12;
    let mut has_stretch = false;
    for _ in 0..MOST_TRIMS {
        if let Some(rest) = OPENING.strip(words).or_else(|| CLOSING.strip_end(words)) {
            words = rest;
        } else if let Some(rest) = without_stretch(words) {
            (words, has_stretch) = (rest, true);
        } else {
            break;
        }
    }
    (words, has_stretch)
}

fn without_stretch(words: &str) -> Option<&str> {
    let is_end = |tail: &&str| {
        UNTIL.strip(tail).is_some_and(|end| {
            !clock::starts_with_time(end)
                && !Phrases("except/unless/but/only/lunch/morning/tonight, # every/each/in/at").found_in(end)
        })
    };
    let before_until = || {
        let is_once = |until: &&str| {
            !CONDITION.found_in(words) || (UNTIL_DEED.starts(until) && (*until == words || UNBROKEN.found_in(words)))
        };
        let is_deed_in_chinese = |tail: &&str| Phrases("直到 我/你").starts(tail) && !BAN.found_in(tail);
        let until = tails(words).find(is_end).filter(is_once).or_else(|| tails(words).find(is_deed_in_chinese))?;
        Some(words[..words.len() - until.len()].trim_end()).filter(|rest| !rest.is_empty() || !has_rule_after(until))
    };
    let after_until = || {
        let rest = tails(words).find(|tail| has_rule_at(tail)).filter(|_| is_end(&words));
        rest.or_else(|| UNTIL_IN_CHINESE.strip(words).filter(|rest| !Phrases("问/确认").found_in(rest)))
    };
    STRETCH.strip(words).or_else(|| STRETCH.strip_end(words)).or_else(before_until).or_else(after_until)
}

/// "Until Friday no alerts" has no comma to show where the end stops.
fn has_rule_at(words: &str) -> bool {
    Phrases("no/never/mute/ask/always/keep, do not").starts(words)
}

fn has_rule_after(until: &str) -> bool {
    tails(until).any(has_rule_at)
}

/// Makes one number of "1,000,000".
fn without_thousands_marks(text: &str) -> String {
    let is_mark = |at: usize| {
        text[..at].ends_with(|c: char| c.is_ascii_digit())
            && text[at + 1..].bytes().take_while(u8::is_ascii_digit).count() == 3
    };
    text.char_indices().filter(|&(at, c)| c != ',' || !is_mark(at)).map(|(_, c)| c).collect()
}
