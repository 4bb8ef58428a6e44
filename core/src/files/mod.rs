//! Files as values: paths, content, snapshots and changes.

mod blob;
mod effect;
mod entry;
mod identity;
mod mentions;
mod passing;
mod path;
mod snapshot;

pub use blob::{BlobId, Blobs};
pub use effect::{Effect, Op, merged, telling};
pub use entry::{Content, Details, Entry, Owner, Stamp};
pub use identity::Identity;
pub use mentions::paths_named_in;
pub use passing::{UNFINISHED_ENDINGS, is_unfinished, without_scratch_mark};
pub use path::{FilePath, Move, PathError, UserPath, abbreviate, is_packaged};
pub use snapshot::{Capture, Root, Snapshot};
