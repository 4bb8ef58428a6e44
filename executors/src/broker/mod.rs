//! The broker: a specialist's only way out.
//!
//! Each run gets a server of its own on loopback, with a token of its own. A granted service is at
//! `/<token>/<service>`; the credential is added on the way out and scrubbed from what comes back. A granted host is
//! reached by `CONNECT`. When nothing may be sent, the same server answers from recordings and opens no connection.

mod adapting;
pub(crate) mod client;
mod forward;
#[doc(hidden)]
pub mod recordings;
mod server;
#[doc(hidden)]
pub mod target;
mod tunnel;

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, TcpListener},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread::{self, JoinHandle},
};

use daylily_core::{
    cancel::CancelToken,
    config::ServiceUrl,
    files::{BlobId, Blobs},
    procedure::{Manifest, adapter::Adapter, service_variable},
    run::Exchange,
};
use tokio::sync::oneshot;

use self::{forward::Credential, recordings::Recordings};
use crate::{
    Context, Host,
    error::{Result, refuse},
    specialist::{TOOL_PROXY_VARIABLE, ToolProxy},
};

/// Called before anything leaves. It returns once that is on record, or `false` if it could not be recorded.
pub type BeforeSending = Arc<dyn Fn() -> bool + Send + Sync>;

#[derive(Clone)]
pub enum Network {
    Live(BeforeSending),
    Recorded(Vec<Exchange>),
}

pub(crate) struct Broker {
    state: Arc<ServerState>,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

/// What the server's tasks share.
struct ServerState {
    port: u16,
    token: String,
    services: BTreeMap<String, Service>,
    hosts: Vec<String>,
    source: Source,
    adapters: Vec<Adapter>,
    blobs: Arc<dyn Blobs>,
    log: Mutex<Log>,
    /// With the token that ends what it is doing for this run.
    tool_proxy: Option<(Arc<dyn ToolProxy>, CancelToken)>,
}

struct Service {
    address: ServiceUrl,
    credential: Option<Credential>,
}

enum Source {
    Live { client: reqwest::Client, before_sending: BeforeSending },
    Recorded(Mutex<Recordings>),
}

#[derive(Default)]
pub(crate) struct Log {
    /// With the answers as they came.
    pub exchanges: Vec<Exchange>,
    bytes: u64,
    /// The hosts that were asked for without a grant.
    pub refused_hosts: Vec<String>,
    pub adapted: Vec<(BlobId, BlobId)>,
    /// Why an answer that an adapter knows could not be converted.
    pub unconverted: Option<String>,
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
    /// `None` if the procedure needs no service, no host and no model.
    pub fn start(host: &Host, manifest: &Manifest, network: Network, cancel: &CancelToken) -> Result<Option<Self>> {
        let tool_proxy = host.tool_proxy.clone().filter(|_| manifest.is_skill());
        if manifest.is_skill() && tool_proxy.is_none() {
            refuse!("a model follows this procedure, and none may be called here");
        }
        if manifest.grants.services.is_empty() && manifest.grants.hosts.is_empty() && tool_proxy.is_none() {
            return Ok(None);
        }
        let mut services = BTreeMap::new();
        for name in &manifest.grants.services {
            let Some(service) = host.config.services.get(name) else {
                refuse!("the service {name} is granted but not configured; add [services.{name}] to config.toml");
            };
            let credential = match network {
                Network::Live(_) => Credential::fetch(service, host, cancel)?,
                Network::Recorded(_) => None,
            };
            services.insert(name.clone(), Service { address: manifest.address_of(&service.url).clone(), credential });
        }
        let source = match network {
            Network::Live(before_sending) => Source::Live {
                client: client::client(services.values().map(|service| service.address.url()))?,
                before_sending,
            },
            Network::Recorded(exchanges) => Source::Recorded(Mutex::new(Recordings::new(exchanges))),
        };

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).trying("start the broker")?;
        let state = Arc::new(ServerState {
            port: listener.local_addr().trying("start the broker")?.port(),
            token: random_token().trying("start the broker")?,
            services,
            hosts: manifest.grants.hosts.clone(),
            source,
            adapters: manifest.adapters.clone(),
            blobs: host.blobs.clone(),
            log: Mutex::default(),
            tool_proxy: tool_proxy.map(|tool_proxy| (tool_proxy, CancelToken::default())),
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().trying("start the broker")?;
        runtime.spawn(server::accept(listener, state.clone()));
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            let _ = runtime.block_on(stopped);
            // A name look-up that hangs must not keep the run from ending.
            runtime.shutdown_background();
        });
        Ok(Some(Self { state, stop, thread }))
    }

    pub fn port(&self) -> u16 {
        self.state.port
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let state = &self.state;
        let mut variables: Vec<_> =
            state.services.keys().map(|name| (service_variable(name), state.local_url(name))).collect();
        variables.extend(
            state
                .tool_proxy
                .as_ref()
                .map(|_| (TOOL_PROXY_VARIABLE.to_owned(), format!("http://127.0.0.1:{}/{}", state.port, state.token))),
        );
        if !state.hosts.is_empty() {
            let proxy = format!("http://run:{}@127.0.0.1:{}", state.token, state.port);
            variables.extend(["HTTPS_PROXY", "https_proxy"].map(|name| (name.to_owned(), proxy.clone())));
            variables.push(("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned()));
        }
        variables
    }

    /// Replaces this run's addresses, which differ every time, with the variables that held them.
    pub fn with_plain_addresses(&self, text: &str) -> String {
        text.replace(&format!("http://127.0.0.1:{}/{}/", self.state.port, self.state.token), "$")
    }

    pub fn finish(self) -> Log {
        self.state.tool_proxy.iter().for_each(|(_, cancel)| cancel.cancel());
        drop(self.stop);
        let _ = self.thread.join();
        std::mem::take(&mut *self.state.log())
    }
}

pub fn random_token() -> std::io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}
