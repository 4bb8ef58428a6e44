use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::{Regex, RegexBuilder};

pub const REDACTED: &str = "[redacted]";

/// Each pattern's `secret` group is replaced. The sample beside it is checked by a test: `S3CR3T` must not survive.
const PATTERNS: &[(&str, &str)] = &[
    (
        r"(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))",
        "-----BEGIN RSA PRIVATE KEY-----\nS3CR3T\n-----END RSA PRIVATE KEY-----",
    ),
    (r"(?i)authorization\W{1,4}(?:bearer|basic|token) +(?P<secret>[^\s\x22']+)", "Authorization: Basic S3CR3T=="),
    (r"(?i)\bbearer +(?P<secret>[\w.~+/=-]{16,})", "sent Bearer S3CR3T0123456789ab"),
    (r"://[^\s/:@]*:(?P<secret>[^\s/]+)@", "postgres://me:S3CR3T@db/app"),
    (
        r"(?i)(?:password|passwd|passphrase|secret|token|api[_-]?key|access[_-]?key)[\x22']?(?:=| = |[\x22']: ?)(?P<secret>\x22[^\x22\n]+\x22|'[^'\n]+'|[^\s\x22'&,;}]+)",
        "DB_PASSWORD='two S3CR3T' {\"api_key\": \"S3CR3T\"} ?token=S3CR3T&x=1",
    ),
    (r"(?i)(?:password|passwd|api[_-]?key|x-[\w-]*token): +(?P<secret>[^\s\x22',;]{6,})", "X-Api-Key: S3CR3T"),
    (
        r#"(?i)(?:password|secret|token|api[_-]?key)\\": ?\\"(?P<secret>[^\\\n]+)"#,
        r#"body="{\"password\":\"S3CR3T\"}""#,
    ),
    (
        r"\b[A-Z][A-Z0-9_]*_(?:PASS|PWD|KEY|AUTH|CREDENTIALS)=(?P<secret>\x22[^\x22\n]+\x22|'[^'\n]+'|[^\s\x22'&,;}]+)",
        "DB_PASS=S3CR3T",
    ),
    (r"\b(?:mysql\w*|mariadb[\w-]*|sshpass)\b[^\n|;]*? -p ?(?P<secret>[^\s-]\S*)", "mysql -uroot -pS3CR3T shop"),
    (r"(?i)\bcookie: +(?P<secret>[\w-]+=[^\x22'\n]+)", "Set-Cookie: session=S3CR3T; Path=/"),
    (r"--(?:password|token|api-key|secret) +(?P<secret>[^\s-]\S*)", "login --password S3CR3T"),
    (r"\bcurl\b.* (?:-u|--user) +[^\s:]+:(?P<secret>\S+)", "curl -s -u me:S3CR3T example.com"),
    (
        r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|hf_|npm_|AIza)[\w-]{20,})",
        "ghp_S3CR3T0123456789abcdefghij",
    ),
    (r"\b(?P<secret>A[KS]IA[0-9A-Z]{16})\b", "AKIAS3CR3T0123456789"),
    (r"\b(?P<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)", "eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.S3CR3T"),
];

static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    // ASCII classes keep the automata small; every boundary of a `secret` group is next to an ASCII byte.
    let compile = |pattern| RegexBuilder::new(pattern).unicode(false).build();
    PATTERNS.iter().map(|(pattern, _)| compile(pattern).expect("the patterns are constants")).collect()
});

/// Replaces what looks like a credential with [`REDACTED`].
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for pattern in SECRETS.iter() {
        if !pattern.is_match(text.as_bytes()) {
            continue;
        }
        let mut clean = String::new();
        let mut kept_from = 0;
        for secret in pattern.captures_iter(text.as_bytes()).filter_map(|found| found.name("secret")) {
            clean.push_str(&text[kept_from..text.floor_char_boundary(secret.start()).max(kept_from)]);
            clean.push_str(REDACTED);
            kept_from = text.ceil_char_boundary(secret.end());
        }
        clean.push_str(&text[kept_from..]);
        text = Cow::Owned(clean);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_loses_its_secret() {
        for (_, sample) in PATTERNS {
            let clean = redact(sample);
            assert!(!clean.contains("S3CR3T") && clean.contains(REDACTED), "{sample} became {clean}");
            assert_eq!(redact(&clean), clean, "redacting twice changes nothing more");
        }
    }

    #[test]
    fn ordinary_errors_are_left_alone() {
        for text in
            ["SyntaxError: Unexpected token: }", "password is required", "https://example.com:8080/a@b", "任务失败"]
        {
            assert_eq!(redact(text), text);
        }
    }
}
