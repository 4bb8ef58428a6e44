use daylily_control::{arbiter::Impossible, review::Objection};
use daylily_core::toml::TomlError;
use daylily_executors::{ExecError, bundle::BundleError};
use daylily_store::StoreError;
use serde::{Deserialize, Serialize};

/// Why a request was not carried out. It crosses the socket, so it holds its cause as words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// The request, or a file that the user edits, is wrong.
    #[error("{0}")]
    Usage(String),
    /// The request is well formed, but must not or cannot be done.
    #[error("{0}")]
    Refused(String),
    /// Something that should work did not. The engine may be out of step with its store, and recovers.
    #[error("{0}")]
    Failed(String),
    /// The same, where the store seems to be damaged. Examining the store tells for certain.
    #[error("{0}")]
    Damaged(String),
}

impl Error {
    pub fn no_thread(cause: std::io::Error) -> Self {
        Self::Failed(format!("could not start a thread: {cause}"))
    }

    /// Whether the engine must recover from it.
    pub(crate) fn is_fault(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Damaged(_))
    }

    /// Returns the failure of something that this error has stopped. It still tells of damage if this one does.
    pub(crate) fn leading_to(&self, failure: &str) -> Self {
        let words = format!("{failure}: {self}");
        if matches!(self, Self::Damaged(_)) { Self::Damaged(words) } else { Self::Failed(words) }
    }
}

impl From<StoreError> for Error {
    fn from(cause: StoreError) -> Self {
        match cause {
            StoreError::Damaged(_) => Self::Damaged(cause.to_string()),
            _ => Self::Failed(cause.to_string()),
        }
    }
}

/// An answer's error concerns only whoever asked, unless it is one that the engine must recover from.
pub(crate) fn fault_in<T>(answer: &Result<T, Error>) -> Result<(), Error> {
    match answer {
        Err(error) if error.is_fault() => Err(error.clone()),
        _ => Ok(()),
    }
}

macro_rules! causes {
    ($($cause:ty => $variant:ident),* $(,)?) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Self::$variant(cause.to_string())
            }
        }
    )*};
}

causes!(serde_json::Error => Failed, ExecError => Refused, TomlError => Usage);
causes!(BundleError => Usage, Objection => Refused, Impossible => Refused, daylily_control::delegation::steps::Refusal => Refused);

macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Refused(format!($($message)*)))
    };
}

pub(crate) use refuse;
