//! `CONNECT` to a granted host. What passes is encrypted, so it is neither recorded nor replayable.

use base64::{Engine, prelude::BASE64_STANDARD};
use daylily_core::run::{Answer, Exchange};
use hyper::{Request, StatusCode, body::Incoming, header::PROXY_AUTHORIZATION};
use hyper_util::rt::TokioIo;
use tokio::{io::copy_bidirectional, net::TcpStream, time::timeout};

use super::{
    ServerState, Source,
    client::CONNECT_TIMEOUT,
    server::{Refusal, Response},
};

const MAX_REFUSED_HOSTS: usize = 8;

pub(super) async fn open(request: Request<Incoming>, state: &ServerState) -> Result<Response, Refusal> {
    let expected = format!("Basic {}", BASE64_STANDARD.encode(format!("run:{}", state.token)));
    if request.headers().get(PROXY_AUTHORIZATION).is_none_or(|given| given != &expected) {
        // Some clients send their password only when they are asked for it.
        let challenge = hyper::Response::builder().status(407).header("proxy-authenticate", "Basic realm=\"daylily\"");
        return Ok(challenge.body(Default::default()).map_err(std::io::Error::other)?);
    }
    let asked = request.uri().authority().map_or("", |authority| authority.as_str()).to_lowercase();
    let with_port = |host: &String| if host.contains(':') { host.clone() } else { format!("{host}:443") };
    if !state.hosts.iter().any(|host| with_port(host).eq_ignore_ascii_case(&asked)) {
        let refused = &mut state.log().refused_hosts;
        refused.extend((refused.len() < MAX_REFUSED_HOSTS).then(|| asked.clone()));
        return Err(Refusal(StatusCode::FORBIDDEN, format!("{asked} is not among the granted hosts")));
    }

    let exchange = Exchange {
        service: asked.clone(),
        address: None,
        method: request.method().to_string(),
        target: String::new(),
        headers: Vec::new(),
        body: state.blobs.put(&[])?,
        answer: Answer::Unrecorded,
        sent: false,
    };
    let place = state.record(exchange, 0)?;
    let Source::Live { before_sending, .. } = &state.source else {
        return Err(Refusal(StatusCode::BAD_GATEWAY, "nothing is sent in a dry run".into()));
    };
    state.mark_sending(place, before_sending)?;
    let connected = timeout(CONNECT_TIMEOUT, TcpStream::connect(&asked)).await;
    let mut remote = connected.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
        state.settle(place, Answer::Error(error.to_string()), false);
        Refusal(StatusCode::BAD_GATEWAY, error.to_string())
    })?;
    state.settle(place, Answer::Tunnel, true);
    tokio::spawn(async move {
        if let Ok(local) = hyper::upgrade::on(request).await {
            let _ = copy_bidirectional(&mut TokioIo::new(local), &mut remote).await;
        }
    });
    Ok(Response::default())
}
