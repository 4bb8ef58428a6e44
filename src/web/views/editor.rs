//! The editor for `preferences.md`.

use daylily_core::{
    preferences::merge::{Clash, Merged, Side, merge},
    words::visible,
};
use maud::{Markup, html};

use super::pieces::{draft_note, hidden};

/// `refused` is what a refused save began from, and what it was to write.
pub fn form(on_disk: &str, refused: Option<(&str, &str)>) -> Markup {
    // The box gets all that changed on the disk meanwhile, so the next save decides only the lines that are shown.
    let (was, typed) = refused.unwrap_or((on_disk, on_disk));
    let Merged { text, clashes } = merge(was, typed, on_disk, Side::Edited);
    html! {
        form.card method="post" data-draft="preferences" data-refused[refused.is_some()] {
            h2 { label for="file" { "Edit preferences.md" } }
            @if clashes.is_empty() {
                p.quiet { "An edit that is made on the disk meanwhile is merged with yours." }
            } @else {
                (side_by_side(&clashes))
                p.quiet { "The box has your lines, and every other change from the disk." }
                (hidden("began", was))
            }
            (hidden("was", on_disk))
            // A browser drops the first line break in a textarea.
            textarea #file .code name="is" rows=((text.lines().count() + 2).clamp(10, 40)) spellcheck="false" { "\n" (text) }
            div.buttons {
                button.primary name="action" value="save_preferences" { @if clashes.is_empty() { "Save" } @else { "Save with my lines" } }
                @if !clashes.is_empty() { button name="action" value="save_with_disk_lines" { "Save with the disk's lines" } }
                (draft_note())
            }
        }
    }
}

fn side_by_side(clashes: &[Clash]) -> Markup {
    let cell = |line: &Option<String>| html! { td { @match line { Some(line) => (visible(line)), None => em { "deleted" } } } };
    html! {
        table.clashes {
            thead { tr { th scope="col" { "Yours" } th scope="col" { "On the disk" } } }
            tbody { @for clash in clashes { tr { (cell(&clash.edited)) (cell(&clash.on_disk)) } } }
        }
    }
}
