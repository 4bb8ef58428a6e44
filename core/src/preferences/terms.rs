use serde::{Deserialize, Serialize};

use super::Binding;
use crate::files::FilePath;

/// What holds for one task alone, besides the preferences.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    /// The conditions in the user's request.
    pub conditions: Vec<Binding>,
    /// The real paths that the user let it use, as exceptions to a ban.
    pub excepted: Vec<FilePath>,
}
