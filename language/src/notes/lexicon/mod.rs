//! What the rules know of English and Chinese, in the notation of [`Phrases`](super::phrases::Phrases).

pub mod material;
pub mod mood;
pub mod seams;
pub mod standing;
pub mod time;
