//! Models, services and MCP servers, with their secrets. None of them is called.

use daylily_core::{
    cancel::CancelToken,
    config::{McpServer, ModelApi, SecretSource},
    procedure::Procedure,
};
use daylily_executors::{Host, requires::find_command};

use crate::api::Check;

const OLLAMA_PORT: u16 = 11434;

pub fn examine(procedures: &[Procedure], host: &Host, cancel: &CancelToken) -> Vec<Check> {
    let (config, mut checks) = (&host.config, Vec::new());
    if config.model.is_none() {
        let repairs = if config.has_writer() { "" } else { ", and repairs are the built-in ones" };
        checks.push(
            Check::gap("model", format!("none is set, so there is no `ask`{repairs}"))
                .fixed_by("Choose one with `daylily model set`."),
        );
    }
    if let Some(agent) = &config.repair {
        let program = agent.program();
        checks.push(match find_command(program, host.search_path()) {
            Some(path) => Check::ok("repair", format!("the coding agent is {}", host.short(path))),
            None => Check::problem("repair", format!("the program {program} was not found"))
                .fixed_by("Install it, and start Daylily again with its folder on the PATH."),
        });
        checks.extend(agent.secrets.values().filter_map(|secret| lacking("repair", program, secret, host, cancel)));
    }
    for model in config.model.iter().flat_map(|model| model.with_alternatives()) {
        let lack = model.key().and_then(|key| lacking("model", &model.name, &key, host, cancel));
        let key = if model.key().is_some() { "has its key" } else { "is set" };
        let finding = format!("{} at {} {key}; `daylily model test` calls it", model.name, model.url);
        checks.push(lack.unwrap_or_else(|| Check::ok("model", finding)));
        if model.api == ModelApi::OpenAi && model.url.url().port() == Some(OLLAMA_PORT) {
            let finding = format!("Ollama may cut the prompts for {}, whose context this API cannot set", model.name);
            checks.push(Check::gap("model", finding).fixed_by("Set api = \"ollama\" for it in config.toml."));
        }
    }
    for (name, service) in &config.services {
        let lack = service.secret().and_then(|secret| lacking("service", name, &secret, host, cancel));
        checks.push(lack.unwrap_or_else(|| Check::ok("service", format!("{name} is {}", service.url))));
    }
    for (name, server) in &config.mcp {
        checks.push(program_of(name, server, host));
        checks.extend(server.secrets.values().filter_map(|secret| lacking("mcp", name, secret, host, cancel)));
    }
    for procedure in procedures {
        let secrets = procedure.manifest().secrets.values();
        checks.extend(secrets.filter_map(|secret| lacking("procedure", procedure.name.as_str(), secret, host, cancel)));
    }
    checks
}

/// The problem, if the secret cannot be had.
pub fn lacking(topic: &str, owner: &str, source: &SecretSource, host: &Host, cancel: &CancelToken) -> Option<Check> {
    let error = host.secret(source, cancel).err()?;
    Some(Check::problem(topic, format!("{owner}: {error}")).fixed_by(match source {
        SecretSource::Env(name) => {
            format!("Export {name} and start Daylily again. For the service, see `daylily service status`.")
        }
        SecretSource::File(path) => format!("Put the secret on the first line of {path}, with mode 600."),
        SecretSource::Command(_) => "Make its command print the secret without asking for anything.".to_owned(),
    }))
}

fn program_of(name: &str, server: &McpServer, host: &Host) -> Check {
    let program = server.command.first().map_or("", String::as_str);
    // A server starts in the user's home, so that is where a relative path begins.
    let found = match program.contains('/') {
        true => find_command(&host.home.join(program).to_string_lossy(), "/"),
        false => find_command(program, server.env.get("PATH").map_or(host.search_path(), String::as_str)),
    };
    match found {
        Some(path) => Check::ok("mcp", format!("{name} is {}", host.short(path))),
        None => Check::problem("mcp", format!("{name}: the program {program} was not found"))
            .fixed_by(format!("Install it, or give its whole path in [mcp.{name}] command.")),
    }
}
