//! Reminders, which become notices when they are due.

use daylily_core::{procedure::Schedule, units::Period};
use daylily_store::{Fact, FactKind};
use jiff::{Timestamp, civil::DateTime};

use super::Notices;
use crate::{Result, api::Reminder, error::refuse};

const MAX_REMINDERS: usize = 100;
const MAX_CHARACTERS: usize = 500;
/// One that comes later than this says when it was due.
const ON_TIME: Period = Period::seconds(5 * 60);

impl Fact for Reminder {
    const KIND: FactKind = FactKind::Reminder;
}

impl Notices {
    /// The next one comes first.
    pub fn reminders(&self) -> Result<Vec<Reminder>> {
        let mut reminders = self.cx.store.facts::<Reminder>()?;
        reminders.sort_by_key(|reminder| (reminder.due, reminder.number));
        Ok(reminders)
    }

    /// `when` is a time on the user's clock, or a schedule.
    pub fn add_reminder(&self, text: String, when: &str) -> Result<Reminder> {
        let (now, zone, others) = (self.cx.now(), self.cx.zone(), self.reminders()?);
        if text.trim().is_empty() || text.chars().count() > MAX_CHARACTERS {
            refuse!("a reminder holds 1 to {MAX_CHARACTERS} characters");
        }
        if others.len() >= MAX_REMINDERS {
            refuse!("{MAX_REMINDERS} reminders are set already");
        }
        let schedule = when.parse::<Schedule>().ok().filter(|_| when.split_whitespace().count() <= 5);
        let once = || {
            // A bare day would read as its midnight.
            let local = when.parse::<DateTime>().ok().filter(|_| when.contains(':'));
            when.parse().ok().or_else(|| zone.to_timestamp(local?).ok())
        };
        let Some(due) = schedule.as_ref().map_or_else(once, |schedule| schedule.after(now, &zone).next()) else {
            refuse!("`{when}` is neither a time like 2027-03-12 09:00 nor a schedule like 0 9 * * 5");
        };
        if due <= now {
            refuse!("{when} has passed");
        }
        let repeats = schedule.as_ref().map(ToString::to_string);
        if let Some(same) = others.iter().find(|it| (&it.text, it.due, &it.repeats) == (&text, due, &repeats)) {
            return Ok(same.clone());
        }
        let number = others.iter().map(|other| other.number).max().unwrap_or(0) + 1;
        let reminder = Reminder { number, text, due, repeats };
        self.cx.store.set_fact(&number.to_string(), &reminder)?;
        self.wake();
        Ok(reminder)
    }

    pub fn cancel_reminder(&self, number: u32) -> Result<Reminder> {
        let key = number.to_string();
        let Some(reminder) = self.cx.store.fact(&key)? else { refuse!("there is no reminder {number}") };
        self.cx.store.clear_fact::<Reminder>(&key)?;
        Ok(reminder)
    }

    /// Returns when the next is due. Of the times that a schedule has missed, one is made up for.
    pub(super) fn send_due_reminders(&self) -> Result<Option<Timestamp>> {
        let (now, zone) = (self.cx.now(), self.cx.zone());
        for reminder in self.reminders()?.into_iter().take_while(|reminder| reminder.due <= now) {
            let (key, due) = (reminder.number.to_string(), reminder.due.to_zoned_datetime(zone.clone()));
            let late =
                (ON_TIME.after(reminder.due) < now).then(|| due.strftime(" (due on %A %Y-%m-%d at %H:%M)").to_string());
            let schedule = reminder.repeats.as_ref().and_then(|schedule| schedule.parse::<Schedule>().ok());
            self.cx.atomically(|| {
                self.notify("reminder", reminder.text.clone() + &late.unwrap_or_default())?;
                match schedule.and_then(|schedule| schedule.after(now, &zone).next()) {
                    Some(due) => self.cx.store.set_fact(&key, &Reminder { due, ..reminder })?,
                    None => self.cx.store.clear_fact::<Reminder>(&key)?,
                }
                Ok(())
            })?;
        }
        Ok(self.reminders()?.first().map(|next| next.due))
    }
}
