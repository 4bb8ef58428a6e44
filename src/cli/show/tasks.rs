use daylily_core::{
    task::Package,
    words::{list, shorten},
};
use daylily_daemon::api::{EffectRow, RunReport, TaskRow, Trace};

use crate::cli::{
    colours::Coloured,
    screen::{BAD, DIM, PLAIN, Screen, plain},
};

const DIFF_LINES_SHOWN: usize = 20;

pub fn tasks(screen: &mut Screen, tasks: &[TaskRow]) {
    let rows = tasks.iter().map(|task| {
        [
            plain(task.id),
            plain(screen.time(task.created_at)),
            plain(task.kind),
            task.state.cell(),
            plain(&task.objective),
        ]
    });
    screen.styled_table(0, rows.collect::<Vec<_>>());
    if tasks.is_empty() {
        screen.line("No task yet. Each run of a procedure is one, and so is looking into an incident.");
    }
}

pub fn trace(screen: &mut Screen, trace: &Trace) {
    let task = &trace.row;
    screen.heading(format!("{}  {}  {}", task.id, task.kind, task.state));
    package(screen, &trace.package);
    screen.heading("Steps");
    screen.table(2, trace.steps.iter().map(|step| [screen.time(step.time), step.text.clone()]).collect::<Vec<_>>());
    trace.run.iter().for_each(|run| run_in_full(screen, run, "Changed"));
}

fn package(screen: &mut Screen, package: &Package) {
    let (grants, limits) = (&package.contract.grants, package.contract.limits);
    let granted = [
        ("read", list(&grants.read)),
        ("write", list(&grants.write)),
        ("services", list(&grants.services)),
        ("hosts", list(&grants.hosts)),
        ("sockets", list(&grants.sockets)),
        ("secret files", list(&grants.secret_files)),
    ];
    let granted: Vec<_> =
        granted.into_iter().filter(|(_, what)| !what.is_empty()).map(|(sort, what)| format!("{sort} {what}")).collect();
    let parts = [
        ("objective", vec![package.objective.clone()]),
        ("done when", package.completion.clone()),
        ("context", package.context.clone()),
        ("grants", granted),
        (
            "limits",
            vec![format!(
                "{}, {} of memory, {} processes, {} staged",
                limits.timeout, limits.memory, limits.processes, limits.staged
            )],
        ),
        ("depends on", package.contract.dependencies.clone()),
        ("fallback", vec![package.contract.fallback.clone()]),
        ("recovery", vec![package.recovery.clone()]),
        ("review", vec![package.review.clone()]),
    ];
    let rows = parts.into_iter().flat_map(|(label, lines)| {
        let lines = if lines.is_empty() { vec!["none".to_owned()] } else { lines };
        [label].into_iter().chain(std::iter::repeat("")).zip(lines).map(|(label, line)| [label.to_owned(), line])
    });
    screen.table(2, rows);
}

pub fn run_in_full(screen: &mut Screen, run: &RunReport, effects_heading: &str) {
    screen.section("Output", PLAIN, run.stdout.lines());
    screen.section("Error output", PLAIN, run.stderr.lines());
    run_outcome(screen, run, effects_heading);
}

/// All but what the script printed.
pub fn run_outcome(screen: &mut Screen, run: &RunReport, effects_heading: &str) {
    screen.section("Requests", PLAIN, &run.requests);
    screen.section("Notices", PLAIN, &run.notices);
    effects(screen, effects_heading, &run.effects);
    effects(screen, "Written, but not landed", &run.held_back);
    screen.section("Why it is not done", BAD, &run.reasons);
    screen.section("Note", DIM, &run.remarks);
    screen.section("Waiting for you", PLAIN, run.approvals.iter().map(|id| format!("daylily review {id}")));
}

pub fn effects(screen: &mut Screen, heading: &str, effects: &[EffectRow]) {
    if !effects.is_empty() {
        screen.heading(heading);
    }
    for effect in effects {
        screen.styled_table(2, [[effect.op.cell(), plain(screen.path(&effect.path))]]);
        let mut lines = effect.diff.iter().flat_map(|diff| diff.lines());
        lines.by_ref().take(DIFF_LINES_SHOWN).for_each(|line| screen.diff(4, &shorten(line, 200)));
        if let more @ 1.. = lines.count() {
            screen.styled(DIM, 4, format!("and {more} more lines"));
        }
    }
}

pub fn times(screen: &mut Screen, times: &[String]) {
    for time in times {
        let weekday =
            time.parse::<jiff::civil::DateTime>().map(|local| local.strftime("%a").to_string()).unwrap_or_default();
        screen.line(format!("{weekday} {time}"));
    }
}
