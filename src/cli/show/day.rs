use daylily_core::{preferences::NoteKind, words::count};
use daylily_daemon::api::{Heard, Preference, Summary};

use crate::cli::screen::Screen;

pub fn heard(screen: &mut Screen, heard: &Heard) {
    screen.line(match (heard.kind, heard.until) {
        (NoteKind::Lasting, _) => "Noted. It holds from now, and goes into preferences.md tonight.".to_owned(),
        (NoteKind::Temporary, Some(day)) => format!("Noted. It holds through {}.", day.strftime("%A %Y-%m-%d")),
        (NoteKind::Temporary, None) => "Noted. It holds for a week, and then you will be asked.".to_owned(),
        (NoteKind::Unsure, _) => {
            "Noted. You will be asked tomorrow whether it should last; --lasting settles it now.".to_owned()
        }
        (NoteKind::None, _) => {
            "Noted for today. It does not read as a preference; if it is one, add --lasting.".to_owned()
        }
    });
}

pub fn preferences(screen: &mut Screen, preferences: &[Preference]) {
    for preference in preferences {
        screen.line(match (preference.until, preference.written) {
            (Some(day), _) => format!("- {} (until {day})", preference.text),
            (None, true) => format!("- {}", preference.text),
            (None, false) => format!("- {} (goes into preferences.md tonight)", preference.text),
        });
    }
    if preferences.is_empty() {
        screen.line("No preference is in force. Try: daylily tell \"I prefer 30-minute meetings\"");
    }
}

pub fn night(screen: &mut Screen, summary: &Summary) {
    let lines = night_lines(summary);
    screen.line(if lines.is_empty() {
        "Nothing to learn, and nothing has expired.".to_owned()
    } else {
        lines.join("\n")
    });
}

pub(super) fn night_lines(summary: &Summary) -> Vec<String> {
    let groups = [("learned", &summary.learned), ("replaced", &summary.replaced), ("expired", &summary.expired)];
    let changes = groups.into_iter().flat_map(|(verb, texts)| texts.iter().map(move |text| format!("{verb}: {text}")));
    changes.chain((summary.noise > 0).then(|| format!("let go of {}", count(summary.noise, "other note")))).collect()
}
