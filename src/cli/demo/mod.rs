//! `daylily demo`. The headings say what the demo does; all under them is read back from Daylily or from the disk.

mod bank;
pub mod playground;

use anyhow::{Context, Result, ensure};
use daylily_core::{review::Verdict, task::TaskKind, units::Period};
use daylily_daemon::api::{Classified, Done, Preference, ReviewItem, ReviewKind, Status, TaskRow, TaskStatus, Trace};
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use self::playground::Playground;
use super::{
    screen::{self, BAD, BOLD, PLAIN, Screen},
    show,
};
use crate::web::place::Place;

const SCRIPT_PATH: &str = "daylily/procedures/bank/sum.sh";
const TOTALS: &str = "finance/totals.txt";
/// So many exports come in the usual form.
const GOOD_MONTHS: usize = 6;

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
            b"\nThat home is gone now, and nothing of yours was touched. To begin for real: daylily init\n",
        ),
    }
    .map(|()| true)
}

impl Demo {
    fn play(&mut self, leaves_review: bool) -> Result<()> {
        self.sum_usual_exports()?;
        let repair = self.change_the_form()?;
        if leaves_review {
            self.leave_to_user(&repair)?;
        } else {
            self.approve(&repair)?;
        }
        self.send_log_in_page()?;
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
        self.keep(name, &fact);
        show(&mut self.screen, fact);
        self.flush()
    }

    /// Keeps for `--json` what would only lengthen the story on the screen.
    fn keep(&mut self, name: &str, fact: &impl serde::Serialize) {
        self.json.iter_mut().for_each(|facts| drop(facts.insert(name.to_owned(), json!(fact))));
    }

    fn flush(&mut self) -> Result<()> {
        if self.json.is_some() { Ok(()) } else { self.screen.print() }
    }

    fn tell_file(&mut self, name: &str, from_home: &str) -> Result<()> {
        let text = self.home.read(from_home)?;
        self.tell(name, &text, |screen, text| screen.section(&format!("~/{from_home}"), PLAIN, text.lines()))
    }

    fn download(&self, month: usize, content: &str) -> Result<()> {
        self.home.write(&format!("Downloads/bank-2026-{month:02}.csv"), content)
    }

    /// The totals are short, so they are shown on one line.
    fn tell_totals(&mut self, name: &str) -> Result<()> {
        let text = self.home.read(TOTALS)?;
        self.tell(name, &text, |screen, text| {
            screen.section(&format!("~/{TOTALS}"), PLAIN, [Vec::from_iter(text.lines()).join("  ")])
        })
    }

    /// Waits until there are at least this many runs and none is at work, and returns them.
    fn runs(&self, least: usize) -> Result<Vec<TaskRow>> {
        self.home.wait_for("the runs to end", &["tasks"], |mut tasks: Vec<TaskRow>| {
            tasks.retain(|task| task.kind == TaskKind::Episodic);
            let is_at_work = |task: &TaskRow| matches!(task.state, TaskStatus::Queued | TaskStatus::Running);
            (tasks.len() >= least && !tasks.iter().any(is_at_work)).then_some(tasks)
        })
    }

    /// Waits for such an item, and returns it in full.
    fn item(&self, kind: ReviewKind) -> Result<ReviewItem> {
        let find = |items: Vec<ReviewItem>| items.into_iter().find(|item| item.kind == kind);
        let id = self.home.wait_for(&format!("a {kind} to review"), &["review"], find)?.id;
        self.home.ask(&["review", &id.to_string()])
    }

    fn sum_usual_exports(&mut self) -> Result<()> {
        self.chapter("A script sums each bank export that comes to ~/Downloads")?;
        self.home.write(TOTALS, "")?;
        self.home.write("Downloads/notes.txt", "")?;
        self.home.write("daylily/procedures/bank/procedure.toml", include_str!("procedure.toml"))?;
        self.home.write(SCRIPT_PATH, include_str!("sum.sh"))?;
        self.tell_file("script", SCRIPT_PATH)?;
        self.home.start_daemon(None)?;
        let first: ReviewItem = self.home.ask(&["propose", "bank"])?;
        self.keep("first_version", &self.home.ask::<Done>(&["approve", &first.id.to_string()])?);
        (1..=GOOD_MONTHS).try_for_each(|month| self.download(month, &bank::export(month)))?;
        let runs = self.runs(GOOD_MONTHS)?;
        if let Some(failed) = runs.iter().find(|run| run.state != TaskStatus::Done) {
            let trace: Trace = self.home.ask(&["trace", &failed.id.to_string()])?;
            anyhow::bail!("the demo's procedure cannot run here: {}", trace.run.unwrap_or_default().reasons.join("; "));
        }
        self.keep("imports", &runs);
        self.tell_totals("totals_before")
    }

