use std::{
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use daylily_signal_schema::{Signal, SignalKind};
use globset::{Glob, GlobBuilder, GlobMatcher};
use serde::Deserialize;

use super::{ProcedureName, Schedule};
use crate::{
    config::Zone,
    files::{UserPath, is_unfinished, without_scratch_mark},
    units::Period,
};

/// The `[on]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Triggers {
    pub file: Option<FilePattern>,
    pub settle: Period,
    pub cron: Option<Schedule>,
    pub timezone: Option<Zone>,
    /// Whether a scheduled time that passed while Daylily was not running gets one late run.
    pub catch_up: bool,
    pub signal: Option<SignalKind>,
    /// Text that the signal's subject must contain.
    pub subject: Option<String>,
    pub after: Option<ProcedureName>,
}

impl Default for Triggers {
    fn default() -> Self {
        Self {
            file: None,
            settle: Period::seconds(1),
            cron: None,
            timezone: None,
            catch_up: true,
            signal: None,
            subject: None,
            after: None,
        }
    }
}

impl Triggers {
    pub fn hears(&self, signal: &Signal) -> bool {
        self.signal.as_ref() == Some(&signal.kind)
            && self.subject.as_ref().is_none_or(|subject| signal.subject.contains(subject))
    }

    /// As it is displayed, but with the schedule spelled out.
    pub fn in_words(&self) -> String {
        let zone = self.timezone.as_ref().and_then(|zone| zone.0.iana_name()).map(|name| format!(", {name} time"));
        self.describe(|schedule| schedule.in_words() + zone.as_deref().unwrap_or_default())
    }

    fn describe(&self, schedule: impl Fn(&Schedule) -> String) -> String {
        let described = [
            self.file.as_ref().map(|pattern| format!("on {}", pattern.text)),
            self.cron.as_ref().map(schedule),
            self.signal.as_ref().map(|kind| format!("on {kind}")),
            self.after.as_ref().map(|name| format!("after {name}")),
        ];
        let described: Vec<_> = described.into_iter().flatten().collect();
        if described.is_empty() { "by hand".to_owned() } else { described.join(", ") }
    }
}

impl fmt::Display for Triggers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(|schedule| format!("at {schedule}")))
    }
}

/// A glob, split into the folder to watch and what to match below it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "UserPath")]
pub struct FilePattern {
    text: UserPath,
    folder: UserPath,
    below: Glob,
    /// Compiling takes as long as reading a whole manifest, so it waits for the first file.
    matcher: Arc<OnceLock<GlobMatcher>>,
}

impl TryFrom<UserPath> for FilePattern {
    type Error = String;

    fn try_from(text: UserPath) -> Result<Self, String> {
        let whole = text.as_str();
        let literal = &whole[..whole.find(['*', '?', '[', '{']).unwrap_or(whole.len())];
        let (folder, below) = whole.split_at(literal.rfind('/').map_or(whole.len(), |slash| slash + 1));
        if below.is_empty() {
            return Err(format!("`{whole}` names no files; end it with a pattern like /*.csv"));
        }
        let glob = GlobBuilder::new(below).literal_separator(true).build().map_err(|error| error.to_string())?;
        let folder = folder.parse::<UserPath>().map_err(|error| error.to_string())?;
        Ok(Self { folder, below: glob, matcher: Arc::default(), text })
    }
}

fn has_dot(path: &Path) -> bool {
    path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
}

impl FilePattern {
    pub fn folder(&self, home: &Path) -> PathBuf {
        self.folder.resolve(home)
    }

    /// How many levels below the folder a match can be; `None` for any.
    pub fn depth(&self) -> Option<usize> {
        let below = self.below.glob();
        (!below.contains("**")).then(|| below.split('/').count())
    }

    /// As in a shell, a hidden file matches only a pattern that names a dot. Likewise, a lock or temporary file matches
    /// only one that names its mark. Nothing in an unfinished download matches.
    pub fn matches(&self, path: &Path, home: &Path) -> bool {
        path.strip_prefix(self.folder(home)).is_ok_and(|rest| {
            let unmarked = || without_scratch_mark(&rest.file_name()?.to_string_lossy());
            let matcher = self.matcher.get_or_init(|| self.below.compile_matcher());
            matcher.is_match(rest)
                && (!has_dot(rest) || has_dot(self.below.glob().as_ref()))
                && !rest.ancestors().any(is_unfinished)
                && unmarked().is_none_or(|name| !matcher.is_match(rest.with_file_name(name)))
        })
    }

