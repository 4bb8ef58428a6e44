//! Words that show what a clause does: ask, order, report or remark.

use crate::notes::phrases::Phrases;

/// Openings that say nothing about the clause that follows.
pub const FILLER: Phrases = Phrases(
    "please to, as/like i said, just so you know, you should know that?, for the record,
     please/kindly/ok/okay/oh/and/but/also/then/just/honestly/actually/anyway/btw/fyi/hey/hi/well/um/hm/hmm/yeah/yes,
     recursively/quickly/otherwise/personally/frankly/seriously/plus/maybe/ps/alright/basically, so !long,
     you should/must/can/may, you need/have to, feel free to, happy for you to, by the way,
     it would be _ if you? could/would?, i would appreciate/love it? if you? could/would?, to be honest/clear,
     heads up, can/could/would/will you, let us, remember/note that, remember/try to, do not forget to,
     make/be sure to, keep/bear in mind that?, i need/want you to, i would like you to,
     请你/请/麻烦你/麻烦/另外/还有/对了/顺便/所以/但是/不过/然后/说实话/其实/记住/记得/那就/就/你",
);

/// Where one clause ends and the next begins with no comma.
pub const JOINT: Phrases = Phrases(
    "but, so !far/much/many/long/that, and i/please/always/never/avoid/prefer, and do/can/will not,
     所以/但是/不过/另外/顺便",
);

/// After these the user speaks for themselves again.
pub const TURN: Phrases = Phrases("but/so/anyway/please, and i, 所以/但是/不过/现在/以后/今后");

pub const QUESTION: Phrases = Phrases(
    "^ what !i/we/works/matters, ^ why/how/who, ^ when/where is/are/was/were/do/does/did/will/can/should/am/would,
     ^ is/are/am/was/were/does/did/has/should/shall/can/could/would/will/may not? i/we/you/it/there/they/he/she/my/that,
     how much/many/do/can/long .. i, ^ on/in/at/for/to what/which, should/can/could/do/am i,
     !matter _ what/when/where $, will there, ^ do/have not? i/we/you/they/people/most, ^ any idea/ideas/news/chance,
     ^ i wonder, ^ i am wondering/curious,
     吗/呢 $, 为什么/为啥/是不是/有没有/多少/怎么办/怎么样/怎么回事/哪个/哪里/哪儿/几点/几个, 什么/啥 $,
     怎么 总/又/老/还/这么",
);

/// Opens a question only at the start of a sentence: "…, which ends on Friday".
pub const QUESTION_IF_FIRST: Phrases = Phrases("which/is/are/was/were/does/did/has/should/can/will/would");

/// What follows is imagined, or is someone else's.
pub const SECOND_HAND: Phrases = Phrases(
    "^ suppose/supposing/imagine/pretend/hypothetically/fwd/fw/apparently, ^ if i/we were/had/could/won/lived/ever,
     ^ if .. i/we would !like/prefer/rather/appreciate/love, ^ in a/an _? world, ^ i wish, ^ according to,
     ^ i read/heard, ^ growing up, ^ i/we had a _? rule/habit/policy, ^ in the movie/film/book/story/show/game,
     ^ tell/text/ask/reply/say/answer !me _? that? i/we, ^ in theory, ^ back in/when/then,
     ^ when i/we was/were/lived/worked, ^ at my old/last/previous, ^ as a kid/child/student, ^ i/we used to,
     ^ _ _? ago, ^ someone/somebody,
     ^ !i/we/if/when/whenever/unless/until/anything/any/always/never/do .. says/said/saying/wrote/reads/claims/swears,
     ^ !i/we/if/when/whenever .. insists/insisted/reckons/thinks/recommends/told,
     ^ 假如/假设/要是我/如果我是/听说/据说/想象, 他/她/他们/有人/同事/朋友/老板/文章/网上/书上 里/上? 说/写/转/讲",
);

/// The clause is about other people's habits.
pub const THIRD_PERSON: Phrases = Phrases(
    "^ _? people, ^ he/she/they/his/her/their/someone/somebody/people/kids/children/everyone/everybody,
     ^ most/some/many people/folks, ^ !i/we/if/when/whenever .. prefers/likes/loves/hates/dislikes/enjoys/wants,
     ^ mum/mom/dad,
     ^ my/our/a/the _? brother/sister/mum/mom/dad/mother/father/wife/husband/partner/friend/friends/colleague !s,
     ^ my/our/a/the _? colleagues/coworker/neighbour/neighbours/neighbor/neighbors/boss/manager/roommate/cousin !s,
     ^ my/our/a/the _? son/daughter/uncle/aunt/grandma/grandmother/grandfather/flatmate/cat/dog/guy !s,
     ^ 他/她/别人/人家/有人/大家, ^ 我/我们? 的/家? 同事/朋友/老板/妈/爸/哥/姐/弟/妹/室友/邻居/老婆/老公/领导",
);

/// How something else behaves: "the lift always sticks".
pub const HABIT_OF_OTHERS: Phrases =
    Phrases("^ !i/we/no .. always/never/ever !goes/gets/counts/needs/stays/comes/belongs *s");

