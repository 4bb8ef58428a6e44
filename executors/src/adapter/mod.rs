//! Adapters at work: an input in a new form is turned back into the one that the script knows.
//!
//! [`adapt`] is a function of an input's bytes. The broker calls it for answers, and [`files`] for the copies on a stage.
//! [`infer`] goes the other way, from good inputs and a new one to the adapter between them.

mod dates;
pub(crate) mod files;
pub mod infer;
mod json;
mod keys;
mod notes;
mod spelling;
mod table;
#[cfg(test)]
mod tests;
mod text;

use daylily_core::procedure::adapter::{Adapter, Input};

use self::text::Text;

/// Why an adapter that knows an input's form cannot convert it.
#[derive(Debug)]
enum Mismatch {
    /// A whole column or key is not as it knows it. Another adapter may know it so.
    Unknown(String),
    Broken(String),
}

/// `None` where the input is not in the adapter's new form.
type Converted = Result<Option<String>, Mismatch>;

/// What the script gets in place of `bytes`, or `None` if it gets them as they are. The latest adapter that fits is used.
pub fn adapt(adapters: &[Adapter], input: &Input, bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
    adapt_start(adapters, input, bytes, None)
}

/// With a `flaw` the bytes are only an input's start, so it can be recognised but not converted.
fn adapt_start(
    adapters: &[Adapter],
    input: &Input,
    bytes: &[u8],
    flaw: Option<&str>,
) -> Result<Option<Vec<u8>>, String> {
    let refusal = |why: &str| format!("{} is in a form that an adapter knows, but {why}", input.describe());
    let mut unknown = None;
    for adapter in adapters.iter().rev().filter(|adapter| adapter.input.covers(input)) {
        if text::compression_of(bytes) != adapter.from.compression {
            continue;
        }
        let text = Text::decode(bytes, adapter.from.encoding);
        let convert = if adapter.to.json.is_some() { keys::convert } else { table::convert };
        match (convert(adapter, &text), flaw.or(text.flaw.as_deref())) {
            (Ok(None), _) => {}
            (_, Some(flaw)) => return Err(refusal(flaw)),
            (Ok(Some(converted)), _) => {
                let encoded = text::encode(&converted, &adapter.to).map_err(|why| refusal(&why))?;
                return Ok((encoded != bytes).then_some(encoded));
            }
            (Err(Mismatch::Unknown(why)), _) => unknown = unknown.or(Some(why)),
            (Err(Mismatch::Broken(why)), _) => return Err(refusal(&why)),
        }
    }
    unknown.map_or(Ok(None), |why| Err(refusal(&why)))
}
