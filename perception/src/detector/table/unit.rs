//! Units after numbers, as in `900 MiB` and `1.2 GiB`.

use super::TableError;

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Bytes,
    BytesPerSecond,
    Seconds,
    /// It converts to nothing else.
    Own(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Unit {
    measure: Measure,
    size: f64,
}

/// A letter alone counts in 1024s, as `du -h` does.
const BYTES: [(&[&str], f64); 9] = [
    (&["B", "bytes"], 1.0),
    (&["kB", "KB"], 1e3),
    (&["MB"], 1e6),
    (&["GB"], 1e9),
    (&["TB"], 1e12),
    (&["K", "Ki", "KiB"], (1u64 << 10) as f64),
    (&["M", "Mi", "MiB"], (1u64 << 20) as f64),
    (&["G", "Gi", "GiB"], (1u64 << 30) as f64),
    (&["T", "Ti", "TiB"], (1u64 << 40) as f64),
];
const SECONDS: [(&[&str], f64); 6] = [
    (&["ns"], 1e-9),
    (&["us", "µs", "μs"], 1e-6),
    (&["ms"], 1e-3),
    (&["s", "sec"], 1.0),
    (&["min", "mins"], 60.0),
    (&["h", "hour", "hours"], 3600.0),
];
const OTHERS: [&str; 8] = ["°C", "°F", "W", "kWh", "V", "MHz", "rpm", "req/s"];

impl Unit {
    /// The cell without its unit, and that unit.
    pub fn split_off(cell: &str) -> (&str, Option<Self>) {
        let number = cell.trim_end_matches(|c: char| c.is_alphabetic() || "°/".contains(c));
        Self::named(&cell[number.len()..]).map_or((cell, None), |unit| (number, Some(unit)))
    }

    fn named(name: &str) -> Option<Self> {
        let among = |units: &[(&[&str], f64)], name, measure| {
            units.iter().find(|(names, _)| names.contains(&name)).map(|&(_, size)| Self { measure, size })
        };
        among(&BYTES, name, Measure::Bytes)
            .or_else(|| among(&BYTES, name.strip_suffix("/s")?, Measure::BytesPerSecond))
            .or_else(|| among(&SECONDS, name, Measure::Seconds))
            .or_else(|| {
                OTHERS.iter().find(|own| **own == name).map(|own| Self { measure: Measure::Own(own), size: 1.0 })
            })
    }
}

/// Brings a column's numbers to the unit of the first.
#[derive(Default)]
pub struct Scale<'a> {
    first: Option<(&'a str, Option<Unit>)>,
}

impl<'a> Scale<'a> {
    /// `number` is what `cell` says before its unit. Zero needs no unit.
    pub fn apply(&mut self, number: f64, cell: &'a str, line: usize) -> Result<f64, TableError> {
        if number == 0.0 {
            return Ok(number);
        }
        let (_, unit) = Unit::split_off(cell);
        match (*self.first.get_or_insert((cell, unit)), unit) {
            ((_, None), None) => Ok(number),
            ((_, Some(first)), Some(unit)) if first.measure == unit.measure => Ok(number * (unit.size / first.size)),
            ((first, _), _) => Err(TableError::MixedUnits { line, value: cell.to_owned(), first: first.to_owned() }),
        }
    }
}
