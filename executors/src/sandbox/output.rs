use std::collections::VecDeque;

/// How much is kept of each end of a stream.
const KEPT: usize = 128 << 10;

/// A stream's first and last bytes, in bounded memory.
#[derive(Default)]
pub struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
    dropped_hash: blake3::Hasher,
}

impl Output {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(KEPT);
        self.dropped_hash.update(&self.tail.make_contiguous()[..excess]);
        self.dropped += excess as u64;
        self.tail.drain(..excess);
    }

    /// The gap names a hash of what was in it, so that a replay still sees a difference there.
    pub fn into_text(mut self) -> String {
        if self.dropped > 0 {
            let hash = self.dropped_hash.finalize().to_hex();
            self.head.extend(format!("\n[{} bytes left out, hash {}]\n", self.dropped, &hash[..12]).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
