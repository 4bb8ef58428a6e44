//! "Always ask before deleting." A narrower rule, such as "before deleting photos", is enforced whole: that only
//! means more asking.

use daylily_core::{
    preferences::{ActionKind, Binding},
    procedure::ProcedureName,
};

use super::{Clause, Read, add_new};
use crate::notes::phrases::{Phrases, tails};

const OTHER_ACTION: &str = "only deleting, changing files, sending and running commands can be held for approval; \
                            write, for example, \"Always ask before sending\"";

const ASK: Phrases = Phrases(
    "ask me? for? my? permission/approval/confirmation? first?, check in? with me first?, confirm with? me? first?,
     get/need/require/await my? explicit? ok/okay/approval/permission/confirmation/consent first?, prompt me first?,
     wait for my ok/okay/approval/permission/confirmation, i want/need to be asked, i would like to be asked,
     run it by/past me first?, let me approve/confirm",
);
const BEFORE: Phrases = Phrases("before you? ever?, prior to");
const NEVER: Phrases = Phrases("never ever?, do not ever?, not ever?, no, nothing gets/is");
const UNASKED: Phrases = Phrases(
    "without first? asking/confirming/permission/approval/confirmation/consent, without first? checking with me,
     without my _? ok/okay/approval/permission/confirmation/consent/say/go,
     unless/until i have? say/approve/confirm/agree,
     unless/until i have? approved/confirmed/agreed, before asking, unless you ask",
);
const NEEDS_APPROVAL: Phrases =
    Phrases("always? need/needs/require/requires my? explicit? ok/approval/permission/confirmation first?");
const NO_NEED: Phrases = Phrases("is/are/was not/unnecessary/pointless/annoying/optional, no longer/need");

const ASKS_IN_CHINESE: Phrases = Phrases(
    "前/先/要/需/必须 .. 问我/问一下/问问/问过我/我确认/我同意/我批准/我的同意/我的确认/询问, 前 .. 确认,
     未经/没有/没 .. 同意/允许/确认/批准 .. 不要/别/不许/不准/不得/不能, 不要/别/不许/不准/不得 擅自/私自/自作主张",
);
const NO_NEED_IN_CHINESE: Phrases =
    Phrases("不用/不必/无需/不需/没必要/用不着/无须, 别/不要/不 再/先/每次都/总/老? 问/确认, 吗/他/她/为什么");

const ACTIONS: [(ActionKind, Phrases); 4] = [
    (
        ActionKind::Deleting,
        Phrases(
            "delete/deletes/deleting/deleted/deletion/deletions/remove/removing/removed/erase/erasing/trash/trashing/rm,
             wipe/wiping/purge/purging, anything destructive, 删/清空/移除/清除",
        ),
    ),
    (
        ActionKind::ChangingFiles,
        Phrases(
            "change/changing/modify/modifying/edit/editing/move/moving/rename/renaming/touch/touching/write/writing
               to? a/any/my/the? of? my? _? file/files/anything/folder/folders/documents/somepath/config/code,
             changing/modifying/editing/moving/renaming $,
             overwrite/overwriting, make/making any? changes/edits, file changes/edits,
             改/移动/重命名/编辑/写入/动 .. 文件/东西/somepath/配置/代码, 覆盖",
        ),
    ),
    (
        ActionKind::Sending,
        Phrases(
            "send/sending/sent/email/emailing/post/posting/publish/publishing/upload/uploading/reply/replying/messaging,
             forward/forwarding/share/sharing, outgoing _, 发送/发邮件/发消息/发任何/发出/发布/发东西/上传/回复/转发",
        ),
    ),
    (
        ActionKind::RunningCommands,
        Phrases(
            "run/running/execute/executing a/any/the? _? command/commands/script/scripts/anything/code/programs/sudo,
             running/executing $,
             shell? commands, 运行/执行/跑 .. 命令/脚本/程序/东西",
        ),
    ),
];
const ANY_ACTION: Phrases =
    Phrases("do/doing anything $, anything $, acting $, take/taking any action, 做任何事/任何操作");

