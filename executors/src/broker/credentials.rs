//! Taking a script's own credentials out of what is recorded.
//!
//! A credential is known by where it stands: in a header, a parameter or a field that is named like one, or as a random
//! string in a path. Once known, it is also replaced wherever else it turns up. Its stand-in passes through URLs, JSON
//! and shells unchanged, so a replayed script can send back a token that it was given.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    sync::LazyLock,
};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::{Engine, prelude::BASE64_STANDARD};
use daylily_signal_schema::redact;
use percent_encoding::percent_decode_str;
use regex::bytes::{Captures, Regex, RegexBuilder};

const STAND_IN: &str = "redacted";
/// A shorter value would be found in ordinary text.
const MIN_ECHO: usize = 6;
const MAX_SEARCHED_FOR_KEYS: usize = 64 << 10;

/// A name is a credential's if it ends in one of these, or if its last word is one of the next two lists.
const ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "privatekey",
    "authorization",
    "signature",
    "credential",
    "credentials",
];
const PASSWORDS: [&str; 7] = ["password", "passwd", "passphrase", "pass", "pwd", "pw", "pin"];
/// In a document these are as often ordinary data.
const AMBIGUOUS: [&str; 11] =
    ["key", "auth", "sig", "session", "sessionid", "sid", "jwt", "otp", "appid", "csrf", "assertion"];
/// What follows one of these in a path is the right to call it.
const HOOKS: [&str; 7] = ["ping", "push", "hook", "hooks", "webhook", "webhooks", "heartbeat"];

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("the patterns are constants")
}

pub static STAND_INS: LazyLock<Regex> = LazyLock::new(|| pattern("redacted(?:-[0-9a-f]{4})?"));
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[?&#]|&amp;|\\u0026)([\w.%\[\]-]{1,64})=([^&#\s"<>\\]+)"#));
/// A field of JSON, of XML, and of a form in parts.
static FIELDS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r#""([\w.-]{1,64})"\s*:\s*"((?:[^"\\]|\\.)+)""#,
        r"<(?:\w+:)?([\w.-]{1,64})(?: [^<>]*)?>([^<>]+)</",
        r#"; name="([^"]{1,64})"\r\n(?:[^\r\n]+\r\n)*\r\n([^\r\n]+)\r\n"#,
    ]
    .map(pattern)
});
static COOKIE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([^=;\s]+)="?([^;"]+)"#));
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]{20,}"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Request,
    Answer,
}

#[derive(Default)]
pub struct Credentials {
    /// Each spelling of each, with its stand-in.
    known: BTreeMap<String, String>,
    /// The random strings that answers have held. In a later path they are the ids of things.
    ids: HashSet<Vec<u8>>,
}

impl Credentials {
    /// Returns its stand-in. That of a long token ends in 16 bits of its hash, so that replay can tell two apart.
    pub fn learn(&mut self, value: &str, is_password: bool) -> String {
        if STAND_INS.find(value.as_bytes()).is_some_and(|found| found.len() == value.len()) {
            return value.to_owned();
        }
        let stand_in = self.known.get(value).cloned();
        let stand_in = stand_in.unwrap_or_else(|| if is_password { STAND_IN.to_owned() } else { stand_in_for(value) });
        let unescaped = serde_json::from_str::<String>(&format!("\"{value}\"")).unwrap_or_default();
        let in_form = percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy().into_owned();
        for plain in [value, &percent_decode_str(value).decode_utf8_lossy(), &in_form, &unescaped] {
            let in_url: String = url::form_urlencoded::byte_serialize(plain.as_bytes()).collect();
            let quoted = serde_json::Value::from(plain).to_string();
            let in_json = &quoted[1..quoted.len() - 1];
            let spellings = [plain, &in_url, &in_url.replace('+', "%20"), in_json, &in_json.replace('/', "\\/")];
            for spelling in spellings.into_iter().filter(|_| plain.len() >= MIN_ECHO) {
                self.known.entry(spelling.to_owned()).or_insert_with(|| stand_in.clone());
            }
        }
        stand_in
    }

