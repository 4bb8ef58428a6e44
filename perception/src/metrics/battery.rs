//! The machine's batteries, as one: trouble is running low with no charger.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::{
    alarm::{Alarm, Debounce, State, Transition},
    sysfs::{self, number, word},
};

const LOW_PERCENT: f64 = 10.0;
const FINE_PERCENT: f64 = 20.0;
/// Just after waking, a battery can show its state from before the sleep.
const PATIENCE: Debounce = Debounce { bad: SignedDuration::from_secs(20), fine: SignedDuration::from_mins(1) };

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Battery {
    pub percent: f64,
    pub is_discharging: bool,
    pub hours_left: Option<f64>,
}

/// Amounts are in µWh and µW, or in µAh and µA.
struct Pack {
    percent: f64,
    is_discharging: bool,
    left: Option<f64>,
    full: Option<f64>,
    drain: Option<f64>,
}

impl Battery {
    /// `class` is `/sys/class`.
    pub fn read(class: &Path) -> Option<Self> {
        let packs: Vec<Pack> =
            sysfs::entries(&class.join("power_supply")).filter_map(|pack| Pack::read(&pack)).collect();
        let total =
            |amount: fn(&Pack) -> Option<f64>| packs.iter().map(amount).sum::<Option<f64>>().filter(|&sum| sum > 0.0);
        let left = total(|pack| pack.left);
        let percent = match left.zip(total(|pack| pack.full)) {
            Some((left, full)) => 100.0 * left / full,
            None => packs.iter().map(|pack| pack.percent).reduce(f64::max)?,
        };
        let drain = total(|pack| if pack.is_discharging { pack.drain } else { Some(0.0) });
        Some(Self {
            percent: percent.clamp(0.0, 100.0),
            is_discharging: packs.iter().any(|pack| pack.is_discharging),
            hours_left: left.zip(drain).map(|(left, drain)| left / drain),
        })
    }

    pub fn judge(&self, now: Timestamp, alarm: &mut Alarm) -> Option<Transition> {
        let Self { percent, is_discharging, hours_left } = *self;
        let state = State::of(is_discharging && percent <= LOW_PERCENT, !is_discharging || percent >= FINE_PERCENT);
        alarm.judge(now, state, PATIENCE)?;
        if !alarm.is_raised() {
            let charger = if is_discharging { "" } else { " and plugged in" };
            return Some(Transition::Cleared(format!("The battery is at {percent:.0}%{charger}.")));
        }
        let left = hours_left.map(|hours| match (hours * 60.0).round() as u64 {
            ..2 => ", with about a minute left".to_owned(),
            minutes => format!(", with about {minutes} minutes left"),
        });
        Some(Transition::Raised(format!(
            "The battery is at {percent:.0}% and discharging{}.",
            left.unwrap_or_default()
        )))
    }
}

impl Pack {
    fn read(folder: &Path) -> Option<Self> {
        let says = |name, expected| word(&folder.join(name)).is_some_and(|found| found == expected);
        // The scope `Device` is that of a mouse or a headset.
        if !says("type", "Battery") || says("scope", "Device") || says("present", "0") {
            return None;
        }
        // Some drivers count a discharge as negative.
        let amount = |name: &str| number(&folder.join(name)).map(f64::abs);
        let [left, full, drain] = match amount("energy_now") {
            Some(left) => [Some(left), amount("energy_full"), amount("power_now")],
            None => ["charge_now", "charge_full", "current_now"].map(amount),
        };
        let percent = amount("capacity").or_else(|| Some(100.0 * left? / full.filter(|&full| full > 0.0)?))?;
        Some(Self { percent, is_discharging: says("status", "Discharging"), left, full, drain })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_add_up_and_a_mouse_is_left_out() {
        let class = tempfile::tempdir().unwrap();
        let supply = |name, files| sysfs::fake(&class.path().join("power_supply").join(name), files);
        supply("AC", "type=Mains");
        supply("mouse", "type=Battery scope=Device status=Discharging capacity=1");
        supply("broken", "type=Battery energy_now=1e308 energy_full=1e308");
        assert_eq!(Battery::read(class.path()), None);
        supply("BAT0", "type=Battery status=Discharging energy_now=2000 energy_full=20000 power_now=-10000");
        supply("BAT1", "type=Battery status=Unknown capacity=10 energy_now=3000 energy_full=30000");
        let expected = Battery { percent: 10.0, is_discharging: true, hours_left: Some(0.5) };
        assert_eq!(Battery::read(class.path()), Some(expected));
    }
}
