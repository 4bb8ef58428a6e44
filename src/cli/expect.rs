//! `daylily expect`.

use anyhow::Result;
use daylily_core::{
    expectation::{Demand, Expectation, ExpectationId},
    words::count,
};
use daylily_daemon::api::{Adjustment, Expected, request};

use super::{
    Session, args,
    screen::{DIM, Screen, plain},
};

pub fn run(session: &mut Session, arguments: args::Expect) -> Result<bool> {
    let args::Expect { name, all, measured, drop, restore, add, at_least, at_most, is } = arguments;
    let changed = [&drop, &restore, &add].into_iter().find_map(Clone::clone);
    let demand = is.map_or(Demand::Between { least: at_least, most: at_most }, Demand::Is);
    let add = add.map(|id| Adjustment::Add(id, demand));
    let change = drop.map(Adjustment::Drop).or(restore.map(Adjustment::Restore)).or(add);
    let expected = session.client.call(request::Expect { name, change })?;
    session.present(&expected, |screen, expected| match &changed {
        Some(id) => show_change(screen, expected, id),
        None if measured => show_measured(screen, expected),
        None => show(screen, expected, all),
    })?;
    Ok(true)
}

/// A share may be given as it is shown, in percent.
pub fn bound(text: &str) -> Result<f64, String> {
    let (digits, unit) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    let number = digits.parse::<f64>().ok().filter(|number| number.is_finite());
    number.map(|number| number / unit).ok_or_else(|| "give a number such as 1200, -0.5 or 10%".to_owned())
}

fn show(screen: &mut Screen, expected: &Expected, all: bool) {
    let (name, runs) = (&expected.procedure, count(expected.runs, "good run"));
    if expected.expectations.is_empty() && expected.dropped.is_empty() {
        return screen.line(format!("Nothing is expected of {name} yet, after {runs}."));
    }
    let (gross, slight): (Vec<_>, Vec<_>) = expected.expectations.iter().partition(|it| it.holds);
    screen.line(format!("Learned from {runs} of {name}."));
    section(screen, "A run that is far from one of these is held", &gross);
    if all {
        section(screen, "These count only if both the input and the result are off", &slight);
    }
    section(screen, "You have dropped these", &Vec::from_iter(&expected.dropped));
    screen.gap();
    if !all && !slight.is_empty() {
        screen.styled(DIM, 0, format!("--all shows {} more, which hold nothing by themselves.", slight.len()));
    }
    screen.styled(DIM, 0, "--drop ID drops one, and --measured lists what you can add one about.");
}

fn section(screen: &mut Screen, heading: &str, expectations: &[&Expectation]) {
    if !expectations.is_empty() {
        screen.heading(heading);
        screen.styled_table(2, expectations.iter().map(|it| [(DIM, it.id.to_string()), plain(words(it))]));
    }
}

fn words(expectation: &Expectation) -> String {
    format!("{}{}", expectation.text, if expectation.is_added { " You added this." } else { "" })
}

fn show_measured(screen: &mut Screen, expected: &Expected) {
    if expected.measured.is_empty() {
        return screen.line(format!("{} has had no good run yet.", expected.procedure));
    }
    screen.heading(format!("In the last good run of {}", expected.procedure));
    let rows = expected.measured.iter().map(|it| [(DIM, it.id.to_string()), plain(&it.subject), plain(&it.value)]);
    screen.styled_table(2, rows);
    screen.gap();
    screen.styled(DIM, 0, "--add ID with --at-least, --at-most or --is adds an expectation about one of these.");
}

fn show_change(screen: &mut Screen, expected: &Expected, id: &ExpectationId) {
    screen.line(match expected.expectations.iter().find(|it| it.id == *id) {
        Some(it) => format!("Expected from now on: {}", it.text),
        None => format!("Nothing is expected about {id} now."),
    });
}