pub fn read(clause: &Clause) -> Read {
    let words = clause.words.as_str();
    let actions = in_english(words).or_else(|| in_chinese(words))?;
    if let Some(procedure) = landing_procedure(&clause.said) {
        return Some(Ok(vec![Binding::AskBeforeLanding { procedure: procedure.to_string() }]));
    }
    let mut kinds = Vec::new();
    for action in each_action(actions) {
        let named = ACTIONS.iter().filter(|(_, names)| names.starts(action) || ANY_ACTION.starts(action));
        named.for_each(|&(kind, _)| add_new(&mut kinds, Binding::AskBefore(kind)));
    }
    Some(if kinds.is_empty() { Err(OTHER_ACTION) } else { Ok(kinds) })
}

/// The words for the actions that need asking.
fn in_english(words: &str) -> Option<&str> {
    let up_to =
        |text: &'_ str, phrases: Phrases| Some(text.len() - tails(text).find(|tail| phrases.starts(tail))?.len());
    let ask_before = || BEFORE.strip(ASK.strip(words)?).filter(|actions| !NO_NEED.found_in(actions));
    let before_ask = || {
        let actions = ASK.strip_end(BEFORE.strip(words)?)?;
        (!Phrases("not/never/no").found_in(actions))
            .then(|| Phrases("always/please").strip_end(actions).unwrap_or(actions))
    };
    let never_unasked = || NEVER.strip(words).and_then(|rest| Some(rest[..up_to(rest, UNASKED)?].trim_end()));
    let needs_approval =
        || NEEDS_APPROVAL.strip_end(words).filter(|actions| !Phrases("not/never/no").found_in(actions));
    // "No need to", "don't hesitate to" and the like turn the ban around.
    let is_ban = |actions: &&str| !Phrases("need/problem/worries/hesitate/worry/be/mind/have").starts(actions);
    ask_before().or_else(before_ask).or_else(|| never_unasked().filter(is_ban)).or_else(needs_approval)
}

fn in_chinese(words: &str) -> Option<&str> {
    (ASKS_IN_CHINESE.found_in(words) && !NO_NEED_IN_CHINESE.found_in(words)).then_some(words)
}

/// The words from each place where an action may be named. In "sending removal notices" only the first word is one.
fn each_action(actions: &str) -> Vec<&str> {
    let actions = Phrases("any/all/every/each").strip_all(actions);
    let is_verb = |tail: &&str| !tail.starts_with(|c: char| c.is_ascii()) || Phrases("*ing").starts(tail);
    let listed = tails(actions).filter_map(|tail| Phrases("or/and before? you?").strip(tail));
    let mut found: Vec<_> = [actions].into_iter().chain(listed).chain(tails(actions).filter(is_verb)).collect();
    // In "moving or deleting files" both verbs have the same object.
    if Phrases("changing/modifying/editing/moving/renaming/change/modify/edit/move/rename or/and/*ing")
        .found_in(actions)
    {
        found.push("changing files");
    }
    found
}

/// The name in "the results of NAME land" or "NAME 的结果生效", as it was typed.
fn landing_procedure(said: &str) -> Option<ProcedureName> {
    let is_one_of = |word: &str, list: &str| list.split(' ').any(|known| word.eq_ignore_ascii_case(known));
    let words: Vec<_> = said.trim_end_matches(['.', '!', ',', ' ']).split_whitespace().collect();
    let in_english = words.windows(4).find_map(|run| {
        let lands = is_one_of(run[0], "results result changes output") && is_one_of(run[1], "of from");
        (lands && is_one_of(run[3], "land lands")).then_some(run[2])
    });
    let in_chinese = || said.split_once("的结果")?.0.trim_end().rsplit([' ', '在']).next();
    in_english.or_else(in_chinese)?.trim_matches(['`', '"', '\'', '“', '”']).parse().ok()
}