    pub fn clean_target(&mut self, target: &str) -> String {
        let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let mut segments: Vec<String> = Vec::new();
        for segment in path.split('/') {
            let previous = segments.last().map_or("", String::as_str);
            let is_announced = segments.len() == 1 || HOOKS.contains(&previous) || name_of(previous).is_some();
            let is_secret = |word: &[u8]| {
                let is_mixed = word.iter().any(u8::is_ascii_uppercase) && word.iter().any(u8::is_ascii_lowercase);
                is_random(word) && (is_mixed || is_announced) && !self.ids.contains(word)
            };
            let secret = LONG_WORD.find_iter(segment.as_bytes()).find(|word| is_secret(word.as_bytes()));
            segments.push(match secret.map(|word| &segment[word.range()]) {
                Some(word) => segment.replace(word, &self.learn(word, false)),
                None => segment.to_owned(),
            });
        }
        self.learn_keys_in(target.as_bytes());
        segments.join("/") + &self.clean_url(query, Side::Request)
    }

    pub fn clean_headers(&mut self, headers: &mut [(String, String)], side: Side) {
        for (name, value) in headers {
            *value = match (name.as_str(), value.split_once(' ')) {
                ("cookie" | "set-cookie", _) => self.clean_cookies(value, name == "cookie"),
                ("authorization", Some((scheme, rest))) => {
                    let login = BASE64_STANDARD.decode(rest).ok().and_then(|login| String::from_utf8(login).ok());
                    let login = login.filter(|_| scheme.eq_ignore_ascii_case("basic"));
                    if let Some((user, password)) = login.as_ref().and_then(|login| login.split_once(':')) {
                        self.learn(password, true);
                        // Some services take a key in place of the user's name.
                        is_opaque(user).then(|| self.learn(user, false));
                    }
                    format!("{scheme} {}", self.learn(rest, login.is_some()))
                }
                ("idempotency-key", _) => continue,
                _ => self.stand_in(name, value, side, false).unwrap_or_else(|| {
                    self.learn_keys_in(value.as_bytes());
                    if value.contains(['?', '#', '@']) { self.clean_url(value, side) } else { value.clone() }
                }),
            };
        }
    }

    pub fn clean_body(&mut self, body: &[u8], side: Side) -> Vec<u8> {
        if side == Side::Answer {
            // A file would be damaged, and its fields are not the service's.
            if str::from_utf8(body).is_err() {
                return body.to_vec();
            }
            self.ids.extend(LONG_WORD.find_iter(body).map(|word| word.as_bytes().to_vec()));
        }
        self.learn_keys_in(body);
        let body = self.replace(&PARAMETER, body, side, false);
        FIELDS.iter().fold(body, |body, field| self.replace(field, &body, side, true))
    }

    /// Replaces all that has been learned, wherever it stands.
    pub fn echoes(&self) -> impl Fn(&[u8]) -> Vec<u8> + use<> {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(self.known.keys());
        let stand_ins: Vec<_> = self.known.values().cloned().collect();
        move |bytes| finder.as_ref().map_or(STAND_IN.into(), |finder| finder.replace_all_bytes(bytes, &stand_ins))
    }

