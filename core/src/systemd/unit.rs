//! The syntax of a unit file.

/// The settings of a unit and its drop-ins, in order, with their specifiers resolved.
#[derive(Default)]
pub struct Unit(Vec<(String, String)>);

/// What `%h` and the like stand for.
pub struct Specifiers<'a> {
    pub unit: &'a str,
    pub home: &'a str,
    pub user: &'a str,
    pub user_id: u32,
}

impl Specifiers<'_> {
    fn resolve(&self, value: &str) -> Result<String, char> {
        let (home, name) = (self.home, self.unit.rsplit_once('.').map_or(self.unit, |(name, _)| name));
        let (prefix, instance) = name.split_once('@').unwrap_or((name, ""));
        let (mut resolved, mut characters) = (String::new(), value.chars());
        while let Some(character) = characters.next() {
            resolved += &match character {
                '%' => match characters.next().unwrap_or('%') {
                    '%' => "%".to_owned(),
                    'h' => home.to_owned(),
                    'u' => self.user.to_owned(),
                    'U' => self.user_id.to_string(),
                    'n' => self.unit.to_owned(),
                    'N' => name.to_owned(),
                    'p' => prefix.to_owned(),
                    'i' => instance.to_owned(),
                    'I' => instance.replace('-', "/").replace("\\x2d", "-"),
                    't' => format!("/run/user/{}", self.user_id),
                    'T' => "/tmp".to_owned(),
                    'E' => format!("{home}/.config"),
                    'C' => format!("{home}/.cache"),
                    'S' => format!("{home}/.local/state"),
                    other if other.is_ascii_alphanumeric() => return Err(other),
                    other => format!("%{other}"),
                },
                other => other.to_string(),
            };
        }
        Ok(resolved)
    }
}

impl Unit {
    /// The error is a specifier that is not known.
    pub fn parse(text: &str, specifiers: &Specifiers<'_>) -> Result<Self, char> {
        let resolved = |(key, value): (String, String)| match specifiers.resolve(&value) {
            Err(_) if ["Description", "Documentation"].contains(&&*key) => Ok((key, value)),
            resolved => Ok((key, resolved?)),
        };
        assignments(text).into_iter().map(resolved).collect::<Result<_, _>>().map(Self)
    }

    /// An empty value takes back those before it.
    pub fn all(&self, key: &str) -> Vec<&str> {
        let values: Vec<_> = self.0.iter().filter(|(name, _)| name == key).map(|(_, value)| value.as_str()).collect();
        values.rsplit(|value| value.is_empty()).next().unwrap_or_default().to_vec()
    }

    pub fn last(&self, key: &str) -> Option<&str> {
        self.all(key).pop()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }
}

/// The `KEY=value` lines of a unit or an environment file.
pub fn assignments(text: &str) -> Vec<(String, String)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let joined = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let pairs = joined.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())).collect()
}

/// Splits at spaces, and takes away quotes and escapes.
pub fn words(value: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().push_str(&match characters.next() {
                Some('n') => "\n".to_owned(),
                Some('t') => "\t".to_owned(),
                Some('s') => " ".to_owned(),
                Some(plain @ ('\\' | '"' | '\'' | ';')) => plain.to_string(),
                other => format!("\\{}", other.map(String::from).unwrap_or_default()),
            }),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if character.is_whitespace() && quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}
