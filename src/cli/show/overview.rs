//! `daylily status`: whether all is well and what needs the user, on one screen however much there is.

use daylily_core::{
    procedure::protection::{Degree, Protection},
    words::{count, list, sentence},
};
use daylily_daemon::api::{ProcedureStatus, Status};

use super::{day::night_lines, records::notice_rows, review::inbox_rows};
use crate::cli::{
    colours::Coloured,
    screen::{BAD, BOLD, DIM, PLAIN, Screen, plain},
};

/// The 24th is the prompt's.
const LINES: usize = 23;
/// The first sections get this many rows each before the others get any.
const ROWS_OF_URGENT: usize = 3;
const URGENT_SECTIONS: usize = 2;
const EVERYTHING: &str = "daylily status --all";

/// Draws that many of a section's rows.
type Draw<'a> = Box<dyn Fn(&mut Screen, usize) + 'a>;

struct Section<'a> {
    title: String,
    rows: usize,
    /// The status holds only some of them, so how many are left out is not known.
    is_sample: bool,
    /// The command that shows every row.
    fuller: &'static str,
    draw: Draw<'a>,
}

pub fn status(screen: &mut Screen, status: &Status) {
    screen.cut_to_terminal();
    lay_out(screen, status, LINES);
}

pub fn whole_status(screen: &mut Screen, status: &Status) {
    lay_out(screen, status, usize::MAX);
}

fn lay_out(screen: &mut Screen, status: &Status, lines: usize) {
    head(screen, status);
    let sections = sections(screen, status);
    let headings = sections.iter().filter(|section| section.rows > 0).count();
    let room = lines.saturating_sub(screen.height() + headings);
    let has_gaps = sections.iter().map(|section| section.rows).sum::<usize>() + headings <= room;
    for (section, shown) in sections.iter().zip(share(room, &sections)).filter(|(section, _)| section.rows > 0) {
        if has_gaps {
            screen.gap();
        }
        let Section { title, rows, is_sample, fuller, draw } = section;
        let more = match shown {
            _ if shown == *rows => String::new(),
            0 => format!(": see `{fuller}`"),
            _ if *is_sample => format!(": more in `{fuller}`"),
            _ => format!(": {} more in `{fuller}`", rows - shown),
        };
        screen.styled(BOLD, 0, format!("{title}{more}"));
        draw(screen, shown);
    }
}

/// Deals out rows in turn.
fn share(mut room: usize, sections: &[Section<'_>]) -> Vec<usize> {
    let mut shown = vec![0; sections.len()];
    let rounds = sections.iter().map(|section| section.rows).max().unwrap_or(0);
    let urgent = (0..ROWS_OF_URGENT).flat_map(|_| 0..URGENT_SECTIONS);
    for place in urgent.chain((0..rounds).flat_map(|_| 0..sections.len())) {
        if room > 0 && shown[place] < sections[place].rows {
            shown[place] += 1;
            room -= 1;
        }
    }
    shown
}

fn head(screen: &mut Screen, status: &Status) {
    let needs = match status.waiting.len() + status.problems.len() + usize::from(status.restored_from.is_some()) {
        0 => "Nothing needs you.".to_owned(),
        1 => "1 thing needs you.".to_owned(),
        many => format!("{many} things need you."),
    };
    match status.pid {
        Some(pid) => screen.styled(BOLD, 0, format!("Daylily is running (process {pid}). {needs}")),
        None => {
            screen.styled(BOLD, 0, format!("Daylily is not running. {needs}"));
            screen.styled(PLAIN, 2, "Until `daylily start`, nothing is watched or scheduled.");
        }
    }
    if let Some(time) = status.halted_since {
        let since = screen.time_near(time, status.now);
        screen.styled(BAD, 2, format!("It is halted since {since}, and runs nothing until `daylily resume`."));
    }
    if let Some(time) = status.restored_from {
        let made = screen.time_near(time, status.now);
        screen.styled(PLAIN, 2, format!("It was restored from a backup of {made}, and knows of no run since."));
    }
    let gauges: Vec<_> =
        status.gauges.iter().map(|gauge| format!("{} {:.0}{}", gauge.name, gauge.percent, gauge.unit)).collect();
    screen.styled(PLAIN, 2, gauges.join(", "));
    if !status.watching.is_empty() && status.running {
        screen.styled(PLAIN, 2, format!("watching {}", list(&status.watching)));
    }
    // An address that is cut short is of no use.
    status.page.iter().for_each(|page| {
        screen.styled(DIM, 2, if screen.fits(2, page) { page } else { "`daylily open` opens the page" })
    });
}

/// The most urgent first.
fn sections<'a>(screen: &Screen, status: &'a Status) -> Vec<Section<'a>> {
    let time = |time| screen.time_near(time, status.now);
    let remarks =
        status.procedures.iter().flat_map(|it| it.remarks.iter().map(|remark| format!("{}: {remark}", it.name)));
    let under_way = status.open_tasks.iter().map(|task| {
        let reason = task.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("{}  {}  {}{reason}", task.id, task.state, task.objective)
    });
    let watched = status.watched_jobs.iter().map(|job| match (job.running_since, &job.last_end) {
        (Some(since), _) => format!("{}  running since {}", job.name, time(since)),
        (None, Some((end, how))) => format!("{}  {}  {how}", job.name, time(*end)),
        (None, None) => job.name.clone(),
    });
    let day = &status.day;
    let began =
        format!("began with {}; {} since", count(day.preferences, "preference"), count(day.notes_today, "note"));
    let today = status.spending.iter().map(|spending| format!("used {spending}")).chain([began]);
    vec![
        text("Problems", BAD, "daylily doctor", status.problems.iter().cloned()),
        Section {
            title: "Waiting for you".to_owned(),
            rows: status.waiting.len(),
            is_sample: false,
            fuller: "daylily review",
            draw: Box::new(|screen, shown| inbox_rows(screen, 2, &status.waiting[..shown])),
        },
        procedures(status),
        Section { is_sample: !status.left_out.is_empty(), ..text("Remarks", DIM, EVERYTHING, remarks) },
        match status.restored_from {
            Some(_) => text("Would run", PLAIN, EVERYTHING, under_way),
            None => Section { is_sample: true, ..text("Under way", PLAIN, "daylily tasks", under_way) },
        },
        text(
            "Jobs that cron runs",
            PLAIN,
            EVERYTHING,
            status.jobs.iter().map(|job| format!("{}  {}", job.name, job.schedule)),
        ),
        text("Watched jobs", PLAIN, EVERYTHING, watched),
        Section {
            title: "Latest notices".to_owned(),
            rows: status.notices.len(),
            is_sample: true,
            fuller: "daylily notices",
            draw: Box::new(|screen, shown| {
                notice_rows(screen, 2, &status.notices[status.notices.len() - shown..], Some(status.now))
            }),
        },
        protection(status),
        text(
            &day.date.strftime("Today, %A %Y-%m-%d").to_string(),
            PLAIN,
            EVERYTHING,
            today.chain(day.last_night.iter().flat_map(night_lines)),
        ),
    ]
}

