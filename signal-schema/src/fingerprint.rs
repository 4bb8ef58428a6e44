use std::{borrow::Cow, fmt};

use icu_normalizer::ComposingNormalizerBorrowed;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

/// The identity of a kind of event: equal when the same thing happens again, on any day and after any restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Hashes the parts that make two events alike. Fingerprints are stored, so this must never change.
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part.as_bytes()).update(&[0]);
        }
        let mut head = [0; 8];
        head.copy_from_slice(&hasher.finalize().as_bytes()[..8]);
        Self(u64::from_be_bytes(head))
    }

    /// One spelling for words that read the same: composed (NFC), and with ordinary spaces for no-break ones.
    /// [`Self::of`] leaves this to its callers, because two paths that read the same are still two files.
    pub fn spelling(text: &str) -> Cow<'_, str> {
        if text.is_ascii() {
            return Cow::Borrowed(text);
        }
        let composed = ComposingNormalizerBorrowed::new_nfc().normalize(text);
        if composed.contains(NO_BREAK_SPACES) { composed.replace(NO_BREAK_SPACES, " ").into() } else { composed }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map(Self).map_err(de::Error::custom)
    }
}

impl JsonSchema for Fingerprint {
    fn schema_name() -> Cow<'static, str> {
        "Fingerprint".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": "^[0-9a-f]{16}$" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(Fingerprint::of(["ab", "c"]), Fingerprint::of(["a", "bc"]));
    }

    #[test]
    fn words_have_one_spelling_and_paths_keep_their_bytes() {
        assert_eq!(Fingerprint::spelling("cafe\u{301}\u{a0}at 9\u{202f}AM"), "caf\u{e9} at 9 AM");
        assert_eq!(Fingerprint::spelling("caf\u{e9} of 9 m² ﬁ：错"), "caf\u{e9} of 9 m² ﬁ：错");
        assert_ne!(Fingerprint::of(["/cafe\u{301}"]), Fingerprint::of(["/caf\u{e9}"]));
    }
}
