//! Words that introduce pasted or quoted text.

use crate::notes::phrases::Phrases;

pub const ASKING: Phrases = Phrases("help me? to?, i need/want to, now, 能不能/能/可以/帮我/帮忙/给我/替我");
/// Before a colon these need no object: "Translate into French: …".
pub const WORKS_ON_TEXT: Phrases = Phrases(
    "summarise/summarize/translate/proofread/rewrite/rephrase/reword/paraphrase/spellcheck/tldr, proof read, sum up,
     帮我/帮忙/给我? 总结/翻译/校对/润色/改写/概括",
);
pub const WORKS_ON_ANYTHING: Phrases = Phrases(
    "reply/respond/answer/explain/review/check/fix/correct/edit/improve/polish/shorten/simplify/expand/read/look/sum,
     analyse/analyze/critique/rate/classify/extract/convert/format/tidy/clean/forward/send/print/post/turn/continue,
     draft/write .. reply/response/answer/summary, give me, take/have a look, make this,
     回复/回/解释/检查/修改/改/分析/看/读/整理/转发/提取, 把/将 .. 翻译/译成/总结/改/润色/整理",
);
pub const AT_HAND: Phrases = Phrases(
    "this/these !week/month/year/morning/afternoon/evening/days/way, following/below,
     the/my/his/her/their _? email/mail/message/text/letter/paragraph/sentence/draft/note $/from,
     这 !周/样/么/个月/几天, 以下/下面/下列/如下",
);
pub const ASKS_ABOUT: Phrases = Phrases(
    "^ what/how .. this/these/following, ^ is/does this, ^ any? thoughts on this, tl dr,
     ^ 把/将/帮我把 这/下面/以下 .. 翻译/译成/总结/改/润色/整理, ^ 这/下面/以下 .. 什么意思/怎么回/怎么样/对吗",
);
/// These leave no doubt that the text comes next, whatever the punctuation.
pub const POINTS_AHEAD: Phrases = Phrases("the following !day/week/month/year/morning, below $, 以下/下面/下列");
/// What follows shows how something is to be done.
pub const AS_A_PATTERN: Phrases = Phrases(
    "like/with/using/in this/these, like/with/using/in the following, from now on $, going forward $, every/each time $,
     every/each day/morning/week/month $, ^ what i/we, 按/按照/用 这/以下/下面",
);
pub const PRESENTS: Phrases = Phrases(
    "^ here/this/below is .. email/mail/message/text/letter/article/transcript/reply/draft/post/wrote/sent,
     ^ i? just? got/received/found this, ^ i? just? got/received a/an _? email/mail/message/text/letter,
     ^ a/an/the? email/mail/message/text/letter/note/quote from _ _? $, ^ fwd/fw/from/quote $, forwarded message $,
     ^ 这是/以下是/下面是/收到/我收到 .. 邮件/消息/短信/信/文章/原文, ^ 原文/转发/发件人 $",
);
/// "On Monday at 9:30, Ann wrote:"
pub const DATELINE: Phrases = Phrases("on/at/yesterday/在/昨天");
pub const SAYS: Phrases = Phrases(
    "says/said/wrote/writes/replied/reads/asks/asked/texted/emailed/posted/states to? me/us? this/back? $,
     sent/told/tells me/us? this? $, 说/说道/写道/写着/写的是/回复/留言/来信/发来 $",
);
pub const SAYS_ONESELF: Phrases = Phrases(
    "^ as/like? i/we have/had? just/already/always? said/wrote/asked/told, ^ that said, ^ if/when/whenever/unless,
     my/our _? rule/policy, ^ 我 再/刚才/跟你/和你? 说, 来说/再说/话说/句话说/实说/顺便说 $, ^ 如果/要是/每/以后/一律",
);
/// After these, a colon leads to the user's own words.
pub const OWN_LABEL: Phrases = Phrases(
    "and/also/but? please? remember/note/rule/btw/ps, and/also? new/house/my rule/preference, and/also? by the way,
     and/also/but? from now on $, and/also/but? going forward $, 另外/还有/请? 记住/规则/规矩",
);
