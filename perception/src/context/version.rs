//! Which of two package versions is the later, for the logs that do not say.

use std::cmp::Ordering;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    /// `1.0~rc1` comes before `1.0`.
    Tilde,
    End,
    Notification(u8),
    Number(u128),
}

pub fn verb(from: &str, to: &str) -> &'static str {
    match order(from).cmp(&order(to)) {
        Ordering::Greater => "downgraded",
        Ordering::Less | Ordering::Equal => "upgraded",
    }
}

/// The epoch, the upstream version and the distribution's release, each of which outweighs the next.
fn order(version: &str) -> [Vec<Token>; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    let (upstream, release) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, release].map(tokens)
}

fn tokens(text: &str) -> Vec<Token> {
    let token = |run: &[u8]| match run[0] {
        b'~' => Some(Token::Tilde),
        b'0'..=b'9' => Some(Token::Number(str::from_utf8(run).ok()?.parse().unwrap_or(u128::MAX))),
        byte => byte.is_ascii_alphabetic().then_some(Token::Notification(byte)),
    };
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.filter_map(token).chain([Token::End]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered() {
        let versions = ["1.9-9", "1.10~rc1-1", "1.10-1", "1.10-1+deb12u1", "1.10-2", "1.10a-1", "1.10.1-1", "1:0.1-1"];
        for pair in versions.windows(2) {
            assert_eq!([verb(pair[0], pair[1]), verb(pair[1], pair[0])], ["upgraded", "downgraded"], "{pair:?}");
        }
    }
}
