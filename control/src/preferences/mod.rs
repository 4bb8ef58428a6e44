//! What preferences allow, and which to believe of those that the user did not put in plain English or Chinese.

pub mod acts;
pub mod bans;
pub mod import;
pub mod offers;
#[cfg(test)]
mod tests;