pub const PAST: Phrases = Phrases(
    "was/were/did/had/went/came/took/gave/saw/ate/spent/forgot/thought/bought/broke/ran/fell/knew/felt/got,
     yesterday/ago,
     used to, last night/week/month/year/time/weekend !s, have never/just *ed/seen/been/heard,
     ^ i/we/you/it/that/this just/finally/always/never/once/already/really? *ed/made/sent/found/left/lost/kept/met/knew,
     ^ the/my/our/that _ _? just/finally/never/already *ed, ^ the/my/our/that/only/nothing _? _? *ed $/up,
     ^ 我/我们? 以前, 小时候/曾经/昨天/昨晚/上周/上次/去年/刚才/刚刚/当年/那时/过去/上个月",
);

/// Reactions, complaints and small talk.
pub const REMARK: Phrases = Phrases(
    "oops/yay/phew/brb/thanks/thx/cheers/hello/sorry/nvm/finally/funny/weird, so annoying, thank you, never mind,
     no worries/problem/idea/way/rush, do not worry/bother $/about, forget it/that, as always,
     ^ good/nice/great morning/night/evening/job/work/one/catch/stuff, ^ looks/sounds/seems/feels, again $,
     ^ it/that/this/there/here/these/those/you *ly? !should/must/never/is/bugs/annoys/bothers/helps/drives/really,
     ^ it/that/this/there/here is much? !important/better/best/easier/much,
     ^ whatever $, better late, ^ i am afraid my/the/i/it/that,
     ^ i think/guess/see/hope/feel/know/mean/swear/suppose/bet,
     ^ i do/can not know/think/remember/find/believe/see/understand/get, ^ i am not sure, ^ not sure/bad/really,
     ^ i really/just? love/like/hate this/that/how/you/these, ^ i really/just? love/like/hate it !when/if,
     ^ i love it when !you, ^ keep going $, ^ keep it up, ^ keep up the,
     always/keeps/keep crashes/crashing/fails/failing/breaks/breaking/freezes/freezing/hangs/drops/jams/dies/flakes,
     ^ i/we have/had? *ly? never/always said/told/meant/heard/understood/wrote/thought/knew,
     ^ i/we *ly? always/usually forget/lose/misplace/mess/mix/wonder/oversleep, ^ i/we always end up,
     ^ i/we always get lost/confused/stuck, ^ i/we can? never remember/know/learn/understand/win,
     ^ always so/a? nice/good/great/lovely/fun/glad/happy/pleasure/joy $/to/*ing/when, ^ always the same $/story,
     ^ always something, ^ never been/heard/seen/thought/knew/said/happened/gets/ends, ^ never a dull,
     从来/从 没/没有/未 .. 过, ^ 我 总是/老是/总/老/每次都/经常 会? 忘/记不住/记不得/丢/搞错/弄错/迷路,
     很/真 高兴/开心 见到/看到/认识, 见到/看到 .. 高兴/开心,
     never works/loads/starts/ends/learn, take/takes/taking/took forever, seem/seems to,
     谢谢/多谢/好的/算了/没事/居然/竟然/真是/累死/辛苦/早上好/晚安/不错/终于, 啊/呀/啦 $,
     总是/老是/又 卡/崩/报错/出错/失败/断/坏/死机",
);

pub const OUTBURST: Phrases =
    Phrases("ugh/meh/lol/haha/lmao/wow/omg/huh/argh/damn/god/sigh/smh/jk/man, just kidding, 哈哈/唉/哎/天哪/烦死/笑死");

/// Verbs that fetch or make one thing, so that "this week" or "only" describes the thing and not a rule.
pub const ONE_OFF_VERB: Phrases = Phrases(
    "find/search/list/count/display/output/look/locate/fetch/explain/describe/translate/calculate/compute,
     summarise/summarize/create/generate/compose/rewrite/convert/compare/extract/open/play/fix/help/plan/undo/zip,
     unzip/download/install/restart/rerun/retry/kill/dig/grab/look/suggest/recommend/answer/repeat/expand/chart,
     check !with/before/first, pull !request/requests,
     lookup/view/brainstorm/mount/unmount/execute/terminate/identify/analyse/analyze/determine/proofread/verify,
     write/draft/give/make/get/book/order/buy/reserve/schedule/set/add/print up/me/us? a/an/some/#,
     show/tell/give/get me what/how/which/where/who/why/whether/about, show me? the/all/my/every, remind me,
     i need/want a/an/some/help, i need/want/wanna to? know/see/find/check/get/book/make/cancel/change/order,
     i would like a/an/some, i would like to know/see/find/check/get/book/make/cancel/change/order, i am looking for,
     i do not .. need my/the/it/that,
     i *ly? need/have/wanna/got to? cancel/know/pay/call/book/go/get/send/change/find/report/transfer/buy/rent/make,
     i would like to _ a/an/my/the, i want/need to _ a/an/my/the, i need/want the, i wanna,
     i *ly? need to !be/avoid/stay/keep/know/approve, give me .. on/for how,
     帮我/给我? 查/找/搜/看一下/看看/看下/翻译/算/打开/重启/列出/统计/解释/总结/提醒我, .. 一张/一封, 把/帮我 .. 一下",
);

/// Verbs that set how things go on, more often than they ask for one deed.
pub const POLICY_VERB: Phrases = Phrases(
    "keep/use/avoid/treat/prefer/prioritise/prioritize/favour/favor/stick/default/leave/skip/ignore/mute/silence/hold,
     pause/suspend/route/redirect/allow/ask/warn/alert/notify/address/assume/limit/cap/batch/stay/exclude/require,
     decline/block/snooze/disable/refer/refrain/err/confirm/reserve/store/lay/ease, go easy, be !right/back,
     sign !me/in/up",
);

/// Other verbs that open an order. Unlisted ones are known by the object that follows them.
pub const ORDER: Phrases = Phrases(
    "send/put/move/save/delete/remove/archive/copy/cc/bcc/forward/export/rename/name/sort/tag/label/flag/mark/file/run,
     book/order/schedule/write/draft/reply/respond/make/give/show/tell/get/set/add/include/attach/call/text/ping/print,
     turn/switch/change/start/stop/quit/cancel/take/let/do/round/format/group/encrypt/compress/sync/post/pay/pick/read,
     split/clean/clear/empty/merge/push/squash/rebase/indent/spell/wake/upload/lead/always/never/choose/speak/talk,
     back up,
     !in/on/at/for/of/to/by/from/with/after/before/during/until/through/while/if/when/as/all/is/are/not/no/once/since
       !i/we/you/it/that/this/only/over/under/between/starting/unless/whenever/because/both/half/like/*s/*ing _
       the/my/all/a/an/me/these/those/it/them/every/each/any/everything/anything/your/our,
     把/帮我/给我/发/删/订/改/写/用/叫/先/放/存",
);

/// A ban, or a wish for less.
pub const BAN: Phrases = Phrases(
    "^ no _, ^ nothing/zero, ^ never, do not, ^ stop/quit *ing, ^ not/nobody,
     别/不要/不用/不许/不准/不必/不得/禁止/勿/静音/暂停/免打扰, 不 排/安排/接/发/开会/合并/提醒/推/吃/喝",
);

/// The words point at one thing or one occasion.
pub const ONE_OFF: Phrases = Phrases(
    "this/that one/time/once, just the? once, right away/now $, asap, these/those !days, attached,
     today/yesterday s !a/an/my/the,
     this/that file/email/report/message/document/doc/booking/order/folder/photo/draft/invoice/meeting/call/letter,
     your _? response/answer/reply/output, current/working directory/folder,
     这次/这一次/这回/这份/这封/这张/这趟/这条/这个文件/本次",
);

/// The sentence leans on the one before it.
pub const REFERS_BACK: Phrases = Phrases(
    "do/keep/make/doing/want/like/prefer/treat it/that/this/them/those, that/this/same way, like that/this,
     ^ that/same,
     这样/这么/那样/照此",
);

/// A ban on doing something to the thing at hand.
pub const THIS_ONE: Phrases = Phrases(
    "^ do not !touch/notify/alert/disturb _ it/that/this/the, before you? _ it/that/this/them, ^ do not touch the",
);

/// News of the moment, or an order about the thing at hand. Without firmer wording it is not worth a question.
pub const OF_THE_MOMENT: Phrases = Phrases(
    "^ i/we am/are just/still/now/finally? *ing, ^ the/my/our _ _? _? is/are still/just? *ing,
     ^ i am
       so/too/almost/nearly/about/back/home/here/done/late/tired/hungry/bored/stuck/lost/off/out/in/at/on/glad/ready,
     ^ i/we will/should/might/may/could/must !not/never/only/always,
     ^ i/we have just/already? *ed/been/lost/left/sent/got,
     is/are still/almost/now/so/really?
       broken/down/late/ready/done/here/back/full/empty/over/gone/closed/slow/stuck/dead,
     is/are so/really/very/pretty/quite/too?
       cold/hot/busy/loud/huge/terrible/awful/amazing/lovely/delicious/crazy/wrong,
     ^ the/my/our _ _? arrives/lands/takes/looks/seems/costs/expires/sounds/smells/feels/keeps/leaves/died/let/won,
     ^ the/my/our new/old/next, ^ back/be in/at/soon/there, ^ not now, ^ in a/the .. $, ^ on my way,
     ^ almost/nearly/running,
     this/that _ $, the _ one/ones, ^ try, again/now/yet/already/soon/later $, in # minutes/mins/hours/$,
     ^ do not forget/worry/wait, ^ do not _ it/that/this/him/her, ^ leave/keep/skip/ignore/hold/use it/that/this $,
     了 $, 好累/好饿/好冷/好热/有点/挺/真/正在/马上/快到/刚, 改到/推迟/提前到, 打个/发个/订个/买个/回个",
);
