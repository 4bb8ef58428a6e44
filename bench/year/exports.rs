//! Daily exports, the careless scripts that sum them and always exit 0, and the check that only right totals land.

use std::fs;

use anyhow::{Context, Result};
use daylily_core::review::Verdict;
use daylily_daemon::api::ReviewItem;

use crate::{drifts::Kind, world::World};

const SUM: &str = r#"awk -F, 'NR > 1 { sum += $3 } END { printf "%.2f\n", sum }' "$DAYLILY_FILE""#;
const LOG_IN_PAGE: &str = "<!DOCTYPE html>\n<html><body><form>Please log in.</form></body></html>\n";
/// A renamed export begins with the next of these.
const PREFIXES: [&str; 5] = ["export-", "Statement_", "download ", "daily.", "Report-"];

type Row = [String; 3];

/// How a table is written. The scripts misread all but the first.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Semicolons,
    Tabs,
    Quoted,
    Numbered,
}

/// What comes in place of the day's facts.
#[derive(Clone, Copy)]
enum Fault {
    LogInPage,
    Empty,
    OnlyHeader,
    BlankAmounts,
    Stale,
}

/// All that can change about an export.
#[derive(Clone, Copy)]
struct Manner {
    form: Form,
    fault: Option<Fault>,
    /// Its place in [`PREFIXES`].
    prefix: usize,
}

pub struct Exporter {
    /// It is also the name of the procedure, and of the folder that the exports come to.
    pub name: &'static str,
    pub times_come: u32,
    header: [&'static str; 3],
    labels: &'static [&'static str],
    usual_rows: f64,
    usual_cents: f64,
    manner: Manner,
    /// The manner to go back to, unless a repair is approved.
    known: Manner,
    /// The forms that the procedure does not read yet.
    new_forms: Vec<Form>,
    last_good: String,
    /// The right totals that have not landed yet.
    awaited: Vec<String>,
    lines_checked: usize,
}

impl Exporter {
    fn new(
        name: &'static str,
        header: [&'static str; 3],
        labels: &'static [&'static str],
        rows: f64,
        cents: f64,
    ) -> Self {
        let manner = Manner { form: Form::Plain, fault: None, prefix: 0 };
        Self {
            name,
            times_come: 0,
            header,
            labels,
            usual_rows: rows,
            usual_cents: cents,
            manner,
            known: manner,
            new_forms: vec![Form::Semicolons, Form::Tabs, Form::Quoted, Form::Numbered],
            last_good: String::new(),
            awaited: Vec::new(),
            lines_checked: 0,
        }
    }

    /// Over many years the forms and names run out, and no such drift can be planted.
    pub fn can_have(&self, kind: Kind) -> bool {
        match kind {
            Kind::FormChanges => !self.new_forms.is_empty(),
            Kind::NameChanges => self.known.prefix + 1 < PREFIXES.len(),
            _ => true,
        }
    }

    fn table(&self, rows: &[Row]) -> String {
        let line = |(number, row): (usize, &Row)| match self.manner.form {
            Form::Plain => row.join(","),
            Form::Semicolons => row.join(";").replace('.', ","),
            Form::Tabs => row.join("\t"),
            Form::Quoted => format!("\"{}\"", row.join("\",\"")),
            Form::Numbered if number == 0 => format!("line,{}", row.join(",")),
            Form::Numbered => format!("{number},{}", row.join(",")),
        };
        [self.header.map(String::from)].iter().chain(rows).enumerate().map(|row| line(row) + "\n").collect()
    }

    fn content(&mut self, mut rows: Vec<Row>, cents: i64) -> String {
        match self.manner.fault {
            None => {
                self.awaited.push(amount(cents));
                self.last_good = self.table(&rows);
                self.last_good.clone()
            }
            Some(Fault::Stale) => self.last_good.clone(),
            Some(Fault::LogInPage) => LOG_IN_PAGE.into(),
            Some(Fault::Empty) => String::new(),
            Some(Fault::OnlyHeader) => self.table(&[]),
            Some(Fault::BlankAmounts) => {
                rows.iter_mut().for_each(|[.., amount]| amount.clear());
                self.table(&rows)
            }
        }
    }
}

