//! The words that comparing two preferences rests on.

use crate::notes::phrases::Phrases;

/// Words whose presence does not change what is wanted.
pub const EMPTY: Phrases = Phrases(
    "from now on, going forward, in future, for good, by default, in general, these days, would like/rather,
     a/an/the/my/i/me/we/our/you/your/please/is/are/be/do/does/should/must/will/would/always/ever/just/really/of/that/s,
     prefer/like/love/want/use/anymore/any/all/also/too/thanks,
     以后/今后/一律/统一/总是/永远/喜欢/记得/麻烦/我/你/请/的/都/要/把/给/吧/了/用/更/也",
);

pub const NEGATION: Phrases = Phrases("no longer/more?, not/never/avoid/hate/dislike, 不要/不用/不再/讨厌/别/不");

/// Sets a condition, so that a second rule with another value may well stand beside the first.
pub const CONDITIONAL: Phrases = Phrases("if/when/whenever/unless/also/too/or/except/but, 如果/时候/也/或/除");

/// The user says that something is to change.
pub const CHANGE: Phrases = Phrases(
    "now/instead/anymore/again/switch/change/stop/actually/longer/rather, these days, for good,
     改/换/不再/以后/现在",
);

/// Before a number, these make it a setting and not a name, as it is in "server 2".
pub const LIMIT: Phrases = Phrases("under/over/than/most/least/max/within/limit/before/after/超过/最多/至少");
/// After a number, these do.
pub const UNIT: Phrases = Phrases(
    "minute/hour/day/week/month/year/space/euro/dollar/pound/character/word/line/bullet/sentence/mb/gb/分/天/元/块",
);

/// The sentence describes one thing that has one setting.
pub const THE_ONE: Phrases = Phrases("the/my/our");
/// Things that one may want twice, at different times.
pub const REPEATABLE: Phrases = Phrases("remind/reminder/warn/alert/notify/ping/提醒/通知");
/// Before and after a choice, these show that it is what the sentence chooses.
pub const CHOOSING: Phrases = Phrases("as/in/with/report/email/成/为");
pub const CHOSEN: Phrases = Phrases("seat/unit/spelling/english/tone/format/order/for");

/// Choices of which one rules the others out.
pub const EXCLUSIVE: &[&str] = &[
    "pdf docx markdown html csv xlsx",
    "aisle window",
    "metric imperial",
    "celsius fahrenheit",
    "british american",
    "npm pnpm yarn bun",
    "formal casual informal",
    "ascending descending",
];

/// Choices that compete whatever the rest of the two sentences says, beyond the [`EXCLUSIVE`] ones.
pub const ALTERNATIVES: &[&str] = &[
    "tab space",
    "english chinese german french spanish italian portuguese dutch japanese 中文 英文",
    "train fly plane drive car bus taxi bike cycle walk tram metro 高铁 飞机",
    "economy business premium",
    "squash rebase merge",
    "vim neovim emacs vscode nano",
    "firefox chrome safari",
    "dark light",
];

/// Choices that compete where the topic is the same.
pub const RIVALS: &[&str] = &[
    "pdf word docx markdown html csv excel xlsx spreadsheet slide plain json",
    "short brief concise terse long detailed thorough verbose 简短 简洁 详细",
    "formal casual informal friendly professional",
    "monday tuesday wednesday thursday friday saturday sunday weekend weekday",
    "morning afternoon evening night noon midnight 早上 上午 下午 晚上",
    "hourly daily nightly weekly monthly quarterly yearly hour day week month year",
    "sms text email slack push phone call chat signal telegram 微信 邮件 短信 电话",
    "python rust javascript typescript java ruby bash",
    "on off",
    "archive delete inbox forward leave trash",
    "colour color black grayscale greyscale",
    "office home desk locker",
    "auto automatically manually myself ask approve approval confirm review",
];

