//! The server for a run's services, and for the model of a specialist.

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use daylily_core::{
    procedure::{adapter::Input, service_variable},
    run::{Answer, Exchange},
    units::Size,
};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{
    Request, StatusCode,
    body::{Bytes, Incoming},
    header::HeaderMap,
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, sync::Semaphore};

use super::{ServerState, Source, forward, recordings::revealed, target};

pub const MAX_BODY: Size = Size::mebibytes(16);
pub const MAX_RECORDED: Size = Size::mebibytes(256);
pub const MAX_REQUESTS: usize = 1_000;
const MAX_CONNECTIONS: usize = 16;

/// About one connection or one encoding, and not about what is being asked or answered.
const TRANSPORT_HEADERS: &[&str] = &[
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub type Response = hyper::Response<Full<Bytes>>;

/// An answer of the broker's own.
pub struct Refusal(pub StatusCode, pub String);

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

pub async fn accept(listener: std::net::TcpListener, state: Arc<ServerState>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, places) = (TcpListener::from_std(listener)?, Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let state = state.clone();
        tokio::spawn(async move {
            let service = service_fn(|request| async { Ok::<_, Infallible>(answer(request, &state).await) });
            // Without keep-alive, an idle connection never holds a place that a waiting one needs.
            let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
            let _ = connection.await;
            drop(place);
        });
    }
    Ok(())
}

async fn answer(request: Request<Incoming>, state: &ServerState) -> Response {
    let is_for_model = request.uri().path().strip_prefix('/') == Some(&state.token);
    let answered = if is_for_model { attend(request, state).await } else { serve(request, state).await };
    answered.unwrap_or_else(|Refusal(status, why)| {
        let mut response = Response::new(format!("daylily: {why}\n").into());
        *response.status_mut() = status;
        response
    })
}

async fn read_body(body: Incoming) -> Result<Bytes, Refusal> {
    let body = Limited::new(body, MAX_BODY.0 as usize).collect().await;
    Ok(body.map_err(|_| Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("a request may hold {MAX_BODY}")))?.to_bytes())
}

async fn attend(request: Request<Incoming>, state: &ServerState) -> Result<Response, Refusal> {
    let (tool_proxy, cancel) =
        state.tool_proxy.clone().ok_or_else(|| Refusal(StatusCode::FORBIDDEN, "this run has no model".into()))?;
    let call = serde_json::from_slice(&read_body(request.into_body()).await?).map_err(io::Error::from)?;
    let reply = tokio::task::spawn_blocking(move || tool_proxy.attend(call, &cancel)).await.map_err(io::Error::from)?;
    Ok(Response::new(serde_json::to_vec(&reply).map_err(io::Error::from)?.into()))
}

async fn serve(request: Request<Incoming>, state: &ServerState) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let asked = head.uri.path_and_query().map_or("", |asked| asked.as_str());
    let (name, service, target) = (state.services.iter())
        .find_map(|(name, service)| {
            let target = target::after(&format!("/{}/{}", state.token, service_variable(name)), asked)?;
            Some((name, service, target))
        })
        .ok_or_else(|| Refusal(StatusCode::FORBIDDEN, "that is not a service that this run is granted".into()))?;
    let url = target::url_below(&service.address, target)
        .ok_or_else(|| Refusal(StatusCode::FORBIDDEN, format!("that path leads out of {}", service.address)))?;
    let body = read_body(body).await?;

    let exchange = Exchange {
        address: Some(service.address.clone()),
        target: target.to_owned(),
        headers: end_to_end(&head.headers),
        ..Exchange::new(head.method.as_str(), name, state.blobs.put(body.clone()))
    };
    let place = Some(state.record(exchange.clone(), body.len())?);
    let (answer, sent) = match &state.client {
        None => (state.recorded_answer(&exchange)?, false),
        Some(client) => {
            state.mark_sending(place)?;
            let request = client.request(head.method, url).body(body);
            forward::send(request, &exchange.headers, service.credential.as_ref(), state).await
        }
    };
    state.settle(place, answer.clone(), sent);
    respond(&state.adapted(&Input::answers_to(name, target), answer)?, state, name)
}

