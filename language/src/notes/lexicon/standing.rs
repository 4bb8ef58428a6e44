//! Words that show how far beyond the moment a clause is meant to hold, strongest first.

use crate::notes::phrases::Phrases;

/// Says outright that it is to last.
pub const PERMANENT: Phrases = Phrases(
    "from now/here on/onwards/onward, from now $, keep doing it/that/this, is just? how i/we do/like/want,
     going/moving forward/forwards, in the? future $/please/i/always/never/do, in future, for good $, henceforth,
     permanently/permanent/indefinitely, for the? future, in general, for future reference, every time after,
     as a _? rule, by default,
     as the? standard/policy, is the rule, standing rule/order/instruction/preference/policy/request,
     house/new/general/golden/ground/my/hard rule/policy, standard procedure/practice, new normal/default,
     my/the default $/is/for, a habit, ever again, no exceptions, from .. onwards/onward,
     not just/only for? today/now/this, every/each single? time $, across the board, full stop,
     以后都/今后/往后/从今/从此/永远/永久/长期/默认/规矩/一向/一贯/向来, ^ 以后, 从 .. 起/开始",
);

/// The user describes their own tastes, habits or limits.
pub const TASTE: Phrases = Phrases(
    "i/we do/would? *ly/much/just/also/still/always/do? prefer/dislike/hate/despise/detest/loathe/avoid/refuse/favour,
     i/we *ly/much/just/also/still/do? like/love/enjoy/adore/value/favor/prioritize/prioritise/insist/require/abhor,
     i/we .. prefer, i/we would *ly/much? rather/sooner,
     i/we *ly? always/never/only/usually/normally/generally/rarely
       !*ed/thought/had/got/knew/said/saw/did/was/forget/lose,
     i/we exclusively/typically/strictly/seldom/mostly/tend/primarily,
     i/we *ly/just? can not stand/bear/tolerate/abide,
     i/we *ly/just? do/can/will not *ly/ever? like/enjoy/eat/drink/do/use/care/wear/drive/fly/watch/consume/buy/read,
     i/we *ly/just? do/can/will not *ly/ever? support/take/work/answer/handle/consider/own/celebrate/travel/trust/play,
     i/we will/can only/never, i/we follow/practice/practise/observe/adhere/maintain a/an/to/strict,
     i am *ly/very/a/an? strict? allergic/intolerant/vegan/vegetarian/pescatarian/coeliac/celiac/diabetic/teetotal,
     i am .. intolerant/colourblind/colorblind/blind/deaf/dyslexic/handed/averse/opposed/sensitive/afraid/prone,
     i am not/only/*ly interested/comfortable/into/keen/fond/willing,
     i am *ly/very? uncomfortable/uninterested/against, ^ i/not .. a _? fan, ^ i/not .. a _ _? person $,
     hard of hearing,
     i/we have .. allergy/allergies/aversion/preference/dislike/intolerance/phobia/fear/sensitivity/distaste/disdain,
     i/we have .. objection/bias/tolerance/condition/disability, i have no/zero/little interest/patience,
     my _? preference/preferred/favourite/favorite .. is/are, my go to, pet peeve,
     ^ i am not? a/an _? _?
       person/guy/girl/gal/man/woman/type/drinker/eater/sleeper/riser/owl/learner/traveller/traveler $,
     ^ it *ly? bugs/annoys/bothers/irritates me when/if, ^ it helps me when/if you, better/best/easier for me,
     ^ for me .. better/best,
     ^ i am _? a/an .. only _ $, ^ i want you to always/never,
     i find .. *ing/difficult/hard/easier/stressful/unpleasant/tedious, i/we learn/work/think/focus/sleep best/better,
     i struggle/thrive, suit/suits me, work/works _? best/better for me, drive/drives me mad/nuts/crazy,
     annoy/annoys me, ^ prefer/hate, ^ can/will not stand/tolerate/consider/eat/use, i am on a .. diet, i believe in,
     ^ call/address me !at/when/if/back/in/on/tomorrow/later/a/now,
     喜欢/讨厌/偏好/偏爱/习惯/宁愿/宁可/过敏/受不了/不爱/左撇子/色盲/晕车/晕机/爱吃/爱喝/忌口/吃素/倾向, 我 一般/通常/平时/从不/从来,
     我 不 太? 能 吃/喝, 我 不/只 吃/喝/用/坐/看/接/都, 叫我 .. 就行/就好/吧",
);

/// Makes a rule of an order. In a statement it may as well describe the world.
pub const RECURRING: Phrases = Phrases(
    "always/never/whenever/wherever/ever/everywhere/usually/normally/generally/routinely, every/each/any single? time,
     ^ anytime,
     every/each other/single/#? hour/day/morning/evening/night/afternoon/week/weekend/weekday/month/quarter/year,
     every/each other? monday/tuesday/wednesday/thursday/friday/saturday/sunday, every # days/weeks/months,
     mondays/tuesdays/wednesdays/thursdays/fridays/saturdays/sundays/weekdays/weekends/mornings/evenings/afternoons,
     once/twice/times a/per day/week/month/quarter/year, daily/weekly/monthly/nightly/quarterly/yearly $/at/on,
     at all times, no matter,
     一律/一概/统一/凡是/总是/始终/从不/从来/绝不,
     每次/每当/每天/每周/每月/每年/每晚/每逢/每个/每星期/每季度/任何/定期/平时/工作日",
);

/// Shapes that rules take, and remarks seldom do.
pub const RULE: Phrases = Phrases(
    "*s/mail/email/everything/anything/stuff .. belong/belongs,
     *s/mail/email/everything/anything always/never? go/goes/live/lives/stay,
     ^ !the/my/our/your/these/those/some _? *s always/never/only?
       need/start/skip/land/default/require/include/carry/use,
     is my standard/default/rule/limit, ^ we _ all/every, ^ i keep kosher/halal,
     每天/每周/每月 .. 一次,
     *s/mail/email/everything/anything get/gets/are *ed/sent/kept/put/written, are/is never/always/not/only? to be,
     is/are sacred/reserved, ^ !the/that/this/it/we/i/there .. should/must, ^ *s have to, ^ *s from/for/to _ have to,
     off limits, non negotiable,
     count/counts as, is/are banned/forbidden/mandatory, *s are for, without asking/checking/telling, need/needs my,
     quiet hours, ask/check/confirm .. before/first, ^ anything/everything/whatever that/over/under/from/with/older,
     ^ no more, ^ no _ _? before/after/on/during/between/over/at, ^ stop/quit *ing, ^ _ _? over/> _, me anymore,
     ^ when/if/whenever you/i/a/an/any/anything/someone/*ing !get/can/have/could/want, any/every _? _? you _,
     ^ i/we want/need/expect/keep/take my/all/every/*s, ^ i/we do not want, ^ i would like to be *ed of/about *s,
     ^ before *ing anything, ^ i go by, important to me,
     ^ my _? timezone/zone/name/pronouns/hours/limit/budget/language/format/style is/are,
     一律/一概/统一/凡是/必须/尽量/优先/只要/都要/都得/都用/都放/都存/都先/不超过/不能超过/只用/只在/只订/只看/务必,
     前 .. 先/要/都, 的时候/时 .. 别/不要/要/用/记得, 点 以后/之后/后/以前/之前/前 .. 别/不, ^ 所有/如果/超过,
     周末/晚上 别/不要, 每次/每天/每周/每月/每晚/每年 .. 给我/提醒/通知/问我/备份/发/整理/清理/汇总",
);

/// These make a rule of an order, but are common in remarks too.
pub const QUALIFIER: Phrases = Phrases(
    "^ use .. not/instead/over, rather than, instead of *ing, unless, only if/when, max/maximum/minimum/tops,
     next time, before you/*ing, keep/use/leave/allow .. at most/least, older/longer/bigger/larger than,
     automatically, ^ only",
);

/// Ties a recurring statement to the user: "I swim on Fridays", and not "the bus is never on time".
pub const OWN_ROUTINE: Phrases =
    Phrases("no/never/always/nothing, on? *s i/we, every/each !time .. i/me/my, .. for me, i/we");

/// Opens a clause that says when, again and again, something is to be done.
pub const TRIGGER: Phrases = Phrases(
    "whenever !you, anytime, any/next time, every/each _, on/at/in/for/after/before .. every/each,
     usually/normally/always $, on? mondays/tuesdays/wednesdays/thursdays/fridays/saturdays/sundays/weekdays/weekends,
     每/一旦",
);
pub const WANT: Phrases = Phrases("i/we want/need/expect, i/we would like");

/// The taste is for one thing at hand: "I'd prefer the second option".
pub const PICK: Phrases = Phrases(
    "would _? prefer/rather .. the/this/that, the _ one/option/ones $, love/like/hate/enjoy this/that/these,
     that happens",
);

/// An object that stands for a whole kind of thing.
pub const KIND_OF_THING: Phrases = Phrases(
    "^ _ up/off/out/me? my/all/any? my? !the/a/an/this/that/these/those/it/them _? _? *s/mail/email/everything/anything,
     ^ do not _ .. *s/anything/me/any, any/all/every/each, in/for/on/to my? _? *s,
     都/全部/所有",
);

/// An object that is here and now.
pub const ONE_THING: Phrases = Phrases(
    "^ _ up/off/out/me? all? the/a/an/this/that/these/those/it/them,
     ^ _ all/every/each .. files/directories/folders/lines/users, ^ _ quotation,
     ^ !keep/use/sign/address/call/name _ .. to/in/from/named/for/with/into quotation",
);

/// Statements about a kind of thing, or about how things stand, which are seldom made about one occasion.
pub const GENERIC: Phrases = Phrases(
    "^ !the/this/that/these/those/it/i/we/you/there _? *s .. can/may be *ed/thrown/kept/sent
       $/away/out/after/automatically,
     ^ _? *s can/may go straight/to/in/into, ^ the _ _? _? should/must always/never/only !have,
     ^ !i/we/you/it/that/this/there/is/the/two/# _ _? *s only $, ^ _? *s as _ _? _? please? $,
     ^ _? *s in english/german/french/spanish/chinese/euros/dollars/metric/lowercase, ^ _ *s in the *ive,
     ^ nothing/everything/anything _? _? gets/goes/stays !on/wrong/better/worse/well/past, ^ whatever .. gets/goes,
     *s beat/trump *s, ^ my/our default/usual/standard/preferred _? _? is/are !on/away/out/not/closed/broken,
     ^ my week/day/workday/year starts/ends/runs, ^ lunch is blocked/sacred, ^ lunch is _ to,
     is/are always/never .. for me, is/are read/invite/vpn only, stays/stay out of my,
     ^ i/we want/expect .. every/any _, ^ i/we need at least .. between, ^ when in doubt, ^ less/fewer _ in your,
     ^ i/we want/like _? *s *ed/shown/kept/sent/written/in/as/short, is my format",
);

/// Orders about how to behave, and not about one deed.
pub const MANNER: Phrases = Phrases(
    "^ be more/less? blunt/brief/direct/concise/polite/formal/casual/proactive/frank/terse with/in/when,
     ^ only _ me, ^ write/talk/speak to? me in _? english/german/french/spanish/chinese/plain/simple,
     ^ spell/keep/explain/phrase things, ^ _ me .. rather than, ^ let me know when any/anything",
);

/// In Chinese a rule often names its topic first and then how it is to be treated: "注释用英文".
pub const TOPIC_AND_RULE: Phrases = Phrases(
    "^ !我/你/他/她/这/那/帮/给/把/刚/有/现在/不 _ .. !能/难/好/在/有/没/不/费/信/作/使/想 _ 用/按 _ _,
     ^ !我/你/他/她/这/那/帮/给/把/刚 _ _ .. 保留/控制在/写成, ^ !我/你/他/她/这/那/帮/给/把 _ _ .. 选/要 _ .. 的/一点/一些,
     ^ 能 .. 就, 第一时间 告诉/通知",
);

/// Ties what is said to one event.
pub const OCCASION: Phrases = Phrases("for/before/after/during/over/until the/this/our, 几天/阶段/这次");
