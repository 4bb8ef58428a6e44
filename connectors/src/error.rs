use std::{fmt::Display, io};

/// Why an outside system gave no answer, in words for the user. It never holds a secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConnectorError(pub(crate) String);

pub(crate) type Result<T> = std::result::Result<T, ConnectorError>;

/// The errors of a `Machine` already say what was attempted.
impl From<io::Error> for ConnectorError {
    fn from(error: io::Error) -> Self {
        Self(error.to_string())
    }
}

pub(crate) trait Context<T> {
    fn trying(self, attempt: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn trying(self, attempt: impl Display) -> Result<T> {
        self.map_err(|cause| ConnectorError(format!("could not {attempt}: {}", cause.into())))
    }
}

macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::ConnectorError(format!($($message)*)))
    };
}

pub(crate) use refuse;
