//! A service says that it has moved for good.

use daylily_core::{
    cancel::CancelToken,
    config::ServiceUrl,
    run::{Answer, Exchange},
};
use toml_edit::{table, value};

use super::{Candidate, Evidence, Leads, ProofNeeded};
use crate::{amend::edit, broker::target::moved_to};

pub(super) fn leads(evidence: &Evidence<'_>, _: &CancelToken) -> Leads {
    let (host, mut leads) = (evidence.host, Leads::default());
    let mut exchanges = evidence.failure.result.exchanges.iter();
    let Some((exchange, status, from, to)) = exchanges.find_map(redirect) else { return leads };
    let (service, said) =
        (&exchange.service, format!("{} was answered with {status}, pointing to {to}.", exchange.request_line()));
    if !matches!(status, 301 | 308) {
        leads.findings.push(format!("{said} That is temporary, so the service has not moved."));
    } else if from.url().scheme() == "https" && to.url().scheme() != "https" {
        leads.findings.push(format!("{said} The credential would travel unencrypted there, so no move is proposed."));
    } else if let Some(configured) = host.config.services.get(service) {
        let bundle = edit(host, evidence.live(), |document| {
            document["moved"].or_insert(table())[configured.url.to_string()] = value(to.to_string());
        });
        let title = format!("The service {service} has moved from {from} to {to}.");
        leads.findings.push(title.clone());
        leads.candidates.push(Candidate::new(bundle, ProofNeeded::FixesAndKeeps, [title, said]));
    }
    leads
}

/// A redirect of the whole service, with the old and new address.
fn redirect(exchange: &Exchange) -> Option<(&Exchange, u16, &ServiceUrl, ServiceUrl)> {
    let Answer::Response { status: status @ 300..400, headers, .. } = &exchange.answer else { return None };
    let (from, (_, location)) = (exchange.address.as_ref()?, headers.iter().find(|(name, _)| name == "location")?);
    Some((exchange, *status, from, moved_to(from, &exchange.target, location)?))
}
