//! The replay table.

use daylily_core::{id::TaskId, words::visible};
use daylily_daemon::api::ReviewItem;
use maud::{Markup, html};

use super::{badges::Toned, diff, pieces::task_link};
use crate::web::visit::Visit;

pub fn table(visit: &Visit, item: &ReviewItem) -> Markup {
    table_with(item, |task| task_link(visit, task))
}

pub fn table_with(item: &ReviewItem, show_task: impl Fn(TaskId) -> Markup) -> Markup {
    html! {
        table.replay {
            thead { tr { th scope="col" { "Case" } th scope="col" { "Before" } th scope="col" { "After" } } }
            @for case in &item.cases {
                tbody {
                    tr {
                        th scope="row" { (show_task(case.task)) " " (visible(&case.trigger)) }
                        td.quiet { (case.before) }
                        td { span.badge.(case.outcome.tone()) { (case.after) } }
                    }
                    @if !case.details.is_empty() { tr { td colspan="3" { (diff::loose(&case.details)) } } }
                }
            }
        }
    }
}
