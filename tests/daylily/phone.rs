//! Deciding from a phone, with a real ntfy server and a stand-in for Telegram.

mod bot_api;
mod ntfy;
mod telegram;

use crate::{repairs::impatient, support::*};

/// It fails unless the second column is the cost.
const SUM: &str = r#"head -1 "$DAYLILY_FILE" | grep -qx 'item,cost' || { echo 'error: no cost column' >&2; exit 1; }
awk -F, 'NR > 1 { sum += $2 } END { print sum }' "$DAYLILY_FILE" >> ~/out/sums"#;

/// A world with a procedure that has worked twice.
fn summing() -> World {
    let world = impatient(World::new());
    world.write("out/sums", "");
    world.install("sum", SUM, "[grants]\nwrite = ['~/out']");
    world.run_on("done", "sum", "1", "item,cost\ntea,2.50\njam,4.25\n");
    world.run_on("done", "sum", "2", "item,cost\njam,3.75\ntea,2.25\n");
    world
}

/// Its input changes its form, which an adapter repairs with no new grant.
fn break_sum(world: &World) {
    world.run_on("failed", "sum", "3", "item;cost\njam;3,50\ntea;2,75\n");
}

/// A message whose delivery a stop cuts short comes twice.
fn wait_until_only(world: &World, undelivered: i64) {
    wait_until("the deliveries to end", || world.number("SELECT count(*) FROM notices WHERE open") == undelivered);
}

/// The journal's entries on where an item's decisions came from.
pub fn origins(world: &World, id: &str) -> Vec<String> {
    let store = world.store();
    let mut query =
        store.prepare("SELECT event FROM journal WHERE subject = ? AND event LIKE '% came from %'").unwrap();
    query.query_map([id], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}
