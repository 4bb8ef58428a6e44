//! Sleep, reboots, upgrades, and a clock that gets corrected.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    path::Path,
    time::Duration,
};

use anyhow::Result;
use daylily_daemon::Simulator;
use jiff::{SignedDuration, Timestamp, civil::Weekday};

use crate::world::{MINUTE, World};

const BOOT_ID: &str = "proc/sys/kernel/random/boot_id";
const PACKAGE_LOG: &str = "var/log/pacman.log";
const PACKAGES: [&str; 8] = ["curl", "git", "glibc", "linux", "openssl", "python", "rsync", "systemd"];
const HOLIDAY_DAYS: u32 = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    /// It never sleeps.
    Server,
    /// It sleeps every night, and now and then by day.
    Laptop,
    /// It sleeps through most weekends.
    Workstation,
}

impl Profile {
    pub fn of(seed: u64) -> Self {
        [Self::Server, Self::Laptop, Self::Workstation][seed as usize % 3]
    }
}

pub fn install(root: &Path) -> Result<()> {
    for (file, content) in [(BOOT_ID, "first"), (PACKAGE_LOG, "")] {
        let path = root.join(file);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, content)?;
    }
    Ok(())
}

impl World {
    pub fn plan_machine(&mut self) -> Result<()> {
        if self.days > 180 {
            let first = self.rng.u32(60..self.days - 60);
            self.holiday = first..first + HOLIDAY_DAYS;
        }
        for day in 0..self.days {
            self.plan_sleep(day)?;
            let time = self.some_time_on(day, 9.0..18.0)?;
            if self.chance(1.0 / 7.0) {
                self.if_awake_at(time, Self::upgrade);
            } else if self.chance(1.0 / 20.0) {
                self.if_awake_at(time, Self::reboot);
            }
        }
        for correction in 0..(self.days / 60).max(2) {
            let (day, minutes) = (self.rng.u32(1..self.days), self.rng.i64(1..90));
            let (time, minutes) =
                (self.some_time_on(day, 0.0..24.0)?, if correction % 2 == 0 { minutes } else { -minutes });
            self.at(time, move |world| {
                world.now = world.now.checked_add(SignedDuration::from_mins(minutes))?;
                Ok(world.daylily.move_to(world.now, Duration::ZERO, Duration::ZERO)?)
            });
        }
        Ok(())
    }

    fn plan_sleep(&mut self, day: u32) -> Result<()> {
        let mut sleeps = Vec::new();
        let works_on = self.date_of(day)?.weekday() != Weekday::Friday || self.chance(0.15);
        match self.profile {
            Profile::Server => return Ok(()),
            Profile::Laptop => {
                sleeps.push((self.between(22.0..24.5), 24.0 + self.between(6.5..8.5)));
                let (from, hours) = (self.between(12.0..18.0), self.between(0.3..2.0));
                sleeps.extend(self.chance(0.15).then_some((from, from + hours)));
            }
            Profile::Workstation if !works_on => {
                sleeps.push((self.between(18.0..20.0), 72.0 + self.between(7.0..8.5)));
            }
            Profile::Workstation => {}
        }
        if day + 1 == self.holiday.start {
            sleeps.push((21.0, f64::from(HOLIDAY_DAYS + 1) * 24.0 + 8.0));
        }
        for (from, until) in sleeps {
            let (from, until) = (self.time_on(day, from)?, self.time_on(day, until)?);
            self.if_awake_at(from, move |world| world.sleep_until(until));
        }
        Ok(())
    }

    fn sleep_until(&mut self, time: Timestamp) -> Result<()> {
        let Ok(asleep) = Duration::try_from(time.duration_since(self.now)) else { return Ok(()) };
        (self.now, self.woke_at) = (time, time);
        Ok(self.daylily.move_to(time, Duration::ZERO, asleep)?)
    }

    fn reboot(&mut self) -> Result<()> {
        self.kill_jobs();
        let down = MINUTE.mul_f64(self.between(1.0..12.0));
        self.now = self.now.checked_add(down)?;
        self.woke_at = self.now;
        fs::write(self.root.join(BOOT_ID), self.now.to_string())?;
        self.daylily = Simulator::boot(self.home.clone(), &self.root, self.now)?;
        Ok(())
    }

    fn upgrade(&mut self) -> Result<()> {
        let mut log = OpenOptions::new().append(true).open(self.root.join(PACKAGE_LOG))?;
        let (time, version) = (self.now.strftime("%Y-%m-%dT%H:%M:%S+0000"), self.awake.as_secs() / 3600);
        for package in PACKAGES {
            if self.chance(0.4) {
                writeln!(log, "[{time}] [ALPM] upgraded {package} (1.{version}-1 -> 1.{version}-2)")?;
            }
        }
        Ok(())
    }
}
