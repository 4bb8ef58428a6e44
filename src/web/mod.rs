//! The page: the inbox in a browser, on loopback.

mod page;

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::Arc,
};

use anyhow::{Context, Result};
use axum::{
    Form, Router,
    extract::{Query, Request as HttpRequest, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use daylily_core::{files::BlobId, id::ReviewId};
use daylily_daemon::{
    Client, Error, Home,
    api::{Done, Request, Status},
};
use serde::Deserialize;

/// No script runs and nothing is fetched, so even text that slipped through as markup could do nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'";

pub struct Page {
    listener: TcpListener,
    gate: Gate,
}

struct Gate {
    address: SocketAddr,
    token: String,
}

#[derive(Deserialize)]
struct Pass {
    token: String,
}

#[derive(Deserialize)]
struct Choice {
    id: ReviewId,
    answer: Answer,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Approve,
    AcceptChanges,
    Reject,
}

impl Page {
    pub fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
            format!("could not open port {port}; choose another, or 0 for any, under [web] in config.toml")
        })?;
        listener.set_nonblocking(true)?;
        Ok(Self { gate: Gate { address: listener.local_addr()?, token: daylily_daemon::random_token()? }, listener })
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.gate.address, self.gate.token)
    }

    /// On a thread of its own, for as long as the process lives.
    pub fn serve(self, home: Home) -> Result<()> {
        let routes = Router::new().route(
            "/",
            get(|State(home)| answer(home, None)).post(|State(home), Form(choice)| answer(home, Some(choice))),
        );
        let app = routes.with_state(home).layer(middleware::from_fn_with_state(Arc::new(self.gate), guard));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::spawn(move || {
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, app).await })
        });
        Ok(())
    }
}

impl Gate {
    /// The token keeps other users of the machine out. Host and Origin keep other sites out, even by DNS rebinding.
    fn admits(&self, request: &HttpRequest) -> bool {
        let own = [self.address.to_string(), format!("localhost:{}", self.address.port())];
        let is_ours = |name, scheme: &str| {
            request.headers().get(name).map(|given| own.iter().any(|own| *given == format!("{scheme}{own}")))
        };
        // Hashes compare in constant time.
        let is_token = |pass: Query<Pass>| BlobId::of(pass.token.as_bytes()) == BlobId::of(self.token.as_bytes());
        Query::try_from_uri(request.uri()).is_ok_and(is_token)
            && is_ours(header::HOST, "") == Some(true)
            && is_ours(header::ORIGIN, "http://") != Some(false)
    }
}

async fn guard(State(gate): State<Arc<Gate>>, request: HttpRequest, next: Next) -> Response {
    if !gate.admits(&request) {
        return (StatusCode::FORBIDDEN, "Open the address that `daylily status` shows.\n").into_response();
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, next.run(request).await).into_response()
}

async fn answer(home: Home, choice: Option<Choice>) -> Response {
    match tokio::task::spawn_blocking(move || render(Client::new(home), choice)).await {
        Ok(Ok(page)) => Html(page).into_response(),
        Ok(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn render(mut client: Client, choice: Option<Choice>) -> Result<String, Error> {
    let request = choice.map(|Choice { id, answer }| match answer {
        Answer::Approve => Request::Approve { id, accept_changes: false },
        Answer::AcceptChanges => Request::Approve { id, accept_changes: true },
        Answer::Reject => Request::Reject { id, reason: None },
    });
    let messages = request
        .map(|request| client.call::<Done>(request).map_or_else(|error| vec![error.to_string()], |done| done.messages));
    let status: Status = client.call(Request::Status)?;
    let items =
        status.waiting.iter().map(|item| client.call(Request::Review(item.id))).collect::<Result<Vec<_>, _>>()?;
    Ok(page::inbox(&status, &items, &messages.unwrap_or_default()).into_string())
}
