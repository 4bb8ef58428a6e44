//! Comparing a text with several samples of what the live version makes, masking only what varies among them.

const CLOCK_DIGITS: usize = 6;

/// What a text must be like in order to count as the same.
pub struct Pattern<'a> {
    samples: Vec<Vec<&'a str>>,
    ignores_order: bool,
}

impl<'a> Pattern<'a> {
    /// `None` if the samples do not even agree on how many lines there are.
    pub fn of(samples: &[&'a str]) -> Option<Self> {
        let mut lines: Vec<_> = samples.iter().map(|sample| lines(sample, false)).collect();
        let sorted: Vec<_> = samples.iter().map(|sample| self::lines(sample, true)).collect();
        let ignores_order = !all_equal(&lines) && all_equal(&sorted);
        if ignores_order {
            lines = sorted;
        }
        all_equal(lines.iter().map(Vec::len)).then_some(Self { samples: lines, ignores_order })
    }

    /// The pattern's lines and the text's, where the text's that fit are replaced by the pattern's own. So a plain
    /// diff of the two shows the real differences and no others.
    pub fn align<'t>(&self, text: &'t str) -> (Vec<&'t str>, Vec<&'t str>)
    where
        'a: 't,
    {
        let expected = self.samples.first().cloned().unwrap_or_default();
        let mut found = lines(text, self.ignores_order);
        // Lines are matched from the start and from the end, since some may have been added or lost in between.
        let extra = found.len() as isize - expected.len() as isize;
        for (index, line) in found.iter_mut().enumerate() {
            let places = [Some(index), index.checked_add_signed(-extra)].into_iter().flatten();
            if let Some(place) = places.filter(|place| *place < expected.len()).find(|place| self.fits(*place, line)) {
                *line = expected[place];
            }
        }
        (expected, found)
    }

    fn fits(&self, place: usize, line: &str) -> bool {
        let samples: Vec<_> = self.samples.iter().map(|sample| sample[place]).collect();
        if samples.contains(&line) || all_equal(&samples) {
            return samples.contains(&line);
        }
        let (samples, found): (Vec<_>, _) = (samples.into_iter().map(tokens).collect(), tokens(line));
        if all_equal(samples.iter().map(Vec::len)) {
            let column = |index: usize| samples.iter().map(move |sample| sample[index]);
            let fits = |(index, token): (usize, &&str)| {
                // The text was made between two of the samples, so within one minute its seconds lie between theirs.
                let is_clock_field = index >= 2
                    && column(index - 1).all(|mark| mark == ":")
                    && all_equal(column(index - 2))
                    && column(index - 2).all(|field| field.ends_with(|last: char| last.is_ascii_digit()))
                    && column(index).all(|field| field.len() == 2);
                let is_between =
                    || token.len() == 2 && column(index).min() <= Some(token) && Some(*token) <= column(index).max();
                if is_clock_field { is_between() } else { token_fits(column(index), token) }
            };
            return found.len() == samples[0].len() && found.iter().enumerate().all(fits);
        }
        // The varying part has no fixed form. What comes before and after it must still match.
        let shortest = samples.iter().map(Vec::len).min().unwrap_or(0);
        let head = (0..shortest).take_while(|index| all_equal(samples.iter().map(|sample| sample[*index]))).count();
        let tail = (1..=shortest - head)
            .take_while(|back| all_equal(samples.iter().map(|sample| sample[sample.len() - back])))
            .count();
        found.len() >= head + tail
            && found.starts_with(&samples[0][..head])
            && found.ends_with(&samples[0][samples[0].len() - tail..])
    }
}

/// A token that varies may be any other of its sort: a number for a number, a word for a word.
fn token_fits<'a>(mut samples: impl Iterator<Item = &'a str> + Clone, token: &str) -> bool {
    let is_number = |token: &str| token.bytes().all(|byte| byte.is_ascii_digit());
    // A short piece of a random id is now and then all digits.
    let is_hex = |token: &str| token.len() >= 4 && token.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_word = |token: &str| token.starts_with(|character: char| character.is_ascii_alphanumeric());
    if all_equal(samples.clone()) {
        samples.any(|sample| sample == token)
    } else if samples.clone().all(is_number) {
        // Long numbers that start alike come from the clock, so one that starts otherwise is another time or unit.
        let first = samples.clone().next().unwrap_or_default();
        let shared = (0..first.len())
            .take_while(|end| {
                samples.clone().all(|sample| sample.len() == first.len() && sample.starts_with(&first[..=*end]))
            })
            .count();
        match shared {
            0..CLOCK_DIGITS => is_number(token) || is_hex(token),
            _ => is_number(token) && token.len() == first.len() && token.starts_with(&first[..shared - 1]),
        }
    } else {
        samples.any(|sample| is_word(sample) == is_word(token))
    }
}

