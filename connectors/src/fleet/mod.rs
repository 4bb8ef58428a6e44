//! One connection to the NATS server on which a person's machines meet.
//!
//! A fleet has two JetStream streams. The first keeps the latest message of each subject: a machine's summary, its
//! items, and who tells of its silence. The second is a work queue, with a durable consumer for each machine's mail.
//! Every message is sealed, and what does not open is passed over.

mod connecting;
mod key;

use std::{future::poll_fn, task::Poll, time::Duration};

use async_nats::{
    Subscriber,
    jetstream::{
        self,
        consumer::{AckPolicy, DeliverPolicy, pull, push},
        context::{GetStreamErrorKind, PublishErrorKind},
        message::PublishMessage,
        stream::{self, LastRawMessageErrorKind, RetentionPolicy, Stream},
    },
};
use daylily_core::{
    cancel::CancelToken,
    config::Fleet,
    fleet::MachineName,
    machine::Machine,
    words::{excerpt, root_cause, visible},
};
use futures_util::StreamExt;
pub use tokio::sync::mpsc::{UnboundedReceiver as Receiver, UnboundedSender as Sender, unbounded_channel as channel};
use tokio::{
    runtime::Runtime,
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

pub use self::key::Key;
use crate::{
    ConnectorError,
    error::{Context, Result, refuse},
};

const TIMEOUT: Duration = Duration::from_secs(5);
/// Mail that was not acknowledged comes again after this long.
const REDELIVERY: Duration = Duration::from_secs(5);
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_SUMMARIES: u64 = 10_000;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// What a machine publishes of itself.
#[derive(Clone, Copy)]
pub enum Slot {
    Summary,
    Items,
}

pub enum Next<J> {
    Job(J),
    Mail(Vec<u8>, Receipt),
    /// Nobody is left to send a job.
    End,
}

/// Mail comes again until this has been handed back.
pub struct Receipt(Option<async_nats::Subject>);

/// Nothing happens on the connection between calls, so its owner waits in [`Link::next`].
pub struct Link {
    runtime: Background,
    server: String,
    key: Key,
    prefix: String,
    client: async_nats::Client,
    jetstream: jetstream::Context,
    lost: UnboundedReceiver<()>,
    /// This has the subject of this machine's mail.
    mail: Option<(String, Subscriber)>,
    /// The summaries before this place in the stream have been read.
    unread: u64,
}

/// A name look-up that hangs must not be waited for.
struct Background(Option<Runtime>);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Background {
    fn get(&self) -> &Runtime {
        self.0.as_ref().expect("it is taken only when it is dropped")
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // A subscription ends in a task of its own.
        let _inside = self.runtime.get().enter();
        self.mail.take();
    }
}

impl Link {
    pub fn open(settings: &Fleet, key: Key, machine: &dyn Machine, cancel: &CancelToken) -> Result<Self> {
        let options = connecting::options(settings, machine, cancel)?;
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().trying("start a connection")?;
        let (runtime, (on_loss, lost)) = (Background(Some(runtime)), unbounded_channel());
        let (client, jetstream) = runtime.get().block_on(async {
            let client = connecting::connect(settings, options, on_loss).await?;
            Ok::<_, ConnectorError>((client.clone(), jetstream::new(client)))
        })?;
        let (server, prefix) = (settings.server().to_owned(), format!("daylily.{}", key.token("")));
        if !client.server_info().jetstream {
            refuse!("{server} does not have JetStream on; start it with `nats-server --jetstream --store_dir FOLDER`");
        }
        Ok(Self { runtime, server, key, prefix, client, jetstream, lost, mail: None, unread: 1 })
    }

    /// Returns whether a machine with this key has been on this server.
    pub fn has_fleet(&self) -> Result<bool> {
        self.run(async {
            match self.jetstream.get_stream(self.stream_name("state")).await {
                Err(error) if matches!(error.kind(), GetStreamErrorKind::JetStream(it) if it.code() == 404) => {
                    Ok(false)
                }
                found => Ok(found.map(|_| true)?),
            }
        })
    }

    /// Makes the streams where they are missing, as they are on a new server and on one that has lost its data.
    pub fn make_streams(&self) -> Result<()> {
        let config = |kind: &str| stream::Config {
            name: self.stream_name(kind),
            subjects: vec![format!("{}.{kind}.>", self.prefix)],
            max_age: KEPT_FOR,
            ..Default::default()
        };
        let state = stream::Config { max_messages_per_subject: 1, ..config("state") };
        let mail = stream::Config { retention: RetentionPolicy::WorkQueue, ..config("mail") };
        self.run(async {
            self.jetstream.get_or_create_stream(state).await?;
            Ok(self.jetstream.get_or_create_stream(mail).await.map(drop)?)
        })
    }

    pub fn receive_for(&mut self, machine: &MachineName) -> Result<()> {
        let (subject, name) = (self.subject("mail", machine.as_str()), self.key.token(machine.as_str()));
        let deliver_subject = format!("{}.deliver.{name}", self.prefix);
        let config = push::Config {
            deliver_subject: deliver_subject.clone(),
            durable_name: Some(name.clone()),
            filter_subject: subject.clone(),
            ack_policy: AckPolicy::Explicit,
            ack_wait: REDELIVERY,
            ..Default::default()
        };
        let subscriber = self.run(async {
            let subscriber = self.client.subscribe(deliver_subject).await?;
            self.stream("mail").await?.get_or_create_consumer(&name, config).await?;
            Ok(subscriber)
        })?;
        self.mail = Some((subject, subscriber));
        Ok(())
    }

    /// Waits for a job or for mail, and is woken by nothing else but the server's pings.
    pub fn next<J>(&mut self, jobs: &mut Receiver<J>) -> Result<Next<J>> {
        loop {
            let Self { runtime, server, key, lost, mail, .. } = self;
            let next = runtime.get().block_on(poll_fn(|context| {
                let closed = || Poll::Ready(Err(ConnectorError(format!("the connection to {server} was lost"))));
                if lost.poll_recv(context).is_ready() {
                    return closed();
                }
                if let Poll::Ready(job) = jobs.poll_recv(context) {
                    return Poll::Ready(Ok(Ok(job.map_or(Next::End, Next::Job))));
                }
                let Some((subject, subscriber)) = mail else { return Poll::Pending };
                let Some(message) = std::task::ready!(subscriber.poll_next_unpin(context)) else { return closed() };
                // Any client of the server can name a reply's subject.
                let receipt = Receipt(message.reply.filter(|reply| reply.starts_with("$JS.ACK.")));
                Poll::Ready(Ok(match key.open(subject, &message.payload) {
                    Some(mail) => Ok(Next::Mail(mail, receipt)),
                    None => Err(receipt),
                }))
            }))?;
            match next {
                Ok(next) => return Ok(next),
                Err(of_forgery) => self.acknowledge(of_forgery)?,
            }
        }
    }

    pub fn acknowledge(&self, Receipt(reply): Receipt) -> Result<()> {
        let Some(reply) = reply else { return Ok(()) };
        self.run(async {
            self.client.publish(reply, "+ACK".into()).await?;
            Ok(self.client.flush().await?)
        })
    }

    /// It returns once the server has stored the mail.
    pub fn send(&self, to: &MachineName, mail: Vec<u8>) -> Result<()> {
        self.publish(self.subject("mail", to.as_str()), mail)
    }

    pub fn put(&self, slot: Slot, machine: &MachineName, message: Vec<u8>) -> Result<()> {
        self.publish(self.slot_subject(slot, machine), message)
    }

    pub fn get(&self, slot: Slot, machine: &MachineName) -> Result<Option<Vec<u8>>> {
        self.latest(&self.slot_subject(slot, machine))
    }

    /// Returns the summaries that have been put since this was last called.
    pub fn new_summaries(&mut self) -> Result<Vec<Vec<u8>>> {
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: self.unread },
            filter_subject: format!("{}.state.summary.*", self.prefix),
            ack_policy: AckPolicy::None,
            memory_storage: true,
            ..Default::default()
        };
        let (mut summaries, mut unread) = (Vec::new(), self.unread);
        self.run(async {
            // The server drops this consumer once it has been idle for a few seconds.
            let consumer = self.jetstream.create_consumer_on_stream(config, self.stream_name("state")).await?;
            let pending = consumer.cached_info().num_pending.min(MAX_SUMMARIES) as usize;
            if pending > 0 {
                let mut batch = consumer.fetch().max_messages(pending).messages().await?;
                while let Some(message) = batch.next().await.transpose()? {
                    unread = message.info()?.stream_sequence.saturating_add(1);
                    summaries.extend(self.key.open(&message.subject, &message.payload));
                }
            }
            Ok(())
        })?;
        self.unread = unread;
        Ok(summaries)
    }

    /// Of all machines that claim the same `matter`, one gets `true`, and it does so again if it asks again.
    pub fn claim(&self, matter: &str, claimant: &MachineName) -> Result<bool> {
        let (subject, name) = (self.subject("state.claim", matter), claimant.as_str().as_bytes());
        let first = PublishMessage::build().payload(self.key.seal(&subject, name.to_vec())?.into());
        self.run(async {
            match self.jetstream.send_publish(subject.clone(), first.expected_last_subject_sequence(0)).await?.await {
                Err(error) if error.kind() != PublishErrorKind::WrongLastSequence => Err(error.into()),
                _ => Ok(()),
            }
        })?;
        // A claim that does not open is nobody's, and must silence no one.
        Ok(self.latest(&subject)?.is_none_or(|holder| holder == name))
    }

    fn publish(&self, subject: String, message: Vec<u8>) -> Result<()> {
        let sealed = self.key.seal(&subject, message)?;
        self.run(async { Ok(self.jetstream.publish(subject, sealed.into()).await?.await.map(drop)?) })
    }

    fn latest(&self, subject: &str) -> Result<Option<Vec<u8>>> {
        self.run(async {
            match self.stream("state").await?.get_last_raw_message_by_subject(subject).await {
                Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
                found => Ok(self.key.open(subject, &found?.payload)),
            }
        })
    }

    async fn stream(&self, kind: &str) -> std::result::Result<Stream<()>, Failure> {
        Ok(self.jetstream.get_stream_no_info(self.stream_name(kind)).await?)
    }

    fn stream_name(&self, kind: &str) -> String {
        format!("{}-{kind}", self.prefix.replace('.', "-"))
    }

    fn slot_subject(&self, slot: Slot, machine: &MachineName) -> String {
        let kind = match slot {
            Slot::Summary => "state.summary",
            Slot::Items => "state.items",
        };
        self.subject(kind, machine.as_str())
    }

    fn subject(&self, kind: &str, name: &str) -> String {
        format!("{}.{kind}.{}", self.prefix, self.key.token(name))
    }

    fn run<T>(&self, work: impl Future<Output = std::result::Result<T, Failure>>) -> Result<T> {
        match self.runtime.get().block_on(async { tokio::time::timeout(TIMEOUT, work).await }) {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(error)) => refuse!("{} failed: {}", self.server, visible(&excerpt(&root_cause(&*error), 200))),
            Err(_) => refuse!("{} did not answer within {} seconds", self.server, TIMEOUT.as_secs()),
        }
    }
}
