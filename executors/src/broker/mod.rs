//! The broker: a specialist's only way out.
//!
//! Each run gets one of its own, with two ports on loopback. At one, a granted service is at `/<token>/<service>`; the
//! credential is added on the way out and scrubbed from what comes back. At the other, the gateway, the supervisor
//! hands in every other connection that the run makes. HTTP to a granted host is relayed and recorded, and so is HTTPS,
//! under an authority that only this run trusts. When nothing may be sent, both answer from recordings and open no
//! connection.

mod adapting;
mod authority;
pub(crate) mod client;
mod credentials;
mod forward;
mod gateway;
mod log;
#[doc(hidden)]
pub mod recordings;
mod relay;
mod routes;
mod server;
mod sniff;
#[doc(hidden)]
pub mod target;
mod tee;
mod trust;
mod tunnel;
mod upstream;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    net::{Ipv4Addr, TcpListener},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread::{self, JoinHandle},
};

use daylily_core::{
    cancel::CancelToken,
    config::ServiceUrl,
    files::FilePath,
    network::{Connection, Endpoint},
    procedure::{Manifest, adapter::Adapter, service_variable},
    run::{Exchange, Failure, Observation},
    secret::Secrets,
};
use rustls::pki_types::CertificateDer;
use tokio::sync::{Semaphore, oneshot};

pub(crate) use self::routes::LOCALHOST;
use self::{
    authority::Authority,
    credentials::Credentials,
    forward::Credential,
    log::{Bodies, Log, connections},
    recordings::Recordings,
    routes::Routes,
    upstream::Upstream,
};
use crate::{
    Context, Host,
    error::{Result, refuse},
    sandbox::Gateway,
    specialist::{TOOL_PROXY_VARIABLE, ToolProxy},
    staging::Stage,
};

/// Called before anything leaves. It returns once that is on record, or `false` if it could not be recorded.
pub type BeforeSending = Arc<dyn Fn() -> bool + Send + Sync>;

#[derive(Clone)]
pub enum Network {
    Live(BeforeSending),
    /// Live, and to any host, granted or not. It is for one run that the user has agreed to, to learn what a job needs.
    Watched(BeforeSending),
    Recorded(Vec<Exchange>),
}

pub(crate) struct Broker {
    state: Arc<ServerState>,
    gateway_port: u16,
    roots: Vec<CertificateDer<'static>>,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

/// What the server's tasks share.
struct ServerState {
    port: u16,
    token: String,
    /// Only the supervisor has it. It keeps the machine's other programs out of the gateway.
    key: String,
    services: BTreeMap<String, Service>,
    routes: Routes,
    page_port: u16,
    is_trial: bool,
    /// One for each connection that the gateway may have open.
    places: Arc<Semaphore>,
    authority: Option<Authority>,
    source: Source,
    /// For the services, if the run is live and has any.
    client: Option<reqwest::Client>,
    upstream: Option<Upstream>,
    adapters: Vec<Adapter>,
    blobs: Bodies,
    log: Mutex<Log>,
    /// With the token that ends what it is doing for this run.
    tool_proxy: Option<(Arc<dyn ToolProxy>, CancelToken)>,
}

struct Service {
    address: ServiceUrl,
    credential: Option<Credential>,
}

enum Source {
    Live { before_sending: BeforeSending, admits_all: bool },
    Recorded(Mutex<Recordings>),
}

/// Where a run has connected to, besides its services.
#[derive(Default)]
pub struct Traffic {
    /// For lack of a grant. Nothing was sent there.
    pub refused: Vec<Connection>,
    /// The granted hosts that it reached, and in a watched run the others too.
    pub reached: Vec<Connection>,
    /// The granted hosts whose clients refused the run's authority.
    pub distrusted: BTreeSet<Endpoint>,
    /// It was given a recorded answer with a stand-in for a credential.
    pub has_stand_ins: bool,
}

impl ServerState {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn local_url(&self, service: &str) -> String {
        format!("http://127.0.0.1:{}/{}/{}", self.port, self.token, service_variable(service))
    }
}

impl Broker {
    /// In a trial, a client that is refused is first heard out, to learn what it speaks.
    pub fn start(
        host: &Host,
        manifest: &Manifest,
        network: Network,
        is_trial: bool,
        cancel: &CancelToken,
    ) -> Result<Self> {
        let tool_proxy = host.tool_proxy.clone().filter(|_| manifest.is_skill());
        if manifest.is_skill() && tool_proxy.is_none() {
            refuse!("a model follows this procedure, and none may be called here");
        }
        let (is_live, admits_all) = (!matches!(network, Network::Recorded(_)), matches!(network, Network::Watched(_)));
        let mut services = BTreeMap::new();
        for name in &manifest.grants.services {
            let Some(service) = host.config.services.get(name) else {
                refuse!("the service {name} is granted but not configured; add [services.{name}] to config.toml");
            };
            let credential = if is_live { Credential::fetch(service, host, cancel)? } else { None };
            services.insert(name.clone(), Service { address: manifest.address_of(&service.url).clone(), credential });
        }
        let source = match network {
            Network::Live(before_sending) | Network::Watched(before_sending) => {
                Source::Live { before_sending, admits_all }
            }
            Network::Recorded(exchanges) => Source::Recorded(Mutex::new(Recordings::new(exchanges))),
        };
        let addresses = services.values().map(|service| service.address.url());
        let client = (is_live && !services.is_empty()).then(|| client::client(addresses)).transpose()?;
        let has_hosts = manifest.sandbox && (admits_all || is_trial || !manifest.grants.hosts.is_empty());
        let roots = if has_hosts && is_live { trust::roots([&host.environment, &manifest.env]) } else { Vec::new() };

        let start = || {
            let [listener, gateway] = [(); 2].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
            let (listener, gateway) = (listener?, gateway?);
            let state = Arc::new(ServerState {
                port: listener.local_addr()?.port(),
                token: random_token()?,
                key: random_token()?,
                services,
                routes: Routes::new(&manifest.grants),
                page_port: host.config.web.port,
                is_trial,
                places: Arc::new(Semaphore::new(gateway::MAX_CONNECTIONS)),
                authority: has_hosts.then(Authority::new).transpose()?,
                source,
                client,
                upstream: is_live.then(|| Upstream::new(&host.environment, &roots)).transpose()?,
                adapters: manifest.adapters.clone(),
                blobs: Bodies::new(host.blobs.clone()),
                log: Mutex::new(Log::tunnelling(host.pinned.clone())),
                tool_proxy: tool_proxy.map(|tool_proxy| (tool_proxy, CancelToken::default())),
            });
            let (gateway_port, runtime) =
                (gateway.local_addr()?.port(), tokio::runtime::Builder::new_current_thread().enable_all().build()?);
            runtime.spawn(server::accept(listener, state.clone()));
            runtime.spawn(gateway::accept(gateway, state.clone()));
            let (stop, stopped) = oneshot::channel();
            let ending = state.clone();
            let thread = thread::Builder::new().spawn(move || {
                if runtime.block_on(stopped).is_ok() {
                    runtime.block_on(gateway::drained(&ending));
                }
                // A name look-up that hangs must not keep the run from ending.
                runtime.shutdown_background();
            })?;
            io::Result::Ok(Self { state, gateway_port, roots, stop, thread })
        };
        start().trying("start the broker")
    }

