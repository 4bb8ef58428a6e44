use daylily_core::words::{count, excerpt};
use daylily_daemon::api::{Classified, OpenQuestion, Preference, Summary, Today, Turn};

use crate::cli::screen::{DIM, GOOD, PLAIN, Screen, WARNING};

pub fn heard(screen: &mut Screen, heard: &Classified) {
    heard.confirmation("add --lasting").iter().for_each(|line| screen.line(line));
    let telling =
        heard.preferences.iter().filter(|it| it.enforced || it.problem.is_some() || it.not_yet_applied.is_some());
    telling.for_each(|preference| screen.styled(style_for(preference), 2, preference.standing()));
}

pub fn open_question(screen: &mut Screen, OpenQuestion { id, question }: &OpenQuestion) {
    screen.line(format!("{id} waits in review: {question}"));
    screen.styled(DIM, 2, format!("`daylily approve {id}` keeps it, and `daylily reject {id}` drops it."));
}

fn style_for(preference: &Preference) -> anstyle::Style {
    match preference.problem {
        _ if preference.enforced => GOOD,
        Some(_) => WARNING,
        None => DIM,
    }
}

pub fn today(screen: &mut Screen, today: &Today) {
    screen.heading(today.date.strftime("Today, %A %Y-%m-%d"));
    screen.styled(
        PLAIN,
        2,
        match &today.model {
            Some(name) => {
                format!("{name} has had {}, and used {}.", count(today.exchanges, "exchange"), today.spending)
            }
            None => "No model is set up; see `daylily model set --help`.".to_owned(),
        },
    );
    screen.section("Carried over from yesterday", PLAIN, today.carried_over.iter().map(|words| excerpt(words, 200)));
    screen.section("Last night", PLAIN, today.last_night.iter().flat_map(night_lines));
    screen.heading("Preferences in force");
    preferences(screen, &today.preferences);
    screen.section(
        "Open tasks",
        PLAIN,
        today.open_tasks.iter().map(|task| format!("{}  {}  {}", task.id, task.state, task.objective)),
    );
    screen.section("Calendar", PLAIN, &today.events);
    screen.gap();
    screen.styled(
        DIM,
        0,
        "That is all that the coordinator starts from. `daylily today --search WORDS` finds earlier days.",
    );
}

pub fn turns(screen: &mut Screen, turns: &[Turn]) {
    for turn in turns {
        screen.heading(format!("{}  {}", screen.time(turn.time), excerpt(&turn.said, 200)));
        screen.styled(PLAIN, 2, &turn.answer);
    }
    if turns.is_empty() {
        screen.line("No exchange holds any of these words.");
    }
}

pub fn preferences(screen: &mut Screen, preferences: &[Preference]) {
    for preference in preferences {
        screen.line(match (preference.until, preference.written) {
            (Some(day), _) => format!("- {} (until {day})", preference.in_full()),
            (None, true) => format!("- {}", preference.in_full()),
            (None, false) => format!("- {} (goes into preferences.md tonight)", preference.in_full()),
        });
        screen.styled(style_for(preference), 4, preference.standing());
    }
    if preferences.is_empty() {
        screen.line("No preference is in force. Try: daylily tell \"I prefer 30-minute meetings\"");
    }
}

pub fn night(screen: &mut Screen, summary: &Summary) {
    let lines = night_lines(summary);
    screen.line(if lines.is_empty() {
        "Nothing to learn, and nothing has expired.".to_owned()
    } else {
        lines.join("\n")
    });
}

pub(super) fn night_lines(summary: &Summary) -> Vec<String> {
    let groups = [("learned", &summary.learned), ("replaced", &summary.replaced), ("expired", &summary.expired)];
    let changes = groups.into_iter().flat_map(|(verb, texts)| texts.iter().map(move |text| format!("{verb}: {text}")));
    let asked = (summary.asked > 0).then(|| format!("left {} in `daylily review`", count(summary.asked, "question")));
    changes
        .chain(asked)
        .chain((summary.noise > 0).then(|| format!("let go of {}", count(summary.noise, "other note"))))
        .chain(summary.problem.clone())
        .collect()
}
