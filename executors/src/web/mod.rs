//! Pages on the web.

#[cfg(test)]
pub(crate) mod mock;
pub(crate) mod response;
