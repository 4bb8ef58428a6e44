//! "No alerts about staging" and "Don't notify me between 10pm and 7am".

use daylily_core::preferences::Binding;
use jiff::civil::Time;

use super::{Clause, LIMITING, Read, clock, paths::PATH};
use crate::notes::phrases::{Phrases, tails};

const NO_HOURS: &str = "quiet hours need two clock times and hold every day, for every notice; write \
                        \"Don't notify me between 10pm and 7am\"";
const NO_SUBJECT: &str = "notices can be muted by a subject's name or all together, with no condition; write \
                          \"No alerts about staging\" or \"No alerts this week\"";
/// In words, each Han character being one.
const LONGEST_SUBJECT: usize = 8;

const NOTICES: Phrases = Phrases(
    "alerts/alert/notifications/notification/notifs/notices/pings/warnings/alarms,
     告警/报警/警报/通知/提醒/推送",
);
/// Before [`NOTICES`], with perhaps a subject in between.
const STOP: Phrases = Phrases(
    "no more? need for, no more/further?, zero, do not ever? send/give/show me? any?, never send/give/show me? any?,
     stop sending/giving/showing me? any?, i do not want/need to? get/see/receive? any? more?,
     mute/silence/snooze/suppress/pause/stop/disable/ignore all/any/every? of? my/the?, turn/switch off all? my/the?,
     不要/别/不用/不必/不许 再? 给我? 发送/发? 给我? 任何?, 屏蔽/静音/关闭/关掉/暂停/停止/忽略 掉? 所有/全部/一切? 的?",
);
/// These need no word for notices.
const DO_NOT_NOTIFY: Phrases = Phrases(
    "do not ever? notify/alert/ping/page/buzz me, never notify/alert/ping/page/buzz me,
     stop notifying/alerting/pinging/paging me, no need to notify/alert/ping me, i do not want to be notified/alerted,
     mute/silence everything, 不要/别/不用/不必 再? 通知 我",
);
/// These may be meant for a minute, so they need hours, a subject or a stretch of days.
const DO_NOT_DISTURB: Phrases = Phrases(
    "do not ever? disturb/bother/interrupt/bug/nag/wake/message/warn me up?, do not disturb, dnd, leave me alone,
     never disturb/bother/interrupt/bug/nag/wake/message/warn me up?, stop bothering/bugging/nagging/warning me,
     my? quiet hours/time, be/stay/keep/go? quiet/silent, no interruptions, hold all? my? alerts/notifications/notices,
     不要/别/勿/不许/不准 再/来? 打扰/吵/烦/打搅 我?, 不要/别/不用 再? 给我? 发 消息, 不要/别/不用 再? 提醒 我,
     开启? 免打扰/勿扰/安静 模式/时间/时段? 是/为?, 保持 安静, 静音 $",
);
/// These need a subject.
const MUTE: Phrases = Phrases("mute/silence, 屏蔽/静音");
const NOT_HEAR: Phrases = Phrases("stop telling me, do not tell me, i do not want/need to hear");
const ABOUT: Phrases = Phrases("about/regarding/concerning/for/from/on, related to, to do with, 关于/有关/来自");
/// After a subject in Chinese.
const NOT_WANTED: Phrases = Phrases(
    "的/相关的? 告警/报警/警报/通知/提醒/推送 都/就/一律/全部? 不要/别/不用 再? 通知/提醒/告诉/发给/发/推送? 我?,
     的/相关的? 告警/报警/警报/通知/提醒/推送 都/全部/先? 静音/屏蔽/关掉 掉?, 的事/的问题 就? 不要/别/不用 再? 通知/提醒 我",
);
/// No notice carries these as its name.
const NOT_A_NAME: Phrases = Phrases(
    "it/that/this/these/those/them/me/you/anything/everything/something/things/stuff/every/each/such/same,
     which/not/is/are,
     minor/trivial/small/little/routine/low/noisy/loud/annoying/duplicate/false/*ful/*less/*ant/unnecessary/many,
     phone/watch/email/slack/sms/push/desktop/sound/popup/at/in/between/until/to/hour/hours/minutes/day/days/week/now,
     meetings/vacation/holiday/bit, 这/那/小事/无关/手机/邮件/时/太多",
);
/// "不要屏蔽告警" asks for notices.
const TURNS_AROUND: Phrases = Phrases("屏蔽/关闭/关掉/静音/忽略/漏/忘/错过/停止/删");
/// What people mute that is no notice.
const SOUND: Phrases = Phrases(
    "volume/sound/music/tv/phone/mic/microphone/speaker/speakers/audio/video/call/yourself/it/this/that/is/音/声",
);

pub fn read(clause: &Clause) -> Read {
    let words = clause.words.as_str();
    if let Some((hours, rest)) = clock::hours(words) {
        let (_, rest) = hushed(Phrases("please/都/请/就").strip_all(rest))?;
        return Some(quiet_hours(hours, rest));
    }
    let Some((is_outright, rest)) = hushed(words) else {
        return named_subject(words).map(|subject| mutes(subject, clause)).or_else(|| with_scene(words));
    };
    Some(match (clock::hours(rest), ABOUT.strip(rest)) {
        (Some((hours, rest)), _) => quiet_hours(hours, rest),
        _ if rest.is_empty() && (is_outright || clause.has_stretch) => Ok(vec![Binding::Mute { subject: None }]),
        _ if rest.is_empty() || names_a_time(rest) => Err(NO_HOURS),
        (_, Some(subject)) => mutes(subject, clause),
        _ if !rest.is_ascii() => mutes(rest, clause),
        _ if LIMITING.found_in(rest) || Phrases("at/in/that/until/over/via/by").starts(rest) => Err(NO_SUBJECT),
        _ => return None,
    })
}

/// If the words begin by asking for no notices: whether they say so outright, and the words after that.
fn hushed(words: &str) -> Option<(bool, &str)> {
    let outright = DO_NOT_NOTIFY.strip(words).or_else(|| NOTICES.strip(STOP.strip(words)?));
    let about = || NOT_HEAR.strip(words).filter(|rest| Phrases("about !your/how/what").starts(rest));
    let hinted = || DO_NOT_DISTURB.strip(words).or_else(about).map(|rest| (false, rest));
    // "别提醒我" fits both, and is the milder.
    match (outright, hinted()) {
        (Some(rest), hinted) if hinted.is_none_or(|(_, shorter)| shorter.len() >= rest.len()) => Some((true, rest)),
        (_, hinted) => hinted,
    }
}

/// The subject in "no staging alerts" or "mute staging".
fn named_subject(words: &str) -> Option<&str> {
    let before_noun = || NOTICES.strip_end(STOP.strip(words)?).filter(|subject| !TURNS_AROUND.found_in(subject));
    let subject = before_noun().or_else(|| MUTE.strip(words).filter(|rest| !SOUND.found_in(rest)));
    subject.or_else(|| NOT_WANTED.strip_end(words)).filter(|subject| !subject.is_empty())
}

/// "At night don't disturb me", "周末别通知我"
fn with_scene(words: &str) -> Read {
    let rule = tails(words).find(|tail| hushed(tail).is_some_and(|(_, rest)| rest.is_empty()))?;
    let scene = &words[..words.len() - rule.len()];
    let is_scene = Phrases("at/on/in/after/before/during/when/while/if").starts(scene) || !scene.is_ascii();
    (is_scene && LIMITING.found_in(scene) && !Phrases("quiet/silent").starts(rule)).then_some(Err(NO_HOURS))
}

fn names_a_time(words: &str) -> bool {
    tails(words).any(|tail| Phrases("after/before/between/from/until/at").starts(tail) && clock::starts_with_time(tail))
        || Phrases("night/nights/overnight/tonight/late/early/morning/evening/sleep/asleep, # am/pm").found_in(words)
}

fn quiet_hours(hours: Option<(Time, Time)>, rest: &str) -> Result<Vec<Binding>, &'static str> {
    hours.filter(|_| rest.is_empty()).map(|(from, to)| vec![Binding::QuietHours { from, to }]).ok_or(NO_HOURS)
}

fn mutes(subjects: &str, clause: &Clause) -> Result<Vec<Binding>, &'static str> {
    let subjects = Phrases("相关/有关? 的 事情/事/问题/消息?").strip_end(subjects).unwrap_or(subjects);
    let subjects =
        Phrases("关于/有关/来自/把").strip_all(subjects).replace(" or ", " and ").replace(['和', '或'], " and ");
    let mut names = Vec::new();
    for name in subjects.split(" and ").map(str::trim) {
        let is_name = (1..=LONGEST_SUBJECT).contains(&tails(Phrases("the/my/our/a").strip_all(name)).count())
            && !NOT_A_NAME.found_in(name)
            && !LIMITING.found_in(name);
        match name {
            PATH => names.extend(clause.paths.concat()),
            _ if is_name && !name.contains(PATH) => names.push(name.to_owned()),
            _ => return Err(NO_SUBJECT),
        }
    }
    Ok(names.into_iter().map(|name| Binding::Mute { subject: Some(name) }).collect())
}
