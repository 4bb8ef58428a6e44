use std::{
    borrow::Borrow,
    ffi::OsString,
    fmt,
    ops::Deref,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Component, Path, PathBuf},
    str::FromStr,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path that survives JSON even when it is not UTF-8, as names from old archives often are not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FilePath(PathBuf);

// A stray byte is written as NUL and the character of that number. No path holds a NUL, so nothing collides.
impl Serialize for FilePath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = String::new();
        for chunk in self.0.as_os_str().as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().flat_map(|byte| ['\0', char::from(*byte)]));
        }
        serializer.serialize_str(&text)
    }
}

impl<'de> Deserialize<'de> for FilePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let (mut bytes, mut characters) = (Vec::new(), text.chars());
        while let Some(character) = characters.next() {
            match character {
                '\0' => bytes.extend(characters.next().map(|stray| stray as u8)),
                _ => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        Ok(Self(OsString::from_vec(bytes).into()))
    }
}

impl From<PathBuf> for FilePath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl From<&Path> for FilePath {
    fn from(path: &Path) -> Self {
        Self(path.to_owned())
    }
}

impl Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for FilePath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Borrow<Path> for FilePath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

/// Linux opens no longer path, and a far longer glob makes `globset` panic.
const MAX_PATH_BYTES: usize = 4096;

/// A path as the user writes it in a file: absolute, or from `~`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct UserPath(String);

#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("`{0}` must start with `~/` or `/`")]
    Relative(String),
    #[error("`{0}` holds `..`; write the path without it")]
    Parent(String),
    #[error("the path is longer than the limit of {MAX_PATH_BYTES} bytes")]
    TooLong,
}

impl UserPath {
    pub fn resolve(&self, home: &Path) -> PathBuf {
        let path = Path::new(&self.0);
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest)).components().collect()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for UserPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let path = Path::new(text);
        if text.len() > MAX_PATH_BYTES {
            Err(PathError::TooLong)
        } else if !path.is_absolute() && !path.starts_with("~") {
            Err(PathError::Relative(text.to_owned()))
        } else if path.components().any(|part| part == Component::ParentDir) {
            Err(PathError::Parent(text.to_owned()))
        } else {
            Ok(Self(text.to_owned()))
        }
    }
}

impl fmt::Display for UserPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(UserPath);

/// A path as the user would write it, with `~` for their home.
pub fn abbreviate(path: &Path, home: &Path) -> String {
    match path.strip_prefix(home) {
        Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    }
}

/// A file or folder that has gone from one place to another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub from: FilePath,
    pub to: FilePath,
}

impl Move {
    /// Where `path` is after the move.
    pub fn apply(&self, path: &Path) -> FilePath {
        match path.strip_prefix(&self.from) {
            Ok(rest) => self.to.components().chain(rest.components()).collect::<PathBuf>().into(),
            Err(_) => path.into(),
        }
    }
}

/// Whether it is where only the system's package manager puts files.
pub fn is_packaged(path: &Path) -> bool {
    ["/bin", "/sbin", "/lib", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share", "/nix"]
        .iter()
        .any(|it| path.starts_with(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_not_utf8_survives_json() {
        let path = FilePath(OsString::from_vec(b"/caf\xe9/\xc3\xa9".to_vec()).into());
        assert_eq!(serde_json::from_str::<FilePath>(&serde_json::to_string(&path).unwrap()).unwrap(), path);
    }

    #[test]
    fn only_a_whole_tilde_is_the_home() {
        let resolve = |text: &str| text.parse::<UserPath>().map(|path| path.resolve(Path::new("/h")));
        assert_eq!(resolve("~/a/./b/").unwrap().as_os_str(), "/h/a/b");
        assert_eq!(resolve("~").unwrap().as_os_str(), "/h");
        assert!(resolve("~other/a").is_err() && resolve("~/../x").is_err());
    }
}
