//! A template, taken apart for comparing it with others.

use super::{
    Level, shape,
    tokens::{self, Token},
};

/// A word of a template, or a run of values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub token: Token,
    pub role: Role,
    pub hash: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    /// A word that stands where values do: after `=` or `user`, in quotes, or at the end of a package path.
    Name,
    /// A word that says what happened, so that no other can take its place.
    Outcome,
    Word,
}

#[derive(Clone, Debug)]
pub(super) struct Wording {
    pub text: String,
    pub parts: Vec<Part>,
    /// One bit for each fixed word's hash: a cheap way to see that two wordings are far apart.
    pub sketch: u64,
}

impl Wording {
    pub fn of(text: String) -> Self {
        let tokens = tokens::split(&text);
        let mut parts: Vec<Part> = Vec::with_capacity(tokens.len());
        for token in tokens {
            let previous = parts.last();
            if !(token.is_value && previous.is_some_and(|part| part.role == Role::Value)) {
                let hash = if token.is_value { 0 } else { hash(0, token.text(&text)) };
                parts.push(Part { token, role: role(&text, token, previous), hash });
            }
        }
        let fixed = parts.iter().filter(|part| matches!(part.role, Role::Word | Role::Outcome));
        let sketch = fixed.fold(0, |bits, part| bits | 1 << (part.hash >> 58));
        Self { text, parts, sketch }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter(|part| part.role != Role::Value).map(|part| part.token.text(&self.text))
    }

    /// The hash of the words alone, so that a value that is missing or is a list makes no difference.
    pub fn key(&self) -> u64 {
        self.words().fold(0, hash)
    }
}

/// FNV-1a, continued from `state`. It is never stored.
fn hash(state: u64, word: &str) -> u64 {
    word.bytes()
        .chain([0xff])
        .fold(state ^ 0xcbf2_9ce4_8422_2325, |state, byte| (state ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

fn role(text: &str, token: Token, previous: Option<&Part>) -> Role {
    if token.is_value {
        return Role::Value;
    }
    let (before, word, after) = (&text[..token.start], token.text(text), &text[token.end..]);
    if is_outcome(word) {
        return Role::Outcome;
    }
    let is_key = after.starts_with('=');
    let is_assigned = before.trim_end_matches([' ', '"', '\'']).ends_with('=');
    let is_quoted = before.ends_with(['"', '\'', '`']) && after.starts_with(['"', '\'', '`']);
    let is_qualified =
        word.rsplit_once('.').is_some_and(|(package, last)| package.contains('.') && shape::is_type_name(last));
    let owns_pid = after.starts_with("(<*>)");
    let is_introduced = previous.is_some_and(|previous| {
        let cue = previous.token.text(text);
        let gap = text[previous.token.end..token.start].trim();
        (matches!(gap, "" | ":") && introduces_name(cue)) || (cue == "for" && after.starts_with(" from "))
    });
    if !is_key && (is_assigned || is_quoted || is_qualified || owns_pid || is_introduced) {
        Role::Name
    } else {
        Role::Word
    }
}

fn introduces_name(word: &str) -> bool {
    const NOUNS: [&str; 16] = [
        "user",
        "username",
        "account",
        "group",
        "customer",
        "tenant",
        "host",
        "hostname",
        "node",
        "device",
        "interface",
        "name",
        "named",
        "id",
        "table",
        "bucket",
    ];
    NOUNS.iter().any(|noun| noun.eq_ignore_ascii_case(word))
}

fn is_outcome(word: &str) -> bool {
    const ENDINGS: [&str; 4] = ["Error", "Exception", "ed", "ing"];
    const WORDS: [&str; 34] = [
        "not",
        "no",
        "cannot",
        "ok",
        "success",
        "failure",
        "error",
        "timeout",
        "up",
        "down",
        "start",
        "stop",
        "open",
        "close",
        "read",
        "write",
        "full",
        "lost",
        "unknown",
        "invalid",
        "unavailable",
        "unreachable",
        "busy",
        "idle",
        "ready",
        "active",
        "inactive",
        "online",
        "offline",
        "login",
        "logout",
        "exists",
        "empty",
        "corrupt",
    ];
    let is_errno = word.len() > 2 && word.starts_with('E') && word.bytes().all(|byte| byte.is_ascii_uppercase());
    (word.len() > 5 && ENDINGS.iter().any(|ending| word.ends_with(ending)))
        || WORDS.iter().any(|outcome| outcome.eq_ignore_ascii_case(word))
        || is_errno
        || Level::named(word).is_some()
}
