//! A body that streams on, while a copy is kept of it if it is small enough.

use std::{
    io::{Read, Write},
    pin::Pin,
    task::{Context, Poll, ready},
};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};

use super::server::MAX_BODY;

pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub struct Copy {
    /// `None` once it is too large.
    pub bytes: Option<Vec<u8>>,
    pub size: u64,
    pub hash: blake3::Hasher,
    pub is_whole: bool,
}

type OnDrop = Box<dyn FnOnce(&mut Copy) + Send>;

pub struct Tee {
    body: Incoming,
    copy: Copy,
    when_dropped: Option<OnDrop>,
}

impl Tee {
    pub fn new(body: Incoming, when_dropped: impl FnOnce(&mut Copy) + Send + 'static) -> Self {
        let bytes = (body.size_hint().lower() <= MAX_BODY.0).then(Vec::new);
        let copy = Copy { bytes, size: 0, hash: blake3::Hasher::new(), is_whole: false };
        Self { body, copy, when_dropped: Some(Box::new(when_dropped)) }
    }
}

impl Body for Tee {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        let copy = &mut self.copy;
        copy.is_whole |= frame.as_ref().is_none_or(|frame| frame.as_ref().is_ok_and(Frame::is_trailers));
        if let Some(data) = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()) {
            copy.size += data.len() as u64;
            copy.hash.update(data);
            copy.bytes.take_if(|_| copy.size > MAX_BODY.0);
            copy.bytes.iter_mut().for_each(|bytes| bytes.extend_from_slice(data));
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Tee {
    fn drop(&mut self) {
        self.copy.is_whole |= self.body.is_end_stream();
        if let Some(when_dropped) = self.when_dropped.take() {
            when_dropped(&mut self.copy);
        }
    }
}

/// `None` if it is damaged, or unpacks to more than may be kept.
pub fn gunzip(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    MultiGzDecoder::new(bytes).take(MAX_BODY.0 + 1).read_to_end(&mut plain).ok()?;
    (plain.len() as u64 <= MAX_BODY.0).then_some(plain)
}

pub fn gzip(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    encoder.finish()
}
