//! All machines of the fleet, and what waits on them.

use daylily_core::words::{count, list};
use daylily_daemon::api::{Choice, FleetItem, FleetStatus, MachineStatus, Presence};

use super::item_without_hint;
use crate::cli::{
    colours::Coloured,
    screen::{BAD, BOLD, Cell, DIM, GOOD, Screen, WARNING, plain},
};

pub fn outage(problem: &str) -> String {
    format!("The other machines are shown as they were last known: {problem}")
}

pub fn status(screen: &mut Screen, status: &FleetStatus) {
    screen.cut_to_terminal();
    let waiting = count(status.machines.iter().map(|machine| machine.waiting).sum(), "item");
    screen.styled(BOLD, 0, format!("{}, with {waiting} for you.", count(status.machines.len(), "machine")));
    status.problem.iter().for_each(|problem| screen.styled(WARNING, 0, outage(problem)));
    let rows: Vec<_> = status.machines.iter().map(|machine| row(screen, machine, status)).collect();
    screen.styled_table(2, rows);
    let problems =
        status.machines.iter().flat_map(|it| it.problems.iter().map(|problem| format!("{}: {problem}", it.name)));
    screen.section("Problems", BAD, problems);
    if !status.waiting.is_empty() {
        screen.heading("Waiting for you");
        rows_of(screen, 2, &status.waiting);
    }
    let sent = status.sent.iter().map(|it| {
        format!(
            "{}  your {} waits for {} since {}",
            it.id,
            it.decision,
            it.id.machine,
            screen.time_near(it.since, status.now)
        )
    });
    screen.section("Decisions on their way", WARNING, sent.collect::<Vec<_>>());
    // Where only those that failed are known, the machine's own row has named them.
    for machine in status.machines.iter().filter(|it| it.procedures.iter().any(|it| !it.has_failed())) {
        screen.heading(format!("Procedures on {}", machine.name));
        let time = |time| screen.time_near(time, status.now);
        let rows = machine.procedures.iter().map(|it| {
            [
                plain(&it.name),
                it.state.map(Coloured::cell).unwrap_or_default(),
                plain(it.time.map(time).unwrap_or_default()),
            ]
        });
        screen.styled_table(2, rows.collect::<Vec<_>>());
    }
}

fn row(screen: &Screen, machine: &MachineStatus, status: &FleetStatus) -> [Cell; 6] {
    let style = match machine.presence {
        Presence::Here | Presence::Present => GOOD,
        Presence::Away | Presence::Unknown => DIM,
        Presence::Silent => BAD,
    };
    let seen =
        (machine.presence != Presence::Here).then(|| format!("seen {}", screen.time_near(machine.seen_at, status.now)));
    let failed = list(machine.procedures.iter().filter(|it| it.has_failed()).map(|it| &it.name));
    let troubles =
        [machine.is_halted.then(|| "halted".to_owned()), (!failed.is_empty()).then(|| format!("failed: {failed}"))];
    [
        plain(&machine.name),
        (style, machine.presence.to_string()),
        plain(seen.unwrap_or_default()),
        plain(count(machine.procedure_count, "procedure")),
        plain(if machine.waiting > 0 { format!("{} waiting", machine.waiting) } else { String::new() }),
        (BAD, troubles.into_iter().flatten().collect::<Vec<_>>().join("; ")),
    ]
}

pub fn inbox(screen: &mut Screen, items: &[FleetItem]) {
    let Some(first) = items.first() else { return screen.line("Nothing waits for you.") };
    rows_of(screen, 0, items);
    screen.gap();
    screen.styled(DIM, 0, format!("`daylily review {}` shows one in full.", first.id));
}

fn rows_of(screen: &mut Screen, indent: usize, items: &[FleetItem]) {
    let rows = items.iter().map(|FleetItem { id, sent, item, .. }| {
        let [_, kind, subject, verdict, title] = super::review::inbox_row(item);
        let sent = sent.as_ref().map(|sent| (WARNING, format!("your {} waits for {}", sent.decision, id.machine)));
        [plain(id), kind, subject, verdict, sent.unwrap_or(title)]
    });
    screen.styled_table(indent, rows);
}

pub fn item(screen: &mut Screen, FleetItem { id, sent, item, .. }: &FleetItem) {
    screen.styled(DIM, 0, format!("This is {id}. The paths, tasks and commands in it are those on {}.", id.machine));
    item_without_hint(screen, item);
    let hint = match sent {
        Some(sent) => format!("Your {} waits for {}.", sent.decision, id.machine),
        None if item.choices.contains(&Choice::AcceptChanges) => {
            format!("daylily reject {id}, or daylily approve {id} --accept-changes")
        }
        None if item.choices.contains(&Choice::Approve) => format!("daylily approve {id}, or daylily reject {id}"),
        None if item.choices.contains(&Choice::Reject) => format!("daylily reject {id}"),
        None => format!("It is already {}.", item.state.in_hindsight()),
    };
    screen.styled(DIM, 0, hint);
}
