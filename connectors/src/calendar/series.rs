//! The occurrences of the entries that share a UID.

use std::collections::{BTreeMap, HashSet};

use daylily_core::words::shorten;
use jiff::{
    SignedDuration,
    civil::{Date, DateTime},
};

use super::{
    Agenda, Event, MOST_EVENTS, Window,
    entry::{Entry, Length, Moment},
    rule::{OverBudget, Rule, WorkBudget},
};

/// A rule that repeats more often would crowd out every other event.
const MOST_IN_A_DAY: usize = 48;
/// More than the clocks are ever changed by.
const SLACK: SignedDuration = SignedDuration::from_hours(3);

pub fn add(entries: Vec<Entry>, window: &Window, budget: &mut WorkBudget, agenda: &mut Agenda) {
    let (changes, mut originals): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.replaces.is_some());
    let newest = originals.iter().map(|entry| entry.revision).max();
    originals.retain(|entry| Some(entry.revision) == newest);
    if !originals.is_empty() && originals.iter().all(|entry| entry.is_cancelled) {
        return;
    }
    let changes = newest_of_each(changes);
    for original in originals.iter().filter(|entry| !entry.is_cancelled) {
        let mut events = Vec::new();
        let problem =
            match Series::new(original, &changes, budget).and_then(|it| it.expand(window, budget, &mut events)) {
                Err(OverBudget) => Some("repeats too often to be listed in full"),
                Ok(()) => original.rules.contains(&None).then_some("repeats by a rule that cannot be read"),
            };
        report(original, events, problem, agenda);
    }
    for change in changes.iter().filter(|entry| entry.is_on()) {
        let event = change.event_at(&change.start, change.length).filter(|event| window.meets(event.start, event.end));
        let is_deleted = |moment| originals.iter().any(|original| has_deleted(original, moment, budget));
        let event = event.filter(|_| !change.replaces.as_ref().is_some_and(is_deleted));
        report(change, Vec::from_iter(event), None, agenda);
    }
}

/// Whether the series excludes an occurrence, or was cut short before it. An edited copy of it may be left behind.
fn has_deleted(original: &Entry, occurrence: &Moment, budget: &mut WorkBudget) -> bool {
    let (start, zone) = (&original.start, &original.start.zone);
    let clock = occurrence.clock_in(zone);
    let is_excluded = |excluded: &Moment| match excluded.is_date || occurrence.is_date || start.is_date {
        true => excluded.clock.date() == clock.date(),
        false => excluded.clock_in(zone) == clock,
    };
    budget.begin_rule();
    if budget.spend(original.excluded.len() + original.added.len()).is_err() {
        return false;
    }
    let day = clock.start_of_day();
    let mut listed = original.added.iter().map(|(moment, _)| moment).chain([start]);
    // The walk stops at the first occurrence, so it ends well only if there is none.
    let mut has_ended = |parts| Rule { parts, start }.walk(day..=DateTime::MAX, budget, |_| Err(OverBudget)).is_ok();
    original.excluded.iter().any(is_excluded)
        || (!original.rules.is_empty()
            && listed.all(|moment| moment.clock_in(zone) < day)
            && original.rules.iter().all(|rule| rule.is_some_and(&mut has_ended)))
}

fn newest_of_each(mut changes: Vec<Entry>) -> Vec<Entry> {
    changes.sort_by_key(|change| change.revision);
    let by_time = changes.into_iter().map(|change| (change.replaces.as_ref().and_then(Moment::timestamp), change));
    by_time.collect::<BTreeMap<_, _>>().into_values().collect()
}

fn report(entry: &Entry, events: Vec<Event>, problem: Option<&str>, agenda: &mut Agenda) {
    let zone = entry.unknown_zone.filter(|_| !events.is_empty());
    let zone =
        zone.map(|zone| format!("the zone \"{}\" is unknown, so its times are taken as local", shorten(zone, 80)));
    let doubt = entry.declined_by.as_ref().filter(|_| !events.is_empty()).map(|address| {
        let address = shorten(address, 80);
        format!("was declined by {address}; set `emails` in its [[calendar]] to say which addresses are yours")
    });
    let problems = problem.into_iter().chain(doubt.as_deref()).map(|problem| format!("\"{}\" {problem}", entry.title));
    agenda.add(events, problems.chain(zone));
}

