//! Listing a procedure's expectations, and the user's changes to them.

use daylily_control::expectations::Expectations;
use daylily_core::{
    expectation::{Adjustments, Demand, Expectation, ExpectationId, Profile, Subject, Value},
    procedure::ProcedureName,
};
use daylily_signal_schema::redact;
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use super::{Catalog, History};
use crate::{
    Error, Result,
    api::{Adjustment, Expected, Measurement},
    error::refuse,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Adjusted(pub Adjustments);

impl Fact for Adjusted {
    const KIND: FactKind = FactKind::Adjustments;
}

impl Catalog {
    /// Lists them as they are after the change, if there is one.
    pub fn expected(&self, name: &ProcedureName, change: Option<Adjustment>) -> Result<Expected> {
        self.procedure(name)?;
        let mut history = self.history(name)?;
        if let Some(change) = change {
            let event = adjust(name, &mut history, change)?;
            self.cx.atomically(|| {
                self.cx.store.set_fact(name.as_str(), &Adjusted(history.adjustments.clone()))?;
                self.cx.journal(name, &event)
            })?;
        }
        let shown = |it: Expectation| Expectation { text: redact(&it.text).into_owned(), ..it };
        let mut expectations: Vec<_> = history.expectations().list().into_iter().map(shown).collect();
        expectations.sort_by_key(|it| (!it.holds, !it.is_added));
        let learned = Expectations::learn(&history.profiles, &Adjustments::default()).list().into_iter();
        let measure = |(subject, value): (Subject, &Value)| Measurement {
            id: subject.id(),
            subject: subject.to_string(),
            value: redact(&subject.measure.show(value)).into_owned(),
        };
        Ok(Expected {
            procedure: name.clone(),
            runs: history.profiles.len(),
            expectations,
            dropped: learned.filter(|it| history.adjustments.dropped.contains(&it.id)).map(shown).collect(),
            measured: history.profiles.last().into_iter().flat_map(Profile::subjects).map(measure).collect(),
        })
    }
}

/// Returns the entry for the journal.
fn adjust(name: &ProcedureName, history: &mut History, change: Adjustment) -> Result<String> {
    let (Adjustment::Drop(id) | Adjustment::Restore(id) | Adjustment::Add(id, _)) = &change;
    let is_expected = history.expectations().list().iter().any(|it| it.id == *id);
    let was = history.adjustments.clone();
    history.adjustments.dropped.retain(|other| other != id);
    history.adjustments.added.retain(|(subject, _)| subject.id() != *id);
    match change {
        Adjustment::Drop(id) if is_expected => {
            history.adjustments.dropped.push(id.clone());
            Ok(format!("expectation {id} dropped"))
        }
        Adjustment::Drop(id) => refuse!("{id} is not expected of {name}; `daylily expect {name} --all` lists what is"),
        Adjustment::Restore(id) if history.adjustments == was => refuse!("you have neither dropped nor added {id}"),
        Adjustment::Restore(id) => Ok(format!("expectation {id} restored")),
        Adjustment::Add(id, demand) => {
            let subject = subject_for(name, history, &id, &demand)?;
            history.adjustments.added.push((subject, demand));
            Ok(format!("expectation {id} added"))
        }
    }
}

fn subject_for(name: &ProcedureName, history: &History, id: &ExpectationId, demand: &Demand) -> Result<Subject> {
    let mut measured = history.profiles.iter().rev().flat_map(Profile::subjects);
    let Some((subject, value)) = measured.find(|(subject, _)| subject.id() == *id) else {
        refuse!("{id} was not measured in a good run of {name}; `daylily expect {name} --measured` lists what was");
    };
    let mistake = match (demand, value.number()) {
        (Demand::Between { .. }, None) => format!("{subject} is no number, so give its value with --is"),
        (Demand::Is(_), Some(_)) => format!("{subject} is a number, so give --at-least, --at-most or both"),
        (Demand::Between { least: Some(least), most: Some(most) }, _) if least > most => {
            "--at-least is more than --at-most".to_owned()
        }
        _ => return Ok(subject),
    };
    Err(Error::Usage(mistake))
}
