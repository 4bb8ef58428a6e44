//! The HTTP client on both sides of the broker.

use std::{sync::Arc, time::Duration};

use daylily_core::words::root_cause;
use reqwest::{Client, redirect::Policy, retry};
use rustls::crypto::CryptoProvider;
use url::Url;

use crate::{ExecError, error::Result};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds with only a C compiler")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Redirects and failures go back to the script as they are, so a credential reaches only its own service.
pub fn client<'a>(services: impl IntoIterator<Item = &'a Url>) -> Result<Client> {
    let _already_installed = Arc::unwrap_or_clone(provider()).install_default();
    let direct = Client::builder().no_proxy().redirect(Policy::none()).retry(retry::never());
    // Loading the system's certificates is slow.
    let needs_tls = services.into_iter().any(|address| address.scheme() != "http");
    let builder = if needs_tls { direct } else { direct.tls_certs_only([]) };
    let built = builder.connect_timeout(CONNECT_TIMEOUT).build();
    built.map_err(|error| ExecError::Refused(format!("could not set up HTTPS: {}", root_cause(&error))))
}
