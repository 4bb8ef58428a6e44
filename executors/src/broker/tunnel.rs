//! Connections whose bytes pass unread, and those that could not be made.

use std::io;

use daylily_core::{
    network::NotRecorded,
    run::{Answer, Exchange},
};
use tokio::io::copy_bidirectional_with_sizes;

use super::{ServerState, Source, routes::Route, sniff::Stream};

const BUFFER: usize = 64 << 10;

pub async fn splice(
    state: &ServerState,
    route: &Route,
    mut client: Stream,
    mut server: Stream,
    why: NotRecorded,
) -> io::Result<()> {
    state.announce_sending()?;
    state.note_connection(route, Answer::NotRecorded(why));
    copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER, BUFFER).await.map(drop)
}

impl ServerState {
    /// Connections that are alike are noted once, so that there is always room for them.
    pub(super) fn note_connection(&self, route: &Route, answer: Answer) {
        let exchange = Exchange {
            sent: matches!(answer, Answer::NotRecorded(_)),
            answer,
            ..Exchange::new(Exchange::CONNECT, &route.address.to_string(), self.blobs.put(Vec::new()))
        };
        let mut log = self.log();
        if !log.exchanges.contains(&exchange) {
            log.exchanges.push(exchange);
        }
    }

    /// Whether the recorded run could not connect there, and never did later.
    pub(super) fn recorded_outage(&self, route: &Route) -> bool {
        let Source::Recorded(recordings) = &self.source else { return false };
        let outage = recordings.lock().ok().and_then(|recordings| recordings.outage(&route.address));
        outage.map(|answer| self.note_connection(route, answer)).is_some()
    }
}
