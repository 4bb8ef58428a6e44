//! A metric against its baseline, as SVG. The drawing stretches to any width, so its labels are HTML beside it.

use daylily_daemon::api::PlotPoint;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::web::visit::Visit;

/// The drawing's own width and height.
const SIDE: f64 = 1000.0;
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

/// `None` if there is no line to draw.
pub fn figure(visit: &Visit, points: &[PlotPoint], alarms: &[(Timestamp, f64)]) -> Option<Markup> {
    let [first, .., last] = points else { return None };
    // An alarm may come after the last point that was kept.
    let end = alarms.last().map_or(last.time, |(time, _)| last.time.max(*time));
    let alarms: Vec<_> = alarms.iter().filter(|(time, _)| (first.time..=end).contains(time)).collect();
    let values = points.iter().flat_map(|point| [point.value].into_iter().chain(point.usual));
    let values = values.chain(alarms.iter().map(|(_, value)| *value));
    let (low, high) = (values.clone().reduce(f64::min)?, values.reduce(f64::max)?);
    let ticks = ticks(low, high);
    let (bottom, top) = (*ticks.first()?, *ticks.last()?);

    let seconds = |time: Timestamp| time.duration_since(first.time).as_secs_f64();
    let y = |value: f64| SIDE * (top - value) / (top - bottom);
    let at = |time, value| format!("{:.1},{:.1} ", SIDE * seconds(time) / seconds(end).max(1e-9), y(value));
    let measured: String = points.iter().map(|point| at(point.time, point.value)).collect();
    let usual: String = points.iter().filter_map(|point| Some(at(point.time, point.usual?))).collect();
    let description = format!("{} points between {} and {}", points.len(), number(low), number(high));
    Some(html! {
        figure.plot {
            div.scale aria-hidden="true" { @for tick in ticks.iter().rev() { span { (number(*tick)) } } }
            svg viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" role="img" aria-label=(description) {
                @for tick in &ticks { path.grid d=(format!("M0,{:.1} H{SIDE}", y(*tick))) {} }
                polyline.measured points=(measured) {}
                polyline.usual points=(usual) {}
                @for (time, value) in &alarms { path.alarm d={ "M" (at(*time, *value)) "h0.01" } {} }
            }
            div.span { (visit.time(first.time)) (visit.time(end)) }
            figcaption {
                span.measured { "measured" }
                @if !usual.is_empty() { span.usual { "usual" } }
                @if !alarms.is_empty() { span.alarm { "alarm" } }
            }
        }
    })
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
