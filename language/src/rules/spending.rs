//! "Never spend more than $5 a day." The amount and the period may stand anywhere, and every other word must be known:
//! a limit on groceries is no limit on models.

use daylily_core::preferences::{Amount, Binding, Per};

use super::{Clause, LIMITING, Read};
use crate::notes::{
    numbers::number,
    phrases::{Phrases, first_word},
};

const NO_CAP: &str = "a cap needs one amount and a task, day, week or month, with no condition; write \
                      \"Never spend more than $5 a day\" or \"At most 200k tokens a task\"";

const SYMBOLS: [char; 5] = ['$', '€', '£', '¥', '￥'];
const CURRENCY: Phrases = Phrases(
    "us? dollar/dollars/bucks/usd/euro/euros/eur/pound/pounds/quid/gbp/yuan/rmb/cny/chf, 美元/美金/欧元/元/块钱/块/刀",
);
const PERIODS: [(Per, Phrases); 4] = [
    (Per::Task, Phrases("on/for? a/per/each/every/any/one single/one? task/job/run, 每/单/一 个/次/项? 任务")),
    (Per::Day, Phrases("in? a/per/each/every/any/one single? day, daily, 每天/每日/一天/单日, per 天")),
    (Per::Week, Phrases("in? a/per/each/every/any/one single? week, weekly, 每/一 个? 周/星期")),
    (Per::Month, Phrases("in? a/per/each/every/any/one single? month, monthly, 每/一 个? 月")),
];
const NOT: Phrases = Phrases("i do not want you? to, do not, never/not/no, 不要/不能/不得/不许/不准/别/不");
const ABOVE: Phrases = Phrases("more than, over/above/beyond/past/exceed, 超过/超出/高于/多于/超");
const BELOW: Phrases = Phrases(
    "at most, less than, up to, under/below/within/max/maximum/tops/cap/capped/limit/limited/budget/ceiling,
     最多/至多/上限/以内/之内/以下/预算/限制/限额/控制/封顶",
);
const SPENDING: Phrases = Phrases(
    "spend/spending/spent/cost/costs/tokens/token/usage/burn/money, 花费/花钱/花销/花/费用/开销/支出/消费/成本/用量/钱",
);
const OF_NO_WEIGHT: Phrases = Phrases(
    "without asking me? first?, without my ok/approval/permission, unless i approve/say/agree so?,
     on/for/in/of? the? model/models/llm/llms/ai/api calls?, keep/stay/set/use/go/let/hold/ever/only/total/overall/hard,
     my/your/the/a/is/are/be/should/must/at/to/of/in/it, 模型/调用/我的/的/在/是/为/要/把/用/只/能/设/总/都/请/上",
);
const VAGUE: Phrases = Phrases(
    "^ keep/hold the/my/your? _? spending/costs/cost/usage low/down/minimal/reasonable/small $,
     ^ do not spend/waste/burn too? much/many? money/tokens? $, ^ never spend/waste too? much? money/tokens $,
     ^ minimise/minimize/limit/reduce/watch the/my/your? spending/costs $, ^ spend less/little $, ^ spend as little,
     ^ 少花 点? 钱 $, ^ 别/不要 乱? 花 太多? 钱 $, ^ 控制 一下/好? 开销/成本/花费/费用 $, ^ 省着 点? 花/用 $",
);

#[derive(Default)]
struct Found {
    amounts: Vec<Amount>,
    periods: Vec<Per>,
    negations: usize,
    above: bool,
    below: bool,
    spending: bool,
    unknown: Vec<String>,
}

pub fn read(clause: &Clause) -> Read {
    if VAGUE.found_in(&clause.words) {
        return Some(Err(NO_CAP));
    }
    let found = sort_words(&clause.words.replace('/', " per "));
    let is_cap = if found.above { found.negations == 1 } else { found.below && found.negations == 0 };
    if !is_cap || found.amounts.is_empty() {
        return None;
    }
    let unknown = found.unknown.join(" ");
    let spends = found.spending || matches!(found.amounts[..], [Amount::Tokens(_)]);
    let is_condition = LIMITING.found_in(&unknown) || Phrases("and/or/#/hour/year/quarter").found_in(&unknown);
    match (&found.amounts[..], &found.periods[..]) {
        (&[amount], &[per]) if unknown.is_empty() => Some(Ok(vec![Binding::SpendingCap { amount, per }])),
        _ if spends && (unknown.is_empty() || is_condition) && !Phrases("i/we").starts(&unknown) => Some(Err(NO_CAP)),
        _ => None,
    }
}

fn sort_words(mut words: &str) -> Found {
    let mut found = Found::default();
    while let Some((word, after_word)) = first_word(words) {
        words = if let Some((per, rest)) = PERIODS.iter().find_map(|&(per, names)| Some((per, names.strip(words)?))) {
            found.periods.push(per);
            rest
        } else if let Some((amount, rest)) = amount(words) {
            found.amounts.push(amount);
            rest
        } else if let Some(rest) = NOT.strip(words) {
            found.negations += 1;
            rest
        } else if let Some(rest) = ABOVE.strip(words) {
            found.above = true;
            rest
        } else if let Some(rest) = BELOW.strip(words) {
            found.below = true;
            rest
        } else if let Some(rest) = SPENDING.strip(words) {
            found.spending = true;
            rest
        } else {
            OF_NO_WEIGHT.strip(words).unwrap_or_else(|| {
                found.unknown.push(word.to_owned());
                after_word
            })
        };
    }
    // Han characters that were apart may be one word.
    found.unknown = found.unknown.chunk_by(|a, b| !a.is_ascii() && !b.is_ascii()).map(<[_]>::concat).collect();
    found
}

fn amount(words: &str) -> Option<(Amount, &str)> {
    let currency = |words| CURRENCY.strip(words).or_else(|| Some(str::strip_prefix(words, SYMBOLS)?.trim_start()));
    let after_currency = currency(words);
    let (value, rest) = quantity(after_currency.unwrap_or(words))?;
    if let Some(rest) = Phrases("个? tokens/token/词元").strip(rest) {
        Some((Amount::Tokens(value.round() as u64), rest))
    } else if let Some(rest) = Phrases("cents/cent/pence/美分").strip(rest) {
        Some((Amount::Money(value / 100.0), rest))
    } else {
        Some((Amount::Money(value), currency(rest).or(after_currency.map(|_| rest))?))
    }
}

fn quantity(words: &str) -> Option<(f64, &str)> {
    const SCALES: [(&str, f64); 5] =
        [("m/million/百万", 1e6), ("k/thousand/千", 1e3), ("hundred/百", 1e2), ("万", 1e4), ("亿", 1e8)];
    let (word, after_word) = first_word(words)?;
    // "1.000" is a thousand to some.
    let is_plain =
        word.starts_with(|c: char| c.is_ascii_digit()) && word.split('.').nth(1).is_none_or(|d| d.len() != 3);
    let (mut value, mut rest) = match word.parse::<f64>() {
        Ok(value) if is_plain && value.is_finite() => (value, after_word),
        _ if word == "a" => (1.0, after_word),
        _ => number(words).map(|(value, rest)| (value.into(), rest))?,
    };
    while let Some((scale, after)) = SCALES.iter().find_map(|&(name, scale)| Some((scale, Phrases(name).strip(rest)?)))
    {
        (value, rest) = (value * scale, after);
    }
    value.is_finite().then_some((value, rest))
}
