//! Staging: a run's writes are held back, and land together or not at all.
//!
//! A stage is a folder that mirrors the real tree, so `~/finance` is at `<stage>/root/home/me/finance`. Small grants
//! are copied there from the snapshot. With namespaces the mirror becomes the specialist's `/`, and the rest is
//! mounted into it. Without them `HOME` points into the mirror, and the rest is linked.

mod collect;
mod confine;
pub(crate) mod entries;
mod fill;
pub mod landing;
mod layout;
mod overlay;
pub(crate) mod paths;
pub(crate) mod snapshot;
mod stage;
pub(crate) mod toolchains;

pub(crate) use layout::Disk;
pub(crate) use paths::inside;
pub use paths::real_path;
pub use stage::remove_tree;
pub(crate) use stage::{OWN_FOLDER, Stage, TEMP_FOLDER, WORK_FOLDER};
