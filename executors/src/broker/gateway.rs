//! Where the supervisor brings every connection that a run makes. Each is refused, tunnelled, or read as HTTP.

use std::{io, sync::Arc, time::Duration};

use daylily_core::{
    network::{Endpoint, HTTPS_PORT, NotRecorded, Protocol},
    run::{Answer, Exchange},
};
use rustix::io::Errno;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use super::{
    ServerState, Source,
    relay::Relay,
    routes::{Admission, Route, is_localhost},
    sniff::{Hello, Opening, Sniffer, Stream},
    tunnel,
    upstream::{NoTls, Upstream, dial},
};
use crate::sandbox::{Introduction, is_listened_on};

pub const MAX_CONNECTIONS: usize = 256;
/// A client that says nothing for so long is taken to wait for the server's greeting.
const SILENCE: Duration = Duration::from_secs(2);
const LINGER: Duration = Duration::from_secs(2);
const INTRODUCTION_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn accept(listener: std::net::TcpListener, state: Arc<ServerState>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    loop {
        let Ok((client, _)) = listener.accept().await else {
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        // To wait for a place would stall a client whose one thread holds all the others.
        let Ok(place) = state.places.clone().try_acquire_owned() else {
            state.log().remark(format!("a connection was refused, since {MAX_CONNECTIONS} were open"));
            continue;
        };
        let state = state.clone();
        tokio::spawn(async move {
            let _ = attend(client, state).await;
            drop(place);
        });
    }
}

/// A script may write its last bytes and end at once. They would still have arrived, so they must here too.
pub async fn drained(state: &ServerState) {
    let _ = timeout(LINGER, state.places.acquire_many(MAX_CONNECTIONS as u32)).await;
}

async fn attend(mut client: TcpStream, state: Arc<ServerState>) -> io::Result<()> {
    let introduction = timeout(INTRODUCTION_TIMEOUT, read_introduction(&mut client)).await??;
    if introduction.key != state.key {
        return Ok(());
    }
    client.set_nodelay(true)?;
    let route = state.routes.find(&introduction.address);
    let is_own_page = route.ip.is_some_and(is_localhost) && route.address.port == state.page_port;
    let caller = Caller { state: &state, route: &route };
    match (route.admission, &state.source) {
        _ if is_own_page => {
            state.log().remark(format!("it was kept from {}, which is Daylily's own page", route.address));
            refuse(client, Errno::ACCESS).await
        }
        (Admission::Socket, _) => caller.pass_raw(client).await,
        (Admission::Host, _) | (Admission::Stranger, Source::Live { admits_all: true, .. }) => {
            caller.admit(client).await
        }
        (Admission::Stranger, _) => caller.turn_away(client).await,
    }
}

async fn read_introduction(client: &mut TcpStream) -> io::Result<Introduction> {
    let mut json = vec![0; client.read_u16().await?.into()];
    client.read_exact(&mut json).await?;
    Ok(serde_json::from_slice(&json)?)
}

/// The supervisor makes this byte the result of the run's `connect`.
async fn refuse(mut client: TcpStream, error: Errno) -> io::Result<()> {
    client.write_u8(error.raw_os_error() as u8).await
}

async fn welcome(mut client: TcpStream) -> io::Result<Sniffer> {
    client.write_u8(0).await?;
    Ok(Sniffer::new(Box::new(client)))
}

#[derive(Clone, Copy)]
struct Caller<'a> {
    state: &'a Arc<ServerState>,
    route: &'a Route,
}

impl<'a> Caller<'a> {
    async fn pass_raw(self, client: TcpStream) -> io::Result<()> {
        if self.upstream().is_none() {
            self.state.note_connection(self.route, Answer::Unrecorded);
            return refuse(client, Errno::CONNREFUSED).await;
        }
        match dial(self.route).await {
            Ok(server) => self.tunnel(welcome(client).await?.rewound(), Box::new(server), NotRecorded::Socket).await,
            Err(error) => self.unreachable(client, &error).await,
        }
    }