    pub fn gateway(&self) -> Gateway {
        let state = &self.state;
        let services_port = (!state.services.is_empty() || state.tool_proxy.is_some()).then_some(state.port);
        Gateway { port: self.gateway_port, key: state.key.clone(), services_port }
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let state = &self.state;
        let services = state.services.keys().map(|name| (service_variable(name), state.local_url(name)));
        let model = || (TOOL_PROXY_VARIABLE.to_owned(), format!("http://127.0.0.1:{}/{}", state.port, state.token));
        services.chain(state.tool_proxy.is_some().then(model)).collect()
    }

    /// Returns the variables that make the run's programs trust its authority.
    pub fn install_trust(&self, stage: &Stage) -> Result<Vec<(String, FilePath)>> {
        let Some(authority) = &self.state.authority else { return Ok(Vec::new()) };
        trust::install(stage, [authority.certificate()].into_iter().chain(&self.roots)).trying("write the certificates")
    }

    /// Replaces this run's addresses, which differ every time, with the variables that held them.
    pub fn with_plain_addresses(&self, text: &str) -> String {
        text.replace(&format!("http://127.0.0.1:{}/{}/", self.state.port, self.state.token), "$")
    }

    /// Adds the exchanges to what was `seen`. They hold none of the `secrets`, and no credential of the script's own.
    /// Those are also taken out of its output, and out of what it has `logged`.
    pub fn finish(self, secrets: &Secrets, seen: &mut Observation, logged: &mut String) -> Traffic {
        self.state.tool_proxy.iter().for_each(|(_, cancel)| cancel.cancel());
        let _ = self.stop.send(());
        let _ = self.thread.join();
        let mut log = std::mem::take(&mut *self.state.log());
        let mut credentials = Credentials::default();
        // Where a secret is withheld, the script has another value for it, which must come out the same.
        secrets.iter().for_each(|secret| _ = credentials.learn(secret.expose(), true));
        let stored = log.store(&self.state.blobs, credentials, seen, logged);
        let problem = stored.err().map(|error| format!("its requests could not be recorded: {error}"));
        // A careless script ends well even though the broker has refused it the answer.
        seen.failure = problem.or(log.unconverted.take()).map(Failure::Refused).or(seen.failure.take());
        seen.remarks.append(&mut log.remarks);
        Traffic {
            refused: connections(&log.refused),
            reached: connections(&log.reached),
            distrusted: log.distrusted(),
            has_stand_ins: log.has_given_stand_ins,
        }
    }
}

pub(crate) fn count_stand_ins(bytes: &[u8]) -> usize {
    credentials::STAND_INS.find_iter(bytes).count()
}

pub fn random_token() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}