    /// Learns the keys that are known by their form alone, such as GitHub's.
    fn learn_keys_in(&mut self, text: &[u8]) {
        static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w.-]{20,}"));
        for word in KEY.find_iter(&text[..text.len().min(MAX_SEARCHED_FOR_KEYS)]) {
            let word = String::from_utf8_lossy(word.as_bytes());
            if is_opaque(&word) && matches!(redact(&word), Cow::Owned(_)) {
                self.learn(&word, false);
            }
        }
    }

    fn clean_url(&mut self, url: &str, side: Side) -> String {
        let password = url::Url::parse(url).ok().and_then(|url| url.password().map(str::to_owned));
        let url = password
            .map_or(url.to_owned(), |it| url.replace(&format!(":{it}@"), &format!(":{}@", self.learn(&it, true))));
        String::from_utf8_lossy(&self.replace(&PARAMETER, url.as_bytes(), side, false)).into_owned()
    }

    /// Any cookie may be a session's. In `Set-Cookie`, attributes follow the first.
    fn clean_cookies(&mut self, cookies: &str, are_all_cookies: bool) -> String {
        let (cookies, attributes) =
            cookies.split_at(cookies.find(';').filter(|_| !are_all_cookies).unwrap_or(cookies.len()));
        let cleaned = COOKIE.replace_all(cookies.as_bytes(), |found: &Captures<'_>| {
            let value = String::from_utf8_lossy(&found[2]);
            with_value(found, &if is_opaque(&value) { self.learn(&value, false) } else { STAND_IN.to_owned() })
        });
        String::from_utf8_lossy(&cleaned).into_owned() + attributes
    }

    /// `field` captures a name and a value.
    fn replace(&mut self, field: &Regex, text: &[u8], side: Side, is_document: bool) -> Vec<u8> {
        let replaced = field.replace_all(text, |found: &Captures<'_>| {
            let (name, value) = (String::from_utf8_lossy(&found[1]), String::from_utf8_lossy(&found[2]));
            self.stand_in(&name, &value, side, is_document).map_or(found[0].to_vec(), |it| with_value(found, &it))
        });
        replaced.into_owned()
    }

    fn stand_in(&mut self, name: &str, value: &str, side: Side, is_document: bool) -> Option<String> {
        let kind = name_of(name)?;
        let is_credential = match kind {
            Name::Password => true,
            Name::Token => side == Side::Request || is_opaque(value),
            Name::Ambiguous if is_document => is_random(value.as_bytes()) && is_opaque(value),
            Name::Ambiguous => side == Side::Request || is_opaque(value),
        };
        is_credential.then(|| self.learn(value, kind == Name::Password))
    }
}

pub fn stand_in_for(value: &str) -> String {
    let plain = percent_decode_str(value).decode_utf8_lossy().replace("\\/", "/");
    match plain.len() {
        ..16 => STAND_IN.to_owned(),
        _ => format!("{STAND_IN}-{:.4}", blake3::hash(plain.as_bytes()).to_hex()),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Password,
    Token,
    Ambiguous,
}

fn name_of(name: &str) -> Option<Name> {
    let name = percent_decode_str(name).decode_utf8_lossy();
    let name = name.trim_end_matches(|last: char| !last.is_ascii_alphabetic());
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).map(|it| it.to_ascii_lowercase()).collect();
    let last = name.rsplit(|gap: char| !gap.is_ascii_alphabetic()).next().unwrap_or_default();
    // The last word of a name in camel case starts at its last capital.
    let hump = last.rfind(char::is_uppercase).filter(|_| last.ends_with(char::is_lowercase));
    let last = last[hump.unwrap_or(0)..].to_lowercase();
    if PASSWORDS.contains(&last.as_str()) || letters.ends_with("password") {
        Some(Name::Password)
    } else if ENDINGS.iter().any(|ending| letters.ends_with(ending)) {
        Some(Name::Token)
    } else {
        (AMBIGUOUS.contains(&last.as_str()) || letters.ends_with("sessionid")).then_some(Name::Ambiguous)
    }
}

/// Not a word, a sentence or a number.
fn is_opaque(value: &str) -> bool {
    let has = |sort: fn(&u8) -> bool| value.as_bytes().iter().any(sort);
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    !has(u8::is_ascii_whitespace) && value.len() >= if is_mixed { 8 } else { 12 }
}