/// Whether `bytes` agree with the samples wherever these agree. `None` if too much varies for that to mean anything.
pub fn bytes_fit(samples: &[&[u8]], bytes: &[u8]) -> Option<bool> {
    let (shortest, longest) =
        (samples.iter().map(|sample| sample.len()).min()?, samples.iter().map(|sample| sample.len()).max()?);
    let slack = longest - shortest + longest / 10;
    if bytes.len() + slack < shortest || bytes.len() > longest + slack {
        return Some(false);
    }
    let is_steady = |place: &usize| all_equal(samples.iter().map(|sample| sample[*place]));
    let is_comparable = shortest == longest && (0..shortest).filter(is_steady).count() * 10 >= shortest * 9;
    is_comparable.then(|| {
        bytes.len() == shortest && (0..shortest).filter(is_steady).all(|place| bytes[place] == samples[0][place])
    })
}

/// Runs of ASCII letters and digits, runs of spaces, and every other character by itself.
fn tokens(line: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let continues = |next: char| {
            if first == ' ' { next == ' ' } else { first.is_ascii_alphanumeric() && next.is_ascii_alphanumeric() }
        };
        let (token, after) =
            rest.split_at(rest.find(|next| !continues(next)).unwrap_or(rest.len()).max(first.len_utf8()));
        tokens.push(token);
        rest = after;
    }
    tokens
}

fn lines(text: &str, sorted: bool) -> Vec<&str> {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    if sorted {
        lines.sort_unstable();
    }
    lines
}

pub fn all_equal<T: PartialEq>(items: impl IntoIterator<Item = T>) -> bool {
    let mut items = items.into_iter();
    items.next().is_none_or(|first| items.all(|item| item == first))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits(samples: &[&str], text: &str) -> bool {
        let (expected, found) = Pattern::of(samples).unwrap().align(text);
        expected == found
    }

    #[test]
    fn a_timestamp_hides_nothing_beside_it() {
        let samples = ["10:00:01 total=42\n", "10:00:03 total=42\n"];
        assert!(fits(&samples, "10:00:02 total=42\n"));
        assert!(!fits(&samples, "10:00:02 total=43\n"));
        assert!(!fits(&samples, "11:00:02 total=42\n"));
        assert!(!fits(&samples, "10:00:25 total=42\n"));
        assert!(fits(&["10:00:59", "10:01:01"], "10:01:00"));
        assert!(!fits(&samples, "10:00:xx total=42\n"));
        assert!(!fits(&samples, "10:00:02 total=42"));
        assert!(!fits(&["时间1金额42", "时间3金额42"], "时间2金额43"));
    }

    #[test]
    fn a_time_in_another_day_or_unit_is_a_difference() {
        let samples = ["1798200001.25", "1798200003.5"];
        assert!(fits(&samples, "1798200002.125"));
        assert!(!fits(&samples, "1798027202.125") && !fits(&samples, "1798200002125.0"));
    }

    #[test]
    fn binary_content_is_compared_where_it_is_steady() {
        let samples: [&[u8]; 2] = [b"\xff1 amount=42", b"\xff3 amount=42"];
        let fits = [&b"\xff2 amount=42"[..], b"\xff2 amount=24", b""].map(|bytes| bytes_fit(&samples, bytes));
        assert_eq!(fits, [Some(true), Some(false), Some(false)]);
        assert_eq!(bytes_fit(&[b"\xffabc", b"\xffxyz"], b"\xff123"), None);
    }

    #[test]
    fn order_counts_unless_the_live_version_varies_it() {
        assert!(!fits(&["a\nb\nc\n", "a\nb\nc\n"], "c\na\nb\n"));
        assert!(fits(&["a\nb\nc\n", "b\na\nc\n"], "c\na\nb\n"));
        assert!(!fits(&["a\nb\nc\n", "b\na\nc\n"], "c\na\na\n"));
    }

    #[test]
    fn a_part_with_no_fixed_form_is_masked_between_what_stays() {
        let samples = ["id=a+b/c; n=1", "id=xyz; n=1"];
        assert!(fits(&samples, "id=q/r; n=1"));
        assert!(!fits(&samples, "id=q/r; n=2"));
    }
}
