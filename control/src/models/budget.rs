//! What calls have cost, and whether the next one is within the limits.

use std::{collections::BTreeMap, fmt, ops::AddAssign};

use daylily_core::{
    chat::Usage,
    config::{Budget, Model},
    preferences::{Amount, Per},
};
use jiff::{ToSpan, civil::Date};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub tokens: u64,
    pub money: f64,
}

impl Spent {
    pub fn on(model: &Model, usage: Usage) -> Self {
        Self { tokens: usage.total(), money: model.cost_of(usage) }
    }

    /// Puts what a call used in place of what was reserved for it.
    pub fn settle(&mut self, reserved: Self, used: Self) {
        *self =
            Self { tokens: self.tokens.saturating_sub(reserved.tokens), money: (self.money - reserved.money).max(0.0) };
        *self += used;
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        *self = Self { tokens: self.tokens.saturating_add(other.tokens), money: self.money + other.money };
    }
}

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tokens", self.tokens)?;
        if self.money > 0.0 { write!(f, " ({:.4} in money)", self.money) } else { Ok(()) }
    }
}

/// What was spent on each recent day.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger(BTreeMap<Date, Spent>);

impl Ledger {
    pub fn on(&mut self, day: Date) -> &mut Spent {
        self.0.retain(|other, _| *other >= day.saturating_sub(31.days()));
        self.0.entry(day).or_default()
    }

    fn since(&self, first: Date) -> Spent {
        let mut sum = Spent::default();
        self.0.range(first..).for_each(|(_, spent)| sum += *spent);
        sum
    }

    /// Why `call` must not be made, if it could pass a limit. `caps` are the user's preferences.
    pub fn objection(
        &self,
        call: Spent,
        of_task: Spent,
        budget: &Budget,
        caps: &[(Amount, Per)],
        today: Date,
    ) -> Option<String> {
        let configured = [
            (Some(Amount::Tokens(budget.day_tokens)), Per::Day, "day_tokens under [budget]"),
            (Some(Amount::Tokens(budget.task_tokens)), Per::Task, "task_tokens under [budget]"),
            (budget.day_money.map(Amount::Money), Per::Day, "day_money under [budget]"),
            (budget.task_money.map(Amount::Money), Per::Task, "task_money under [budget]"),
        ];
        let preferred = caps.iter().map(|(amount, per)| (Some(*amount), *per, "your preferences"));
        configured.into_iter().chain(preferred).find_map(|(amount, per, source)| {
            let (whose, spent) = match per {
                Per::Task => ("this task's", of_task),
                Per::Day => ("today's", self.since(today)),
                Per::Week => ("this week's", self.since(today.saturating_sub(today.weekday().to_monday_zero_offset().days()))),
                Per::Month => ("this month's", self.since(today.first_of_month())),
            };
            let limit = match amount? {
                Amount::Tokens(limit) => (spent.tokens.saturating_add(call.tokens) > limit).then(|| format!("{limit} tokens")),
                Amount::Money(limit) => (spent.money + call.money > limit).then(|| limit.to_string()),
            }?;
            Some(format!("{whose} budget of {limit} ({source}) does not allow the next call: {spent} are spent, and it may take {call}"))
        })
    }
}
