//! Between an input's bytes and its text: compression and encoding.

use std::io::{self, Read, Write};

use daylily_core::{
    procedure::adapter::{Adapter, Compression, Encoding, Form, LineEnd},
    units::Size,
};
use flate2::{
    read::{DeflateDecoder, MultiGzDecoder},
    write::GzEncoder,
};
use rawzip::{CompressionMethod, ZipArchive};

/// For an input, once it is decompressed, and for what is made of it.
pub const MAX_SIZE: Size = Size::mebibytes(32);

pub struct Text {
    pub content: String,
    /// Only its compression, its encoding and its line ends are set.
    pub form: Form,
    /// Why `content` is not all of the input, or not exactly.
    pub flaw: Option<String>,
}

pub fn compression_of(bytes: &[u8]) -> Compression {
    match bytes {
        [0x1f, 0x8b, ..] => Compression::Gzip,
        [b'P', b'K', 3, 4, ..] => Compression::Zip,
        _ => Compression::None,
    }
}

/// What was read before an error is in `plain` too.
pub fn decompress(bytes: &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
    let mut read = |reader: &mut dyn Read| match reader.take(MAX_SIZE.0 + 1).read_to_end(plain)? as u64 {
        size if size > MAX_SIZE.0 => Err(io::Error::other(format!("it is larger than the limit of {MAX_SIZE}"))),
        _ => Ok(()),
    };
    match compression_of(bytes) {
        Compression::None => read(&mut &*bytes),
        Compression::Gzip => read(&mut MultiGzDecoder::new(bytes)),
        Compression::Zip => {
            let archive = ZipArchive::from_slice(bytes).map_err(io::Error::other)?;
            let listed =
                archive.entries().next_entry().map_err(io::Error::other)?.filter(|_| archive.entries_hint() == 1);
            let listed = listed.ok_or(io::Error::other("the archive must hold exactly one file"))?;
            let file = archive.get_entry(listed.wayfinder()).map_err(io::Error::other)?;
            match listed.compression_method() {
                CompressionMethod::STORE => read(&mut file.verifying_reader(file.data())),
                _ => read(&mut file.verifying_reader(DeflateDecoder::new(file.data()))),
            }
        }
    }
}

pub fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

fn codec(encoding: Encoding) -> &'static encoding_rs::Encoding {
    encoding_rs::Encoding::for_label(encoding.to_string().as_bytes()).unwrap_or(encoding_rs::UTF_8)
}

fn has_mark(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::Utf8Bom | Encoding::Utf16Le | Encoding::Utf16Be)
}

impl Text {
    /// Unicode shows itself. `otherwise` is the encoding of anything else.
    pub fn decode(bytes: &[u8], otherwise: Encoding) -> Self {
        let mut plain = Vec::new();
        let unread = decompress(bytes, &mut plain).err().map(|error| format!("it cannot be read to its end: {error}"));
        let encoding = match *plain {
            [0xef, 0xbb, 0xbf, ..] => Encoding::Utf8Bom,
            [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Encoding::Utf16Le,
            [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Encoding::Utf16Be,
            _ if has_mark(otherwise) || str::from_utf8(&plain).is_ok() => Encoding::Utf8,
            _ => otherwise,
        };
        let (content, has_errors) = codec(encoding).decode_with_bom_removal(&plain);
        let line_end = match content.find('\n') {
            Some(end) if content[..end].ends_with('\r') => LineEnd::CrLf,
            None if content.contains('\r') => LineEnd::Cr,
            _ => LineEnd::Lf,
        };
        let content = if line_end == LineEnd::Cr { content.replace('\r', "\n") } else { content.into_owned() };
        let open_end = !content.ends_with('\n');
        Self {
            form: Form { compression: compression_of(bytes), encoding, line_end, open_end, ..Form::default() },
            flaw: unread.or((has_errors || content.contains('\0')).then(|| format!("it is not text in {encoding}"))),
            content,
        }
    }

    /// Whether its compression or its encoding tells it from the form that the script knows.
    pub fn is_packed_anew(&self, Adapter { from, to, .. }: &Adapter) -> bool {
        let is_visible = has_mark(from.encoding) || has_mark(to.encoding) || !self.content.is_ascii();
        from.compression != to.compression
            || (from.encoding != to.encoding && self.form.encoding == from.encoding && is_visible)
    }
}

pub fn encode(text: &str, form: &Form) -> Result<Vec<u8>, String> {
    let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    let bytes = match form.encoding {
        Encoding::Utf8Bom => format!("\u{feff}{text}").into_bytes(),
        Encoding::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
        other => match codec(other).encode(text) {
            (bytes, _, false) => bytes.into_owned(),
            _ => return Err(format!("it holds characters that {other} lacks")),
        },
    };
    match form.compression {
        _ if bytes.len() as u64 > MAX_SIZE.0 => Err(format!("it would be larger than the limit of {MAX_SIZE}")),
        Compression::None => Ok(bytes),
        Compression::Gzip => gzip(&bytes).map_err(|error| error.to_string()),
        Compression::Zip => Err("a zip archive cannot be made for the script".to_owned()),
    }
}
