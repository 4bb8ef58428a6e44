//! How each answer reads in a browser. maud escapes all text, and nothing here is `PreEscaped`.

mod badges;
#[doc(hidden)]
pub mod diff;
mod editor;
mod exchange;
mod fleet;
mod inbox;
mod incidents;
mod jobs;
mod layout;
mod overview;
#[doc(hidden)]
pub mod pieces;
mod plot;
mod preferences;
mod procedures;
mod replay;
mod runs;
mod tasks;
mod today;
mod trends;

use daylily_daemon::{Error, api::request};
use maud::{Markup, html};

pub use self::layout::without_status;
use super::{
    place::{Part, Place},
    receipts::Receipt,
    visit::Visit,
};

type Result<T> = std::result::Result<T, Error>;

/// What a place puts into the layout.
struct View {
    title: String,
    /// A line under the title. Without one, the body has its own heading.
    lead: Option<Markup>,
    body: Markup,
}

pub fn page(visit: &Visit, place: &Place) -> Result<Markup> {
    let view = match place {
        Place::Overview => overview::view(visit),
        Place::Inbox => inbox::all(visit),
        Place::Item(id) => inbox::one(visit, *id)?,
        Place::Today => today::view(visit),
        Place::Incidents => incidents::all(visit)?,
        Place::Incident(id) => incidents::one(visit, *id)?,
        Place::Procedures => overview::all_jobs(visit)?,
        Place::Procedure(name) => procedures::one(visit, name)?,
        Place::Tasks => tasks::all(visit)?,
        Place::Task(id) => tasks::one(visit, *id)?,
        Place::Preferences => preferences::view(visit),
        Place::Fleet => fleet::all(visit)?,
        Place::FleetItem(id) => fleet::one(visit, id.clone())?,
    };
    Ok(layout::around(visit, Some(place), view))
}

/// `None` for a receipt that is no longer kept.
pub fn part(visit: &Visit, part: &Part) -> Result<Option<Markup>> {
    Ok(Some(match part {
        Part::Count => layout::count(visit),
        Part::News(since) => inbox::news(visit, *since),
        Part::Work => today::work(visit),
        Part::Overview => overview::live(visit),
        Part::Receipt(number) => match visit.receipts().get(*number) {
            Some(Receipt::Asked(asked)) => exchange::view(visit, *number, &asked),
            Some(Receipt::Ran(run)) => runs::result(visit, *number, &run),
            _ => return Ok(None),
        },
        Part::Runs(name) => procedures::recent(visit, &visit.call(request::Procedure { name: name.clone() })?),
        Part::Task(id) => tasks::progress(visit, &visit.call(request::Trace { task: *id })?),
    }))
}

pub fn failure(visit: &Visit, error: &Error) -> Markup {
    let lead = Some(html! { "Daylily says: " (pieces::prose(visit, &error.to_string())) });
    let body = html! { p.empty { a href=(visit.link(Place::Overview)) { "Back to the overview" } } };
    layout::around(visit, None, View { title: "This cannot be shown".into(), lead, body })
}