/// What a preference can settle about its topic. Two that settle different ones do not compete.
pub const ASPECTS: &[Phrases] = &[
    // When, and how often.
    Phrases(
        "monday/tuesday/wednesday/thursday/friday/saturday/sunday/weekend/weekday/morning/afternoon/evening/night/noon,
         mondays/tuesdays/wednesdays/thursdays/fridays/saturdays/sundays/weekends/weekdays/mornings/afternoons/evenings,
         midnight/overnight/early/late, hourly/daily/nightly/weekly/monthly !report/reports/summary/digest, # am/pm,
         at #,
         every/each/a/per day/week/month/hour, 早上/上午/下午/晚上/每天/每周/每月/周末, # 点, 周/星期 一/二/三/四/五/六/日",
    ),
    // How long or how much.
    Phrases(
        "short/shorter/brief/concise/terse/long/longer/detailed/thorough/verbose/small/page/pages/sentence/sentences,
         minute/minutes/hour/hours/days/weeks/months/year/years/characters/words/lines/bullets/paragraph/forever,
         for/after a day/week/month, 简短/简洁/详细/分钟/小时, # 天/字/条/页",
    ),
    // In what form.
    Phrases("pdf/word/docx/markdown/html/csv/excel/xlsx/spreadsheet/slides/json/format/table/tables/prose, 格式/表格"),
    Phrases("english/chinese/german/french/spanish/italian/portuguese/dutch/japanese/language/中文/英文/英语"),
    Phrases("formal/formally/casual/casually/informal/friendly/polite/blunt/tone/emoji/imperative/正式/随意/语气/寒暄"),
    // By what means.
    Phrases("sms/slack/push/phone/video/zoom/signal/telegram/whatsapp, text/email me, by text/email,
         in person, 短信/电话/线上"),
    // Where it goes, or lies.
    Phrases("folder/directory/dropbox/inbox/archive, go/goes/belong/live in/into/to, 文件夹/网盘/放在/放到/存到/归档"),
    Phrases("near/close/distance/centre/center/downtown/central/town/location/附近/离/市中心"),
    Phrases("cheap/cheapest/budget/price/cost/euros/dollars/pounds/economy/business/便宜/预算/经济舱/商务舱"),
    // Who decides, and who gets it.
    Phrases("ask/asking/approve/approval/confirm/automatically/auto/manually/问我/确认/自动"),
    Phrases("cc/bcc/抄送"),
    // What it holds, and in what order.
    Phrases(
        "include/includes/contain/attach/agenda/link/label/top/bottom, need/needs/have/has/with a/an/free,
         start/starts/end/ends/lead with, 包含/含/带/附/议程/开头",
    ),
    Phrases("encrypt/encrypted/unencrypted/password/加密"),
    Phrases("name/named/rename/filename/filenames/命名/文件名"),
    Phrases("aisle/window/靠窗/过道"),
];

/// Two rules that name different ones of these are about different cases, however alike they sound.
pub const CASES: &[&str] = &[
    "client customer internal teammate colleague family friend personal",
    "succeed fail",
    "breakfast lunch dinner",
    "domestic international",
];

/// Words for the same topic. They only ever lead to a question, so they can be loose.
pub const TOPICS: &[&str] = &[
    "notify notification alert ping warn hear interrupt disturb remind reminder silence mute",
    "email mail inbox",
    "meeting call appointment standup invite calendar",
    "delete remove trash purge wipe erase prune clean retain retention",
    "backup snapshot",
    "flight fly plane airline layover nonstop",
    "reply answer response",
    "update upgrade patch bump",
    "report summary digest overview briefing recap",
    "meat vegetarian vegan pescatarian chicken beef pork fish steak",
    "food meal lunch dinner eat restaurant dish cuisine takeaway grocery diet",
    "coffee latte espresso milk tea decaf caffeine",
    "build ci pipeline",
    "server nas box homelab",
    "photo picture image",
    "hotel airbnb accommodation hostel apartment",
    "javascript js node",
    "ask approve approval confirm permission",
    "folder directory",
    "theme mode",
    "sign signature",
    "spicy mild chilli chili spice hot bland",
    "chart graph plot diagram",
    "wake alarm",
    "deploy release ship publish",
    "attach attachment",
    "disk drive storage",
    "reboot restart",
    "thermostat heating temperature degree",
    "budget spend cost price cheap cheapest",
    "buy purchase shop order",
    "test suite",
    "name filename rename",
    "doc document documentation",
    "laptop computer machine pc",
    "exercise workout gym",
    "music song playlist",
    "font typeface",
    "pr commit branch repo repository",
    "travel trip journey commute",
];

/// Too common to show that two lines share a topic.
pub const COMMON: Phrases = Phrases(
    "in/on/at/to/for/from/with/without/as/by/and/or/but/so/if/when/whenever/before/after/out/up/it/them/they/only/every,
     go/get/keep/send/make/put/take/have/has/need/let/give/write/book/run/than/then/each/am/pm/now/this/one/can/thing,
     anything/everything/nothing/something/about/over/under/into/more/other/there/what/time/file/day/work/home,
     store/save/deliver/show/set/move/come/stay/pick/choose/tell",
);
