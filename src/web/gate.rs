//! Who may see the page.

use std::{fmt::Display, net::SocketAddr, sync::Arc};

use axum::{
    extract::{ConnectInfo, Query, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use daylily_core::files::BlobId;
use serde::Deserialize;

use super::Site;

/// Only the binary's own script and style count, so even text that slipped through as markup could do nothing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const REFUSAL: &str = "This address lacks the key to the page. `daylily open` gives the right one.\n";

pub struct Gate {
    pub address: SocketAddr,
    /// A part that outlasts the daemon, a dot, and a part that is new at each start.
    pub token: String,
}

#[derive(Deserialize)]
struct Pass {
    token: String,
}

impl Gate {
    /// Every address holds the token, because a cookie would also go to every other port of this machine.
    pub fn link(&self, path: impl Display) -> String {
        format!("{path}?token={}", self.token)
    }

    /// The token keeps other users of the machine out. Host and Origin keep other sites out, even by DNS rebinding.
    fn admits(&self, request: &Request, peer: SocketAddr) -> bool {
        let own = [self.address.to_string(), format!("localhost:{}", self.address.port())];
        let is_ours = |name, scheme: &str| {
            request.headers().get(name).map(|given| own.iter().any(|own| *given == format!("{scheme}{own}")))
        };
        // Hashes compare in constant time.
        let whole = |token: &str| BlobId::of(token.as_bytes());
        let lasting = |token: &str| whole(token.split('.').next().unwrap_or_default());
        // Another user may have listened on the port while the daemon was stopped, and been sent a bookmark's token.
        let is_token = |pass: Query<Pass>| {
            whole(&pass.token) == whole(&self.token)
                || (lasting(&pass.token) == lasting(&self.token) && is_own_socket(peer, self.address))
        };
        Query::try_from_uri(request.uri()).is_ok_and(is_token)
            && is_ours(header::HOST, "") == Some(true)
            && is_ours(header::ORIGIN, "http://") != Some(false)
    }
}

/// Whether this user, or root, has the other end of a connection open.
fn is_own_socket(peer: SocketAddr, page: SocketAddr) -> bool {
    let spelled = |address| match address {
        SocketAddr::V4(it) => format!("{:08X}:{:04X}", u32::from_ne_bytes(it.ip().octets()), it.port()),
        SocketAddr::V6(_) => String::new(),
    };
    let (ends, own) = ([peer, page].map(spelled), rustix::process::geteuid().as_raw().to_string());
    // A socket that has been closed is listed as root's, with no inode.
    std::fs::read_to_string("/proc/net/tcp").unwrap_or_default().lines().any(|row| {
        matches!(row.split_whitespace().collect::<Vec<_>>()[..], [_, from, to, _, _, _, _, user, _, inode, ..]
            if ends == [from, to] && [&own, "0"].contains(&user) && inode != "0")
    })
}

pub(super) async fn guard(
    State(site): State<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match site.gate.admits(&request, peer) {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, REFUSAL).into_response(),
    };
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        // With `no-referrer`, a browser would not name the page's own origin either.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
