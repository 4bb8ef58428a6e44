//! `daylily demo`. The headings say what the demo does; all under them is read back from Daylily or from the disk.

mod playground;

use anyhow::{Context, Result, ensure};
use daylily_core::{
    review::{Decision, Outcome},
    task::TaskKind,
    units::Period,
};
use daylily_daemon::api::{Done, Heard, Preference, ReviewItem, ReviewKind, Status, TaskRow, TaskStatus, Trace};
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use self::playground::Playground;
use super::{
    screen::{self, BAD, BOLD, PLAIN, Screen},
    show,
};

const SCRIPT: &str = include_str!("import.sh");
const SCRIPT_PATH: &str = "daylily/procedures/bank/import.sh";
const EXPORTS: [&str; 5] = [
    "2027-01-04,Bakery,-3.20",
    "2027-02-11,Bookshop,-18.00",
    "2027-03-02,Railway,-42.50",
    "2027-04-06,Bakery,-4.10",
    "2027-05-19,Railway,-12.00",
];
/// How many of them land while the procedure is broken.
const MISSED: usize = 2;

struct Demo {
    home: Playground,
    screen: Screen,
    json: Option<Map<String, Value>>,
    chapters: usize,
}

pub fn play(json: bool, leaves_review: bool) -> Result<bool> {
    let home = Playground::new()?;
    let screen = Screen::new(TimeZone::system(), home.path(""));
    let mut demo = Demo { home, screen, json: json.then(Map::new), chapters: 0 };
    let played = demo.play(leaves_review);
    let (was_interrupted, facts) = (demo.home.is_interrupted(), demo.json);
    drop(demo.home);
    ensure!(!was_interrupted, "the demo was interrupted, and its home is gone");
    played?;
    match facts {
        Some(facts) => screen::print_json(&facts),
        None => screen::print(
            b"\nThat home is gone now, and nothing of yours was touched. To begin for real: daylily start\n",
        ),
    }
    .map(|()| true)
}

impl Demo {
    fn play(&mut self, leaves_review: bool) -> Result<()> {
        self.import()?;
        let repair = self.break_it()?;
        if leaves_review {
            self.leave_to_user(&repair)?;
        } else {
            self.approve(&repair)?;
        }
        self.edit_carelessly()?;
        self.remember()
    }

    fn chapter(&mut self, title: &str) -> Result<()> {
        self.chapters += 1;
        self.screen.gap();
        self.screen.styled(BOLD.underline(), 0, format!("{}. {title}", self.chapters));
        self.flush()
    }

    /// Shows something that was read back, and keeps it for `--json`.
    fn tell<T: serde::Serialize + ?Sized>(
        &mut self,
        name: &str,
        fact: &T,
        show: impl FnOnce(&mut Screen, &T),
    ) -> Result<()> {
        self.json.iter_mut().for_each(|facts| drop(facts.insert(name.to_owned(), json!(fact))));
        show(&mut self.screen, fact);
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        if self.json.is_some() { Ok(()) } else { self.screen.print() }
    }

    fn tell_file(&mut self, name: &str, from_home: &str) -> Result<()> {
        let text = self.home.read(from_home)?;
        self.tell(name, &text, |screen, text| screen.section(&format!("~/{from_home}"), PLAIN, text.lines()))
    }

    fn drop_export(&self, month: usize) -> Result<()> {
        self.home.write(
            &format!("Downloads/bank-2027-{month:02}.csv"),
            &format!("date,payee,amount\n{}\n", EXPORTS[month - 1]),
        )
    }

    /// Waits until there are this many runs and all have ended, and returns the last few.
    fn runs(&self, total: usize, last: usize) -> Result<Vec<TaskRow>> {
        self.home.wait_for("the runs to end", &["tasks"], |mut tasks: Vec<TaskRow>| {
            tasks.retain(|task| {
                task.kind == TaskKind::Episodic && matches!(task.state, TaskStatus::Done | TaskStatus::Failed)
            });
            (tasks.len() == total).then(|| tasks.split_off(total - last))
        })
    }

    fn proposal(&self, is_ready: impl Fn(&ReviewItem) -> bool) -> Result<ReviewItem> {
        let find = |items: Vec<ReviewItem>| {
            items.into_iter().find(|item| item.kind == ReviewKind::Procedure && is_ready(item))
        };
        let id = self.home.wait_for("a proposal", &["review"], find)?.id;
        self.home.ask(&["review", &id.to_string()])
    }

    fn import(&mut self) -> Result<()> {
        self.chapter("A procedure is approved, and three bank exports land in ~/Downloads")?;
        self.home.write("bank-rules/categories.csv", "Bakery,food\nRailway,travel\n")?;
        self.home.write("finance/ledger.csv", "date,payee,amount,category\n")?;
        self.home.write("Downloads/notes.txt", "")?;
        self.home.write("daylily/procedures/bank/procedure.toml", include_str!("procedure.toml"))?;
        self.home.write(SCRIPT_PATH, SCRIPT)?;
        self.home.start_daemon(None)?;
        let first: ReviewItem = self.home.ask(&["propose", "bank"])?;
        self.tell("first_version", &self.home.ask(&["approve", &first.id.to_string()])?, show::done)?;
        (1..=3).try_for_each(|month| self.drop_export(month))?;
        let runs = self.runs(3, 3)?;
        if let Some(failed) = runs.iter().find(|run| run.state != TaskStatus::Done) {
            let trace: Trace = self.home.ask(&["trace", &failed.id.to_string()])?;
            anyhow::bail!("the demo's procedure cannot run here: {}", trace.run.unwrap_or_default().reasons.join("; "));
        }
        self.tell("imports", runs.as_slice(), show::tasks)?;
        self.tell_file("ledger_before", "finance/ledger.csv")
    }

