//! All that is particular to Linux.

mod call;
mod clock;
mod datagrams;
pub mod descriptors;
mod devices;
mod filter;
pub mod formats;
mod gauges;
mod landlock;
mod metadata;
mod mounts;
mod network;
mod resolver;
mod sockets;
mod specialist;
mod supervisor;
#[expect(unsafe_code, reason = "the system calls that no safe wrapper covers, and nothing else")]
mod sys;
mod trace;
mod tree;
mod vdso;
mod vetting;
mod view;

pub use formats::ProcessStat;
pub use gauges::weigh;
pub use mounts::mount_points;
pub use network::is_listened_on;
pub use supervisor::supervise;
pub use sys::{is_open_for_writing, landlock_abi, lock_range};
pub use tree::field as status_field;
pub use vdso::is_patchable as can_set_clocks;
