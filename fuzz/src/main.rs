//! One fuzz target for all parsers; `PARSER` says which. A panic, a broken assertion or a hang is a finding.

#![no_main]

mod calendar;
mod changes;
mod cli;
mod control;
mod domain;
mod executors;
mod files;
mod fleet;
mod host;
mod mentions;
mod model;
mod network;
mod perception;
mod phone;
mod system;
mod web;

use std::sync::LazyLock;

#[derive(Clone, Copy)]
enum Parser {
    Text(fn(&str)),
    Bytes(fn(&[u8])),
}

static PARSER: LazyLock<Parser> = LazyLock::new(|| {
    use Parser::{Bytes, Text};
    match std::env::var("PARSER").unwrap_or_default().as_str() {
        "values" => Text(domain::values),
        "crontab" => Text(domain::crontab),
        "units" => Text(domain::units),
        "config" => Bytes(domain::config),
        "procedure" => Bytes(domain::procedure),
        "preferences" => Text(domain::preferences),
        "redaction" => Text(domain::redaction),
        "spool" => Bytes(domain::spool),
        "notes" => Text(control::notes),
        "rules" => Text(control::rules),
        "night" => Text(control::night),
        "import" => Text(control::import),
        "offers" => Text(control::offers),
        "plan" => Text(control::plan),
        "log" => Bytes(perception::log),
        "fingerprint" => Text(perception::fingerprint),
        "table" => Text(perception::table),
        "packages" => Text(perception::packages),
        "patterns" => Text(files::patterns),
        "records" => Bytes(files::records),
        "stream" => Bytes(model::stream),
        "answer" => Text(model::answer),
        "calendar" => Bytes(calendar::calendar),
        "html" => Text(executors::html),
        "evidence" => Bytes(executors::evidence),
        "adapter" => Bytes(executors::adapter),
        "denials" => Text(executors::denials),
        "hook" => Text(cli::hook),
        "broker" => Text(network::broker),
        "headers" => Text(network::headers),
        "moves" => Text(changes::moves),
        "commands" => Text(changes::commands),
        "comparison" => Text(changes::comparison),
        "patch" => Text(changes::patch),
        "page" => Text(web::page),
        "mentions" => Bytes(mentions::mentions),
        "processes" => Bytes(system::processes),
        "mounts" => Bytes(system::mounts),
        "addresses" => Bytes(system::addresses),
        "devices" => Text(system::devices),
        "replies" => Bytes(phone::replies),
        "fleet" => Bytes(fleet::fleet),
        "systemd" => Text(system::systemd),
        other => panic!("there is no parser `{other}`; set PARSER to a name from parsers.toml"),
    }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match *PARSER {
    Parser::Text(parse) => parse(&String::from_utf8_lossy(bytes)),
    Parser::Bytes(parse) => parse(bytes),
});

/// For a parser with two inputs.
fn halves(text: &str) -> (&str, &str) {
    text.split_once("\n==\n").unwrap_or((text, text))
}
