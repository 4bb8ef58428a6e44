//! `daylily import systemd`.

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result, anyhow};
use daylily_core::{
    crontab::{self, Cron, KnownJob, Layout, quote},
    procedure::{MANIFEST_FILE, ProcedureName},
    systemd::{Specifiers, TimerJob, Unit},
};
use daylily_daemon::{Home, Timers, api::request, read_crontab};

use super::{Job, Plan, check_names, import, system_zone};
use crate::cli::{Session, args::Adopt};

pub fn run(session: &mut Session, wanted: &Adopt) -> Result<bool> {
    let (home, program) = (session.home().user.clone(), std::env::current_exe()?.display().to_string());
    let units = Units { timers: Timers::of(&home), home: home.display().to_string() };
    let (mut jobs, mut known, mut remarks) = (Vec::new(), Vec::new(), Vec::new());
    let crontab = crontab::parse(&read_crontab().unwrap_or_default(), Cron::Debian, Layout::User);
    let cron_jobs: Vec<_> = crontab.into_iter().flat_map(|crontab| crontab.jobs).map(|job| job.name).collect();
    for timer in units.timers.own() {
        let Some(name) = name_of_timer(session.home(), &timer, &cron_jobs) else {
            remarks.push(format!("{timer} is passed over: a procedure cannot have that name."));
            continue;
        };
        // A timer that is off would start to run by being adopted.
        let is_wanted = units.timers.is_enabled(&timer) || wanted.adopt.contains(&name);
        let (mut when, mut wrapped) = Default::default();
        let plan = units.read(&timer).and_then(|(service, start, mut job)| {
            let start = start.filter(|start| start.starts_with(|first: char| !"-+!:@|".contains(first)));
            anyhow::ensure!(is_wanted, "it is not enabled; name it with --adopt if it is to run");
            job.timezone = job.timezone.or_else(|| system_zone(session));
            when = job.schedule.to_string();
            // systemd gives it to every service of a user.
            if let Ok(folder) = std::env::var("XDG_RUNTIME_DIR") {
                job.environment.entry("XDG_RUNTIME_DIR".to_owned()).or_insert(folder);
            }
            known.push(KnownJob {
                name: name.clone(),
                schedule: job.schedule.to_string(),
                timezone: job.timezone.clone(),
                delay: job.delay,
            });
            remarks.extend(job.remarks.iter().map(|remark| format!("{timer}: {remark}.")));
            anyhow::ensure!(!job.command.contains(" exec --name "), "it runs through `daylily exec` already");
            let program = quote(&program).replace('%', "%%");
            let wrap = |start: String| {
                format!("# {service}\nExecStart={program} exec --name {name} -- {}", start.replace('%', "%%"))
            };
            wrapped = start.map(wrap).unwrap_or_default();
            Ok(Plan {
                command: job.command,
                run: Box::new(str::to_owned),
                schedule: job.schedule,
                timezone: job.timezone,
                catches_up: job.is_persistent,
                timeout: job.timeout,
                variables: job.environment,
                origin: vec![("description", job.description), ("timer", Some(timer.clone()))],
                handover: "switch its timer off with `systemctl --user disable --now`".to_owned(),
            })
        });
        if let (Err(why), false) = (&plan, wanted.adopt_all) {
            remarks.push(format!("{timer} cannot be adopted: {why:#}."));
        }
        jobs.push(Job { name, when, user: None, line: timer, wrapped, plan: plan.map_err(|why| format!("{why:#}")) });
    }
    check_names(&jobs, wanted, "your systemd")?;
    session.client.call(request::LearnJobs { jobs: known })?;
    import(session, jobs, wanted, "with `systemctl --user edit --full`", &remarks)
}

/// It gets the ending `-timer` if a cron job or another procedure has its name.
pub fn name_of_timer(home: &Home, timer: &str, cron_jobs: &[ProcedureName]) -> Option<ProcedureName> {
    let stem = timer.trim_end_matches(".timer").replace(|it: char| !it.is_alphanumeric() && !"_-".contains(it), "-");
    let name = stem.parse().ok()?;
    let is_taken = match fs::read_to_string(home.procedure(&name).join(MANIFEST_FILE)) {
        Ok(manifest) => !manifest.contains(timer),
        Err(_) => cron_jobs.contains(&name),
    };
    if is_taken { format!("{stem}-timer").parse().ok() } else { Some(name) }
}

struct Units {
    timers: Timers,
    home: String,
}

impl Units {
    /// With its service's name, and the command if it has just one.
    fn read(&self, timer: &str) -> Result<(String, Option<String>, TimerJob)> {
        let settings = self.unit(timer)?;
        let name = settings.last("Unit").map_or_else(|| timer.replace(".timer", ".service"), str::to_owned);
        let service = self.unit(&name)?;
        let job = TimerJob::of(&settings, &service, |path| fs::read_to_string(path).ok())?;
        let start = service.last("ExecStart").filter(|_| service.all("ExecStart").len() == 1);
        Ok((name, start.map(str::to_owned), job))
    }

    /// With its drop-ins. An instance such as `a@b.service` falls back on its template.
    fn unit(&self, name: &str) -> Result<Unit> {
        let template =
            name.split_once('@').zip(name.rsplit_once('.')).map(|((stem, _), (_, kind))| format!("{stem}@.{kind}"));
        let names: Vec<_> = [name.to_owned()].into_iter().chain(template).collect();
        let places = || names.iter().flat_map(|name| self.timers.folders().iter().map(move |folder| folder.join(name)));
        let file =
            places().find(|path| path.is_file()).with_context(|| format!("there is no {name} among your own units"))?;
        let mut drop_ins = BTreeMap::<_, PathBuf>::new();
        for entry in
            places().flat_map(|path| fs::read_dir(path.with_added_extension("d")).into_iter().flatten().flatten())
        {
            drop_ins.entry(entry.file_name()).or_insert(entry.path());
        }
        let mut text = String::new();
        for path in [file]
            .into_iter()
            .chain(drop_ins.into_values().filter(|path| path.extension().is_some_and(|it| it == "conf")))
        {
            text += &String::from_utf8_lossy(
                &fs::read(&path).with_context(|| format!("could not read {}", path.display()))?,
            );
            text.push('\n');
        }
        let user = &std::env::var("USER").or(std::env::var("LOGNAME")).unwrap_or_default();
        let specifiers = Specifiers { unit: name, home: &self.home, user, user_id: rustix::process::getuid().as_raw() };
        Unit::parse(&text, &specifiers)
            .map_err(|letter| anyhow!("{name} uses %{letter}, which only systemd can fill in"))
    }
}
