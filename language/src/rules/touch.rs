//! "Never touch ~/taxes." Whatever narrows a ban is for the user to judge, so the path is hidden and they are asked.

use daylily_core::{files::UserPath, preferences::Binding};

use super::{Clause, LIMITING, Read, clause::clauses, paths::PATH};
use crate::{
    compare::vocabulary::NEGATION,
    notes::{
        lexicon::mood::BAN,
        phrases::{Phrases, tails},
        words::normalise,
    },
};

const NO_PATH: &str = "it names no path; write it in full, like \"Never touch ~/taxes\"";
const BAD_PATH: &str = "a pattern or `..` cannot be hidden; name the file or folder, like \"Never touch ~/taxes\"";
const ONE_ACTION: &str = "a path can be hidden, but not kept from one action alone; write \"Never touch ~/taxes\" \
                          or \"Always ask before deleting\"";

const NEVER: Phrases = Phrases(
    "never ever?, do not ever?, not ever/to?, you? are not allowed/permitted? to, you? are never to,
     i do not want you to?,
     under no circumstances should? you?, nothing/nobody may/should/can, no one may/should/can,
     不要/别/不许/不准/不得/禁止/严禁/勿/不能/不可以/不可/绝不/不 再/去?",
);
/// To forbid any of these is to want the path unseen.
const TOUCH: Phrases = Phrases(
    "touch/touching/access/accessing/read/reading/open/enter, look/peek/go/poke around? in/into/inside/at/near/through,
     mess/tamper/interfere with, 触碰/碰/动/访问/读取/读/查看/看/打开/进入/进",
);
const CHANGE: Phrases = Phrases(
    "delete/remove/modify/change/edit/alter/move/rename/overwrite/scan/index/upload/copy, write to/in/into?,
     删除/删/修改/改动/改/移动/写入/写/上传",
);
const KEEP_OUT: Phrases = Phrases(
    "keep/stay out/away/clear of/from, keep your? hands off of?, hands/keep off of?, steer clear of, no access to,
     no touching, off limits, avoid touching, 远离",
);
const OFF_LIMITS: Phrases = Phrases(
    "is/are/stays/remains? strictly/completely/totally? off limits to/for? you?, is/are? out of bounds,
     is/are a? no go zone/area?, is/are forbidden/untouchable,
     is/are/must/should not/never to? be touched/accessed/read,
     是? 禁区, 都/绝对/千万/永远/一律? 不要/别/不许/不准/不能/禁止/不可以 碰/动/访问/读取",
);
const BEFORE_PATH: Phrases = Phrases(
    "anything/everything/files/stuff/contents in/under/inside/within/below/of, the/my/our/any/all/of/either,
     these/those/following/paths/files, 这些/以下/下面/下列/的/路径,
     folder/folders/directory/directories/dir/file/path at?, 我的/目录/文件夹",
);
const AFTER_PATH: Phrases = Phrases(
    "folder/folders/directory/directories/dir/file/tree, or/and anything/everything in/under/inside/below it/them/there,
     or/and its/their contents/subfolders/subdirectories, 这个/目录/文件夹/里面/里/下面/下/中/的/任何/所有/文件/东西/内容",
);
/// Where files are kept, named with no path.
const PLACE: Phrases = Phrases(
    "folder/folders/directory/directories/dir/files/drive/disk/partition/documents/downloads/desktop/photos/pictures,
     repo/vault/dotfiles/keys, 文件夹/目录/文件/硬盘/照片/桌面",
);

