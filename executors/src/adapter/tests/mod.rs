//! Adapters are inferred from made-up days, written to a manifest, read back, and tried on the days that follow.

mod conversion;
mod documents;
mod tables;

use daylily_core::{
    procedure::{
        Manifest,
        adapter::{Adapter, Input},
    },
    toml::TomlFile,
};

use super::{
    adapt,
    infer::{Inferred, infer},
};

/// The day on which the form changes. It is 7 May, which could also be read as 5 July.
const TODAY: u64 = 10;

fn date_of(day: u64) -> jiff::civil::Date {
    jiff::civil::date(2031, 4, 27) + jiff::Span::new().days(day as i64)
}

fn adapters(toml: &str) -> Vec<Adapter> {
    let text = format!("run = 'x'\n{toml}");
    Manifest::parse(&TomlFile::new("", text.as_bytes()).unwrap(), false)
        .unwrap_or_else(|error| panic!("{error}"))
        .adapters
}

fn inferred(usual: &dyn Fn(u64) -> Vec<u8>, new: &[u8]) -> Result<Option<Inferred>, String> {
    infer(&Input::Trigger, &(0..TODAY).rev().map(usual).collect::<Vec<_>>(), new, &[])
}

#[track_caller]
fn assert_mended(what: &str, usual: &dyn Fn(u64) -> Vec<u8>, changed: &dyn Fn(u64) -> Vec<u8>) {
    let shown = String::from_utf8_lossy(&changed(TODAY)).into_owned();
    let found = inferred(usual, &changed(TODAY)).unwrap_or_else(|why| panic!("{what}: {why}\n{shown}"));
    let found = found.unwrap_or_else(|| panic!("{what}: no adapter\n{shown}"));
    assert_eq!(found.gaps.first().map(|gap| &gap.why), None, "{what}\n{shown}");
    let written = toml_edit::ser::to_string(&found.adapter).unwrap();
    let adapters = adapters(&format!("[[adapter]]\n{written}"));
    for day in TODAY..TODAY + 8 {
        assert_eq!(adapt(&adapters, &Input::Trigger, &usual(day)), Ok(None), "{what}\n{written}");
        let given = adapt(&adapters, &Input::Trigger, &changed(day)).unwrap_or_else(|why| panic!("{what}: {why}"));
        let given = given.unwrap_or_else(|| changed(day));
        assert_eq!(String::from_utf8_lossy(&given), String::from_utf8_lossy(&usual(day)), "{what}\n{written}");
    }
}

/// Why no adapter can be trusted as it is: an error, or the gaps that replay would have to clear.
fn objections(usual: &dyn Fn(u64) -> Vec<u8>, new: &[u8]) -> String {
    match inferred(usual, new) {
        Ok(Some(found)) => found.gaps.into_iter().map(|gap| gap.why).collect::<Vec<_>>().join("; "),
        Ok(None) => "no adapter".to_owned(),
        Err(why) => why,
    }
}
