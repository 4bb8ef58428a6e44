//! Seeded random histories of the state machines, driven as the daemon drives them.

#![allow(clippy::unwrap_used)]

mod delegation;
mod queue;
mod review;

use daylily_core::{
    id::{Id, TaskId},
    procedure::{Grants, Limits},
    task::{Contract, Package, Task, TaskState, Work},
};
use jiff::Timestamp;

const START: Timestamp = Timestamp::UNIX_EPOCH;

fn task(number: usize, work: Work, created_at: Timestamp) -> Task {
    let (objective, completion, context, dependencies, fallback, recovery, review) = Default::default();
    let contract = Contract { grants: Grants::default(), limits: Limits::DEFAULT, dependencies, fallback };
    Task {
        id: TaskId::from_number(number.try_into().unwrap()),
        work,
        package: Package { objective, completion, context, contract, recovery, review },
        state: TaskState::Queued,
        created_at,
        steps: Vec::new(),
    }
}

fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items.iter().enumerate().flat_map(move |(place, one)| items[place + 1..].iter().map(move |other| (one, other)))
}

/// Whether one path is the other, or inside it. Every part of these paths is one character.
fn overlap(one: &str, other: &str) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
