use std::{fmt::Display, io, path::Path};

/// Why something could not be done, in words that say what was being attempted.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    #[error("could not {attempt}: {cause}")]
    Io { attempt: String, cause: io::Error },
    #[error("{0}")]
    Refused(String),
}

pub(crate) type Result<T> = std::result::Result<T, ExecError>;

pub trait Context<T>: Sized {
    fn trying(self, attempt: impl Display) -> Result<T>;

    fn trying_on(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.trying(format_args!("{verb} {}", path.as_ref().display()))
    }
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn trying(self, attempt: impl Display) -> Result<T> {
        self.map_err(|cause| ExecError::Io { attempt: attempt.to_string(), cause: cause.into() })
    }
}

macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::ExecError::Refused(format!($($message)*)))
    };
}

pub(crate) use refuse;