    fn break_it(&mut self) -> Result<ReviewItem> {
        self.chapter("Its rules folder is renamed, and two more exports land")?;
        std::fs::rename(self.home.path("bank-rules"), self.home.path("rules-2027"))?;
        (4..=5).try_for_each(|month| self.drop_export(month))?;
        self.tell("failures", self.runs(EXPORTS.len(), MISSED)?.as_slice(), show::tasks)?;
        let repair = self.proposal(|item| item.cases.len() == EXPORTS.len())?;
        let mut inbox: Vec<ReviewItem> = self.home.ask(&["review"])?;
        inbox.retain(|item| item.subject == "bank");
        self.screen.gap();
        self.tell("inbox", inbox.as_slice(), show::inbox)?;
        self.chapter("The repair, with its proof")?;
        self.tell("repair", &repair, show::item).map(|()| repair)
    }

    fn approve(&mut self, repair: &ReviewItem) -> Result<()> {
        self.chapter("You approve it")?;
        let done: Done = self.home.ask(&["approve", &repair.id.to_string()])?;
        self.tell("approval", &done, show::done)?;
        self.tell("made_up", self.runs(EXPORTS.len() + done.tasks.len(), done.tasks.len())?.as_slice(), show::tasks)?;
        self.tell_file("ledger_after", "finance/ledger.csv")
    }

    fn leave_to_user(&mut self, repair: &ReviewItem) -> Result<()> {
        self.chapter("You decide, on the page")?;
        let page = self.home.ask::<Status>(&["status"])?.page.context("the demo's daemon has stopped")?;
        let mut invitation = Screen::new(TimeZone::system(), self.home.path(""));
        invitation.line(format!("Look around, then approve or reject {}. Ctrl-C ends the demo.", repair.id));
        invitation.styled(BOLD, 2, page);
        if self.json.is_some() { invitation.print_to_stderr() } else { invitation.print() }?;

        let decision = self.home.wait_for_decision(repair.id)?.state;
        // The page has switches too, and the rest of the story needs them on.
        self.home.ask::<Done>(&["resume"])?;
        self.home.ask::<Done>(&["enable", "bank"])?;
        self.tell("decision", &decision, |screen, decision| {
            screen.heading(match decision {
                Decision::Approved => "You approved it, so the two missed exports are imported.",
                _ => "You turned it down, so the script stays as it was, and so does the ledger.",
            })
        })?;
        if decision == Decision::Approved {
            self.tell("made_up", self.runs(EXPORTS.len() + MISSED, MISSED)?.as_slice(), show::tasks)?;
        }
        self.tell_file("ledger_after", "finance/ledger.csv")
    }

    fn edit_carelessly(&mut self) -> Result<()> {
        self.chapter("You tidy the script by hand, a little carelessly")?;
        self.home.write(
            SCRIPT_PATH,
            &self.home.read(SCRIPT_PATH)?.replace("${category:-other}", "${category:?has no rule}"),
        )?;
        let edit = self.proposal(|_| true)?;
        ensure!(
            edit.cases.iter().any(|case| case.outcome == Outcome::Broken),
            "replay did not notice the careless edit"
        );
        self.tell("careless_edit", &edit, show::item)?;
        let refusal =
            self.home.ask::<Done>(&["approve", &edit.id.to_string()]).err().context("the careless edit went live")?;
        self.tell("refusal", &refusal.to_string(), |screen, refusal| {
            screen.section(&format!("daylily approve {}", edit.id), BAD, [refusal])
        })?;
        let status: Status = self.home.ask(&["status"])?;
        let remarks = status.procedures.into_iter().flat_map(|procedure| procedure.remarks).take(1).collect::<Vec<_>>();
        self.tell("live", &remarks, |screen, remarks| screen.section("daylily status", PLAIN, remarks))
    }

    fn remember(&mut self) -> Result<()> {
        self.chapter("You tell it two things")?;
        for text in ["I prefer 30-minute meetings", "I have a cold this week, no meetings before 10"] {
            self.home.ask::<Heard>(&["tell", text])?;
        }
        self.tell("this_week", self.home.ask::<Vec<Preference>>(&["prefs"])?.as_slice(), show::preferences)?;
        self.chapter("The daemon wakes a week later")?;
        let now = self.home.ask::<Status>(&["status"])?.now;
        self.home.start_daemon(Some(Period::hours(7 * 24 + 1).after(now)))?;
        let night = self.home.ask::<Status>(&["status"])?.day.last_night.unwrap_or_default();
        self.tell("night", &night, show::night)?;
        self.screen.heading("In force");
        self.tell("next_week", self.home.ask::<Vec<Preference>>(&["prefs"])?.as_slice(), show::preferences)
    }
}
