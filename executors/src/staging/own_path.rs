//! Without namespaces, `~` is a path into the stage, and a script may write that path into its results.

use std::io::{self, Read};

use daylily_core::{
    files::{Blobs, Content, Entry},
    units::Size,
};
use flate2::read::MultiGzDecoder;
use regex::bytes::Regex;

use super::{Cause, Stage};

/// Only so much of a file is searched, and only a text up to this size is rewritten.
const MAX_SEARCHED: Size = Size::mebibytes(16);

impl Stage {
    /// Puts real paths into links and texts. That is not enough for an archive, or for a text that the run has read,
    /// since it may have made a checksum of it or looked for a path in it.
    pub(super) fn put_real_paths_in(
        &self,
        entry: &mut Entry,
        was_read: bool,
        blobs: &dyn Blobs,
    ) -> io::Result<Option<Cause>> {
        let (blob, size) = match &mut entry.content {
            Content::File { blob, size } => (blob, size),
            Content::Link { target } => {
                *target = self.real(target).into();
                return Ok(None);
            }
            _ => return Ok(None),
        };
        let (mut bytes, mut unpacked) = (Vec::new(), Vec::new());
        blobs.open(*blob)?.take(MAX_SEARCHED.0).read_to_end(&mut bytes)?;
        // Archivers leave the first slash out.
        let own = format!("{}/", self.root.to_string_lossy().trim_start_matches('/'));
        if let Some(text) =
            str::from_utf8(&bytes).ok().filter(|text| text.len() as u64 == *size && !text.contains('\0'))
        {
            let text = self.with_real_paths(text).replace(&own, "");
            let is_rewritten = text.len() as u64 != *size;
            if is_rewritten {
                (*blob, *size) = (blobs.put(text.as_bytes())?, text.len() as u64);
                entry.details.iter_mut().for_each(|details| details.holes.clear());
            }
            return Ok((is_rewritten && was_read).then_some(Cause::ReadBeforeRewriting));
        }
        let _ = MultiGzDecoder::new(&*bytes).take(MAX_SEARCHED.0).read_to_end(&mut unpacked);
        let own = Regex::new(&regex::escape(&own)).map_err(io::Error::other)?;
        Ok((own.is_match(&bytes) || own.is_match(&unpacked)).then_some(Cause::HoldsStagePath))
    }
}
