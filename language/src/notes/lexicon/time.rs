//! Words that put an end to what is said.

use crate::notes::phrases::Phrases;

/// An end, whether or not its date is known.
pub const ENDING: Phrases = Phrases(
    "until, for now, time being, for/at the moment/present, temporarily, ^ temporary rule/change/thing, is temporary,
     in the meantime/interim, meanwhile, for a little/short/good? while/bit/spell, further notice, as/so long as,
     for the duration/rest/remainder/next/coming, for/next/another a? few/couple/several of? hours/days/weeks/months,
     short term/run, while/whilst recovering/waiting/healing, for the length of,
     as a/an _? _? trial/stopgap/experiment/test, when/once .. is/are over/back/finished $, while/whilst !*ing/you,
     while *ing is/are, ^ while/whilst *ing, ^ pending, pending the/a/review/approval, pending _ review/approval,
     provisionally, up to and including, through the? end/q1/q2/q3/q4,
     during/throughout the/this/my/our/that/her/his
       !day/night/week/weekend/morning/afternoon/evening/work/working/workday/daytime,
     this/current sprint/trip/term/semester/season/summer/winter/spring/autumn/fall/release/cycle/phase/period/round,
     for/over/through the _? summer/winter/holidays/season/trip/audit/launch/trial/move/migration/conference/break,
     for/during/through/over lent/ramadan/easter/christmas, switch/go/change/revert back, back to normal/usual,
     ^ once/when/after .. is/are over/done/finished/fixed/back, run/lead up to, not yet,
     for/on this _? project/job/visit/stay/course/gig/holiday/vacation/tour/leave,
     ^ do not .. before i/we have *ed, during _ season, ahead of the/my/our, for starters, to begin with,
     before the _? launch/release/deadline/audit/exam/exams/wedding/move/election, for the first _? week/weeks/month,
     暂时/临时/暂且/暂停/暂缓/这几天/这两天/这段/期内/这阵子/这些天/近期/最近/目前/眼下,
     期间/为止/直到/恢复/先别/先不/这学期,
     完/完成/结束/好/上线/回来/修好/到货/交付/发布/通过/出来/解决/康复/到/确定/定下来/考试/搬家 了? 之前/以前/前,
     春节/过年/国庆/假期/开学/放假/高考/婚礼/节/年 之前/以前/前, 冲刺/测试/过渡/试点 阶段, 住/待/忙 几天, 先这样/试用期/试行/一阵/过渡,
     等 .. 再/就, 再说 $, 没 结束/完/好 就, 我 .. !最 _ 完/好 _ _? 之前/以前",
);

/// The part of [`ENDING`] that is an end in any text, and not only in what is said in passing.
pub const PLAIN_END: Phrases = Phrases(
    "until, for now, time being, for the moment, temporarily, in the meantime, for a while, for the duration/rest,
     暂时/暂且/直到/为止/这几天/这两天/这段时间, 完/完成/结束/修好/回来 _? _? 之前/以前",
);
/// The "until" in "from 9am until 5pm" ends nothing.
pub const DAILY_HOURS: Phrases = Phrases("from .. until # am/pm, # am/pm until #");
/// Waits for something to be done. Waiting for a yes is asking first.
pub const UNTIL_DEED: Phrases = Phrases(
    "until i/we/you/it/they !approve/confirm/approved/confirmed have/has/are? been?
       !have/has/are/been/approved/confirmed _",
);

/// "Until" or "while" names a condition that comes round again, and not an end.
pub const CONDITION: Phrases = Phrases(
    "until i/you have? *ed/read/seen/run/approve/confirm, until it/they has/have been, until they are *ed,
     ^ never/do not? _ a/an .. until, ^ nothing .. until it/i, until .. pass/passes/green $, each/every time $,
     always/every/weekdays/mornings .. until # am/pm, until # am/pm .. every/weekdays,
     while i am? sleep/asleep/sleeping/drive/driving/presenting/work/working $,
     while i am in/on a? meeting/meetings/call",
);

