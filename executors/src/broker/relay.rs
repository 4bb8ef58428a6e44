//! HTTP to a granted host. A live run and the server see each other's messages as they are, and a copy is recorded.

use std::{
    io,
    sync::{Arc, Mutex},
};

use daylily_core::{
    network::{HTTP_PORT, HTTPS_PORT, NotRecorded, Protocol},
    procedure::adapter::Input,
    run::{Answer, Exchange},
    words::root_cause,
};
use http_body_util::{BodyExt, Either, Full};
use hyper::{
    HeaderMap, Request, StatusCode,
    body::{Bytes, Incoming},
    client::conn::http1::{Builder as ClientBuilder, SendRequest},
    header::{self, HeaderValue},
    http::uri::Authority,
    server::conn::http1::Builder as ServerBuilder,
    service::service_fn,
};
use hyper_util::rt::TokioIo;

use super::{
    ServerState, Source,
    routes::Route,
    server::{MAX_RECORDED, MAX_REQUESTS, Refusal, end_to_end, kept},
    sniff::Stream,
    tee::{Copy, GZIP_MAGIC, Tee, gunzip, gzip},
    tunnel,
    upstream::{NoTls, Upstream},
};

type Response = hyper::Response<Either<Tee, Full<Bytes>>>;

/// One client's connection. An error closes it with no answer, as a script would otherwise take the broker's words for
/// the server's.
pub struct Relay {
    state: Arc<ServerState>,
    route: Route,
    tls_name: Option<String>,
    /// The connection to the server, before its first request and after it.
    unused: Mutex<Option<Stream>>,
    idle: Mutex<Option<SendRequest<Tee>>>,
}

impl Relay {
    pub fn new(state: Arc<ServerState>, route: Route, server: Option<Stream>, tls_name: Option<String>) -> Self {
        Self { state, route, tls_name, unused: Mutex::new(server), idle: Mutex::default() }
    }

    pub async fn serve(self, client: Stream) -> io::Result<()> {
        let mut builder = ServerBuilder::new();
        builder.preserve_header_case(true).auto_date_header(false).half_close(true);
        let connection = builder.serve_connection(TokioIo::new(client), service_fn(|request| self.answer(request)));
        connection.with_upgrades().await.map_err(io::Error::other)
    }

