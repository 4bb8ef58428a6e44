//! "Never touch ~/taxes."

use daylily_core::preferences::Binding;

use super::{Clause, Read, paths::PATH};
use crate::notes::phrases::Phrases;

const NO_PATH: &str = "it names no path; write it in full, like \"Never touch ~/taxes\"";
const MORE_WORDS: &str = "a path can only be hidden whole and with no condition; write \"Never touch ~/taxes\", \
                          with a path that has spaces in backticks";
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
    if clause.paths.is_empty() {
        let is_a_place = PLACE.found_in(object) || object.contains('/');
        return (is_a_place && !Phrases("this/that/these/those/这/那").starts(object)).then_some(Err(NO_PATH));
    }
    let after = Phrases("somepath").strip(BEFORE_PATH.strip_all(object));
    if !after.is_some_and(|after| AFTER_PATH.strip_all(after).is_empty()) {
        return Some(Err(MORE_WORDS));
    }
    let hide = |path: &String| path.parse().ok().filter(|_| !path.contains(['*', '?', '{'])).map(Binding::NeverTouch);
    Some(clause.paths.iter().map(hide).collect::<Option<_>>().ok_or(BAD_PATH))
}

/// Whether it is half of a list: the paths alone, or the ban that they stand under.
pub fn is_half_of_list(clause: &Clause) -> bool {
    let words = clause.words.as_str();
    let names_nothing = |object: &str| Phrases("below/here/都").strip_all(BEFORE_PATH.strip_all(object)).is_empty();
    let is_heading = || clause.paths.is_empty() && forbidden(words).is_some_and(names_nothing);
    !clause.is_question && (words == PATH || is_heading())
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
