//! The page's port and token. They outlast the daemon, so that a bookmark and an open tab keep working.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener},
};

use anyhow::{Context, Result};
use daylily_daemon::{Home, random_token, write_private};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Address {
    port: u16,
    token: String,
}

/// Returns the listener and the token. With a `port` of 0, it takes the last one again if that is free.
pub fn bind(home: &Home, port: u16) -> Result<(TcpListener, String)> {
    let (path, listen) = (home.state.join("page.json"), |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)));
    let last = fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Address>(&json).ok());
    // Whoever has the old port now may have been sent the old token, so the two are only ever kept together.
    let kept =
        last.filter(|last| [0, last.port].contains(&port)).and_then(|last| Some((listen(last.port).ok()?, last.token)));
    if let Some(kept) = kept {
        return Ok(kept);
    }
    let _ = fs::remove_file(&path);
    let listener = listen(port).with_context(|| {
        format!("could not open port {port}; choose another, or 0 for any, under [web] in config.toml")
    })?;
    let address = Address { port: listener.local_addr()?.port(), token: random_token()? };
    // A full disk must not keep the daemon from starting.
    if let Err(error) = write_private(&path, &serde_json::to_vec(&address)?) {
        tracing::warn!(
            "the page will have another address after a restart: could not write {}: {error}",
            path.display()
        );
    }
    Ok((listener, address.token))
}
