//! Server-sent events, or lines of JSON. Each format repeats an event's name in its data, so only the data is kept.

#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    is_after_return: bool,
}

impl Events {
    /// The data of the events that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut events = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' if self.is_after_return => {}
                b'\n' | b'\r' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.is_after_return = byte == b'\r';
        }
        events
    }

    /// How much of an unfinished event is held.
    pub fn pending(&self) -> usize {
        self.line.len() + self.data.len()
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = std::mem::take(&mut self.line);
        if line.starts_with(b"{") {
            return Some(line);
        }
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend(data.iter().chain(b"\n"));
        }
        line.is_empty().then(|| std::mem::take(&mut self.data).trim_ascii().to_vec()).filter(|data| !data.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_the_bytes_are_split() {
        let stream = ": waiting\n\nevent: a\r\ndata: é\r\ndata:b\r\n\r\ndata: c\r\rdata: unfinished\n".as_bytes();
        for size in 1..=stream.len() {
            let mut events = Events::default();
            let found: Vec<_> = stream.chunks(size).flat_map(|chunk| events.feed(chunk)).collect();
            assert_eq!(found, ["é\nb".as_bytes(), b"c"], "{size}");
        }
    }
}
