//! Reaching the server, with NATS's own credentials and TLS.

use std::time::Duration;

use async_nats::{Client, ConnectOptions, Event};
use daylily_core::{cancel::CancelToken, config::Fleet, files::UserPath, machine::Machine, words::root_cause};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    ConnectorError,
    error::{Context, Result},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Each heartbeat waits for an answer, so pings would only wake the daemon.
const PING_INTERVAL: Duration = Duration::from_secs(24 * 3600);

pub fn options(settings: &Fleet, machine: &dyn Machine, cancel: &CancelToken) -> Result<ConnectOptions> {
    let path = |path: &UserPath| path.resolve(machine.home());
    let (user, in_url) = settings.login();
    let kept = settings.password.as_ref().map(|source| machine.fetch_secret(source, cancel)).transpose()?;
    let options = ConnectOptions::new().connection_timeout(CONNECT_TIMEOUT).ping_interval(PING_INTERVAL);
    let mut options = match (user, kept.map(|secret| secret.expose().to_owned()).or(in_url)) {
        (Some(user), Some(password)) => options.user_and_password(user, password),
        (None, Some(token)) => options.token(token),
        (_, None) => options,
    };
    if let Some(file) = &settings.credentials {
        let text = std::fs::read_to_string(path(file)).trying(format!("read {file}"))?;
        options = options.credentials(&text).trying(format!("use {file}"))?;
    }
    if let Some(authority) = &settings.tls_ca {
        options = options.add_root_certificates(path(authority)).require_tls(true);
    }
    if let Some((certificate, key)) = settings.tls_cert.as_ref().zip(settings.tls_key.as_ref()) {
        options = options.add_client_certificate(path(certificate), path(key)).require_tls(true);
    }
    // The server names its cluster's other members, which the user has not.
    Ok(options.ignore_discovered_servers())
}

/// `on_loss` hears when the connection is lost. The caller then drops the client, which would reconnect by itself.
pub async fn connect(settings: &Fleet, options: ConnectOptions, on_loss: UnboundedSender<()>) -> Result<Client> {
    let options = options.event_callback(move |event| {
        if matches!(event, Event::Disconnected | Event::Closed) {
            let _ = on_loss.send(());
        }
        std::future::ready(())
    });
    let address = format!("{}://{}:{}", settings.url.scheme(), settings.server(), settings.url.port().unwrap_or(4222));
    let failed = |error| ConnectorError(format!("could not reach {}: {}", settings.server(), root_cause(&error)));
    options.connect(address).await.map_err(failed)
}