    /// In a trial the client is heard out first, since what it speaks decides which grant it needs.
    async fn turn_away(self, client: TcpStream) -> io::Result<()> {
        let (state, address) = (self.state, &self.route.address);
        state.log().refuse(address, None);
        // A script that waits for a server of its own must not be told that it is up.
        let is_vacant = || self.route.ip.is_some_and(is_localhost) && !is_listened_on("/proc/self", address.port);
        if !state.is_trial || is_vacant() || state.log().refused.get(address).is_some_and(Option::is_some) {
            return refuse(client, Errno::ACCESS).await;
        }
        let mut client = welcome(client).await?;
        let protocol = match timeout(SILENCE, client.opening()).await {
            Ok(Opening::Http) => Protocol::Http,
            Ok(Opening::Tls(hello)) => {
                let Ok(mut inner) = self.decrypt(client, &hello).await else {
                    state.log().refuse(address, Some(Protocol::Tls));
                    return Ok(());
                };
                let is_http = timeout(SILENCE, inner.opening()).await == Ok(Opening::Http);
                state.log().refuse(address, Some(if is_http { Protocol::Https } else { Protocol::Tls }));
                return Ok(());
            }
            _ => Protocol::Other,
        };
        state.log().refuse(address, Some(protocol));
        Ok(())
    }

    async fn admit(self, client: TcpStream) -> io::Result<()> {
        let (state, route) = (self.state, self.route);
        let Some(upstream) = self.upstream() else {
            // A client that is cut off tries again for minutes, and one that is refused gives up.
            let has_asked = |it: &Exchange| {
                it.answer == Answer::Unrecorded && Endpoint::granted_by(&it.service).contains(&route.address)
            };
            let is_retry = state.is_trial && state.log().exchanges.iter().any(has_asked);
            return match is_retry || state.recorded_outage(route) {
                true => refuse(client, Errno::CONNREFUSED).await,
                false => self.converse(welcome(client).await?, None).await,
            };
        };
        // Which proxy applies, if any, depends on what the client turns out to speak.
        if [true, false].into_iter().any(|is_tls| upstream.proxy(route, is_tls).is_some()) {
            self.reached(None);
            return self.converse(welcome(client).await?, None).await;
        }
        // The client's thread waits for the answer, so it gets one at once where the server is known to be up.
        let is_up = state.log().reached.contains_key(&route.address);
        let (client, server) = match is_up {
            true => (welcome(client).await?, dial(route).await.ok()),
            false => match dial(route).await {
                Ok(server) => (welcome(client).await?, Some(server)),
                Err(error) => return self.unreachable(client, &error).await,
            },
        };
        self.reached(None);
        self.converse(client, server).await
    }

    async fn converse(self, mut client: Sniffer, server: Option<TcpStream>) -> io::Result<()> {
        let greeting = async {
            match &server {
                Some(server) => server.peek(&mut [0]).await.is_ok_and(|length| length > 0),
                None if self.route.admission == Admission::Stranger || self.route.address.port != HTTPS_PORT => {
                    sleep(SILENCE).await;
                    true
                }
                None => std::future::pending().await,
            }
        };
        let opening = tokio::select! {
            opening = client.opening() => opening,
            has_greeted = greeting => if has_greeted { Opening::Other } else { Opening::Nothing },
        };
        let server = server.map(|server| Box::new(server) as Stream);
        match opening {
            Opening::Nothing => Ok(()),
            Opening::Http => self.relay(client, server, None).await,
            Opening::Tls(hello) => self.intercept(client, server, &hello).await,
            Opening::Other => {
                self.reached(Some(Protocol::Other));
                self.tunnel_or_dial(client, server, NotRecorded::NotHttp).await
            }
        }
    }