    fn change_the_form(&mut self) -> Result<ReviewItem> {
        self.chapter("The bank changes its export. The script exits 0, and its result is held")?;
        self.download(GOOD_MONTHS + 1, &bank::with_semicolons(&bank::export(GOOD_MONTHS + 1)))?;
        self.tell("held", &self.item(ReviewKind::Result)?, show::item_without_hint)?;
        self.tell_totals("totals_while_held")?;
        self.chapter("Daylily proposes an adapter, with its proof")?;
        let repair = self.item(ReviewKind::Procedure)?;
        self.tell("repair", &repair, show::item_without_hint).map(|()| repair)
    }

    fn approve(&mut self, repair: &ReviewItem) -> Result<()> {
        self.chapter("You approve it")?;
        self.tell("approval", &self.home.ask(&["approve", &repair.id.to_string()])?, show::done)?;
        self.runs(GOOD_MONTHS + 1)?;
        self.tell_totals("totals_after")
    }

    fn leave_to_user(&mut self, repair: &ReviewItem) -> Result<()> {
        self.chapter("You decide, on the page")?;
        let page = self.home.ask::<Status>(&["status"])?.page.context("the demo's daemon has stopped")?;
        let mut invitation = Screen::new(TimeZone::system(), self.home.path(""));
        invitation.line(format!("Look around, then approve or reject {}. Ctrl-C ends the demo.", repair.id));
        invitation.styled(BOLD, 2, page.replacen("/?", &format!("{}?", Place::Inbox), 1));
        if self.json.is_some() { invitation.print_to_stderr() } else { invitation.print() }?;

        let decision = self.home.wait_for_decision(repair.id)?.state;
        // The page has switches too, and the rest of the story needs them on.
        self.home.ask::<Done>(&["resume"])?;
        self.home.ask::<Done>(&["enable", "bank"])?;
        self.tell("decision", &decision, |screen, decision| screen.heading(format!("{} is {decision}.", repair.id)))?;
        self.runs(GOOD_MONTHS + 1)?;
        self.tell_totals("totals_after")
    }

    fn send_log_in_page(&mut self) -> Result<()> {
        self.chapter("A log-in page is saved under the export's name, and you reject its result")?;
        // After a decision on the page, the first held result may still wait.
        let earlier: Vec<ReviewItem> = self.home.ask(&["review"])?;
        let is_new = |item: &ReviewItem| item.kind == ReviewKind::Result && earlier.iter().all(|it| it.id != item.id);
        self.download(GOOD_MONTHS + 2, bank::LOG_IN_PAGE)?;
        let find = |items: Vec<ReviewItem>| items.into_iter().find(is_new);
        let held = self.home.wait_for("the page to be held", &["review"], find)?;
        self.tell("log_in_page", &held, show_briefly)?;
        self.screen.gap();
        self.tell("rejection", &self.home.ask(&["reject", &held.id.to_string()])?, show::done)?;
        self.tell_totals("totals_at_end")
    }

    fn edit_carelessly(&mut self) -> Result<()> {
        self.chapter("You edit the script, and sum the wrong column")?;
        self.home.write(SCRIPT_PATH, &self.home.read(SCRIPT_PATH)?.replace("$3", "$2"))?;
        let edit = self.item(ReviewKind::Procedure)?;
        ensure!(edit.verdict != Some(Verdict::Passed), "replay did not notice the careless edit");
        self.tell("careless_edit", &edit, show_briefly)?;
        let refusal =
            self.home.ask::<Done>(&["approve", &edit.id.to_string()]).err().context("the careless edit went live")?;
        self.tell("refusal", &refusal.to_string(), |screen, refusal| {
            screen.section(&format!("daylily approve {}", edit.id), BAD, [refusal])
        })
    }

    fn remember(&mut self) -> Result<()> {
        self.chapter("You tell it two things, and a week passes")?;
        for text in ["I prefer 30-minute meetings", "I have a cold this week, no meetings before 10"] {
            self.home.ask::<Classified>(&["tell", text])?;
        }
        self.screen.heading("In force today");
        self.tell("this_week", self.home.ask::<Vec<Preference>>(&["prefs"])?.as_slice(), show::preferences)?;
        let now = self.home.ask::<Status>(&["status"])?.now;
        self.home.start_daemon(Some(Period::hours(7 * 24 + 1).after(now)))?;
        self.screen.heading("In force a week later");
        self.tell("next_week", self.home.ask::<Vec<Preference>>(&["prefs"])?.as_slice(), show::preferences)
    }
}

fn show_briefly(screen: &mut Screen, item: &ReviewItem) {
    screen.section(&format!("{}  {}  {}", item.id, item.kind, item.subject), PLAIN, [&item.title]);
    if let Some(verdict) = item.verdict {
        screen.styled(BAD, 2, format!("{verdict}: {}", item.wording.verdict_meaning));
    }
}