    async fn answer(&self, mut request: Request<Incoming>) -> io::Result<Response> {
        let state = &self.state;
        let protocol = if self.tls_name.is_some() { Protocol::Https } else { Protocol::Http };
        let is_admitted = |host: &HeaderValue| {
            Authority::try_from(host.as_bytes()).is_ok_and(|host| state.admits_name(&self.route, host.host(), protocol))
        };
        if request.uri().authority().is_some() || !request.headers().get_all(header::HOST).iter().all(is_admitted) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let exchange = self.exchange(&request);
        let (place, upgrade) = (state.record_if_room(&exchange), hyper::upgrade::on(&mut request));
        let (keeper, is_packed) = (state.clone(), encoding(request.headers()) == "gzip");
        let request = request.map(|body| Tee::new(body, move |copy| keeper.keep_request(place, copy, is_packed)));
        let Some(upstream) = &state.upstream else { return self.replay(request, exchange, place).await };

        let mut response = self.send(upstream, request, place).await?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            state.settle(place, Answer::NotRecorded(NotRecorded::NotHttp), true);
            let (state, route, other) = (state.clone(), self.route.clone(), hyper::upgrade::on(&mut response));
            tokio::spawn(async move {
                let (client, server) = (TokioIo::new(upgrade.await.ok()?), TokioIo::new(other.await.ok()?));
                tunnel::splice(&state, &route, Box::new(client), Box::new(server), NotRecorded::NotHttp).await.ok()
            });
            return Ok(response.map(|_| Either::Right(Full::default())));
        }
        let (keeper, status, headers) = (state.clone(), response.status(), response.headers().clone());
        let keep = move |copy: &mut Copy| keeper.answer_from(status, &headers, copy);
        let input = Input::answers_to(&exchange.service, &exchange.target);
        let keeper = state.clone();
        if !status.is_success() || !state.has_adapter_for(&input) {
            let tee = |body| Either::Left(Tee::new(body, move |copy| keeper.settle(place, keep(copy), true)));
            return Ok(response.map(tee));
        }
        // An adapter needs the whole answer before the script gets any of it.
        let (sender, whole) = tokio::sync::oneshot::channel();
        drain(Tee::new(response.into_body(), move |copy| _ = sender.send(keep(copy)))).await;
        let answer = whole.await.map_err(io::Error::other)?;
        state.settle(place, answer.clone(), true);
        self.give(answer, &exchange)
    }

    /// As a URL has it.
    fn host(&self) -> String {
        let (address, usual) = (&self.route.address, if self.tls_name.is_some() { HTTPS_PORT } else { HTTP_PORT });
        if address.port == usual { address.bracketed_host() } else { address.to_string() }
    }

    fn exchange(&self, request: &Request<Incoming>) -> Exchange {
        let (scheme, host) = (if self.tls_name.is_some() { "https" } else { "http" }, self.host());
        Exchange {
            address: format!("{scheme}://{host}").parse().ok(),
            target: request.uri().to_string(),
            headers: end_to_end(request.headers()),
            ..Exchange::new(request.method().as_str(), &host, self.state.blobs.put(Vec::new()))
        }
    }

    async fn send(
        &self,
        upstream: &Upstream,
        mut request: Request<Tee>,
        place: Option<usize>,
    ) -> io::Result<hyper::Response<Incoming>> {
        let failed = |error: io::Error, sent| {
            self.state.settle(place, Answer::Error(root_cause(&error)), sent);
            error
        };
        offer_only_gzip(request.headers_mut());
        if let Some(proxy) = upstream.proxy(&self.route, false).filter(|_| self.tls_name.is_none()) {
            let whole = format!("http://{}{}", self.host(), request.uri());
            *request.uri_mut() = whole.parse().map_err(io::Error::other)?;
            request.headers_mut().extend(proxy.basic_auth().map(|it| (header::PROXY_AUTHORIZATION, it.clone())));
        }
        let mut sender = self.sender(upstream).await.map_err(|error| failed(error, false))?;
        self.state.mark_sending(place)?;
        let response = sender.send_request(request).await.map_err(|error| failed(io::Error::other(error), true))?;
        if let Ok(mut idle) = self.idle.lock() {
            *idle = Some(sender);
        }
        Ok(response)
    }

    /// The client cannot see that the server has closed an idle connection, so the broker makes the new one.
    async fn sender(&self, upstream: &Upstream) -> io::Result<SendRequest<Tee>> {
        if let Some(mut sender) = take(&self.idle)
            && sender.ready().await.is_ok()
        {
            return Ok(sender);
        }
        let server = match (take(&self.unused), &self.tls_name) {
            (Some(server), _) => server,
            (None, None) => upstream.open(&self.route, false).await?,
            (None, Some(name)) => {
                let server = upstream.open(&self.route, true).await?;
                upstream.secure(server, name, true).await.map_err(|NoTls(_, error)| error)?
            }
        };
        let handshake = ClientBuilder::new().preserve_header_case(true).handshake(TokioIo::new(server));
        let (sender, connection) = handshake.await.map_err(io::Error::other)?;
        tokio::spawn(connection.with_upgrades());
        Ok(sender)
    }

    async fn replay(&self, request: Request<Tee>, mut asked: Exchange, place: Option<usize>) -> io::Result<Response> {
        drain(request.into_body()).await;
        let state = &self.state;
        asked.body = place.map_or(asked.body, |place| state.log().exchanges[place].body);
        let answer = state.recorded_answer(&asked)?;
        state.settle(place, answer.clone(), false);
        self.give(answer, &asked)
    }

    fn give(&self, answer: Answer, asked: &Exchange) -> io::Result<Response> {
        let answer = self.state.adapted(&Input::answers_to(&asked.service, &asked.target), answer);
        let Answer::Response { status, headers, body } = answer.map_err(|Refusal(_, why)| io::Error::other(why))?
        else {
            return Err(io::ErrorKind::NotConnected.into());
        };
        let mut response = hyper::Response::builder().status(status);
        for (name, value) in &headers {
            response = response.header(name, value);
        }
        let mut body = self.state.blobs.get(body)?;
        let was_unpacked = response.headers_ref().is_some_and(|headers| encoding(headers) == "gzip");
        if was_unpacked && !body.is_empty() && !body.starts_with(&GZIP_MAGIC) {
            body = gzip(&body)?.into();
        }
        response.body(Either::Right(Full::new(body))).map_err(io::Error::other)
    }
}

