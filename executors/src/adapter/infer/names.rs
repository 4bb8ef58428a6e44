//! What the names of two columns or keys say about their being the same.

use daylily_core::procedure::adapter::{KeyPath, Step};

const UNITS: &[&str] = &[
    "aud",
    "cad",
    "chf",
    "cny",
    "eur",
    "gbp",
    "inr",
    "jpy",
    "usd",
    "cent",
    "cents",
    "pence",
    "pct",
    "percent",
    "thousands",
    "millions",
    "k",
    "c",
    "f",
    "celsius",
    "fahrenheit",
    "kelvin",
    "g",
    "kg",
    "lb",
    "lbs",
    "oz",
    "mm",
    "cm",
    "m",
    "km",
    "ft",
    "mi",
    "miles",
    "inches",
    "kmh",
    "kph",
    "mph",
    "ms",
    "s",
    "sec",
    "secs",
    "seconds",
    "minutes",
    "h",
    "hours",
    "bytes",
    "kb",
    "mb",
    "gb",
    "kib",
    "mib",
    "gib",
    "w",
    "kw",
    "wh",
    "kwh",
    "ml",
    "l",
    "litres",
    "liters",
    "gal",
    "gallons",
    "net",
    "gross",
];

/// From the strongest sign to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// The same words, otherwise joined or with more around them.
    Rejoined,
    /// The same key in another object.
    SameKey,
    /// With no names to go by, the same place.
    SamePlace,
    /// A word or its start in common.
    Similar,
    Unlike,
    /// They cannot be the same, whatever their values.
    Distinct,
}

pub fn squashed(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn words(name: &str) -> Vec<String> {
    let characters: Vec<_> = name.chars().collect();
    let parts = characters
        .chunk_by(|a, b| a.is_alphanumeric() == b.is_alphanumeric() && !(a.is_lowercase() && b.is_uppercase()));
    parts.map(|part| squashed(&String::from_iter(part))).filter(|word| !word.is_empty()).collect()
}

/// Whether one is the other with letters left out, as `qty` is of `quantity`.
pub fn abbreviates(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let mut letters = long.chars();
    short.chars().next() == long.chars().next() && short.chars().all(|letter| letters.any(|other| other == letter))
}

/// `is_mentioned` says whether the good inputs name a unit anywhere. One that they do not may be another.
pub fn of_columns(old: &str, new: &str, is_mentioned: &dyn Fn(&str) -> bool) -> Likeness {
    let (was, is) = (words(old), words(new));
    let units = |words: &[String]| {
        words.iter().filter(|it| words.len() > 1 && UNITS.contains(&it.as_str())).cloned().collect::<Vec<_>>()
    };
    let has_other_unit =
        units(&is).iter().any(|unit| !was.contains(unit) && (!units(&was).is_empty() || !is_mentioned(unit)));
    let is_code = |name: &str| name.len() == 3 && name.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_shared = |a: &String| is.iter().any(|b| a == b || (a.len().min(b.len()) > 2 && abbreviates(a, b)));
    match () {
        () if old == new => Likeness::Same,
        () if !was.is_empty() && was.concat() == is.concat() => Likeness::Rejoined,
        () if has_other_unit || (is_code(old) && is_code(new)) => Likeness::Distinct,
        () if was.iter().any(is_shared) => Likeness::Similar,
        () => Likeness::Unlike,
    }
}

pub fn of_keys(old: &KeyPath, new: &KeyPath, is_mentioned: &dyn Fn(&str) -> bool) -> Likeness {
    let keys = |path: &KeyPath| -> Vec<_> {
        path.0.iter().filter_map(|step| if let Step::Key(key) = step { Some(key.clone()) } else { None }).collect()
    };
    let [was, is] = [old, new].map(keys);
    let [all_was, all_is] = [&was, &is].map(|keys| words(&keys.join(" ")));
    let [last_was, last_is] = [&was, &is].map(|keys| keys.last().map_or("", String::as_str));
    let of_last = of_columns(last_was, last_is, is_mentioned);
    let is_same_key = matches!(of_last, Likeness::Same | Likeness::Rejoined);
    let is_within =
        (all_is.ends_with(&all_was) && (is_same_key || was.len() > 1)) || (all_was.ends_with(&all_is) && is_same_key);
    match () {
        () if old == new => Likeness::Same,
        () if !old.repeats_like(new) => Likeness::Distinct,
        () if all_was == all_is || is_within => Likeness::Rejoined,
        () if is_same_key => Likeness::SameKey,
        () => of_last,
    }
}