/// Circumstances that pass, and may be what a rule is for.
pub const PASSING: Phrases = Phrases(
    "^ i/we am/are still/currently? !looking *ing, is/are/s being,
     is/are/s broken/down/out/away/visiting/staying/sick/ill,
     currently/lately/recovering/injured/sprained/jetlagged/pregnant, right now, jet lag,
     have/got a/the cold/flu/fever, coming up/back, mid,
     trial/experiment/crunch/deadline/outage/surgery/renovation/pilot, a/these few days/weeks, some days,
     ^ since/because/as/now that? my/our/the _ _? is/are/has/have !always/never/usually, ^ i/we have got,
     ^ i/we am/are in/at/on !a/the/call/strict,  ^ i/we am/are in the middle,
     ^ i/we am/are on a _? trip/break/course/deadline/cleanse/detox/fast, in a cast/sling/boot, on crutches,
     freeze/hospital/guests/visitors/strike/antibiotics/quarantine/exams/finals/heatwave/builders/ramadan/lent,
     ^ _ _? season $, ^ _ _? is/s in/at the, ^ i have lost/hurt/broken/twisted, got stolen/lost/cancelled,
     not .. yet $, on leave/holiday/vacation, in/under repair/maintenance, is/are off/closed/late/tight/unwell/abroad,
     january/february/march/april/june/july/august/september/october/november/december, this/next week/month,
     today/tonight/tomorrow,
     感冒/生病/发烧/受伤/坏了/装修/正在/在赶/备考/还没/腿伤/住院/怀孕/减肥/咳嗽/骨折/手术/放假/旺季/在修/来住/哑了/请假/休假",
);

/// The clause only says when a rule begins.
pub const STARTING: Phrases = Phrases("starting/beginning/effective/from _ _? $, as of/from _ _? $");

/// Where the user is, which bears on what Daylily does for them.
pub const WHEREABOUTS: Phrases = Phrases(
    "am/are/be off/away/out/in/at/travelling/traveling/unavailable/offline/busy/sick/ill/unreachable/reachable/working,
     on leave/holiday/vacation/call/duty/pto, ooo/wfh, day off, out sick,
     休假/请假/出差/在家/不在/值班/放假/住院",
);

// What stands right before or after a date decides its role.
pub const BEFORE_END: Phrases = Phrases(
    "until/through/including/ends/ending/expires on/the/this? $, last day .. $, up to the? $,
     from/between .. to/and the? $,
     到/至/截止/截至 $",
);
pub const AFTER_END: Phrases = Phrases("为止/之前/以前/前/截止/结束, 是? 最后一天, inclusive, is my/the last day");
pub const BEFORE_RETURN: Phrases = Phrases("back/return/returning/returns/resume/resumes on/the? the? $");
pub const AFTER_RETURN: Phrases = Phrases("回来/恢复/回");
pub const BEFORE_NO_END: Phrases = Phrases(
    "from/starting/beginning/effective/since/after/by/every/each/last/than/within on/the/from? $, as of/from $,
     not just/only for? $,
     从/自/每/每个/上/上个 $",
);
pub const AFTER_NO_END: Phrases = Phrases("s !a/an/my/the, onwards/onward/ago, 起/开始/以后/之后");
/// A length of time counts from today after these.
pub const BEFORE_LENGTH: Phrases = Phrases(
    "next/coming/following/another/for $, back in $, 未来/接下来/今后/这/最近/之后/休假/请假/出差/暂停/静音 的? $",
);
/// Not so where it is how long things are kept: "keep logs for 30 days" is a lasting rule.
pub const RETENTION: Phrases = Phrases(
    "keep/kept/retain/retained/store/stored/saved/archive/archived/around/valid/been/idle/untouched/unread/if/when ..
       for $",
);
pub const COUNTING_TODAY: Phrases =
    Phrases("counting/including/starting/from today, today included, 含/包括/算上/从 今天");
/// "Until 5pm" ends today, unless it is said of every day.
pub const UNTIL_CLOCK: Phrases = Phrases("until # am/pm/o, until noon/midnight/lunch/lunchtime/dinner, 到 .. # 点");
/// A clause that opens like this sets the scene for whatever follows.
pub const SCENE: Phrases = Phrases("until/through/while/during, for now, for the next/rest/time");
/// The end is an event, whatever dates are mentioned besides.
pub const UNTIL_EVENT: Phrases = Phrases("until i/we/he/she/they/it/my/our/further, until the !end/weekend/#, 直到/等");

/// A day or period is named as the stretch that something holds for.
pub const JUST_FOR: Phrases = Phrases(
    "only/instead, for today/tonight/tomorrow, this/next/all week/weekend/month/quarter, all day, rest/remainder of,
     throughout/during/every/each,
     in/for january/february/march/april/may/june/july/august/september/october/november/december,
     这周/本周/下周/这个月/本月/都/只/改成/改到/改为",
);
