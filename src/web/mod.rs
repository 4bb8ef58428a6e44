//! The page: Daylily in a browser, on loopback.
//!
//! The `gate` admits a request, and its path names a `place`. Each view is rendered here from the engine's answers, as
//! any other client would get them. A form posts one of the `actions` to its own place and is redirected back, with
//! the number under which the result waits in `receipts`. The one script fetches live parts again and keeps what
//! is typed. A page that nobody looks at costs nothing.

mod actions;
mod address;
mod gate;
#[doc(hidden)]
pub mod place;
mod receipts;
#[doc(hidden)]
pub mod views;
mod visit;

use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
};

use anyhow::Result;
use axum::{
    Form, Router,
    extract::{DefaultBodyLimit, Path, Query, State, rejection::FormRejection},
    http::{StatusCode, header},
    middleware,
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
};
use daylily_daemon::{Error, Home};
use rustix::event::{PollFd, PollFlags, poll};
use serde::Deserialize;

use self::{
    actions::Action,
    gate::Gate,
    place::{Part, Place},
    receipts::Receipts,
    visit::Visit,
};

/// The largest preferences.md, twice and percent-encoded.
const MAX_FORM_BYTES: usize = 8 << 20;

const ASSETS: [(&str, &str, &str); 3] = [
    ("/page.css", "text/css; charset=utf-8", include_str!("assets/page.css")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("assets/page.js")),
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

pub struct Page {
    listener: TcpListener,
    gate: Gate,
}

/// What all requests share.
struct Site {
    home: Home,
    gate: Gate,
    receipts: Receipts,
    /// When this process began to serve, in milliseconds.
    started: u64,
}

#[derive(Deserialize)]
struct Parameters {
    receipt: Option<u64>,
}

impl Page {
    pub fn bind(home: &Home, port: u16) -> Result<Self> {
        let (listener, token) = address::bind(home, port)?;
        listener.set_nonblocking(true)?;
        let token = format!("{token}.{}", &daylily_daemon::random_token()?[..16]);
        Ok(Self { gate: Gate { address: listener.local_addr()?, token }, listener })
    }

    pub fn url(&self) -> String {
        format!("http://{}{}", self.gate.address, self.gate.link(Place::Overview))
    }

    /// On a thread of its own, for as long as the process lives. Nothing is set up until the first visit.
    pub fn serve(self, home: Home) -> Result<()> {
        let serve = move || {
            let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.listener, PollFlags::IN)], None));
            if let Err(error) = self.answer_visits(home) {
                tracing::error!("the page cannot be served: {error}");
            }
        };
        std::thread::Builder::new().spawn(serve).map_err(Error::no_thread)?;
        Ok(())
    }

    fn answer_visits(self, home: Home) -> std::io::Result<()> {
        let started = jiff::Timestamp::now().as_millisecond().unsigned_abs();
        // An address from before a restart must not lead to the receipt of another action.
        let site = Arc::new(Site { home, gate: self.gate, receipts: Receipts::numbered_from(started), started });
        let mut routes = Router::new()
            .route("/", get(show).post(act))
            .route("/{*path}", get(show).post(act))
            .route("/live/{*path}", get(show_part));
        for (path, content_type, content) in ASSETS {
            // Their addresses hold the time of the start, since the binary may be new then.
            let headers = [(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "private, max-age=86400")];
            routes = routes.route(path, get((headers, content)));
        }
        let app = routes
            .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
            .layer(middleware::from_fn_with_state(site.clone(), gate::guard))
            .with_state(site)
            .into_make_service_with_connect_info::<SocketAddr>();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, app).await })
    }
}

fn place_at(path: Option<Path<String>>) -> Option<Place> {
    path.map_or(Some(Place::Overview), |Path(path)| Place::parse(&path))
}

async fn show(State(site): State<Arc<Site>>, path: Option<Path<String>>, Query(given): Query<Parameters>) -> Response {
    off_thread(move || {
        let visit = match Visit::begin(site.clone(), given.receipt) {
            Ok(visit) => visit,
            Err(error) => {
                let receipt = given.receipt.and_then(|number| site.receipts.get(number));
                let page = views::without_status(&site.asset("/page.css"), &error, receipt.as_ref());
                return Ok((StatusCode::SERVICE_UNAVAILABLE, Html(page.into_string())).into_response());
            }
        };
        let place = place_at(path).ok_or_else(|| Error::Refused("there is no such page".into()));
        Ok(match place.and_then(|place| views::page(&visit, &place)) {
            Ok(page) => Html(page.into_string()).into_response(),
            Err(error) => {
                let status = match error {
                    Error::Refused(_) => StatusCode::NOT_FOUND,
                    Error::Usage(_) | Error::Failed(_) | Error::Damaged(_) => StatusCode::INTERNAL_SERVER_ERROR,
                };
                (status, Html(views::failure(&visit, &error).into_string())).into_response()
            }
        })
    })
    .await
}

async fn show_part(State(site): State<Arc<Site>>, Path(path): Path<String>) -> Response {
    let Some(part) = Part::parse(&path) else { return StatusCode::NOT_FOUND.into_response() };
    off_thread(move || {
        let shown = views::part(&Visit::begin(site, None)?, &part)?;
        Ok(shown.map_or(StatusCode::GONE.into_response(), |part| Html(part.into_string()).into_response()))
    })
    .await
}

async fn act(
    State(site): State<Arc<Site>>,
    path: Option<Path<String>>,
    form: Result<Form<Vec<(String, String)>>, FormRejection>,
) -> Response {
    let fields = match form {
        Ok(Form(fields)) => fields,
        Err(rejection) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            let why = format!(
                "This form is larger than the limit of {} MiB, so nothing was changed.\n",
                MAX_FORM_BYTES >> 20
            );
            return (rejection.status(), why).into_response();
        }
        Err(rejection) => return rejection.into_response(),
    };
    let Some(place) = place_at(path) else { return StatusCode::NOT_FOUND.into_response() };
    let action = match Action::read(fields) {
        Ok(action) => action,
        Err(error) => return (StatusCode::BAD_REQUEST, format!("This form cannot be read: {error}\n")).into_response(),
    };
    off_thread(move || {
        let receipt = action.carry_out(&site);
        Ok(Redirect::to(&format!("{}&receipt={receipt}", site.gate.link(place))).into_response())
    })
    .await
}

/// A call to the engine blocks.
async fn off_thread(work: impl FnOnce() -> Result<Response, Error> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n")).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
