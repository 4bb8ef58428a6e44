//! The time at which a case is replayed, and what is masked of the time at which it was recorded.

use daylily_core::{case::Case, run::Observation, words::list};
use jiff::{Timestamp, tz::TimeZone};
use regex::{Captures, Regex};

use crate::{Host, run::Ran, sandbox::can_set_clocks};

const DATES: [&str; 6] = ["%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%a %b %e"];

/// For a run whose clock starts at the case's time, or in the second in which an `earlier` run of it ended.
pub fn following(host: &Host, case: &Case, earlier: Option<&Observation>) -> Host {
    let ended =
        earlier.and_then(|seen| Timestamp::from_second(seen.started_at.checked_add(seen.took).ok()?.as_second()).ok());
    host.at_time(ended.unwrap_or_default().max(case.snapshot.second()))
}

/// What the user must know where a replay has seen today's clock.
pub fn remark(ran: &Ran) -> Option<String> {
    let who = match &ran.on_system_clock {
        _ if !can_set_clocks() => "on this system it".to_owned(),
        programs if programs.is_empty() => return None,
        programs => list(programs),
    };
    Some(format!("{who} could not be given the case's time and saw today's, so what varies with the clock is masked"))
}

/// Where a recording is the only reference, there is no second run to show which parts of it came from the clock.
/// So this returns a function that alters the usual spellings of the time of `recorded`, and masking sees them vary.
pub fn time_scrambler(host: &Host, recorded: &Observation, now: &Observation) -> impl Fn(&str) -> String + use<> {
    let local = host.config.zone();
    // Setting the sandbox up takes a moment too.
    let end =
        recorded.started_at.checked_add(recorded.took + std::time::Duration::from_secs(1)).unwrap_or(Timestamp::MAX);
    let mut spellings = Vec::new();
    for (time, zone) in
        [recorded.started_at, end].into_iter().flat_map(|time| [(time, local.clone()), (time, TimeZone::UTC)])
    {
        let (then, today) = (time.to_zoned_datetime(zone.clone()), now.started_at.to_zoned_datetime(zone));
        spellings.push(then.strftime(r"%H[:-]?%M[:-]?[0-5][0-9]([.,][0-9]+)?|%H:%M").to_string());
        spellings.push(format!(r"{}[0-9]{{2,11}}(\.[0-9]+)?", time.as_second() / 100));
        if then.date() != today.date() {
            spellings.extend(DATES.map(|format| regex::escape(&then.strftime(format).to_string())));
        }
    }
    let pattern = Regex::new(&spellings.join("|")).ok();
    let alter = |character: char| match character {
        '0' => '1',
        '1'..='9' => '0',
        'a'..='z' => character.to_ascii_uppercase(),
        _ => character,
    };
    move |text| match &pattern {
        Some(pattern) => pattern
            .replace_all(text, |found: &Captures<'_>| found[0].chars().map(alter).collect::<String>())
            .into_owned(),
        None => text.to_owned(),
    }
}
