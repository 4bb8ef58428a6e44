//! Adapting the files of a run. Only their copies on the stage change, and what lands holds the real ones.

use std::{io::Read, path::Path};

use daylily_core::{
    files::{BlobId, Capture, Content, Effect, Entry, FilePath, Snapshot},
    procedure::{
        Manifest,
        adapter::{Compression, Input},
    },
    task::Trigger,
};

use super::{adapt, adapt_start, text};
use crate::{
    Context, ExecError, Host,
    error::{Result, refuse},
    staging::entries,
};

/// So much of a file that is too large to adapt is read, to see whether it would need to be.
const START: u64 = 64 << 10;

pub struct AdaptedFile {
    /// The real path.
    pub path: FilePath,
    pub original: Entry,
    pub blobs: (BlobId, BlobId),
}

/// The real path of a file input.
pub fn locate(host: &Host, input: &Input, trigger: &Trigger, snapshot: &Snapshot) -> Option<FilePath> {
    let named = match input {
        Input::Trigger => trigger.file()?.to_owned(),
        Input::File(path) => path.resolve(&host.home),
        Input::Service { .. } => return None,
    };
    let roots = snapshot.roots.iter().filter(|root| named.starts_with(&root.named));
    Some(roots.max_by_key(|root| &root.named)?.resolve(&named))
}

pub fn adapt_files(
    host: &Host,
    manifest: &Manifest,
    trigger: &Trigger,
    snapshot: &Snapshot,
) -> Result<Vec<AdaptedFile>> {
    let (adapters, mut adapted, mut seen) = (&manifest.adapters, Vec::new(), Vec::new());
    for input in adapters.iter().map(|adapter| &adapter.input) {
        let Some(path) = locate(host, input, trigger, snapshot).filter(|path| !seen.contains(path)) else { continue };
        seen.push(path.clone());
        let Some((original, blob)) = snapshot.entries.get(&path).and_then(|entry| Some((entry, entry.blob()?))) else {
            let is_unrecorded =
                snapshot.roots.iter().any(|it| it.capture == Capture::TooLarge && path.starts_with(&it.real));
            if is_unrecorded && !crate::host::within(&crate::staging::real_path(&path), &host.protected()) {
                let mut start = Vec::new();
                let _ = entries::open(&path).and_then(|file| file.take(START).read_to_end(&mut start));
                let flaw = format!("it, or the grant that it is in, is larger than the limit of {}", text::MAX_SIZE);
                adapt_start(adapters, input, &start, Some(&flaw)).map_err(ExecError::Refused)?;
            }
            continue;
        };
        let bytes = host.blobs.get(blob).trying_on("read", &path)?;
        if let Some(bytes) = adapt(adapters, input, &bytes).map_err(ExecError::Refused)? {
            let blobs = (blob, host.blobs.put(&bytes).trying_on("adapt", &path)?);
            adapted.push(AdaptedFile { path, original: original.clone(), blobs });
        }
    }
    Ok(adapted)
}

impl AdaptedFile {
    /// Puts the real content back wherever the run has moved or archived the file. A copy under another name, of a
    /// file that stays, is a result like any other.
    pub fn restore_in(&self, host: &Host, effects: &mut [Effect]) -> Result<()> {
        let is_gone = effects.iter().any(|effect| effect.path == self.path && effect.after.is_none());
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        for Effect { path, after, .. } in effects {
            let Some((after, blob)) = after.as_mut().and_then(|after| after.blob().map(|blob| (after, blob))) else {
                continue;
            };
            let is_itself =
                *path == self.path || (after.identity.is_some() && after.identity == self.original.identity);
            let has_its_name = path.file_name().is_some_and(|other| other.as_encoded_bytes().starts_with(name));
            if blob == self.blobs.1 && (is_itself || is_gone || has_its_name) {
                after.content = self.original.content.clone();
                after.details.iter_mut().for_each(|details| details.holes = self.original.holes().to_vec());
            } else if is_itself {
                refuse!("it changed {}, which an adapter had converted for it", host.short(&self.path));
            } else if (is_gone || has_its_name) && after.size() <= text::MAX_SIZE.0 {
                after.content = self.recompressed(host, path, blob)?.unwrap_or_else(|| after.content.clone());
            }
        }
        Ok(())
    }

    /// The real file in gzip, if `blob` is the adapted one in gzip.
    fn recompressed(&self, host: &Host, path: &Path, blob: BlobId) -> Result<Option<Content>> {
        let (bytes, mut plain) = (host.blobs.get(blob).trying_on("read", path)?, Vec::new());
        let is_gzip = text::compression_of(&bytes) == Compression::Gzip && text::decompress(&bytes, &mut plain).is_ok();
        if !is_gzip || BlobId::of(&plain) != self.blobs.1 {
            return Ok(None);
        }
        let bytes = host.blobs.get(self.blobs.0).and_then(|real| text::gzip(&real)).trying_on("compress", path)?;
        Ok(Some(Content::File { blob: host.blobs.put(&bytes).trying_on("store", path)?, size: bytes.len() as u64 }))
    }
}
