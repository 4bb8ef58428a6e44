//! The inputs of a case that an adapter could stand before.

use daylily_core::{
    case::Case,
    files::{BlobId, Content},
    procedure::{Manifest, adapter::Input},
    run::Answer,
};

use crate::{Host, adapter::files::locate, host::within};

/// Each with its content as it came.
pub fn inputs_of(host: &Host, manifest: &Manifest, case: &Case) -> Vec<(Input, BlobId)> {
    let snapshot = &case.snapshot;
    let mut inputs = Vec::from_iter(case.input().and_then(|(_, entry)| Some((Input::Trigger, entry.blob()?))));
    let trigger = locate(host, &Input::Trigger, &case.trigger, snapshot);
    let written: Vec<_> = snapshot.roots.iter().filter(|root| root.writable).map(|root| &root.real).collect();
    for grant in &manifest.grants.read {
        let Some(root) = locate(host, &Input::File(grant.clone()), &case.trigger, snapshot) else { continue };
        let files = snapshot.under(&root).filter(|(path, _)| !within(path, &written) && trigger.as_ref() != Some(path));
        inputs.extend(files.filter_map(|(path, entry)| {
            let named = std::path::Path::new(grant.as_str()).join(path.strip_prefix(&root).ok()?);
            Some((Input::File(named.to_str()?.trim_end_matches('/').parse().ok()?), entry.blob()?))
        }));
    }
    inputs.extend(case.result.exchanges.iter().filter_map(|exchange| match exchange.answer {
        Answer::Response { status: 200..300, body, .. } => {
            Some((Input::answers_to(&exchange.service, &exchange.target), body))
        }
        _ => None,
    }));
    inputs
}

/// What the script got for content that came as `blob`.
pub fn as_given(case: &Case, blob: BlobId) -> BlobId {
    case.result.adapted.iter().find(|(original, _)| *original == blob).map_or(blob, |(_, adapted)| *adapted)
}

/// The case as if `other` had come wherever `blob` did.
pub fn with_content(case: &Case, blob: BlobId, other: BlobId, size: u64) -> Case {
    let mut case = case.clone();
    for entry in case.snapshot.entries.values_mut().filter(|entry| entry.blob() == Some(blob)) {
        entry.content = Content::File { blob: other, size };
        entry.details.iter_mut().for_each(|details| details.holes.clear());
    }
    for exchange in &mut case.result.exchanges {
        if let Answer::Response { body, .. } = &mut exchange.answer
            && *body == blob
        {
            *body = other;
        }
    }
    case
}
