//! What every part is built on: the context, the workers, and the events by which a part tells those above it.

mod context;
pub mod diff;
mod event;
mod fault;
mod halt;
mod requester;
mod role;
mod settings;
mod workers;

pub use self::{
    context::{BLOBS, Context, DATABASE},
    event::{Event, Listener},
    halt::{HALTED, Halt},
    requester::Requester,
    role::{Machine, Role},
    workers::{Job, Mailbox, Pool, Worker, WorkerId, Workers, cut_short},
};

/// Declares a part: what it `uses`, which its `new` takes in the same order, and the state that it `owns`, which starts
/// as its default unless a value is given. All fields are private, so no part reaches another through a third.
///
/// Parts share each other by `Rc`, so what a part owns is in cells. A borrow of one must end before the part calls
/// anything that could come back to it: its own methods, a transaction or an event.
macro_rules! part {
    (
        pub struct $name:ident {
            uses { $($used:ident: $used_type:ty,)* }
            $(owns { $($(#[$doc:meta])* $own:ident: $own_type:ty $(= $initial:expr)?,)* })?
        }
    ) => {
        pub struct $name {
            $($used: $used_type,)*
            $($($(#[$doc])* $own: $own_type,)*)?
        }

        impl $name {
            #[allow(clippy::too_many_arguments, reason = "the arguments are the part's dependencies")]
            pub fn new($($used: &$used_type),*) -> std::rc::Rc<Self> {
                std::rc::Rc::new(Self { $($used: $used.clone(),)* $($($own: part!(@initial $($initial)?),)*)? })
            }
        }
    };
    (@initial) => { Default::default() };
    (@initial $initial:expr) => { $initial };
}
pub(super) use part;