pub fn read(clause: &Clause) -> Read {
    let words = clause.words.as_str();
    let Some(object) = forbidden(words) else {
        let forbids_one_action = NEVER.strip(words).is_some_and(|rest| CHANGE.starts(rest));
        return (forbids_one_action && !clause.paths.is_empty()).then_some(Err(ONE_ACTION));
    };
    let Some((paths, later)) = clause.paths.split_first() else {
        let is_a_place = PLACE.found_in(object) || object.contains('/');
        return (is_a_place && !Phrases("this/that/these/those/这/那").starts(object)).then_some(Err(NO_PATH));
    };
    let (before, after) = object.split_once(PATH)?;
    // In "never touch my mail except ~/mail/spam" the path is what may be touched.
    if LIMITING.found_in(before) {
        return Some(Err(NO_PATH));
    }
    // In "never open attachments: move them to ~/x" the path belongs to another sentence.
    let after_colon = clause.said.split(PATH).next()?.rsplit_once([':', '：']).map(|(_, words)| normalise(words));
    if after_colon
        .is_some_and(|words| !words.is_empty() && before.trim_end().ends_with(&words) && before.trim_end() != words)
    {
        return None;
    }
    // Later paths are banned too as long as they go on with the list. After that they may be exceptions.
    let goes_on = |gap: &&str| {
        let lists_more =
            |tail: &str| Phrases("or/and/nor").strip(tail).is_some_and(|rest| BEFORE_PATH.strip_all(rest).is_empty());
        !LIMITING.found_in(gap.trim()) && tails(gap.trim()).any(lists_more)
    };
    let (banned, others) = later.split_at(after.split(PATH).take(later.len()).take_while(goes_on).count());
    let rest = AFTER_PATH.strip_all(after.trim_start());
    let is_narrowed =
        !BEFORE_PATH.strip_all(before.trim_end()).is_empty() || LIMITING.found_in(rest) || !others.is_empty();
    let spaced =
        paths.last().filter(|_| !rest.is_empty() && object != words).and_then(|path| with_spaces(path, clause));
    let bans = hide(paths.iter().chain(&spaced).chain(banned.iter().flatten()));
    let as_meant = |ban| if is_narrowed { narrowed(ban, &others.concat()) } else { ban };
    Some(bans.map(|bans| bans.into_iter().map(as_meant).collect()))
}

/// The paths that can be hidden. One that cannot does not lift the ban on the others.
pub fn hide<'a>(paths: impl Iterator<Item = &'a String>) -> Result<Vec<Binding>, &'static str> {
    let named = paths.filter(|path| !path.contains(['*', '?', '{'])).filter_map(|path| path.parse().ok());
    Some(named.map(Binding::NeverTouch).collect::<Vec<_>>()).filter(|bans| !bans.is_empty()).ok_or(BAD_PATH)
}

/// The ban, given that it has an exception which names these paths. Any other binding stays as it is.
pub fn narrowed(binding: Binding, named: &[String]) -> Binding {
    let (path, mut exceptions) = match binding {
        Binding::NeverTouch(path) => (path, Vec::new()),
        Binding::NeverTouchUnasked { path, exceptions } => (path, exceptions),
        other => return other,
    };
    let is_inside = |inner: &&String| inner.strip_prefix(path.as_str()).is_some_and(|rest| rest.starts_with('/'));
    exceptions.extend(named.iter().filter(is_inside).filter_map(|inner| inner.parse::<UserPath>().ok()));
    Binding::NeverTouchUnasked { path, exceptions }
}

/// Nothing shows where `~/My Documents` ends, so the longer reading is hidden too.
fn with_spaces(path: &str, clause: &Clause) -> Option<String> {
    const MOST_WORDS: usize = 4;
    let typed = clause.said.split_once(PATH)?.1.trim_end().trim_end_matches(['.', ',', ';', '!', '(']);
    let goes_on = typed.contains(PATH) || LIMITING.found_in(&normalise(typed));
    let mut name: Vec<_> = typed.split_whitespace().collect();
    let is_past_name = |&at: &usize| {
        let word = name[at];
        // Where the sentence goes on, only a capital shows that a word is still of the name.
        let is_of_sentence = goes_on && !word.starts_with(char::is_uppercase);
        !word.starts_with(|c: char| c.is_ascii_alphanumeric())
            || is_of_sentence
            || LIMITING.starts(&normalise(&name[at..].join(" ")))
    };
    name.truncate((0..name.len().min(MOST_WORDS)).find(is_past_name).unwrap_or(MOST_WORDS));
    (!name.is_empty()).then(|| format!("{path} {}", name.join(" ")))
}

