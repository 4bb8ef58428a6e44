//! Staging: a run's writes are held back, and land together or not at all.
//!
//! A stage is a folder that mirrors the real tree, so `~/finance` is at `<stage>/root/home/me/finance`. With namespaces
//! the mirror becomes the specialist's `/`: read grants are mounted into it, and write grants lie under an overlay.
//! What cannot be mounted is copied. Without namespaces `HOME` points into the mirror, and all grants are copied.
//!
//! A copy is another file than its original, whether the engine or an overlay has made it. So the stage keeps a table
//! of their origins. By that table the supervisor shows a script the real inodes, and a landing changes, moves and
//! links the real files as the script did the copies.

pub(crate) mod carried;
mod collect;
mod confine;
mod doubt;
pub(crate) mod entries;
mod fill;
mod handle;
pub mod landing;
mod layout;
pub mod locks;
pub(crate) mod metadata;
pub(crate) mod origins;
pub(crate) mod overlay;
mod own_path;
pub(crate) mod paths;
pub(crate) mod reads;
mod redirects;
mod results;
pub(crate) mod snapshot;
mod stage;
mod ticks;
pub(crate) mod toolchains;
mod walk;

pub use doubt::{Cause, Doubt};
pub(crate) use handle::Handle;
pub(crate) use layout::Disk;
pub use metadata::changed_at;
pub(crate) use paths::inside;
pub use paths::real_path;
pub use redirects::OtherGrant;
pub(crate) use redirects::Routes;
pub(crate) use stage::{OWN_FOLDER, TEMP_FOLDER, WORK_FOLDER};
pub use stage::{Stage, remove_tree};
pub(crate) use walk::{list, walk};
