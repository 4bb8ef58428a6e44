//! The specialist's own `main`, inside the sandbox.

use std::{collections::BTreeMap, fs, path::Path};

use daylily_core::{
    chat::{Message, ToolCall},
    files::FilePath,
    procedure::SKILL_FILE,
    words::{excerpt, root_cause},
};

use super::{Call, Reply, TOOL_PROXY_VARIABLE, tools::LocalTools};
use crate::broker::client::client;

const MAX_CALLS_AT_ONCE: usize = 20;

/// Its report is its output. Each tool call that failed is a line of its error output, whatever the model says of it.
pub fn main(environment: &BTreeMap<String, FilePath>) -> i32 {
    match work(environment) {
        Ok(()) => 0,
        Err(why) => {
            eprintln!("{}{why}", super::FAILURE_MARK);
            1
        }
    }
}

fn work(environment: &BTreeMap<String, FilePath>) -> Result<(), String> {
    let line = ProxyClient::open(environment.get(TOOL_PROXY_VARIABLE).ok_or("it has no tool proxy")?)?;
    let Reply::Brief(brief) = line.call(&Call::Begin)? else { return Err("it got no brief".into()) };
    let hands = LocalTools::new(environment, &brief.home);
    hands.restore_staged().map_err(|error| format!("could not lay out what earlier steps changed: {error}"))?;
    let instruction = fs::read(SKILL_FILE).map_err(|error| format!("could not read {SKILL_FILE}: {error}"))?;
    let mut messages = vec![Message::User(String::from_utf8_lossy(&instruction).into_owned() + &hands.occasion())];
    let mut last_failure = (!brief.has_acted).then(|| "the model used no tool, so nothing was done".to_owned());
    loop {
        let Reply::Thought(thought) = line.call(&Call::Think(messages.clone()))? else {
            return Err("it got no answer".into());
        };
        if thought.calls.is_empty() {
            println!("{}", thought.text.trim());
            return last_failure.map_or(Ok(()), Err);
        }
        if thought.calls.len() > MAX_CALLS_AT_ONCE {
            return Err(format!("the model made more than {MAX_CALLS_AT_ONCE} calls at once"));
        }
        messages.push(thought.clone().into());
        last_failure = None;
        for call in thought.calls {
            let result = match brief.local_tools.contains(&call.name) {
                true => hands.work(&call, || _ = line.call(&Call::Pulse)),
                false => match line.call(&Call::Use(hands.completed(call.clone())))? {
                    Reply::Result { text, is_error: false } => Ok(text),
                    Reply::Result { text, .. } => Err(text),
                    _ => Err("it gave no result".into()),
                },
            };
            if let Err(why) = &result {
                let failure = format!("{} failed: {}", describe(&call), excerpt(why, 300));
                eprintln!("{failure}");
                last_failure = Some(failure);
            }
            messages.push(Message::Result {
                call: call.id,
                is_error: result.is_err(),
                text: result.unwrap_or_else(|why| why),
            });
        }
    }
}

fn describe(call: &ToolCall) -> String {
    let object = ["command", "path", "url"].iter().find_map(|field| call.arguments.get(field)?.as_str());
    object.map_or(call.name.clone(), |object| format!("{} `{}`", call.name, excerpt(object, 100)))
}

/// The way to the tool proxy.
struct ProxyClient {
    address: url::Url,
    client: reqwest::Client,
    runtime: tokio::runtime::Runtime,
}

impl ProxyClient {
    fn open(address: &Path) -> Result<Self, String> {
        let address = url::Url::parse(&address.to_string_lossy()).map_err(|error| error.to_string())?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .enable_time()
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self { client: client([&address]).map_err(|error| error.to_string())?, address, runtime })
    }

    fn call(&self, call: &Call) -> Result<Reply, String> {
        let request =
            self.client.post(self.address.clone()).body(serde_json::to_vec(call).map_err(|error| error.to_string())?);
        let body =
            self.runtime.block_on(async { request.send().await?.bytes().await }).map_err(|error| root_cause(&error))?;
        match serde_json::from_slice(&body) {
            Ok(Reply::Stop(why)) => Err(why),
            Ok(reply) => Ok(reply),
            Err(_) => Err(String::from_utf8_lossy(&body).into_owned()),
        }
    }
}
