//! Words that show where one matter ends and the next begins.

use crate::notes::phrases::Phrases;

/// What follows has nothing to do with what came before.
pub const ASIDE: Phrases = Phrases(
    "oh/and/also? btw/separately/unrelated/ps, oh/and/also? by the way, oh and/also, on another/a _? note/topic,
     one more thing, and? in general, and? for the future, 另外/对了/顺便",
);
/// After a comma, these may begin a new matter.
pub const NEW_MATTER: Phrases = Phrases("and/also/plus/oh/but, 还有/而且/但是/不过");
/// These begin a new rule even with no comma.
pub const NEW_RULE: Phrases = Phrases(
    "and/but/also please? from now on, and/but/also going forward, and/but/also in the? future, and? btw,
     and? by the way,
     and/also please? always/never/remember, and i prefer/always/never/hate, and no more? _, oh and, 以后/今后",
);
/// An opening that the whole of its sentence depends on.
pub const SETS_SCENE: Phrases = Phrases(
    "^ if/when/whenever/while/until/unless/for/on/in/at/during/after/before/every/each/this/next/through,
     since/because/as,
     ^ today/tomorrow/tonight, ^ 如果/要是/每/这/本/下/今天/明天/因为/在, 时候/期间/之前/的话/时 $",
);
/// A piece with these cannot be understood without the one before it.
pub const LEANS_BACK: Phrases = Phrases(
    "^ except/unless/otherwise/so/then/only/not/just/especially/or/because/they/those, instead $, meanwhile/meantime,
     ^ !i/we/when/if _ _? it/them/those, ^ i/we _ _? it/them !when/if/to, the _ one/ones $, ^ from now on $,
     ^ every time $,
     ^ 除/否则/不然/所以/那/就/只, 它",
);
/// A remark with these may narrow the rule before it.
pub const QUALIFIES: Phrases =
    Phrases("except/unless/only/though/exception/applies/goes/includes/fine/ok/okay, 除/只/可以/例外");
/// Dropped from the start of a preference that is taken out of a longer message.
pub const JOINING: [&str; 16] = [
    "and",
    "also",
    "oh",
    "but",
    "plus",
    "btw",
    "by the way",
    "separately",
    "unrelated",
    "one more thing",
    "anyway",
    "另外",
    "对了",
    "还有",
    "顺便说一下",
    "而且",
];
