//! A service says that it has moved for good.

use daylily_core::{
    cancel::CancelToken,
    config::ServiceUrl,
    run::{Answer, Exchange},
};
use toml_edit::{table, value};

use super::{Candidate, Evidence, ProofNeeded, Suggestions};
use crate::{amend::edit, broker::target::moved_to};

pub(super) fn suggest(evidence: &Evidence<'_>, _: &CancelToken) -> Suggestions {
    let (host, mut found) = (evidence.host, Suggestions::default());
    let mut exchanges = evidence.failure.result.exchanges.iter();
    let Some((exchange, status, from, to)) = exchanges.find_map(redirect) else { return found };
    let (service, said) =
        (&exchange.service, format!("{} was answered with {status}, pointing to {to}.", exchange.request_line()));
    if !matches!(status, 301 | 308) {
        found.findings.push(format!("{said} That is temporary, so the service has not moved."));
    } else if from.url().scheme() == "https" && to.url().scheme() != "https" {
        found.findings.push(format!("{said} The credential would travel unencrypted there, so no move is proposed."));
    } else if let Some(configured) = host.config.services.get(service) {
        let bundle = edit(host, evidence.live(), |document| {
            document["moved"].or_insert(table())[configured.url.to_string()] = value(to.to_string());
        });
        let title = format!("The service {service} has moved from {from} to {to}.");
        found.findings.push(title.clone());
        found.candidates.push(Candidate::new(bundle, ProofNeeded::FixesAndKeeps, [title, said]));
    }
    found
}

/// A redirect of the whole service, with the old and new address.
fn redirect(exchange: &Exchange) -> Option<(&Exchange, u16, &ServiceUrl, ServiceUrl)> {
    let Answer::Response { status: status @ 300..400, headers, .. } = &exchange.answer else { return None };
    let (from, (_, location)) = (exchange.address.as_ref()?, headers.iter().find(|(name, _)| name == "location")?);
    Some((exchange, *status, from, moved_to(from, &exchange.target, location)?))
}
