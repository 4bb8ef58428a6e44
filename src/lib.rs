//! Daylily's three thin faces on one engine. They are a library so that the fuzzer can reach their parsers.

pub mod cli;
mod mcp;
pub mod web;
