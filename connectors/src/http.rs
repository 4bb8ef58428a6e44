//! What all connections to the outside have in common.

use std::{future::poll_fn, pin::pin, task::Poll, time::Duration};

use daylily_core::{cancel::CancelToken, words::root_cause};
use reqwest::{Client, ClientBuilder};
use url::Url;

use crate::{
    ConnectorError,
    error::{Context, Result},
};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const USER_AGENT: &str = concat!("daylily/", env!("CARGO_PKG_VERSION"));

/// A client for these addresses. It makes one attempt, follows no redirect and uses no proxy, so a credential goes
/// to its own service and nowhere else.
pub fn client<'a>(addresses: impl IntoIterator<Item = &'a Url>) -> Result<Client> {
    client_with(addresses, |builder| builder)
}

pub fn client_with<'a>(
    addresses: impl IntoIterator<Item = &'a Url>,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client> {
    build(addresses, |builder| adjust(builder.no_proxy()))
}

/// The same, but HTTPS follows `HTTPS_PROXY` and `NO_PROXY`. A proxy only tunnels it, and so sees no credential.
pub fn proxied_client(address: &Url) -> Result<Client> {
    proxied_client_with(address, |builder| builder)
}

pub fn proxied_client_with(address: &Url, adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<Client> {
    if address.scheme() == "https" { build([address], adjust) } else { client_with([address], adjust) }
}

fn build<'a>(
    addresses: impl IntoIterator<Item = &'a Url>,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client> {
    // It fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds with only a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT);
    if addresses.into_iter().all(|address| address.scheme() == "http") {
        builder = builder.tls_certs_only([]); // Loading the system's certificates is slow.
    }
    adjust(builder).build().map_err(|error| ConnectorError(format!("could not set up HTTPS: {}", root_cause(&error))))
}

/// Runs `work` on this thread. `None` if the token was cancelled first.
pub fn wait_for<T>(cancel: &CancelToken, work: impl Future<Output = T>) -> Result<Option<T>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().trying("start a connection")?;
    // Cancelling drops the sender, which wakes this thread. Nothing else does while the work waits.
    let (sender, cancelled) = tokio::sync::oneshot::channel::<()>();
    let _guard = cancel.drop_on_cancel(sender);
    let result = runtime.block_on(async {
        let (mut cancelled, mut work) = (pin!(cancelled), pin!(work));
        poll_fn(|context| match cancelled.as_mut().poll(context) {
            Poll::Ready(_) => Poll::Ready(None),
            Poll::Pending => work.as_mut().poll(context).map(Some),
        })
        .await
    });
    // A name look-up that hangs must not be waited for.
    runtime.shutdown_background();
    Ok(result)
}
