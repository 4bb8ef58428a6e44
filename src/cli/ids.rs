//! Ids as people type them: in either case, after a `#`, and as a bare number where only a task can be meant.

use daylily_core::{
    fleet::FleetId,
    id::{ReviewId, TaskId},
};

#[derive(Clone)]
pub enum ItemId {
    Here(ReviewId),
    InFleet(FleetId),
}

pub fn task(typed: &str) -> Result<TaskId, String> {
    let id = plain(typed);
    id.parse().or_else(|_| format!("t{id}").parse()).map_err(|_| "a task's id is like t3, or just 3".to_owned())
}

/// Each kind counts from 1, and approving is no place for a guess.
pub fn review(typed: &str) -> Result<ReviewId, String> {
    let id = plain(typed);
    let number = id.parse().unwrap_or(3u32);
    id.parse()
        .map_err(|_| format!("give the id with its letter, like p{number} or i{number}; `daylily review` lists them"))
}

pub fn item(typed: &str) -> Result<ItemId, String> {
    let Some((machine, item)) = typed.split_once(':') else { return review(typed).map(ItemId::Here) };
    let machine = plain(machine).parse().map_err(|error| format!("{error}"))?;
    Ok(ItemId::InFleet(FleetId { machine, item: review(item)? }))
}

fn plain(typed: &str) -> String {
    typed.strip_prefix('#').unwrap_or(typed).to_lowercase()
}