    /// The real server is verified first. Where the broker cannot stand in for it, the client gets to see it itself.
    async fn intercept(self, client: Sniffer, mut server: Option<Stream>, hello: &Hello) -> io::Result<()> {
        let (state, address, name) = (self.state, &self.route.address, self.name_in(hello));
        if !state.admits_name(self.route, &name, Protocol::Https) {
            return Ok(());
        }
        let is_pinned = state.log().pinned.contains(address);
        if hello.offers_http == Some(false) || is_pinned {
            self.reached(Some(Protocol::Tls));
            return self
                .tunnel_or_dial(client, server, if is_pinned { NotRecorded::Pinned } else { NotRecorded::NotHttp })
                .await;
        }
        let mut secured = None;
        if let Some(upstream) = self.upstream() {
            if server.is_none() {
                // If this fails, the relay fails too, and puts that on record with the request.
                server = upstream.open(self.route, true).await.ok();
            }
            if let Some(server) = server {
                match upstream.secure(server, &name, hello.offers_http.is_some()).await {
                    Ok(server) => secured = Some(Sniffer::new(server)),
                    Err(NoTls(why, _)) => {
                        self.reached(Some(Protocol::Tls));
                        return self.tunnel_or_dial(client, None, why).await;
                    }
                }
            }
        }
        state.log().note_certificate_shown(address);
        let mut client = match self.decrypt(client, hello).await {
            Ok(client) => client,
            Err(error) => {
                let is_alert = error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>());
                state.log().note_distrust(address, is_alert);
                return Ok(());
            }
        };
        let greeting = async {
            match &mut secured {
                Some(server) => server.opening().await,
                None => std::future::pending().await,
            }
        };
        let opening = tokio::select! {
            opening = client.opening() => opening,
            greeting = greeting => if greeting == Opening::Nothing { greeting } else { Opening::Other },
        };
        let server = secured.map(Sniffer::rewound);
        if opening == Opening::Nothing {
            // Some clients only look at the certificate after the handshake.
            state.log().note_distrust(address, false);
            return Ok(());
        }
        state.log().trusted.insert(address.clone());
        match (opening, server) {
            (Opening::Http, server) => self.relay(client, server, Some(name)).await,
            (_, Some(server)) => {
                self.reached(Some(Protocol::Tls));
                self.tunnel(client.rewound(), server, NotRecorded::NotHttp).await
            }
            (_, None) => {
                state.note_connection(self.route, Answer::Unrecorded);
                Ok(())
            }
        }
    }

    async fn decrypt(self, client: Sniffer, hello: &Hello) -> io::Result<Sniffer> {
        let authority = self.state.authority.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        let config = authority.server(&self.name_in(hello), hello.offers_http == Some(true))?;
        Ok(Sniffer::new(Box::new(TlsAcceptor::from(config).accept(client.rewound()).await?)))
    }

    /// A client that was given an address names no server.
    fn name_in(self, hello: &Hello) -> String {
        let address = || self.route.ip.map_or(self.route.address.host.clone(), |ip| ip.to_string());
        hello.name.clone().unwrap_or_else(address)
    }

    async fn relay(self, client: Sniffer, server: Option<Stream>, tls_name: Option<String>) -> io::Result<()> {
        self.reached(Some(if tls_name.is_some() { Protocol::Https } else { Protocol::Http }));
        Relay::new(self.state.clone(), self.route.clone(), server, tls_name).serve(client.rewound()).await
    }

    async fn tunnel_or_dial(self, client: Sniffer, server: Option<Stream>, why: NotRecorded) -> io::Result<()> {
        let server = match (server, self.upstream()) {
            (Some(server), _) => Ok(server),
            (None, Some(_)) if why == NotRecorded::NotHttp && self.route.address.port != HTTPS_PORT => {
                dial(self.route).await.map(|server| Box::new(server) as Stream)
            }
            (None, Some(upstream)) => upstream.open(self.route, true).await,
            (None, None) => {
                self.state.note_connection(self.route, Answer::Unrecorded);
                return Ok(());
            }
        };
        let server =
            server.inspect_err(|error| self.state.note_connection(self.route, Answer::Error(error.to_string())));
        self.tunnel(client.rewound(), server?, why).await
    }

    async fn tunnel(self, client: Stream, server: Stream, why: NotRecorded) -> io::Result<()> {
        tunnel::splice(self.state, self.route, client, server, why).await
    }

    async fn unreachable(self, client: TcpStream, error: &io::Error) -> io::Result<()> {
        self.state.note_connection(self.route, Answer::Error(error.to_string()));
        // A name that cannot be resolved has no number.
        refuse(client, Errno::from_io_error(error).unwrap_or(Errno::HOSTUNREACH)).await
    }

    fn reached(self, protocol: Option<Protocol>) {
        if self.upstream().is_some() {
            self.state.log().reach(&self.route.address, protocol);
        }
    }

    /// `None` where nothing may be sent.
    fn upstream(self) -> Option<&'a Upstream> {
        self.state.upstream.as_ref()
    }
}

impl ServerState {
    /// Notes the refusal if the run may not ask the server at `route` for `name`.
    pub(super) fn admits_name(&self, route: &Route, name: &str, protocol: Protocol) -> bool {
        if self.routes.admits_name(route, name) {
            return true;
        }
        let (address, protocol) = (Endpoint::new(name, route.address.port), Some(protocol));
        let admits_all = matches!(self.source, Source::Live { admits_all: true, .. });
        if admits_all {
            self.log().reach(&address, protocol)
        } else {
            self.log().refuse(&address, protocol)
        }
        admits_all
    }
}