    /// Whether it is a finished, visible file where this pattern looks, whatever it is called.
    pub fn is_within_reach(&self, path: &Path, home: &Path) -> bool {
        path.strip_prefix(self.folder(home)).is_ok_and(|rest| {
            rest.file_name().is_some_and(|name| without_scratch_mark(&name.to_string_lossy()).is_none())
                && (self.depth() != Some(1) || rest.iter().count() == 1)
                && !has_dot(rest)
                && !rest.ancestors().any(is_unfinished)
        })
    }

    /// The pattern that also matches files named like this one, whatever their dates and numbers.
    pub fn widened_to(&self, path: &Path, home: &Path) -> Option<Self> {
        let rest = path.strip_prefix(self.folder(home)).ok()?;
        let (stem, is_digit) = (rest.with_extension(""), |c: char| c.is_ascii_digit());
        let (whole, stem) = (rest.to_str()?, stem.to_str()?);
        let literal = |text: &str| globset::escape(text).replace(',', "[,]");
        let glob = match stem.find(is_digit).zip(stem.rfind(is_digit)) {
            // A bare `*` before the extension would take every download of that kind.
            Some((0, last)) => format!("[0-9]*{}", literal(&whole[last + 1..])),
            Some((first, last)) => format!("{}*{}", literal(&whole[..first]), literal(&whole[last + 1..])),
            None => literal(whole),
        };
        self.with_glob(&format!("{{{},{glob}}}", self.below.glob())).filter(|wider| wider.matches(path, home))
    }

    fn with_glob(&self, glob: &str) -> Option<Self> {
        let folder = self.text.as_str().strip_suffix(self.below.glob())?;
        Self::try_from(format!("{folder}{glob}").parse::<UserPath>().ok()?).ok()
    }

    pub fn as_str(&self) -> &str {
        self.text.as_str()
    }
}

impl PartialEq for FilePattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wider_pattern_keeps_the_old_names_and_masks_only_numbers() {
        for (old, name, wider) in [
            ("bank-*.csv", "Statement_2027-03-06.csv", "{bank-*.csv,Statement_*.csv}"),
            ("export.csv", "export (1).csv", "{export.csv,export (*).csv}"),
            ("*.{csv,tsv}", "20270306.txt", "{*.{csv,tsv},[0-9]*.txt}"),
            ("a.mp3", "b, [c].mp3", "{a.mp3,b[,] [[]c[]].mp3}"),
        ] {
            let pattern = FilePattern::try_from(format!("~/in/{old}").parse::<UserPath>().unwrap()).unwrap();
            let widened = pattern.widened_to(&Path::new("/h/in").join(name), "/h".as_ref()).unwrap();
            assert_eq!(widened.as_str(), format!("~/in/{wider}"));
        }
    }

    #[test]
    fn patterns_match_as_in_a_shell() {
        for (pattern, path, expected) in [
            ("~/in/*.csv", "/h[1]/in/a.csv", true),
            ("~/in/*.csv", "/h[1]/in/old/a.csv", false),
            ("~/in/*.csv", "/h[1]/in/.a.csv", false),
            ("~/in/**/*.csv", "/h[1]/in/old/a.csv", true),
            ("~/in/*.{pdf,txt}", "/h[1]/in/a.txt", true),
            ("/srv/.env", "/srv/.env", true),
            ("~/in/*.xlsx", "/h[1]/in/~$book.xlsx", false),
            ("~/in/*.*", "/h[1]/in/~WRL0001.TMP", false),
            ("~/in/.*", "/h[1]/in/.~lock.book.ods#", false),
            ("~/in/*", "/h[1]/in/film.mp4.part-Frag12", false),
            ("~/in/**/*.zip", "/h[1]/in/a.zip.download/a.zip", false),
            ("~/in/*", "/h[1]/in/film.mkv.!bt", false),
            ("~/in/*", "/h[1]/in/film.mkv.bt.td", false),
            ("~/in/*", "/h[1]/in/a.zip.xltd", false),
            ("~/in/*", "/h[1]/in/a.zip.dctmp", false),
            ("~/in/*", "/h[1]/in/film.part1.rar", true),
            ("~/in/*", "/h[1]/in/wing.CATPart", true),
            ("~/in/*.{toml,lock}", "/h[1]/in/Cargo.lock", true),
            ("~/in/~$*", "/h[1]/in/~$book.xlsx", true),
        ] {
            let glob = FilePattern::try_from(pattern.parse::<UserPath>().unwrap()).unwrap();
            assert_eq!(glob.matches(path.as_ref(), "/h[1]".as_ref()), expected, "{pattern} on {path}");
        }
    }
}