/// Whether it changes between digits, capitals and small letters more often than a name or a title does.
fn is_random(word: &[u8]) -> bool {
    let sorts = word
        .iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .map(|it| (it.is_ascii_digit(), it.is_ascii_uppercase()));
    let sorts: Vec<_> = sorts.collect();
    // A capital that starts a word is no surprise.
    let changes =
        sorts.windows(2).filter(|pair| pair[0] != pair[1] && *pair != [(false, true), (false, false)]).count();
    word.len() >= 16 && changes * 9 >= sorts.len() * 2
}

fn with_value(found: &Captures<'_>, value: &str) -> Vec<u8> {
    let (whole, old) = (found.get_match(), found.get(2).map_or(0..0, |old| old.range()));
    let bytes = whole.as_bytes();
    [&bytes[..old.start - whole.start()], value.as_bytes(), &bytes[old.end - whole.start()..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "x7Kp2mQ9vL4nR8sT1wY6zB3c";

    fn body(text: &str, side: Side) -> String {
        String::from_utf8(Credentials::default().clean_body(text.as_bytes(), side)).unwrap()
    }

    #[test]
    fn a_credential_is_known_by_its_place_and_its_stand_in_stays() {
        let uuid = "5f0c9d1e-7a3b-4c62-9e8f-1b2a3c4d5e6f";
        for (target, secret) in [
            ("/v1?q=rain&api_key=hunter2", "hunter2"),
            ("/v1?appid=abc&x=1", "abc"),
            ("/a?X-Amz-Signature=00ff", "00ff"),
            (&format!("/services/T01/B02/{KEY}"), KEY),
            (&format!("/bot123456:{KEY}/sendMessage"), KEY),
            (&format!("/{uuid}/fail"), uuid),
        ] {
            let clean = Credentials::default().clean_target(target);
            assert!(!clean.contains(secret), "{clean}");
            assert_eq!(Credentials::default().clean_target(&clean), clean);
        }
        for text in [
            "user=ada&user%5Bpassword%5D=hunter2",
            r#"{"clientSecret": "a\"hunter2"}"#,
            "<wsse:Password Type=\"text\">hunter2</wsse:Password>",
            "--b\r\nContent-Disposition: form-data; name=\"token\"\r\n\r\nhunter2\r\n--b--",
        ] {
            let clean = body(text, Side::Request);
            assert!(!clean.contains("hunter2"), "{clean}");
            assert_eq!(body(&clean, Side::Request), clean);
        }
    }

    #[test]
    fn ordinary_data_is_left_alone() {
        let data = r#"{"author": "ada1815x", "key": "PROJ-12345", "token": "Bitcoin", "token_type": "Bearer2000"}"#;
        assert_eq!(body(data, Side::Answer), data);
        for target in [
            "/wiki/List_of_Nobel_laureates_in_2024?monkey=1&compass=n",
            "/reports/QuarterlyReport2026Final.pdf",
            "/repos/a/b/commits/9fceb02d0ae598e95dc970b74767f19372d61af8",
            "/backup-2026-03-01-home-folder.tar",
        ] {
            assert_eq!(Credentials::default().clean_target(target), target);
        }
        let mut credentials = Credentials::default();
        credentials.clean_body(format!(r#"{{"id": "{KEY}"}}"#).as_bytes(), Side::Answer);
        assert!(credentials.clean_target(&format!("/items/{KEY}")).ends_with(KEY));
    }

    #[test]
    fn what_is_learned_is_found_in_other_spellings() {
        let mut credentials = Credentials::default();
        let login = format!("Basic {}", BASE64_STANDARD.encode("ada:open/ses ame"));
        credentials.clean_headers(&mut [("authorization".into(), login.clone())], Side::Request);
        let echoed = credentials.echoes()(format!("{login} open%2Fses+ame open\\/ses ame ada").as_bytes());
        assert_eq!(String::from_utf8(echoed).unwrap(), "Basic redacted redacted redacted ada");
    }
}
