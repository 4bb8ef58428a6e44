use jiff::Timestamp;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::{MAX_SUBJECT_BYTES, Signal, SignalKind};

/// One line of `daylily emit`: a signal as another program states it, before it has a fingerprint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Emitted {
    pub kind: SignalKind,
    /// What it happened to: a path, a command, a job or a series.
    pub subject: String,
    pub text: Option<String>,
    /// Required for `metric.sample`.
    pub value: Option<f64>,
    /// Now, if left out.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub time: Option<Timestamp>,
}

#[derive(Debug, thiserror::Error)]
pub enum EmittedError {
    #[error("{0}")]
    Json(String),
    #[error("`subject` must hold 1 to {MAX_SUBJECT_BYTES} bytes")]
    Subject,
    #[error("a metric.sample needs a number in `value`")]
    MissingValue,
}

impl Emitted {
    pub fn parse(line: &str) -> Result<Self, EmittedError> {
        let emitted: Self = serde_json::from_str(line).map_err(|error| {
            // The caller knows the real line number; the parser saw only this line.
            EmittedError::Json(error.to_string().replace(" at line 1 column ", " at column "))
        })?;
        if emitted.subject.trim().is_empty() || emitted.subject.len() > MAX_SUBJECT_BYTES {
            return Err(EmittedError::Subject);
        }
        if emitted.kind == SignalKind::METRIC_SAMPLE && emitted.value.is_none() {
            return Err(EmittedError::MissingValue);
        }
        Ok(emitted)
    }
}

/// The JSON Schema of a line of `emit`, with the stored [`Signal`] among its definitions.
pub fn json_schema() -> String {
    let mut generator = SchemaGenerator::default();
    generator.subschema_for::<Signal>();
    format!("{:#}\n", generator.into_root_schema_for::<Emitted>().as_value())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_schema_is_current() {
        assert!(
            json_schema() == include_str!("../signal.schema.json"),
            "run: cargo run -- schema > signal-schema/signal.schema.json"
        );
    }

    #[test]
    fn a_bad_line_names_its_cause() {
        for (line, cause) in [
            (r#"{"kind":"Tool Failed","subject":"x"}"#, "lower-case"),
            (r#"{"kind":"metric.sample","subject":"x"}"#, "`value`"),
            (r#"{"kind":"a","subject":"x","valeu":1}"#, "valeu"),
            (r#"{"kind":"a","subject":" "}"#, "`subject`"),
        ] {
            assert!(Emitted::parse(line).unwrap_err().to_string().contains(cause), "{line}");
        }
    }
}