/// Whether the clause is nothing but paths.
pub fn is_only_paths(clause: &Clause) -> bool {
    !clause.is_question && Phrases("or/nor").strip_all(&clause.words) == PATH
}

/// Whether the words stand over a list of what is not to be touched: "Folders that you must never touch".
pub fn heads_list(lead: &str) -> bool {
    clauses(lead).iter().any(|clause| banned_by_heading(clause).is_some())
}

/// The item of a list as a ban of its own, if its heading makes it one.
pub fn as_ban(lead: &str, item: &str) -> Option<String> {
    let (item, lead) = (item.trim_start_matches([' ', '\n', '\r', '\t', '-', '*', '•']), clauses(lead));
    // In "Work: ~/work" the label narrows nothing.
    let labelled =
        item.rsplit_once(": ").filter(|(label, _)| !label.contains('/') && !LIMITING.found_in(&normalise(label)));
    // Under "Never open attachments", a path in the middle of a sentence is not what is banned.
    let opens_with_path = || clauses(item).first().is_some_and(|first| first.words.starts_with(PATH));
    let bans_paths =
        |clause| banned_by_heading(clause).is_some_and(|object| names_nothing(object) || opens_with_path());
    let bans_deeds = |last: &Clause| {
        NEVER.strip_end(last.words.strip_suffix(" do").unwrap_or(&last.words)).is_some() || last.words == "do not"
    };
    if BAN.starts(&normalise(item)) {
        Some(item.to_owned())
    } else if lead.iter().any(bans_paths) {
        Some(format!("Never touch {}", labelled.map_or(item, |(_, paths)| paths)))
    } else {
        lead.last().is_some_and(bans_deeds).then(|| format!("Never {item}"))
    }
}

fn names_nothing(object: &str) -> bool {
    let rest = Phrases("below/here/都").strip_all(BEFORE_PATH.strip_all(object));
    rest.is_empty() || LIMITING.starts(rest)
}

/// The words for what a heading with no path of its own bans.
fn banned_by_heading(clause: &Clause) -> Option<&str> {
    let words = Some(clause.words.as_str()).filter(|_| clause.paths.is_empty() && !clause.is_question)?;
    let (ban, object) = tails(words).find_map(|tail| Some((tail, forbidden(tail)?)))?;
    (!NEGATION.found_in(words[..words.len() - ban.len()].trim_end())).then_some(object)
}

/// Whether it is half of a list: the paths alone, or the ban that they stand under.
pub fn is_half_of_list(clause: &Clause) -> bool {
    let is_heading = || clause.paths.is_empty() && forbidden(&clause.words).is_some_and(names_nothing);
    is_only_paths(clause) || (!clause.is_question && is_heading())
}

/// The words for what is not to be touched, with whatever follows them.
fn forbidden(words: &str) -> Option<&str> {
    let left_alone = || Phrases("alone/untouched/be").strip_end(Phrases("leave").strip(words)?);
    let with_condition = || {
        let is_ban =
            Phrases("^ leave .. alone/untouched, ^ somepath is/are off limits, ^ keep somepath private/hidden")
                .found_in(words);
        is_ban.then_some(words)
    };
    let is_plain = |subject: &&str| !Phrases("not/no/never/nothing/was/were/be/is/不/没").found_in(subject);
    (NEVER.strip(words).and_then(after_verbs).or_else(|| KEEP_OUT.strip(words)))
        .or_else(left_alone)
        .or_else(|| OFF_LIMITS.strip_end(words).filter(is_plain))
        .or_else(with_condition)
}

/// What follows "read, change or delete", if one of the verbs forbids even a look.
fn after_verbs(mut words: &str) -> Option<&str> {
    let mut forbids_looking = false;
    while let Some(rest) = TOUCH.strip(words).or_else(|| CHANGE.strip(words)) {
        forbids_looking |= TOUCH.starts(words);
        words = Phrases("or/and/nor/或者/或/和").strip_all(rest);
    }
    forbids_looking.then_some(words)
}
