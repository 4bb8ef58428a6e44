//! How each answer reads in a browser. maud escapes all text, and nothing here is `PreEscaped`.

mod badges;
#[doc(hidden)]
pub mod diff;
mod exchange;
mod inbox;
mod incidents;
mod layout;
#[doc(hidden)]
pub mod pieces;
mod plot;
mod preferences;
mod procedures;
mod replay;
mod tasks;
mod today;

use daylily_daemon::{Error, api::request};
use maud::{Markup, html};

use super::{
    place::{Part, Place},
    receipts::Receipt,
    visit::Visit,
};

type Result<T> = std::result::Result<T, Error>;

/// What a place puts into the layout.
struct View {
    title: String,
    /// A line under the title.
    lead: Markup,
    body: Markup,
}

pub fn page(visit: &Visit, place: &Place) -> Result<Markup> {
    let view = match place {
        Place::Inbox => inbox::all(visit)?,
        Place::Item(id) => inbox::one(visit, *id)?,
        Place::Today => today::view(visit)?,
        Place::Incidents => incidents::all(visit)?,
        Place::Incident(id) => incidents::one(visit, *id)?,
        Place::Procedures => procedures::all(visit),
        Place::Procedure(name) => procedures::one(visit, name)?,
        Place::Tasks => tasks::all(visit)?,
        Place::Task(id) => tasks::one(visit, *id)?,
        Place::Preferences => preferences::view(visit)?,
    };
    Ok(layout::around(visit, Some(place), view))
}

pub fn part(visit: &Visit, part: &Part) -> Result<Markup> {
    Ok(match part {
        Part::Count => layout::count(visit),
        Part::News(since) => inbox::news(visit, *since),
        Part::Work => today::work(visit),
        Part::Exchange(number) => match visit.receipts().get(*number) {
            Some(Receipt::Asked(asked)) => exchange::view(visit, *number, &asked),
            _ => {
                html! { p.quiet { "This answer is no longer kept here. " code { "daylily today --search" } " finds it." } }
            }
        },
        Part::Task(id) => tasks::progress(visit, &visit.call(request::Trace { task: *id })?),
    })
}

pub fn failure(visit: &Visit, error: &Error) -> Markup {
    let lead = html! { "Daylily says: " (pieces::prose(visit, &error.to_string())) };
    let body = html! { p.empty { a href=(visit.link(Place::Inbox)) { "Back to the inbox" } } };
    layout::around(visit, None, View { title: "This cannot be shown".into(), lead, body })
}
