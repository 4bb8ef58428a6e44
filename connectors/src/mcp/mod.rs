//! A client for MCP servers, which are programs that the user configured and trusts.

mod outcome;
mod program;
mod session;
#[cfg(test)]
mod tests;

use std::time::Duration;

use daylily_core::{
    cancel::CancelToken, chat::Tool, config::McpServer, machine::Machine, secret::Secrets, units::Period,
};
use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, ClientConfig, Implementation, ProgressNotificationParam,
        ProtocolVersion,
    },
    service::NotificationContext,
};
use serde_json::Value;
use tokio::process::{ChildStdin, ChildStdout};

pub use self::outcome::Outcome;
use self::{
    program::{Pipes, Program},
    session::{LastProgress, Session},
};
use crate::error::{Result, refuse};

const TIME_TO_START: Period = Period::seconds(60);

/// Dropping it ends the server and its children.
pub struct Connection {
    peer: Peer<RoleClient>,
    tools: Vec<Tool>,
    session: Session,
}

impl Connection {
    pub fn open(server: &McpServer, machine: &dyn Machine, cancel: &CancelToken) -> Result<Self> {
        let mut environment = machine.environment_without_secrets();
        environment.extend(server.env.clone());
        let secrets =
            Secrets::fetch_into(&mut environment, &server.secrets, |source| machine.fetch_secret(source, cancel))?;
        let (program, pipes) = Program::start(&server.command, &environment, machine)?;
        let session = Session::start(program, secrets)?;
        let (peer, tools) = session
            .run(greet(pipes, Client(session.progress.clone())), TIME_TO_START, cancel)?
            .map_err(|why| session.failure_on_exit(&format!("did not start ({why})")))?;
        let tools = tools.into_iter().map(|tool| Tool {
            name: tool.name.into_owned(),
            description: session.scrub(tool.description.as_deref().unwrap_or_default()),
            parameters: session.scrub_schema(Value::Object((*tool.input_schema).clone())),
        });
        Ok(Self { peer, tools: tools.collect(), session })
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// What the server answers is an outcome, even if it is an error. After `Err`, the tool may or may not have acted.
    pub fn call(&self, tool: &str, arguments: Value, patience: Duration, cancel: &CancelToken) -> Result<Outcome> {
        let Value::Object(arguments) = arguments else { refuse!("the arguments for {tool} are not a JSON object") };
        let (peer, request) =
            (self.peer.clone(), CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let outcome =
            match self.session.run(async move { peer.call_tool_once(request).await }, Period(patience), cancel)? {
                Ok(CallToolResponse::Complete(result)) => Outcome::of(result),
                Ok(_) => return Err(self.session.failure("asked for input or for time, which Daylily does not offer")),
                Err(ServiceError::McpError(error)) => Outcome { text: error.message.into_owned(), is_error: true },
                Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)) => {
                    return Err(self.session.failure_on_exit("ended before it answered"));
                }
                Err(error) => return Err(self.session.failure(&format!("gave no usable answer ({error})"))),
            };
        Ok(Outcome { text: self.session.scrub(&outcome.text), ..outcome }.bounded())
    }
}

struct Client(LastProgress);

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new("daylily", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(&self, _: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.0.note();
    }
}

async fn greet(
    (input, output): Pipes,
    client: Client,
) -> std::result::Result<(Peer<RoleClient>, Vec<rmcp::model::Tool>), String> {
    let input = ChildStdin::from_std(input).map_err(|error| error.to_string())?;
    let output = ChildStdout::from_std(output).map_err(|error| error.to_string())?;
    let service = client.serve((output, input)).await.map_err(|error| error.to_string())?;
    let peer = service.peer().clone();
    tokio::spawn(service.waiting());
    let tools = peer.list_all_tools().await.map_err(|error| error.to_string())?;
    Ok((peer, tools))
}
