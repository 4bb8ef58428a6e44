//! Plots as SVG, and that of a metric against its baseline. A drawing stretches to any width, so its labels are HTML beside it.

use std::cmp::Ordering;

use daylily_core::words::count;
use daylily_daemon::api::PlotPoint;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::web::visit::Visit;

/// The drawing's own width and height.
pub const SIDE: f64 = 1000.0;
const ROWS: f64 = 4.0;

/// Round values, from the lowest, that enclose `low` and `high`.
fn ticks(low: f64, high: f64) -> Vec<f64> {
    // A flat series gets some room too.
    let span = if high > low { (high - low).max(high.abs() * 1e-6) } else { high.abs().max(1.0) };
    let unit = 10f64.powf((span / ROWS).log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|times| times * unit * ROWS >= span).unwrap_or(10.0) * unit;
    let first = (low / step).floor();
    let rows = ((high / step).ceil() - first).clamp(1.0, ROWS + 1.0) as u8;
    (0..=rows).map(|row| (first + f64::from(row)) * step).collect()
}

fn number(value: f64) -> String {
    if value != 0.0 && !(1e-4..1e7).contains(&value.abs()) {
        return format!("{value:.2e}");
    }
    format!("{value:.6}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The vertical axis.
pub struct Scale {
    low: f64,
    high: f64,
    ticks: Vec<f64>,
}

impl Scale {
    pub fn around(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let (low, high) = (values.clone().reduce(f64::min)?, values.reduce(f64::max)?);
        Some(Self { low, high, ticks: ticks(low, high) })
    }

    pub fn y(&self, value: f64) -> f64 {
        let (bottom, top) = (self.ticks[0], self.ticks[self.ticks.len() - 1]);
        SIDE * (top - value) / (top - bottom)
    }

    /// The drawing holds `points` of what `noun` names, and `ends` are the labels of its horizontal axis.
    pub fn figure(&self, noun: &str, points: usize, drawing: Markup, ends: Markup, legend: Markup) -> Markup {
        let description = format!("{} between {} and {}", count(points, noun), number(self.low), number(self.high));
        html! {
            figure.plot {
                div.scale aria-hidden="true" { @for tick in self.ticks.iter().rev() { span { (number(*tick)) } } }
                svg viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" role="img" aria-label=(description) {
                    @for tick in &self.ticks { path.grid d=(format!("M0,{:.1} H{SIDE}", self.y(*tick))) {} }
                    (drawing)
                }
                div.span { (ends) }
                figcaption { (legend) }
            }
        }
    }
}

/// `None` if there is no line to draw.
pub fn figure(visit: &Visit, points: &[PlotPoint], alarms: &[(Timestamp, f64)]) -> Option<Markup> {
    let [first, .., last] = points else { return None };
    // An alarm may come after the last point that was kept.
    let end = alarms.last().map_or(last.time, |(time, _)| last.time.max(*time));
    let alarms: Vec<_> = alarms.iter().filter(|(time, _)| (first.time..=end).contains(time)).collect();
    let values = points.iter().flat_map(|point| [point.value].into_iter().chain(point.usual));
    let scale = Scale::around(values.chain(alarms.iter().map(|(_, value)| *value)))?;

    // Points that were sent together without times of their own share one, so only their order can tell them apart.
    let is_by_order = points.windows(2).filter(|pair| pair[0].time == pair[1].time).count() * 4 >= points.len();
    let seconds = |time: Timestamp| time.duration_since(first.time).as_secs_f64();
    let at = |place: usize, time, value| {
        let share =
            if is_by_order { place as f64 / (points.len() - 1) as f64 } else { seconds(time) / seconds(end).max(1e-9) };
        format!("{:.1},{:.1} ", SIDE * share, scale.y(value))
    };
    let nearest = |time: Timestamp, value: f64| {
        let distance =
            |place: &usize| (points[*place].time.duration_since(time).abs(), (points[*place].value - value).abs());
        (0..points.len()).min_by(|a, b| distance(a).partial_cmp(&distance(b)).unwrap_or(Ordering::Equal)).unwrap_or(0)
    };
    let placed = || points.iter().enumerate();
    let measured: String = placed().map(|(place, point)| at(place, point.time, point.value)).collect();
    let usual: String = placed().filter_map(|(place, point)| Some(at(place, point.time, point.usual?))).collect();
    let drawing = html! {
        polyline.measured points=(measured) {}
        polyline.usual points=(usual) {}
        @for (time, value) in &alarms { path.alarm d={ "M" (at(nearest(*time, *value), *time, *value)) "h0.01" } {} }
    };
    let legend = html! {
        span.measured { "measured" }
        @if !usual.is_empty() { span.usual { "usual" } }
        @if !alarms.is_empty() { span.alarm { "alarm" } }
    };
    let ends = html! {
        (visit.time(first.time))
        @if is_by_order { span { "in order of arrival" } }
        (visit.time(end))
    };
    Some(scale.figure("point", points.len(), drawing, ends, legend))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_is_round_and_encloses_the_values() {
        let labels = |low, high| ticks(low, high).into_iter().map(number).collect::<Vec<_>>().join(" ");
        assert_eq!(labels(48.0, 131.0), "0 50 100 150");
        assert_eq!(labels(-0.12, 0.25), "-0.2 -0.1 0 0.1 0.2 0.3");
        assert_eq!(labels(0.0, 0.0), "0 0.5");
        assert_eq!(labels(1e9, 3e9), "1.00e9 1.50e9 2.00e9 2.50e9 3.00e9");
    }
}
