//! What lasts: one SQLite file, a hash-chained journal inside it, a folder of blobs, and files replaced atomically.
//!
//! Records are JSON documents beside the few columns that queries need. Only the engine that holds the home's lock
//! opens the database; everyone else leaves a file in the [`Spool`].

mod ageing;
mod atomic;
mod blobs;
mod cases;
mod database;
mod fact_kinds;
mod facts;
mod file_memory;
mod habits;
mod history;
mod journal;
mod procedures;
mod records;
mod runs;
mod schema;
mod signals;
mod space;
mod spool;
mod tables;
mod touched;

pub use ageing::{Retained, blobs_named_in};
pub use atomic::{Replaced, create_folders, create_if_missing, replace_if_unchanged, sync_folder_of, write_private};
pub use blobs::BlobFolder;
pub use cases::StoredProfile;
pub use database::{Store, StoreError};
pub use fact_kinds::{FactKind, OnForget};
pub use facts::{Fact, Memo};
pub use journal::Audit;
pub use records::Record;
pub use runs::RunOutline;
pub use schema::Table;
pub use signals::{StoredSignal, signals_in};
pub use spool::{Spool, Spooled};
pub use tables::named_in;

type Result<T> = std::result::Result<T, StoreError>;