fn text(
    title: &str,
    style: anstyle::Style,
    fuller: &'static str,
    rows: impl Iterator<Item = String>,
) -> Section<'static> {
    let rows: Vec<_> = rows.map(|row| row.replace('\n', " ")).collect();
    Section {
        title: title.to_owned(),
        rows: rows.len(),
        is_sample: false,
        fuller,
        draw: Box::new(move |screen, shown| rows[..shown].iter().for_each(|row| screen.styled(style, 2, row))),
    }
}

/// The least protected come first. Safeguards that lack for the same reason share a row.
fn protection(status: &Status) -> Section<'_> {
    let mut live: Vec<_> = status.procedures.iter().filter(|it| !it.protection.is_empty()).collect();
    live.sort_by_cached_key(|it| it.protection.iter().map(|it| it.holds).min());
    let rows = live.iter().map(|procedure| 1 + lacking(procedure).count()).sum();
    let draw = move |screen: &mut Screen, shown| {
        let rows = live.iter().flat_map(|procedure| {
            let lacks = lacking(procedure)
                .map(|(alike, reason, step)| format!("  {} {step}", sentence(format!("{}: {reason}", list(alike)))));
            let held = list(procedure.protection.iter().filter(|it| it.holds == Degree::Yes));
            let held = if held.is_empty() { "watched only".to_owned() } else { held };
            [format!("{}: {held}", procedure.name)].into_iter().chain(lacks)
        });
        rows.take(shown).for_each(|row| screen.styled(PLAIN, 2, row.replace('\n', " ")));
    };
    Section {
        title: "Protection".to_owned(),
        rows,
        is_sample: !status.left_out.is_empty(),
        fuller: EVERYTHING,
        draw: Box::new(draw),
    }
}

/// The safeguards that lack for one reason, that reason, and the next step.
fn lacking(procedure: &ProcedureStatus) -> impl Iterator<Item = (&[Protection], &String, &String)> {
    let groups = procedure.protection.chunk_by(|one, other| one.reason == other.reason);
    groups.filter_map(|alike| Some((alike, alike[0].reason.as_ref()?, alike[0].next_step.as_ref()?)))
}

/// Those whose last run failed come first.
fn procedures(status: &Status) -> Section<'_> {
    if status.procedures.is_empty() {
        let tip = "None yet. Try `daylily add NAME SCRIPT`, or `daylily add --example cleanup`.".to_owned();
        return text("Procedures", PLAIN, "daylily add --help", [tip].into_iter());
    }
    let (failed, others): (Vec<_>, Vec<_>) = status.procedures.iter().partition(|it| it.has_failed());
    let ordered: Vec<_> = failed.iter().copied().chain(others).collect();
    let rows = status.procedure_count();
    let row = move |screen: &Screen, procedure: &ProcedureStatus| {
        let time = |time| screen.time_near(time, status.now);
        let last = procedure.last_run.as_ref();
        [
            plain(&procedure.name),
            plain(procedure.version.map(|number| format!("v{number}")).unwrap_or_default()),
            last.map(|task| task.state.cell()).unwrap_or_default(),
            plain(last.map(|task| format!("{} {}", task.id, time(task.created_at))).unwrap_or_default()),
            plain(procedure.next_run.map(|next| format!("next {}", time(next))).unwrap_or_default()),
            plain(&procedure.triggers),
        ]
    };
    Section {
        title: match failed.len() + status.left_out.iter().filter(|it| it.has_failed).count() {
            0 => "Procedures".to_owned(),
            failed => format!("Procedures ({failed} of {rows} failed last time)"),
        },
        rows,
        is_sample: false,
        fuller: EVERYTHING,
        draw: Box::new(move |screen, shown| {
            let rows: Vec<_> = ordered.iter().take(shown).map(|procedure| row(screen, procedure)).collect();
            screen.styled_table(2, rows)
        }),
    }
}
