//! The machine's hottest spot: trouble is staying near the point where it shuts down.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::{
    alarm::{Alarm, Debounce, State, Transition},
    sysfs::{self, number, word},
};

/// In degrees below the critical point.
const NEAR: f64 = 5.0;
const FINE: f64 = 15.0;
const PATIENCE: Debounce = Debounce { bad: SignedDuration::from_mins(10), fine: SignedDuration::from_mins(5) };
/// Other chips are not asked, since asking can wake a disk or a graphics card.
const CPU_CHIPS: [&str; 4] = ["coretemp", "k10temp", "k8temp", "zenpower"];

/// In degrees Celsius.
#[derive(Clone, Debug, PartialEq)]
pub struct Temperature {
    pub sensor: String,
    pub degrees: f64,
    pub critical: Option<f64>,
}

impl Temperature {
    /// The sensor nearest to its critical point or, if none has one, the hottest. `class` is `/sys/class`.
    pub fn read(class: &Path) -> Option<Self> {
        let zones = sysfs::entries(&class.join("thermal")).filter_map(|zone| Self::of_zone(&zone));
        let chips = sysfs::entries(&class.join("hwmon")).filter_map(|chip| Self::of_chip(&chip));
        zones.chain(chips).min_by(|a, b| a.margin().total_cmp(&b.margin()).then(b.degrees.total_cmp(&a.degrees)))
    }

    pub fn judge(&self, now: Timestamp, alarm: &mut Alarm) -> Option<Transition> {
        let Self { sensor, degrees, critical } = self;
        let minutes = alarm.judge(now, State::of(self.margin() <= NEAR, self.margin() >= FINE), PATIENCE)?.as_mins();
        Some(match critical.filter(|_| alarm.is_raised()) {
            Some(critical) => Transition::Raised(format!(
                "The temperature at {sensor} is {degrees:.0} °C and has been near its critical {critical:.0} °C \
                 for {minutes} minutes."
            )),
            None => Transition::Cleared(format!("The temperature is back at {degrees:.0} °C.")),
        })
    }

    fn margin(&self) -> f64 {
        self.critical.map_or(f64::INFINITY, |critical| critical - self.degrees)
    }

    fn of_zone(zone: &Path) -> Option<Self> {
        let degrees = celsius(&zone.join("temp"))?;
        let trip = |index: usize, part| zone.join(format!("trip_point_{index}_{part}"));
        let critical = (0..).map_while(|index| word(&trip(index, "type"))).position(|kind| kind == "critical");
        let critical = critical.and_then(|index| celsius(&trip(index, "temp")));
        Some(Self { sensor: word(&zone.join("type"))?, degrees, critical })
    }

    /// The first input is the whole package or, on old chips with none, the second is the first core.
    fn of_chip(chip: &Path) -> Option<Self> {
        let sensor = word(&chip.join("name")).filter(|name| CPU_CHIPS.contains(&name.as_str()))?;
        let read = |input: u8, part| celsius(&chip.join(format!("temp{input}_{part}")));
        let (degrees, critical) = (1..=2).find_map(|input| Some((read(input, "input")?, read(input, "crit"))))?;
        Some(Self { sensor, degrees, critical })
    }
}

/// Firmware with nothing to say says 0, -273 or 255.
fn celsius(file: &Path) -> Option<f64> {
    number(file).map(|thousandths| thousandths / 1000.0).filter(|degrees| (1.0..150.0).contains(degrees))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sensor_nearest_to_its_critical_point_counts() {
        let class = tempfile::tempdir().unwrap();
        let device = |name, files| sysfs::fake(&class.path().join(name), files);
        let read = || Temperature::read(class.path()).map(|found| (found.sensor, found.degrees, found.critical));
        device("thermal/thermal_zone0", "type=broken temp=-273200");
        assert_eq!(read(), None);
        device("hwmon/hwmon0", "name=k10temp temp1_input=81500");
        assert_eq!(read(), Some(("k10temp".into(), 81.5, None)));
        device("hwmon/hwmon1", "name=coretemp temp1_input=70000 temp1_crit=100000");
        assert_eq!(read(), Some(("coretemp".into(), 70.0, Some(100.0))));
        device(
            "thermal/thermal_zone1",
            "type=acpitz temp=60000 trip_point_0_type=passive trip_point_0_temp=50000 \
             trip_point_1_type=critical trip_point_1_temp=75000",
        );
        assert_eq!(read(), Some(("acpitz".into(), 60.0, Some(75.0))));
    }
}
