//! What a procedure's runs produced, against what is expected of them.

use daylily_core::{expectation::number, words::visible};
use daylily_daemon::api::Trend;
use maud::{Markup, html};

use super::plot::{SIDE, Scale};
use crate::web::{place::Place, visit::Visit};

/// The runs are evenly spaced, and each point leads to its run.
pub fn figure(visit: &Visit, trend: &Trend) -> Option<Markup> {
    let (points, (least, most)) = (&trend.points, trend.expected);
    let (first, last) = (points.first()?, points.last()?);
    let scale = Scale::around(points.iter().map(|point| point.value).chain(least).chain(most))?;
    let at = |place: usize| {
        format!("{:.1},{:.1} ", SIDE * (place as f64 + 0.5) / points.len() as f64, scale.y(points[place].value))
    };
    let (top, bottom) = (most.map_or(0.0, |most| scale.y(most)), least.map_or(SIDE, |least| scale.y(least)));
    let drawing = html! {
        rect.expected y=(format!("{top:.1}")) width=(SIDE) height=(format!("{:.1}", (bottom - top).max(4.0))) {}
        polyline.measured points=((0..points.len()).map(at).collect::<String>()) {}
        @for (place, point) in points.iter().enumerate() {
            a href=(visit.link(Place::Task(point.task))) tabindex="-1" {
                title { (point.task) ": " (number(point.value)) }
                path.(if point.is_good { "run" } else { "alarm" }) d={ "M" (at(place)) "h0.01" } {}
            }
        }
    };
    let legend = html! {
        span.run { "a good run" }
        @if points.iter().any(|point| !point.is_good) { span.alarm { "not as expected" } }
        span.expected { "expected" }
    };
    let ends = html! { (visit.time(first.time)) (visit.time(last.time)) };
    Some(html! { h3 { (visible(&trend.text)) } (scale.figure("run", points.len(), drawing, ends, legend)) })
}