/// All its times are on the clock of the original's zone.
struct Series<'a> {
    original: &'a Entry<'a>,
    removed_times: HashSet<DateTime>,
    removed_days: HashSet<Date>,
    /// From each time on, the entry that describes the occurrences. In order.
    stretches: Vec<(DateTime, &'a Entry<'a>)>,
}

impl<'a> Series<'a> {
    fn new(original: &'a Entry, changes: &'a [Entry], budget: &mut WorkBudget) -> Result<Self, OverBudget> {
        budget.begin_rule();
        budget.spend(changes.len())?;
        let zone = &original.start.zone;
        let (mut removed_times, mut removed_days) = (HashSet::new(), HashSet::new());
        for moment in original.excluded.iter().chain(changes.iter().flat_map(|change| &change.replaces)) {
            match moment.is_date || original.start.is_date {
                true => removed_days.insert(moment.clock.date()),
                false => removed_times.insert(moment.clock_in(zone)),
            };
        }
        let lasting = changes.iter().filter(|change| change.replaces_later_ones);
        let later = lasting.filter_map(|change| Some((change.replaces.as_ref()?.clock_in(zone), change)));
        let stretches = [(DateTime::MIN, original)].into_iter().chain(later).collect();
        Ok(Self { original, removed_times, removed_days, stretches })
    }

    fn expand(&self, window: &Window, budget: &mut WorkBudget, events: &mut Vec<Event>) -> Result<(), OverBudget> {
        let (original, zone) = (self.original, &self.original.start.zone);
        let ends = self.stretches.iter().skip(1).map(|&(from, _)| from).chain([DateTime::MAX]);
        for (&(from, entry), until) in self.stretches.iter().zip(ends).filter(|((_, entry), _)| entry.is_on()) {
            let shift = entry
                .replaces
                .as_ref()
                .map_or(SignedDuration::ZERO, |_| entry.start.clock_in(zone).duration_since(from));
            let event_at = |clock: DateTime, length: Length| {
                let is_removed = self.removed_times.contains(&clock) || self.removed_days.contains(&clock.date());
                let moment = Moment { clock: clock.saturating_add(shift), ..original.start.clone() };
                let event = entry.event_at(&moment, length).filter(|_| !is_removed && (from..until).contains(&clock));
                event.filter(|event| window.meets(event.start, event.end))
            };
            budget.spend(original.added.len())?;
            events.extend(event_at(original.start.clock, entry.length));
            events
                .extend(original.added.iter().filter_map(|(moment, length)| event_at(self.clock_of(moment), *length)));

            let earliest = zone.to_datetime(window.start).saturating_sub(entry.length.total() + shift + SLACK);
            let latest = zone.to_datetime(window.end).saturating_add(SLACK - shift);
            for parts in original.rules.iter().flatten() {
                let (mut day, mut in_day, mut in_all) = (Date::MIN, 0, 0);
                let rule = Rule { parts, start: &original.start };
                rule.walk(earliest.max(from)..=latest.min(until), budget, |clock| {
                    let Some(event) = event_at(clock, entry.length) else { return Ok(()) };
                    (in_day, day, in_all) =
                        (if clock.date() == day { in_day + 1 } else { 1 }, clock.date(), in_all + 1);
                    if in_day > MOST_IN_A_DAY || in_all > MOST_EVENTS + 1 {
                        return Err(OverBudget);
                    }
                    events.push(event);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// A date that is added to a series with a time of day takes that time.
    fn clock_of(&self, added: &Moment) -> DateTime {
        let start = &self.original.start;
        match added.is_date || start.is_date {
            true => added.clock.date().to_datetime(start.clock.time()),
            false => added.clock_in(&start.zone),
        }
    }
}
