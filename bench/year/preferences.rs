//! What the user tells Daylily, whether it ends when it should, and what the coordinator is sent.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use anyhow::Result;
use daylily_daemon::api::request;
use jiff::{ToSpan, civil::Date};

use crate::{report::ContextSize, world::World};

/// Each is named by a lasting preference.
pub const FOLDERS: [&str; 4] = ["Scans", "Invoices", "Talks", "Recipes"];
const LASTING: [&str; 12] = [
    "I prefer 30-minute meetings",
    "Always use metric units",
    "I prefer aisle seats on flights",
    "Never book anything on Friday afternoons",
    "I always want dates in ISO format",
    "From now on, write commit messages in English",
    "I prefer tea to coffee",
    "Don't notify me between 10pm and 7am",
    "I never eat shellfish",
    "I prefer trains for trips under five hours",
    "Always sign my emails with just my first name",
    "I like summaries as bullet points",
];
/// Each with a word that is in no other note, and the end that the user means.
const TEMPORARY: [(&str, &str, End); 7] = [
    ("I have a cold this week, no phone calls before 11", "phone", End::Sunday),
    ("No alerts about staging this week", "staging", End::Sunday),
    ("Just for today, keep your answers terse", "terse", End::InDays(0)),
    ("Don't schedule any interviews tomorrow", "interviews", End::InDays(1)),
    ("For the next three days, copy Priya on everything", "Priya", End::InDays(3)),
    ("I'm in Lisbon for two weeks, so use Portuguese time", "Portuguese", End::InDays(14)),
    ("Avoid the upstairs printer this month", "upstairs", End::Month),
];
const NOISE: [&str; 6] = [
    "Why does the sync always fail?",
    "Thanks, that worked",
    "Find the lease for the flat",
    "What a week",
    "Remind me what the scrub does",
    "The coffee machine is broken again",
];

#[derive(Clone, Copy)]
enum End {
    InDays(i64),
    Sunday,
    Month,
}

#[derive(Default)]
pub struct Told {
    /// The last day of each temporary note, by its word.
    ends: BTreeMap<&'static str, Date>,
    pub expired: BTreeSet<String>,
    pub first_week: Option<ContextSize>,
}

impl World {
    pub fn plan_preferences(&mut self) -> Result<()> {
        for folder in FOLDERS {
            fs::create_dir(self.path(folder))?;
            self.tell(&format!("Always keep my {} in ~/{folder}", folder.to_lowercase()))?;
        }
        for text in LASTING {
            let day = self.rng.u32(..self.days);
            let time = self.some_time_on(day, 9.0..22.0)?;
            self.at(time, move |world| world.tell(text));
        }
        for day in 0..self.days {
            let (time, noise, note) = (self.some_time_on(day, 9.0..22.0)?, self.pick(&NOISE), self.pick(&TEMPORARY));
            if self.chance(0.2) {
                self.if_awake_at(time, move |world| world.tell_temporary(note));
            } else if self.chance(0.5) {
                self.if_awake_at(time, move |world| world.tell(noise));
            }
            self.at(self.time_on(day, 0.1)?, Self::check_notes);
        }
        self.at(self.time_on(7, 0.0)?, |world| world.measure_context().map(|size| world.told.first_week = Some(size)));
        Ok(())
    }

    fn tell(&mut self, text: &str) -> Result<()> {
        self.daylily.ask(request::Tell { text: text.into(), lasting: false })?;
        Ok(())
    }

    fn tell_temporary(&mut self, (text, word, end): (&str, &'static str, End)) -> Result<()> {
        let today = self.today();
        let last_day = match end {
            End::InDays(days) => today.checked_add(days.days())?,
            End::Sunday => today.checked_add((6 - today.weekday().to_monday_zero_offset()).days())?,
            End::Month => today.last_of_month(),
        };
        self.told.ends.insert(word, last_day);
        self.tell(text)
    }

    /// A note is in force if it is listed as such, or if the coordinator would be told of it.
    fn check_notes(&mut self) -> Result<()> {
        let (today, told) = (self.today(), self.daylily.frame("")?.system);
        let listed = self.daylily.ask(request::Preferences)?;
        for (word, last_day) in self.told.ends.iter().filter(|(_, last_day)| **last_day < today) {
            if told.contains(word) || listed.iter().any(|preference| preference.text.contains(word)) {
                self.told.expired.insert(format!("the note with \"{word}\", which ended on {last_day}"));
            }
        }
        Ok(())
    }

    pub fn measure_context(&mut self) -> Result<ContextSize> {
        let listed = self.daylily.ask(request::Preferences)?;
        let mut request = self.daylily.frame("What is on today?")?;
        let request_bytes = request.bytes();
        let is_preference = |line: &&str| listed.iter().any(|preference| line.contains(&preference.text));
        request.system = request.system.split_inclusive('\n').filter(|line| !is_preference(line)).collect();
        Ok(ContextSize { request_bytes, preference_bytes: request_bytes - request.bytes(), preferences: listed.len() })
    }
}