impl ServerState {
    /// Returns the exchange's place in the log.
    fn record(&self, exchange: Exchange, bytes: usize) -> Result<usize, Refusal> {
        let mut log = self.log();
        log.bytes += bytes as u64;
        if log.exchanges.len() >= MAX_REQUESTS || log.bytes > MAX_RECORDED.0 {
            let why = format!("a run may make {MAX_REQUESTS} requests, with {MAX_RECORDED} in all");
            return Err(Refusal(StatusCode::TOO_MANY_REQUESTS, why));
        }
        log.exchanges.push(exchange);
        Ok(log.exchanges.len() - 1)
    }

    pub(super) fn announce_sending(&self) -> io::Result<()> {
        match &self.source {
            Source::Live { before_sending, .. } if before_sending() => Ok(()),
            _ => Err(io::Error::other("the request could not be recorded, so it was not sent")),
        }
    }

    /// If the run ends before [`Self::settle`], this is what stays on record.
    pub(super) fn mark_sending(&self, place: Option<usize>) -> io::Result<()> {
        self.announce_sending()?;
        self.settle(place, Answer::Error("no answer came; its outcome is unknown".into()), true);
        Ok(())
    }

    pub(super) fn settle(&self, place: Option<usize>, answer: Answer, sent: bool) {
        let mut log = self.log();
        if let Some(exchange) = place.and_then(|place| log.exchanges.get_mut(place)) {
            (exchange.answer, exchange.sent) = (answer, sent);
        }
    }

    /// Where the answer repeats a credential from the request's target, the script gets its own value back.
    pub(super) fn recorded_answer(&self, asked: &Exchange) -> io::Result<Answer> {
        let Source::Recorded(recordings) = &self.source else { return Ok(Answer::Unrecorded) };
        let Some(mut recorded) = recordings.lock().ok().and_then(|mut all| all.take(asked)) else {
            return Ok(Answer::Unrecorded);
        };
        if let (true, Answer::Response { body, .. }) = (recorded.is_redacted, &mut recorded.answer) {
            self.log().has_given_stand_ins = true;
            if let Ok(text) = String::from_utf8(self.blobs.get(*body)?.into()) {
                let revealed = revealed(&recorded.target, &asked.target).into_iter();
                *body = self.blobs.put(revealed.fold(text, |text, (stand_in, value)| text.replace(stand_in, value)));
            }
        }
        Ok(recorded.answer)
    }
}

fn respond(answer: &Answer, state: &ServerState, service: &str) -> Result<Response, Refusal> {
    let (status, headers, body) = match answer {
        Answer::Response { status, headers, body } => (status, headers, body),
        Answer::Error(error) => return Err(Refusal(StatusCode::BAD_GATEWAY, error.clone())),
        _ => return Err(Refusal(StatusCode::BAD_GATEWAY, "not sent, and no recording answers this request".into())),
    };
    let mut response = hyper::Response::builder().status(*status);
    let (address, local) = (&state.services[service].address, state.local_url(service));
    for (name, value) in headers {
        response = response.header(name, target::rerouted(address, &local, name, value).as_ref().unwrap_or(value));
    }
    response.body(state.blobs.get(*body)?.into()).map_err(|error| Refusal(StatusCode::BAD_GATEWAY, error.to_string()))
}

pub fn end_to_end(headers: &HeaderMap) -> Vec<(String, String)> {
    let kept = headers.iter().filter(|(name, _)| !TRANSPORT_HEADERS.contains(&name.as_str()));
    kept.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())).collect()
}

/// An answer's headers. The answer to HEAD gives a length with no body.
pub fn kept(headers: &HeaderMap, body: &[u8]) -> Vec<(String, String)> {
    let length = headers.get("content-length").and_then(|length| length.to_str().ok()).filter(|_| body.is_empty());
    end_to_end(headers)
        .into_iter()
        .chain(length.map(|length| ("content-length".to_owned(), length.to_owned())))
        .collect()
}
