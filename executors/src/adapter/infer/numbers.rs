//! Reading new values as the numbers that a column had.

use daylily_core::procedure::adapter::{Field, NumberStyle};

use super::{
    share,
    values::{Fit, Known, Reading, sample, with_digits},
};

/// Numbers that are all so many times larger or smaller are in another unit, or are something else.
const MAX_FACTOR: f64 = 4.0;

/// The style of as many of the latest inputs as have one in common.
pub fn style_of(known: &Known) -> Option<NumberStyle> {
    [known.inputs.len(), 1].into_iter().find_map(|count| {
        let cells: Vec<_> = known.inputs.iter().take(count).flat_map(|cells| with_digits(cells)).collect();
        ['.', ','].into_iter().find_map(|point| NumberStyle::of(&cells, point))
    })
}

/// In order.
fn values<'a>(style: &NumberStyle, cells: impl IntoIterator<Item = &'a str>) -> Vec<f64> {
    let mut values: Vec<_> = cells.into_iter().filter_map(|cell| style.read(cell)).map(|it| it.value()).collect();
    values.sort_by(f64::total_cmp);
    values
}

pub fn read(known: &Known, old: &NumberStyle, cells: &[&str]) -> Reading {
    let usual: Vec<_> = known.inputs.iter().map(|cells| values(old, cells.iter().map(String::as_str))).collect();
    let usual: Vec<_> = usual.into_iter().filter(|values| !values.is_empty()).collect();
    let is_as_before = cells.iter().all(|cell| old.spells(cell));
    let styles = match is_as_before {
        true => vec![old.clone()],
        false => ['.', ','].into_iter().filter_map(|point| NumberStyle::of(cells, point)).collect(),
    };
    let mut readings: Vec<_> = styles.into_iter().map(|style| (values(&style, sample(cells)), style)).collect();
    readings.dedup_by(|a, b| a.0 == b.0);
    let Some((_, first)) = readings.first() else { return Reading::misfit("holds no numbers in one spelling") };
    if !old.unit().is_empty() && !first.unit().is_empty() && first.unit() != old.unit() {
        return Reading::misfit(format!("is in {}, not {}", first.unit(), old.unit()));
    }
    let is_zero_led =
        |cell: &str| cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|it| it.is_ascii_digit());
    let width = known.all().map(str::len).min().unwrap_or_default();
    if known.all().any(is_zero_led) && width > 1 && cells.iter().any(|cell| cell.len() < width) {
        return Reading::misfit("has lost its leading zeros");
    }
    readings.retain(|(values, _)| is_of_usual_size(&usual, values));
    match &*readings {
        [] => Reading::misfit("holds numbers of another size or sign"),
        [(values, style)] => {
            let number = (!is_as_before).then(|| [style.clone(), old.clone()]);
            let fit = if is_close(&usual, values) { Fit::Close } else { Fit::Loose };
            Reading::sure(fit, Field { number, ..Field::default() })
        }
        _ => {
            let example = cells.iter().find(|cell| cell.contains(['.', ','])).unwrap_or(&cells[0]);
            Reading::twofold(format!("has numbers like {example}, whose mark can be for decimals or for thousands"))
        }
    }
}

fn is_of_usual_size(usual: &[Vec<f64>], new: &[f64]) -> bool {
    let sizes = |values: &[f64]| {
        let mut sizes: Vec<_> = values.iter().map(|value| value.abs()).collect();
        sizes.sort_by(f64::total_cmp);
        [sizes[sizes.len() / 2], sizes[sizes.len() - 1]]
    };
    let (had, has) = (usual.iter().map(|values| sizes(values)).collect::<Vec<_>>(), sizes(new));
    let is_larger = |at: usize| had.iter().all(|had| has[at] > had[at] * MAX_FACTOR);
    let is_smaller = |at: usize| had.iter().all(|had| has[at] * MAX_FACTOR < had[at]);
    let was_zero = had.iter().all(|[_, largest]| *largest == 0.0);
    let negative = |values: &[f64]| share(values.iter().filter(|value| **value != 0.0), |value| *value < 0.0);
    let has_turned = has[1] > 0.0 && usual.iter().all(|values| (negative(values) - negative(new)).abs() > 0.6);
    was_zero || !((0..2).all(is_larger) || (0..2).all(is_smaller) || has_turned)
}

/// Whether they lie where the usual ones do, and are spread like them.
fn is_close(usual: &[Vec<f64>], new: &[f64]) -> bool {
    let pooled = |inputs: &[Vec<f64>]| {
        let mut all = inputs.concat();
        all.sort_by(f64::total_cmp);
        all
    };
    let all = pooled(usual);
    let Some((low, high)) = all.first().zip(all.last()) else { return false };
    let margin = ((high - low) / 2.0).max(high.abs() / 50.0);
    let is_whole = |values: &[f64]| values.iter().all(|value| value.fract() == 0.0);
    // This is the Kolmogorov-Smirnov test at one in a hundred, unless the series moves more than that by itself.
    let chance = 1.63 * (1.0 / new.len() as f64 + 1.0 / all.len() as f64).sqrt();
    let own = if usual.len() > 1 { 1.5 * distance(&usual[0], &pooled(&usual[1..])) } else { 0.0 };
    share(new, |value| (low - margin..=high + margin).contains(value)) >= 0.9
        && (is_whole(&all) == is_whole(new) || (new.len() < 5 && is_whole(new)))
        && distance(new, &all) <= chance.max(own)
}

/// The largest difference between the parts of two sorted lists that lie below any one value.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    let below =
        |values: &[f64], limit: f64| values.partition_point(|value| *value <= limit) as f64 / values.len() as f64;
    a.iter().chain(b).map(|limit| (below(a, *limit) - below(b, *limit)).abs()).fold(0.0, f64::max)
}
