//! Noticing that a machine which should be on has stopped sending heartbeats, or that the server is gone.

use daylily_control::fleet::{MACHINES_LAST, Presence, may_tell, patience};
use daylily_core::{fleet::MachineName, units::Period};
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fleet, is_always_on, link::Outage};
use crate::Result;

/// No machine can have this name.
const SERVER: &str = "the fleet's server";

/// A silence that has had its incident, so that one which the user dismisses stays dismissed.
#[derive(Serialize, Deserialize)]
struct Reported {
    /// This is the number of the machine's last summary.
    sequence: u64,
}

impl Fact for Reported {
    const KIND: FactKind = FactKind::FleetSilence;
}

impl Fleet {
    /// It is called when the summaries have just been read. Only time in which this machine was awake and connected
    /// counts, so its own sleep or a restart of the server makes nobody silent.
    pub(super) fn watch_silences(&self) -> Result<()> {
        let Some(up_since) = self.up_since().filter(|_| self.is_member()) else { return Ok(()) };
        let (own, now) = (self.settings()?.machine, self.cx.now());
        let (mut silent, mut others, mut heard) = (Vec::new(), Vec::new(), Vec::new());
        let reported = self.cx.store.fact_keys::<Reported>()?;
        for (name, peer) in self.peers()?.iter().filter(|(name, _)| **name != own) {
            let (summary, unheard) = (&peer.summary, Period(peer.heard_at.max(up_since).elapsed()));
            heard.extend(reported.iter().any(|it| it == name.as_str()).then(|| (name.clone(), summary.sequence)));
            let Some(state) = summary.state.as_ref().filter(|_| MACHINES_LAST.after(summary.sent_at) > now) else {
                continue;
            };
            let presence = Presence::of(unheard, state.heartbeat, state.is_always_on);
            others.push((presence, state.has_channels));
            silent.extend((presence == Presence::Silent).then(|| (name.clone(), summary.sequence, summary.sent_at)));
        }
        for (name, sequence) in heard {
            if self.cx.store.fact::<Reported>(name.as_str())?.is_some_and(|it| it.sequence < sequence) {
                self.end_silence(name.as_str())?;
            }
        }
        let may_tell = may_tell(!self.cx.host().config.notify.is_empty(), others.into_iter());
        for (name, sequence, since) in
            silent.into_iter().filter(|(name, ..)| !reported.iter().any(|it| it == name.as_str()))
        {
            let (matter, own) = (format!("{name} {sequence}"), own.clone());
            self.on_link(
                move |link| Ok(may_tell && link.claim(&matter, &own)?),
                move |this, tells| tells.map_or(Ok(()), |tells| this.report_silence(&name, sequence, since, tells)),
            )?;
        }
        Ok(())
    }

    /// Every machine opens the incident, and the one that `tells` sends the notice.
    fn report_silence(&self, name: &MachineName, sequence: u64, since: Timestamp, tells: bool) -> Result<()> {
        if self.cx.store.fact::<Reported>(name.as_str())?.is_some() {
            return Ok(());
        }
        let since = since.to_zoned_datetime(self.cx.zone()).strftime("%a %Y-%m-%d %H:%M");
        let signal = self.silence_of(name.as_str(), &format!("{name} has been silent since {since}"));
        self.cx.atomically(|| {
            self.cx.store.set_fact(name.as_str(), &Reported { sequence })?;
            if tells { self.sensing.ingest([signal]) } else { self.sensing.ingest_told(signal, &[]) }
        })
    }

    /// A laptop is often far from the server, so only a machine that is always on makes an incident of it.
    pub(super) fn note_server_away(&self, lasted: Period, outage: &Outage) -> Result<()> {
        let settings = self.settings()?;
        let is_news = self.is_member() && lasted > patience(settings.heartbeat);
        if !is_news || self.cx.store.fact::<Reported>(SERVER)?.is_some() || !is_always_on(&settings) {
            return Ok(());
        }
        let text = format!("{} has been cut off for {}: {outage}", settings.machine, lasted.roughly());
        self.cx.atomically(|| {
            self.cx.store.set_fact(SERVER, &Reported { sequence: 0 })?;
            self.sensing.ingest([self.silence_of(SERVER, &text)])
        })
    }

    pub(super) fn note_server_back(&self) -> Result<()> {
        self.cx.store.fact::<Reported>(SERVER)?.map_or(Ok(()), |_| self.end_silence(SERVER))
    }

    fn end_silence(&self, subject: &str) -> Result<()> {
        self.cx.atomically(|| {
            self.cx.store.clear_fact::<Reported>(subject)?;
            self.sensing.resolve_all("it is back, or was removed", |_, signal, _| {
                signal.kind == SignalKind::MACHINE_SILENT && signal.subject == subject
            })
        })
    }

    fn silence_of(&self, subject: &str, text: &str) -> Signal {
        Signal::new(SignalKind::MACHINE_SILENT, Source::Daylily, subject, self.cx.now()).with_text(text)
    }
}
