//! A run as a repairer is shown it, whether that is a model, the coding agent or a client over MCP.

use std::{fmt::Write, io::Read};

use daylily_core::{
    case::Case,
    files::{BlobId, telling},
    run::{Answer, Exchange},
    words::shorten,
};
use daylily_executors::{Context, Host};
use daylily_signal_schema::redact;

use super::privacy::PrivacyFilter;
use crate::{
    Result,
    api::{SharedCase, SharedFile, SharedMessage, SharedRequest},
};

const INPUT_BYTES: usize = 8 << 10;
const OUTPUT_BYTES: usize = 4 << 10;
const MAX_REQUESTS: usize = 20;
const MAX_CHANGES: usize = 20;
const MAX_HEADERS: usize = 30;
const MAX_LINE_CHARACTERS: usize = 500;

/// How many bytes of bodies a case may hold. One body gets a third of them at most.
#[derive(Clone, Copy)]
pub enum BodyBudget {
    /// All of it goes into a conversation.
    InMessage = 48 << 10,
    /// The repairer reads what it needs.
    InFile = 3 << 20,
}

/// `all` are the procedure's cases.
pub fn shared_case(host: &Host, case: &Case, all: &[Case], room: BodyBudget) -> Result<SharedCase> {
    let (seen, privacy) = (&case.result, PrivacyFilter::new(host));
    let input = case.input().and_then(|(path, entry)| {
        Some(start_as_text(host, entry.blob()?, INPUT_BYTES).map(|(content, note)| SharedFile {
            path: host.short(path),
            content: Some(content),
            note,
        }))
    });
    // What was expected quotes the good runs.
    let may_quote = !seen.succeeded() && !all.iter().any(|other| privacy.hides_case(other));
    let findings = if may_quote { host.findings_on(case) } else { Vec::new() };
    // The result of a run that broke off is unlike the others as a matter of course.
    let findings = findings.into_iter().filter(|finding| seen.is_unexpected() || finding.subject.place.is_input());
    let failure = seen.failure.as_ref().map(|failure| match seen.is_unexpected() && !may_quote {
        true => "it was not as expected".to_owned(),
        false => format!("it {}", redact(&failure.to_string())),
    });
    let changes = telling(&seen.effects).take(MAX_CHANGES);

    // The last requests are nearest to what went wrong, so they are served first.
    let (mut left, mut requests) = (room as usize, Vec::new());
    for exchange in seen.exchanges.iter().rev().take(MAX_REQUESTS) {
        requests.insert(0, shared_request(host, exchange, room as usize / 3, &mut left)?);
    }
    Ok(SharedCase {
        task: case.task,
        trigger: redact(&case.trigger.describe(&host.home)).into_owned(),
        failure,
        broken_expectations: findings.map(|finding| line(&finding.text)).collect(),
        input: input.transpose()?,
        stdout: end_of(&seen.stdout),
        stderr: end_of(&seen.stderr),
        changes: changes.map(|effect| line(&format!("{} {}", effect.op(), host.short(&effect.path)))).collect(),
        earlier_requests: seen.exchanges.len() - requests.len(),
        requests,
    })
}

fn shared_request(host: &Host, exchange: &Exchange, most: usize, left: &mut usize) -> Result<SharedRequest> {
    let mut message = |first: String, headers: &[(String, String)], body: Option<BlobId>| -> Result<_> {
        let (body, note) = body.map(|body| start_as_text(host, body, most.min(*left))).transpose()?.unwrap_or_default();
        *left -= body.len();
        let headers = headers.iter().take(MAX_HEADERS).map(|(name, value)| line(&format!("{name}: {value}")));
        Ok(SharedMessage { line: line(&first), headers: headers.collect(), body, note })
    };
    let answer = match &exchange.answer {
        Answer::Response { status, headers, body } => message(status.to_string(), headers, Some(*body)),
        Answer::Error(error) => message(format!("no answer: {error}"), &[], None),
        Answer::Unrecorded => {
            message("not sent: no recording answers it, so only the live service can".into(), &[], None)
        }
        Answer::Tunnel | Answer::NotRecorded(_) => message("not recorded".into(), &[], None),
    }?;
    let place = exchange.address.as_ref().map_or(exchange.service.clone(), ToString::to_string);
    let first = format!("{} {place}{}", exchange.method, exchange.target);
    Ok(SharedRequest { request: message(first, &exchange.headers, Some(exchange.body))?, answer })
}

/// As a person would read it.
pub fn as_text(case: &SharedCase) -> String {
    let mut text = format!("{} ({}): {}\n", case.task, case.trigger, case.failure.as_deref().unwrap_or("it worked"));
    let mut section = |title: &str, body: &str| {
        if !body.is_empty() {
            let _ = write!(text, "\n## {title}\n{}\n", body.trim_end());
        }
    };
    section("Broken expectations", &case.broken_expectations.join("\n"));
    section("Output", &case.stdout);
    section("Error output", &case.stderr);
    section("Changed files", &case.changes.join("\n"));
    for (SharedRequest { request, answer }, number) in case.requests.iter().zip(case.earlier_requests + 1..) {
        for (sort, SharedMessage { line, headers, body, note }) in [("Request", request), ("Answer", answer)] {
            let note = note.as_ref().map(|note| format!("\n({note})")).unwrap_or_default();
            let headers: String = headers.iter().map(|header| format!("{header}\n")).collect();
            section(&format!("{sort} {number}"), &format!("{line}\n{headers}\n{body}{note}"));
        }
    }
    text
}

/// With a note if that is not all of it, or not as it is.
fn start_as_text(host: &Host, blob: BlobId, most: usize) -> Result<(String, Option<String>)> {
    let size = host.blobs.open(blob).and_then(|file| file.metadata()).trying("read a recorded file")?.len();
    // More is read than is given, so that a secret which the cut goes through is still recognised.
    let bytes = start_of(host, blob, most + INPUT_BYTES)?;
    let mut content = redact(&String::from_utf8_lossy(&bytes)).into_owned();
    let is_cut = content.len() > most || size > bytes.len() as u64;
    content.truncate(content.floor_char_boundary(most));
    let notes = [
        is_cut.then(|| format!("only the start of its {size} bytes")),
        str::from_utf8(&bytes).is_err_and(|error| error.error_len().is_some()).then(|| "it is not UTF-8".to_owned()),
    ];
    Ok((content, notes.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"))))
}

pub(super) fn start_of(host: &Host, blob: BlobId, most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = host.blobs.open(blob).and_then(|file| file.take(most as u64).read_to_end(&mut bytes));
    Ok(read.trying("read a recorded file").map(|_| bytes)?)
}

fn line(text: &str) -> String {
    shorten(&redact(text), MAX_LINE_CHARACTERS)
}

/// The end is where a script says what went wrong.
fn end_of(output: &str) -> String {
    let output = redact(output);
    match output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES)) {
        0 => output.into_owned(),
        start => format!("…{}", &output[start..]),
    }
}
