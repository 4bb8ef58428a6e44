//! Places in a JSON document, like `data.items[].price`.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    /// `[]`: each item of a list.
    Items,
    /// `*`: each value of an object, under whatever key.
    Values,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KeyPath(pub Vec<Step>);

impl KeyPath {
    /// A backslash makes the next character part of a key.
    pub fn new(text: &str) -> Self {
        let (mut steps, mut key, mut characters) = (Vec::new(), None::<String>, text.chars().peekable());
        while let Some(character) = characters.next() {
            match character {
                '.' => steps.extend(key.take().map(Step::Key)),
                '[' if characters.next_if_eq(&']').is_some() => {
                    steps.extend(key.take().map(Step::Key).into_iter().chain([Step::Items]));
                }
                '*' if key.is_none() => steps.push(Step::Values),
                '\\' => key.get_or_insert_default().extend(characters.next()),
                other => key.get_or_insert_default().push(other),
            }
        }
        Self(steps.into_iter().chain(key.map(Step::Key)).collect())
    }

    /// Whether both go through lists and open objects in the same order, so that their values pair up.
    pub fn repeats_like(&self, other: &Self) -> bool {
        let repeats = |step: &&Step| !matches!(step, Step::Key(_));
        self.0.iter().filter(repeats).eq(other.0.iter().filter(repeats))
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, step) in self.0.iter().enumerate() {
            let dot = if place == 0 { "" } else { "." };
            match step {
                Step::Items => f.write_str("[]")?,
                Step::Values => write!(f, "{dot}*")?,
                Step::Key(key) => {
                    let escaped =
                        ["\\", ".", "[", "*"].iter().fold(key.clone(), |key, it| key.replace(it, &format!("\\{it}")));
                    write!(f, "{dot}{escaped}")?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reads_back_as_it_was_written() {
        let key = |name: &str| Step::Key(name.to_owned());
        let path = KeyPath(vec![Step::Items, key("1. open"), Step::Values, key("*[]\\"), Step::Items, Step::Items]);
        assert_eq!(path.to_string(), r"[].1\. open.*.\*\[]\\[][]");
        assert_eq!(KeyPath::new(&path.to_string()), path);
    }
}
