//! Finding the adapter between the inputs of good runs and a new one.
//!
//! The layout is read off the bytes. Columns and keys are then matched by name and by their values, and each match
//! says how its values are respelled. What has no match, or more than one, is a gap: the adapter is sound only if the
//! script does not use it, and that is for replay to show.

mod changes;
mod days;
mod json;
mod layout;
mod matching;
mod names;
mod numbers;
mod table;
mod values;
mod variants;
mod words;

use std::{collections::HashSet, hash::Hash, slice};

use daylily_core::{
    procedure::adapter::{Adapter, Encoding, Field, Form, Input},
    words::count,
};

pub use self::variants::{Filling, varied};
use super::{adapt, json::Json, text::Text};

pub struct Inferred {
    pub adapter: Adapter,
    pub gaps: Vec<Gap>,
    /// The places of the good inputs that are in the form that it gives back.
    pub models: Vec<usize>,
    /// What it makes of the new input.
    pub output: Vec<u8>,
    /// The first rows of the new input, and of the output.
    pub shown: [Vec<String>; 2],
}

/// A column or key of the old form that cannot be had from the new one with certainty.
pub struct Gap {
    pub name: String,
    pub why: String,
    /// There are two readings, and not none.
    pub is_ambiguous: bool,
}

struct Draft {
    from: Form,
    to: Form,
    fields: Vec<Field>,
    gaps: Vec<Gap>,
    models: Vec<usize>,
    /// Why the new input seems to lack facts, whatever its form.
    flaw: Option<String>,
}

/// `good` is latest first, and `earlier` are the adapters that this input already has. `Ok(None)` means that no other
/// form of the usual input was found, and an error says why one was found and cannot be trusted.
pub fn infer(input: &Input, good: &[Vec<u8>], new: &[u8], earlier: &[Adapter]) -> Result<Option<Inferred>, String> {
    let Some(latest) = good.first() else { return Ok(None) };
    let loosely = |bytes: &[u8]| Text::decode(bytes, Encoding::Windows1252);
    let old_encoding = layout::encoding_of(latest, &[loosely(new)]).unwrap_or(Encoding::Windows1252);
    let old: Vec<_> = good.iter().map(|bytes| Text::decode(bytes, old_encoding)).collect();
    let encoding = layout::encoding_of(new, &old);
    let text = Text::decode(new, encoding.unwrap_or(Encoding::Windows1252));
    let is_json = old.iter().take(3).any(|text| Json::read(&text.content).is_some());
    let draft = if is_json { json::draft(&old, &text, earlier) } else { table::draft(&old, &text, earlier) };
    let Some(Draft { from, to, fields, gaps, models, flaw }) = draft else { return Ok(None) };

    let adapter = Adapter { input: input.clone(), from, to, fields };
    let convert = |bytes| adapt(slice::from_ref(&adapter), input, bytes);
    let about = |why: &str| format!("{} has another form, but {why}", input.describe());
    let Some(output) = convert(new)? else {
        return gaps.iter().find(|gap| gap.is_ambiguous).map_or(Ok(None), |gap| Err(about(&gap.why)));
    };
    if let Some(flaw) = flaw.or(encoding.is_none().then(|| "its encoding cannot be told".to_owned())) {
        return Err(about(&flaw));
    }
    if good.len() > 1 && good.contains(&output) && good.iter().collect::<HashSet<_>>().len() == good.len() {
        return Err(about("it holds just what an earlier run was given"));
    }
    if models.iter().any(|model| convert(&good[*model]) != Ok(None)) {
        return Err(about("no adapter could tell it from the input of good runs"));
    }
    let shown = [
        changes::first_rows(&text, &adapter.from),
        changes::first_rows(&Text::decode(&output, adapter.to.encoding), &adapter.to),
    ];
    Ok(Some(Inferred { adapter, gaps, models, output, shown }))
}

/// How many rows or records an input has.
#[derive(Clone, Copy)]
struct Extent {
    all: usize,
    distinct: usize,
}

impl Extent {
    fn of<T: Eq + Hash>(rows: impl ExactSizeIterator<Item = T>) -> Self {
        Self { all: rows.len(), distinct: rows.collect::<HashSet<_>>().len() }
    }

    fn repeats(self) -> bool {
        self.all > 1 && self.distinct * 2 <= self.all
    }

    fn flaw(self, usual: &[Self]) -> Option<String> {
        let least = usual.iter().map(|usual| usual.all).min()?;
        if self.all * 4 < least {
            Some(format!("it has {}, where good runs had at least {least}", count(self.all, "row")))
        } else {
            (self.repeats() && !usual.iter().any(|usual| usual.repeats())).then(|| "its rows repeat".to_owned())
        }
    }
}

/// The commonest item; of equally common ones, the first.
fn commonest<T: PartialEq>(items: &[T]) -> Option<&T> {
    items.iter().rev().max_by_key(|item| items.iter().filter(|other| other == item).count())
}

/// The part of the items that pass, or 0 if there are none.
fn share<T>(items: impl IntoIterator<Item = T>, passes: impl Fn(T) -> bool) -> f64 {
    let (passed, all) =
        items.into_iter().fold((0, 0), |(passed, all), item| (passed + u32::from(passes(item)), all + 1));
    f64::from(passed) / f64::from(all.max(1))
}
