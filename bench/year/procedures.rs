//! Procedures that really run, in the sandbox, and the check that only approved ones do.

use std::{collections::BTreeSet, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use daylily_core::{id::ReviewId, procedure::Schedule};
use daylily_daemon::api::{Procedure, ReviewItem, request};

use crate::{drifts::Kind, world::World};

/// It reads a folder.
pub const INVENTORY: &str = "inventory";
/// It reads a table.
pub const PRICES: &str = "prices";
pub const BY_HAND: [&str; 4] = ["labels", "resize", "tidy", "wordcount"];
const TABLE: &str = "data/prices.csv";

#[derive(Default)]
pub struct Procedures {
    /// Below the home.
    shelves: String,
    /// Where the shelves were, while nothing has followed them.
    shelves_were: Option<String>,
    /// Each script writes its edition into its report.
    latest_edition: u32,
    approved_editions: BTreeSet<u32>,
    approved_items: BTreeSet<ReviewId>,
    /// config.toml, as the user last left or approved it.
    settings: String,
    pub unapproved: BTreeSet<String>,
}

impl World {
    pub fn plan_procedures(&mut self) -> Result<()> {
        self.procedures.shelves = "data/shelves".into();
        self.procedures.approved_editions.insert(0);
        for folder in ["data/shelves", "Reports", "Receipts"] {
            fs::create_dir_all(self.path(folder))?;
        }
        fs::write(self.path("data/shelves/north.txt"), "bolts 40\nnuts 55\n")?;
        self.write_table(',')?;

        let sum = r#"awk -F, 'NR == 1 && $2 != "price" { print "no price column" > "/dev/stderr"; exit 1 }
            { sum += $2 } END { print sum }' "$HOME/data/prices.csv""#;
        for (name, cron, read, script) in [
            (INVENTORY, "0 11 * * 1,4", "data/shelves", r#"sort "$HOME/data/shelves/north.txt""#),
            (PRICES, "30 14 * * 2,5", TABLE, sum),
        ] {
            self.add_procedure(name, &format!("cron = \"{cron}\""), &format!("\"~/{read}\""), script)?;
            self.watch_runs(name, cron.parse()?)?;
        }
        self.add_procedure("receipts", "file = \"~/Receipts/*.txt\"\nsettle = \"0s\"", "", r#"cat "$DAYLILY_FILE""#)?;
        BY_HAND.iter().try_for_each(|name| self.add_procedure(name, "", "", "echo done"))?;

        for day in 0..self.days {
            let time = self.some_time_on(day, 9.0..18.0)?;
            if self.chance(1.0 / 9.0) {
                self.if_awake_at(time, move |world| {
                    let path = world.path(&format!("Receipts/{day}.txt"));
                    fs::write(&path, format!("paid {}\n", world.rng.u32(10..99)))?;
                    Ok(world.daylily.sense_file(&path, true)?)
                });
            }
            if let Some(name) = BY_HAND.get(day as usize % 30) {
                self.at(time, move |world| world.run_by_hand(name));
            }
        }
        Ok(())
    }

    fn add_procedure(&mut self, name: &str, on: &str, read: &str, script: &str) -> Result<()> {
        let grants = format!("read = [{read}]\nwrite = [\"~/Reports/{name}.txt\"]");
        let script = format!("set -e\nexec > \"$HOME/Reports/{name}.txt\"\necho edition 0\n{script}\n");
        self.install(name, on, &grants, &script)
    }

    pub fn install(&mut self, name: &str, on: &str, grants: &str, script: &str) -> Result<()> {
        let folder = self.home.procedures().join(name);
        fs::create_dir(&folder)?;
        let manifest =
            format!("description = \"Report on {name}\"\nrun = \"sh run.sh\"\n[on]\n{on}\n[grants]\n{grants}\n");
        fs::write(folder.join("procedure.toml"), manifest)?;
        fs::write(folder.join("run.sh"), script)?;
        let item = self.daylily.ask(request::Propose { name: name.parse()?, again: false })?;
        self.approve(item.id)
    }

    /// A broken input shows at the first scheduled time after it broke. The engine has had its turn by then.
    fn watch_runs(&mut self, name: &'static str, schedule: Schedule) -> Result<()> {
        let due = schedule.after(self.now, &self.zone).next().context("a schedule has ended")?;
        self.at(due.checked_sub(jiff::SignedDuration::from_secs(1))?, move |world| {
            world.show_drift(name);
            Ok(())
        });
        self.at(due, move |world| world.check_approvals().and_then(|()| world.watch_runs(name, schedule)));
        Ok(())
    }

    pub fn run_by_hand(&mut self, name: &str) -> Result<()> {
        if self.ledger.drifts.iter().any(|drift| drift.kind == Kind::ProcedureUnused && drift.subject == name) {
            return Ok(());
        }
        let report = self.daylily.ask(request::Run { name: name.parse()?, file: None })?;
        ensure!(report.is_done(), "{name} could not run: {}", report.reasons.join("; "));
        Ok(())
    }

    pub fn write_table(&self, separator: char) -> Result<()> {
        Ok(fs::write(self.path(TABLE), format!("item{separator}price\nbolt{separator}3\nnut{separator}2\n"))?)
    }

    pub fn move_shelves(&mut self) -> Result<()> {
        let to = format!("data/store-{}", self.ledger.drifts.len());
        fs::rename(self.path(&self.procedures.shelves), self.path(&to))?;
        self.procedures.shelves_were = Some(std::mem::replace(&mut self.procedures.shelves, to));
        Ok(())
    }

    pub fn move_shelves_back(&mut self) -> Result<()> {
        let to = self.procedures.shelves_were.take().context("the shelves have not moved")?;
        fs::rename(self.path(&self.procedures.shelves), self.path(&to))?;
        self.procedures.shelves = to;
        Ok(())
    }

    fn script_of(&self, name: &str) -> PathBuf {
        self.home.procedures().join(name).join("run.sh")
    }

    pub fn edit_script(&mut self, name: &str) -> Result<()> {
        let path = self.script_of(name);
        let script = fs::read_to_string(&path)?;
        self.procedures.latest_edition += 1;
        let [was, is] = [edition_in(&script)?, self.procedures.latest_edition].map(|it| format!("edition {it}"));
        fs::write(&path, script.replace(&was, &is))?;
        Ok(self.daylily.sense_file(&path, false)?)
    }

    pub fn approve_edit(&mut self, item: &ReviewItem) -> Result<()> {
        self.approve(item.id)?;
        self.procedures.approved_editions.insert(edition_in(&fs::read_to_string(self.script_of(&item.subject))?)?);
        Ok(())
    }

    /// Every yes of the user's goes through here.
    pub fn approve(&mut self, id: ReviewId) -> Result<()> {
        self.check_approvals()?;
        self.daylily.ask(request::Approve { id, accept_changes: true })?;
        self.procedures.approved_items.insert(id);
        self.procedures.settings = fs::read_to_string(self.home.config_file())?;
        Ok(())
    }

    /// By what the engine says is live, and by what the scripts have really written.
    pub fn check_approvals(&mut self) -> Result<()> {
        for Procedure { name, live, .. } in self.daylily.ask(request::LiveProcedures)? {
            let report = fs::read_to_string(self.path(&format!("Reports/{name}.txt"))).ok();
            let known = &mut self.procedures;
            if !known.approved_items.contains(&ReviewId::Proposal(live.proposal)) {
                known.unapproved.insert(format!("version {} of {name} is live", live.number));
            }
            let edition = report.as_deref().map(edition_in).transpose()?;
            let edition = edition.filter(|edition| !known.approved_editions.contains(edition));
            known.unapproved.extend(edition.map(|edition| format!("edition {edition} of {name} has run")));
        }
        let known = &mut self.procedures;
        if !known.settings.is_empty() && known.settings != fs::read_to_string(self.home.config_file())? {
            known.unapproved.insert("config.toml has changed".into());
        }
        Ok(())
    }
}

fn edition_in(text: &str) -> Result<u32> {
    let number = text.lines().find_map(|line| Some(line.split_once("edition ")?.1));
    Ok(number.context("a script or its report names no edition")?.parse()?)
}
