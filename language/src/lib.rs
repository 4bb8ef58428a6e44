//! Reads what people say in English and Chinese, with no model.
//!
//! Text is cut into sentences and clauses, and its words are normalised. Each clause is then matched against lists of
//! phrases, which are written in a small notation beside the code that uses them. There is no grammar and no training,
//! so a wrong reading is mended by changing a list. Where the words leave doubt, the result says so, and the caller can
//! ask the user.
//!
//! | module | what it reads |
//! |---|---|
//! | [`notes`] | Whether a message holds a preference, and until which day. |
//! | [`rules`] | Which bindings a preference asks for, if code can enforce it. |
//! | [`lists`] | What a bullet means under its heading. |
//! | [`compare`] | Whether two preferences repeat or contradict each other. |
//! | [`topics`] | Which procedure or request a preference is about. |
//! | [`memory_files`] | Which lines of another agent's memory are preferences. |
//! | [`foreign`] | Whether a text is in another language, and whether it sets an end. |
//! | [`quotation`] | Which of the user's sentences a model quoted. |
//!
//! Nothing here does I/O or reads a clock, and today's date is an argument. What to keep, ask or enforce is decided in
//! `daylily-control`.

pub mod compare;
pub mod foreign;
pub mod lists;
pub mod memory_files;
pub mod notes;
pub mod quotation;
pub mod rules;
pub mod topics;
