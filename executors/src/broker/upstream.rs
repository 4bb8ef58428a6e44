//! The broker's own connections to granted hosts, by way of the user's proxy if there is one.

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use daylily_core::network::NotRecorded;
use http_body_util::Empty;
use hyper::{Request, body::Bytes, client::conn::http1, header};
use hyper_util::{
    client::proxy::matcher::{Intercept, Matcher},
    rt::TokioIo,
};
use rustls::{
    ClientConfig, RootCertStore, SignatureScheme,
    client::{ResolvesClientCert, Resumption},
    pki_types::{CertificateDer, ServerName},
    sign::CertifiedKey,
};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::TlsConnector;

use super::{
    authority::HTTP_1,
    client::{CONNECT_TIMEOUT, provider},
    routes::{LOCALHOST, Route, is_localhost},
    sniff::Stream,
};

pub struct Upstream {
    proxies: Matcher,
    tls: ClientConfig,
}

/// Why the broker has no TLS connection of its own to a server.
pub struct NoTls(pub NotRecorded, pub io::Error);

impl Upstream {
    pub fn new(environment: &BTreeMap<String, String>, roots: &[CertificateDer<'static>]) -> io::Result<Self> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let mut tls = builder.map_err(io::Error::other)?.with_root_certificates(store).with_no_client_auth();
        // A server that resumes a session does not ask for a client's certificate again.
        tls.resumption = Resumption::disabled();
        Ok(Self { proxies: proxies(environment), tls })
    }

    pub fn proxy(&self, route: &Route, is_tls: bool) -> Option<Intercept> {
        let scheme = if is_tls { "https" } else { "http" };
        let proxy_for = |address: String| self.proxies.intercept(&format!("{scheme}://{address}").parse().ok()?);
        // An exception may be for the name or for the address.
        match route.ip {
            Some(ip) if is_localhost(ip) => {
                proxy_for(LOCALHOST.into()).and(proxy_for(Ipv4Addr::LOCALHOST.to_string()))?
            }
            Some(ip) => proxy_for(SocketAddr::new(ip, route.address.port).to_string())?,
            None => return proxy_for(route.address.to_string()),
        };
        proxy_for(route.address.to_string())
    }

    /// A connection to the server, or for plain HTTP to the proxy that passes requests on to it.
    pub async fn open(&self, route: &Route, is_tls: bool) -> io::Result<Stream> {
        let Some(proxy) = self.proxy(route, is_tls) else { return Ok(Box::new(dial(route).await?)) };
        let opened = async {
            let stream = self.reach(&proxy).await?;
            if is_tls { tunnel(stream, &proxy, route).await } else { Ok(stream) }
        };
        let opened = timeout(CONNECT_TIMEOUT, opened).await.unwrap_or_else(|elapsed| Err(elapsed.into()));
        opened.map_err(|error| io::Error::other(format!("the proxy {} failed: {error}", proxy.uri())))
    }

    async fn reach(&self, proxy: &Intercept) -> io::Result<Stream> {
        let (uri, host) = (proxy.uri(), proxy.uri().host().unwrap_or_default().trim_matches(['[', ']']));
        let connect = async |usual| {
            Ok::<Stream, io::Error>(Box::new(TcpStream::connect((host, uri.port_u16().unwrap_or(usual))).await?))
        };
        match uri.scheme_str() {
            Some("http") => connect(80).await,
            Some("https") => self.secure(connect(443).await?, host, false).await.map_err(|NoTls(_, error)| error),
            _ => Err(io::Error::other("only HTTP and HTTPS proxies can be used")),
        }
    }

    /// Verifies that the server is `name`.
    pub async fn secure(&self, stream: Stream, name: &str, offers_http: bool) -> Result<Stream, NoTls> {
        let (mut config, asked) = (self.tls.clone(), Arc::new(AskedForCertificate::default()));
        config.client_auth_cert_resolver = asked.clone();
        config.alpn_protocols.extend(offers_http.then(|| HTTP_1.to_vec()));
        let handshake = async {
            let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
            timeout(CONNECT_TIMEOUT, TlsConnector::from(Arc::new(config)).connect(name, stream)).await?
        };
        let secured = handshake.await;
        if asked.0.load(Ordering::Relaxed) {
            return Err(NoTls(NotRecorded::ClientCertificate, io::Error::other("it asks for a client certificate")));
        }
        Ok(Box::new(secured.map_err(|error| NoTls(NotRecorded::Unverified, error))?))
    }
}

/// Straight to the server.
pub async fn dial(route: &Route) -> io::Result<TcpStream> {
    let port = route.address.port;
    let connect = async {
        match route.ip {
            Some(ip) if is_localhost(ip) => match TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await {
                Err(error) => TcpStream::connect((Ipv6Addr::LOCALHOST, port)).await.or(Err(error)),
                connected => connected,
            },
            Some(ip) => TcpStream::connect((ip, port)).await,
            None => TcpStream::connect((route.address.host.as_str(), port)).await,
        }
    };
    let timed_out = |_| Err(rustix::io::Errno::TIMEDOUT.into());
    let stream = timeout(CONNECT_TIMEOUT, connect).await.unwrap_or_else(timed_out)?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn tunnel(stream: Stream, proxy: &Intercept, route: &Route) -> io::Result<Stream> {
    let mut request = Request::connect(route.address.to_string()).header(header::HOST, route.address.to_string());
    if let Some(password) = proxy.basic_auth() {
        request = request.header(header::PROXY_AUTHORIZATION, password);
    }
    let request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
    let handshake = http1::Builder::new().title_case_headers(true).handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    let response = sender.send_request(request).await.map_err(io::Error::other)?;
    if !response.status().is_success() {
        return Err(io::Error::other(format!("it answered {}", response.status())));
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await.map_err(io::Error::other)?)))
}

fn proxies(environment: &BTreeMap<String, String>) -> Matcher {
    let value = |name: &str| {
        environment.get(name).or_else(|| environment.get(&name.to_uppercase())).cloned().unwrap_or_default()
    };
    let builder = Matcher::builder().all(value("all_proxy")).http(value("http_proxy")).https(value("https_proxy"));
    builder.no(value("no_proxy")).build()
}

#[derive(Debug, Default)]
struct AskedForCertificate(AtomicBool);

impl ResolvesClientCert for AskedForCertificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.0.store(true, Ordering::Relaxed);
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}