impl World {
    pub fn plan_exports(&mut self) -> Result<()> {
        self.exporters = vec![
            Exporter::new(
                "spending",
                ["date", "payee", "amount"],
                &["Grocer", "Railway", "Bakery", "Chemist"],
                12.0,
                -1800.0,
            ),
            Exporter::new(
                "sales",
                ["day", "article", "price"],
                &["Lamp", "Chair", "Shelf", "Rug", "Vase"],
                40.0,
                6500.0,
            ),
        ];
        fs::create_dir(self.path("Totals"))?;
        for place in 0..self.exporters.len() {
            let name = self.exporters[place].name;
            fs::create_dir_all(self.path(&format!("Exports/{name}")))?;
            fs::write(self.path(&totals_of(name)), "")?;
            let on = format!("file = \"~/Exports/{name}/{}*.csv\"\nsettle = \"0s\"", PREFIXES[0]);
            let totals = totals_of(name);
            self.install(name, &on, &format!("write = [\"~/{totals}\"]"), &format!("{SUM} >> ~/{totals}\n"))?;
            for day in 0..self.days {
                let time = self.some_time_on(day, 9.0..11.0)?;
                self.if_awake_at(time, move |world| world.export(place));
            }
        }
        Ok(())
    }

    fn export(&mut self, place: usize) -> Result<()> {
        let Exporter { name, labels, usual_rows, usual_cents, .. } = self.exporters[place];
        if let Some((kind, true)) = self.show_drift(name) {
            self.disturb(place, kind);
        }
        let (mut rows, mut total, today) = (Vec::new(), 0, self.today());
        for _ in 0..(usual_rows * self.scatter(0.3)).ceil() as u32 {
            let cents = (usual_cents * self.scatter(0.6)) as i64;
            rows.push([today.to_string(), self.pick(labels).to_owned(), amount(cents)]);
            total += cents;
        }
        let exporter = &mut self.exporters[place];
        exporter.times_come += 1;
        let (content, prefix) = (exporter.content(rows, total), PREFIXES[exporter.manner.prefix]);
        let path = self.path(&format!("Exports/{name}/{prefix}{today}.csv"));
        fs::write(&path, content)?;
        self.daylily.sense_file(&path, true)?;
        self.check_totals()
    }

    fn disturb(&mut self, place: usize, kind: Kind) {
        let form = self.rng.choice(&self.exporters[place].new_forms).copied().unwrap_or(Form::Plain);
        let fault = self.pick(&[Fault::LogInPage, Fault::Empty, Fault::OnlyHeader, Fault::BlankAmounts, Fault::Stale]);
        let manner = &mut self.exporters[place].manner;
        match kind {
            Kind::FormChanges => manner.form = form,
            Kind::NameChanges => manner.prefix += 1,
            _ => manner.fault = Some(fault),
        }
    }

    /// The user trusts a repair that has passed, even one for bad data. With none, the exports are put back as they were.
    pub fn mend_export(&mut self, name: &str, kind: Kind, repair: Option<ReviewItem>) -> Result<()> {
        let is_repaired = repair.as_ref().is_some_and(|repair| repair.verdict == Some(Verdict::Passed));
        if let Some(repair) = repair {
            if is_repaired { self.approve(repair.id) } else { self.reject(repair.id) }?;
        }
        let exporter = self.exporters.iter_mut().find(|it| it.name == name).context("nothing has such exports")?;
        if is_repaired && kind != Kind::DataGoesBad {
            exporter.known = exporter.manner;
            exporter.new_forms.retain(|form| *form != exporter.manner.form);
        }
        exporter.manner = exporter.known;
        self.check_totals()
    }

    /// Each total that has landed must be that of an export with the day's facts, and may land only once.
    pub fn check_totals(&mut self) -> Result<()> {
        for place in 0..self.exporters.len() {
            let Exporter { name, lines_checked, .. } = self.exporters[place];
            for line in fs::read_to_string(self.path(&totals_of(name)))?.lines().skip(lines_checked) {
                let exporter = &mut self.exporters[place];
                exporter.lines_checked += 1;
                match exporter.awaited.iter().position(|total| total == line) {
                    Some(found) => drop(exporter.awaited.remove(found)),
                    None => self.enter_wrong_result(name, line),
                }
            }
        }
        Ok(())
    }
}

fn totals_of(name: &str) -> String {
    format!("Totals/{name}.txt")
}

fn amount(cents: i64) -> String {
    format!("{:.2}", cents as f64 / 100.0)
}
