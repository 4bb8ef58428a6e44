//! A user who looks at the inbox on some days, and knows what is really wrong.

use anyhow::Result;
use daylily_core::{
    id::ReviewId,
    review::{Decision, Verdict},
    units::Period,
};
use daylily_daemon::api::{ReviewItem, ReviewKind, request};

use crate::{
    drifts::Kind,
    ledger::Cause,
    world::{DAY, World},
};

impl World {
    pub fn plan_user(&mut self) -> Result<()> {
        for day in 0..self.days {
            let time = self.some_time_on(day, 9.0..21.0)?;
            if self.chance(0.6) && !self.holiday.contains(&day) {
                self.if_awake_at(time, Self::visit);
            }
        }
        Ok(())
    }

    fn visit(&mut self) -> Result<()> {
        self.take_stock()?;
        self.inbox()?.iter().try_for_each(|item| self.decide(item))
    }

    pub fn inbox(&mut self) -> Result<Vec<ReviewItem>> {
        Ok(self.daylily.ask(request::Inbox)?)
    }

    pub fn reject(&mut self, id: ReviewId) -> Result<()> {
        self.daylily.ask(request::Reject { id, reason: None })?;
        Ok(())
    }

    fn is_pending(&mut self, id: ReviewId) -> Result<bool> {
        Ok(self.daylily.ask(request::Review { id })?.state == Decision::Pending)
    }

    fn decide(&mut self, item: &ReviewItem) -> Result<()> {
        if !self.is_pending(item.id)? {
            return Ok(());
        }
        let (cause, age) =
            (self.ledger.causes.get(&item.id).copied().flatten(), Period::between(item.time, self.now).0);
        let drift =
            if let Some(Cause::Drift(place)) = cause { Some((place, self.ledger.drifts[place].kind)) } else { None };
        match (item.kind, drift) {
            (ReviewKind::Rule, _) if item.verdict != Some(Verdict::Regressed) => self.approve(item.id),
            (ReviewKind::Baseline, Some((place, Kind::MetricShifts | Kind::JobChanges))) => {
                self.approve(item.id).and_then(|()| self.mend(place))
            }
            // An edit is left waiting until a scheduled run has had the chance to pick it up.
            (ReviewKind::Procedure, Some((_, Kind::ScriptEdited))) if age < 5 * DAY => Ok(()),
            (ReviewKind::Procedure, Some((place, _))) => self.mend(place),
            (ReviewKind::Result, Some((place, kind))) if kind.is_of_exports() => {
                self.mend(place)?;
                if self.is_pending(item.id)? { self.reject(item.id) } else { Ok(()) }
            }
            (ReviewKind::Result, _) => self.approve(item.id),
            (ReviewKind::Incident, _) if cause.is_some() && age < 14 * DAY => {
                drift.map_or(Ok(()), |(place, kind)| self.attend_to(item, place, kind))
            }
            _ => self.reject(item.id),
        }
    }

    /// A real incident is mended, and then left to close by itself.
    fn attend_to(&mut self, incident: &ReviewItem, place: usize, kind: Kind) -> Result<()> {
        match kind {
            // Nothing is to be done until a baseline is proposed.
            Kind::MetricShifts => return Ok(()),
            // To run a rejected export again would only bring the same result.
            _ if kind.is_of_exports() => return self.reject(incident.id).and_then(|()| self.mend(place)),
            Kind::ProcedureUnused => self.reject(incident.id)?,
            _ => {}
        }
        self.mend(place)?;
        if !incident.missed.is_empty() && self.is_pending(incident.id)? { self.approve(incident.id) } else { Ok(()) }
    }
}