impl ServerState {
    /// Past the limit requests go on unrecorded, and one entry stands for them all.
    fn record_if_room(&self, exchange: &Exchange) -> Option<usize> {
        let mut log = self.log();
        if log.exchanges.len() < MAX_REQUESTS {
            log.exchanges.push(exchange.clone());
            return Some(log.exchanges.len() - 1);
        }
        let rest = Exchange {
            answer: Answer::NotRecorded(NotRecorded::TooMany),
            sent: matches!(self.source, Source::Live { .. }),
            ..Exchange::new(&exchange.method, &exchange.service, exchange.body)
        };
        if !log.exchanges.contains(&rest) {
            log.exchanges.push(rest);
        }
        None
    }

    /// A large upload is kept as its hash, which is enough to compare it.
    fn keep_request(&self, place: Option<usize>, copy: &mut Copy, is_packed: bool) {
        let Some(place) = place else { return };
        let bytes = copy.bytes.take().and_then(|bytes| if is_packed { gunzip(&bytes) } else { Some(bytes) });
        let summary = || format!("{} bytes, with the hash {:.32}\n", copy.size, copy.hash.finalize().to_hex()).into();
        let body = self.blobs.put(bytes.filter(|bytes| self.has_room_for(bytes)).unwrap_or_else(summary));
        self.log().exchanges[place].body = body;
    }

    /// Text is kept unpacked, so that it can be searched for credentials, learned from and shown.
    fn answer_from(&self, status: StatusCode, headers: &HeaderMap, copy: &mut Copy) -> Answer {
        let Some(bytes) = copy.bytes.take() else { return Answer::NotRecorded(NotRecorded::TooLarge) };
        if !copy.is_whole {
            return Answer::Error(format!("the answer, {}, was cut off", status.as_u16()));
        }
        let body = match &*encoding(headers) {
            _ if bytes.is_empty() => bytes,
            "" | "identity" => bytes,
            "gzip" => match gunzip(&bytes) {
                Some(plain) if str::from_utf8(&plain).is_ok() && !plain.is_empty() => plain,
                Some(_) => bytes,
                None => return Answer::NotRecorded(NotRecorded::TooLarge),
            },
            _ => return Answer::NotRecorded(NotRecorded::Encoding),
        };
        if !self.has_room_for(&body) {
            return Answer::NotRecorded(NotRecorded::TooLarge);
        }
        Answer::Response { status: status.as_u16(), headers: kept(headers, &body), body: self.blobs.put(body) }
    }

    fn has_room_for(&self, bytes: &[u8]) -> bool {
        let mut log = self.log();
        let total = Some(log.bytes + bytes.len() as u64).filter(|total| *total <= MAX_RECORDED.0);
        total.map(|total| log.bytes = total).is_some()
    }
}

fn take<T>(slot: &Mutex<Option<T>>) -> Option<T> {
    slot.lock().ok()?.take()
}

async fn drain(mut body: Tee) {
    while let Some(Ok(_)) = body.frame().await {}
}

fn encoding(headers: &HeaderMap) -> String {
    headers
        .get(header::CONTENT_ENCODING)
        .map(|it| String::from_utf8_lossy(it.as_bytes()).to_lowercase())
        .unwrap_or_default()
}

/// Of the encodings, the broker can only read gzip.
fn offer_only_gzip(headers: &mut HeaderMap) {
    if let Some(offer) = headers.get_mut(header::ACCEPT_ENCODING) {
        let has_gzip = offer.to_str().is_ok_and(|offers| offers.split(',').any(|offer| offer.trim() == "gzip"));
        *offer = HeaderValue::from_static(if has_gzip { "gzip" } else { "identity" });
    }
}
