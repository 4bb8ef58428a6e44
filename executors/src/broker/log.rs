//! What has passed through the broker. It stays in memory until the run is over, since only then are all of the
//! script's credentials known.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io,
    sync::{Arc, Mutex, PoisonError},
};

use daylily_core::{
    files::{BlobId, Blobs},
    network::{Connection, Endpoint, Protocol},
    run::{Answer, Exchange, Observation},
};
use hyper::body::Bytes;

use super::credentials::{Credentials, Side};

const MAX_REFUSED: usize = 32;

/// Bodies as they passed, in front of those that the store has.
pub struct Bodies {
    store: Arc<dyn Blobs>,
    held: Mutex<HashMap<BlobId, Bytes>>,
}

impl Bodies {
    pub fn new(store: Arc<dyn Blobs>) -> Self {
        Self { store, held: Mutex::default() }
    }

    pub fn put(&self, bytes: impl Into<Bytes>) -> BlobId {
        let bytes = bytes.into();
        let id = BlobId::of(&bytes);
        self.held.lock().unwrap_or_else(PoisonError::into_inner).insert(id, bytes);
        id
    }

    pub fn get(&self, id: BlobId) -> io::Result<Bytes> {
        self.held(id).map_or_else(|| self.store.get(id).map(Bytes::from), Ok)
    }

    fn held(&self, id: BlobId) -> Option<Bytes> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).get(&id).cloned()
    }
}

#[derive(Default)]
pub struct Log {
    /// With the answers as they came.
    pub exchanges: Vec<Exchange>,
    pub bytes: u64,
    pub adapted: Vec<(BlobId, BlobId)>,
    /// Why an answer that an adapter knows could not be converted.
    pub unconverted: Option<String>,
    pub remarks: Vec<String>,
    /// A recording that lacks a credential has been given to the run.
    pub has_given_stand_ins: bool,
    pub refused: BTreeMap<Endpoint, Option<Protocol>>,
    pub reached: BTreeMap<Endpoint, Option<Protocol>>,
    /// Where a client has gone on to talk under the run's authority.
    pub trusted: BTreeSet<Endpoint>,
    /// Where one has been shown its certificate, and where one has refused that.
    shown: BTreeSet<Endpoint>,
    pub pinned: BTreeSet<Endpoint>,
}

impl Log {
    pub fn tunnelling(pinned: BTreeSet<Endpoint>) -> Self {
        Self { pinned, ..Self::default() }
    }

    pub fn remark(&mut self, remark: String) {
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark);
        }
    }

    pub fn refuse(&mut self, address: &Endpoint, protocol: Option<Protocol>) {
        if self.refused.len() < MAX_REFUSED || self.refused.contains_key(address) {
            note(&mut self.refused, address, protocol);
        }
    }

    pub fn reach(&mut self, address: &Endpoint, protocol: Option<Protocol>) {
        note(&mut self.reached, address, protocol);
    }

    pub fn note_certificate_shown(&mut self, address: &Endpoint) {
        self.shown.insert(address.clone());
    }

    /// A client that leaves without an alert may only have had a connection to spare.
    pub fn note_distrust(&mut self, address: &Endpoint, is_explicit: bool) {
        if is_explicit || !self.trusted.contains(address) {
            self.pinned.insert(address.clone());
        }
    }

    /// Where clients have refused the run's authority. One may have ended before the broker saw it leave.
    pub fn distrusted(&self) -> BTreeSet<Endpoint> {
        self.shown.iter().filter(|it| self.pinned.contains(it) || !self.trusted.contains(it)).cloned().collect()
    }

    /// Stores the exchanges with stand-ins for credentials, which are also taken out of what the run printed.
    pub fn store(
        &mut self,
        bodies: &Bodies,
        mut credentials: Credentials,
        seen: &mut Observation,
        logged: &mut String,
    ) -> io::Result<()> {
        // Even if the bodies cannot be stored, it must be known that something was sent.
        seen.exchanges = std::mem::take(&mut self.exchanges);
        let mut cleaned = HashMap::new();
        let mut clean = |credentials: &mut Credentials, id: BlobId, side| {
            if let Some(bytes) = bodies.held(id).filter(|_| !cleaned.contains_key(&id)) {
                cleaned.insert(id, credentials.clean_body(&bytes, side));
            }
        };
        for exchange in &mut seen.exchanges {
            exchange.target = credentials.clean_target(&exchange.target);
            credentials.clean_headers(&mut exchange.headers, Side::Request);
            clean(&mut credentials, exchange.body, Side::Request);
            if let Answer::Response { headers, body, .. } = &mut exchange.answer {
                credentials.clean_headers(headers, Side::Answer);
                clean(&mut credentials, *body, Side::Answer);
            }
        }
        self.adapted.iter().for_each(|(_, adapted)| clean(&mut credentials, *adapted, Side::Answer));

        let echoes = credentials.echoes();
        let scrub = |text: &mut String| *text = String::from_utf8_lossy(&echoes(text.as_bytes())).into_owned();
        [&mut seen.stdout, &mut seen.stderr, logged].into_iter().chain(&mut seen.notices).for_each(scrub);
        for exchange in &mut seen.exchanges {
            scrub(&mut exchange.target);
            exchange.headers.iter_mut().for_each(|(_, value)| scrub(value));
            if let Answer::Response { headers, .. } = &mut exchange.answer {
                headers.iter_mut().for_each(|(_, value)| scrub(value));
            }
        }
        let stored = cleaned.into_iter().map(|(id, bytes)| Ok((id, bodies.store.put(&echoes(&bytes))?)));
        let stored = stored.collect::<io::Result<HashMap<_, _>>>()?;
        let in_store = |id: BlobId| stored.get(&id).copied().unwrap_or(id);
        for exchange in &mut seen.exchanges {
            exchange.body = in_store(exchange.body);
            if let Answer::Response { body, .. } = &mut exchange.answer {
                exchange.is_redacted |= in_store(*body) != *body;
                *body = in_store(*body);
            }
        }
        seen.adapted.extend(self.adapted.iter().map(|(original, adapted)| (in_store(*original), in_store(*adapted))));
        Ok(())
    }
}

/// Of several protocols, the one that needs the wider grant counts.
fn note(all: &mut BTreeMap<Endpoint, Option<Protocol>>, address: &Endpoint, protocol: Option<Protocol>) {
    let noted = all.entry(address.clone()).or_default();
    *noted = protocol.max(*noted);
}

pub fn connections(all: &BTreeMap<Endpoint, Option<Protocol>>) -> Vec<Connection> {
    all.iter().map(|(address, protocol)| Connection { address: address.clone(), protocol: *protocol }).collect()
}
