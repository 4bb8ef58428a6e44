use jiff::Timestamp;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fingerprint, MAX_SUBJECT_BYTES, Signal, SignalKind};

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
    #[error("it is not one whole JSON object; put each on a line of its own, as `jq -c` does")]
    NotAnObject,
    #[error("JSON has no NaN or Infinity; leave such a sample out, or emit a metric.anomaly with no `value`")]
    NotFinite,
    #[error("`value` must be a number, without quotes or a unit")]
    Value,
    #[error("`time` must be text with an offset from UTC, like \"2027-03-10T09:00:00Z\", as `date -Iseconds` prints")]
    Time,
    #[error("`subject` must hold 1 to {MAX_SUBJECT_BYTES} bytes")]
    Subject,
    #[error("a metric.sample needs a number in `value`")]
    MissingValue,
}

impl Emitted {
    pub fn parse(line: &str) -> Result<Self, EmittedError> {
        // Serde would also take an array, as the fields in order.
        if !line.trim_start().starts_with('{') {
            return Err(EmittedError::NotAnObject);
        }
        let mut emitted: Self = serde_json::from_str(line).map_err(|error| EmittedError::explaining(line, &error))?;
        // Two paths that read the same are still two files.
        if !emitted.subject.contains('/') && !emitted.kind.as_str().starts_with("file.") {
            emitted.subject = Fingerprint::spelling(&emitted.subject).into_owned();
        }
        if emitted.subject.trim().is_empty() || emitted.subject.len() > MAX_SUBJECT_BYTES {
            return Err(EmittedError::Subject);
        }
        if emitted.kind == SignalKind::METRIC_SAMPLE && emitted.value.is_none() {
            return Err(EmittedError::MissingValue);
        }
        Ok(emitted)
    }
}

impl EmittedError {
    /// Serde's own words name neither the field nor the fix.
    fn explaining(line: &str, error: &serde_json::Error) -> Self {
        let stopped_at = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
        let is_time = |time: &Value| Option::<Timestamp>::deserialize(time).is_ok();
        match serde_json::from_str::<Value>(line) {
            Ok(fields) if Option::<f64>::deserialize(&fields["value"]).is_err() => Self::Value,
            Ok(fields) if !is_time(&fields["time"]) => Self::Time,
            Err(_) if stopped_at.starts_with("NaN") || stopped_at.starts_with("Infinity") => Self::NotFinite,
            Err(_) if error.is_eof() || error.to_string().starts_with("trailing characters") => Self::NotAnObject,
            // The caller knows the real line number; the parser saw only this line.
            _ => Self::Json(error.to_string().replace(" at line 1 column ", " at column ")),
        }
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
    fn a_name_has_one_spelling_and_a_path_keeps_its_own() {
        for (kind, written, subject) in [
            ("job.done", "cafe\u{301}", "caf\u{e9}"),
            ("job.done", "~/cafe\u{301}", "~/cafe\u{301}"),
            ("file.created", "cafe\u{301}", "cafe\u{301}"),
        ] {
            let line = format!(r#"{{"kind":"{kind}","subject":"{written}"}}"#);
            assert_eq!(Emitted::parse(&line).unwrap().subject, subject);
        }
    }

    #[test]
    fn a_bad_line_names_its_cause() {
        for (line, cause) in [
            (r#"{"kind":"Tool Failed","subject":"x"}"#, "lower-case"),
            (r#"{"kind":"metric.sample","subject":"x"}"#, "`value`"),
            (r#"{"kind":"a","subject":"x","valeu":1}"#, "valeu"),
            (r#"{"kind":"a","subject":" "}"#, "`subject`"),
            (r#"{"kind":"a","subject":"x","value":"1.5"}"#, "`value` must be a number"),
            (r#"{"kind":"a","subject":"x","value": NaN}"#, "JSON has no NaN"),
            (r#"{"kind":"a","subject":"x","value":-Infinity}"#, "JSON has no NaN"),
            (r#"{"kind":"a","subject":"x","time":1798000000}"#, "`time` must"),
            (r#"{"kind":"a","subject":"x","time":"2027-03-10 09:00:00"}"#, "`time` must"),
            (r#"["a","x",null,null,null]"#, "one whole JSON object"),
            (r#"{"kind":"a","subject":"x"},"#, "one whole JSON object"),
            ("{", "one whole JSON object"),
        ] {
            assert!(Emitted::parse(line).unwrap_err().to_string().contains(cause), "{line}");
        }
    }
}
