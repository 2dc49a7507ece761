//! Reads the wire forms `restore-request-v1` and `restore-result-v1`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Sha256Digest;
use crate::loss::{LossCause, ShardMiss};
use crate::names::{Code, Mode, Source};
use crate::request::{RestoreRequest, Span, SpanRange};
use crate::result::{MissingSpan, RestoreResult, RestoredSpan};

#[derive(Deserialize)]
#[serde(remote = "SpanRange", rename_all = "camelCase", expecting = "an object")]
struct RangeForm {
    session_id: String,
    #[serde(deserialize_with = "whole_number")]
    seq_start: u64,
    #[serde(deserialize_with = "whole_number")]
    seq_end: u64,
    #[serde(deserialize_with = "whole_number")]
    byte_start: u64,
    #[serde(deserialize_with = "whole_number")]
    byte_end: u64,
}

#[derive(Deserialize)]
#[serde(remote = "Span", rename_all = "camelCase", expecting = "an object")]
struct SpanForm {
    node_id: String,
    range: SpanRange,
    digest: Sha256Digest,
}

#[derive(Deserialize)]
#[serde(remote = "RestoredSpan", rename_all = "camelCase", expecting = "an object")]
struct RestoredForm {
    node_id: String,
    source: Source,
    digest: Sha256Digest,
    #[serde(rename = "bytesBase64", deserialize_with = "base64")]
    bytes: Vec<u8>,
    #[serde(skip)]
    rejected_shard: Option<ShardMiss>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct RequestForm {
    #[serde(rename = "schema", deserialize_with = "request_schema")]
    _schema: (),
    session_id: String,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct ResultForm {
    #[serde(rename = "schema", deserialize_with = "result_schema")]
    _schema: (),
    session_id: String,
    mode: Mode,
    restored: Vec<RestoredSpan>,
    missing: Vec<String>,
    semantic_loss_stated: bool,
    codes: Vec<Code>,
}

impl From<RequestForm> for RestoreRequest {
    fn from(form: RequestForm) -> Self {
        Self { session_id: form.session_id, spans: form.spans }
    }
}

impl From<ResultForm> for RestoreResult {
    fn from(form: ResultForm) -> Self {
        let ResultForm { session_id, mode, restored, semantic_loss_stated, codes, .. } = form;
        let lost = |node_id| MissingSpan { node_id, cause: LossCause::NotStated };
        let (missing, source_failures) = (form.missing.into_iter().map(lost).collect(), Vec::new());
        Self { session_id, mode, restored, missing, semantic_loss_stated, codes, source_failures }
    }
}

macro_rules! deserialize_as {
    ($($type:ty: $form:ty),*) => {$(
        /// Needs a self-describing format, such as JSON.
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$form>::deserialize(ObjectOnly(deserializer)).map(Self::from)
            }
        }
    )*};
}

deserialize_as!(SpanRange: RangeForm, Span: SpanForm, RestoredSpan: RestoredForm);
deserialize_as!(RestoreRequest: RequestForm, RestoreResult: ResultForm);

/// A derived reader would also take an array of the fields, which no other reader of the format does.
struct ObjectOnly<D>(D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for ObjectOnly<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// Tools that know only floats write 12.0. From 2^53 on, a float may have been rounded.
fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    // `Number` knows the form that numbers take under serde_json's `arbitrary_precision`.
    let number = serde_json::Number::deserialize(deserializer)?;
    let is_exact = |float: &f64| float.fract() == 0.0 && (0.0..(1u64 << 53) as f64).contains(float);
    let whole = number.as_u64().or_else(|| Some(number.as_f64().filter(is_exact)? as u64));
    whole.ok_or_else(|| Error::custom(format!("expected a whole number from 0 to {}", u64::MAX)))
}

fn base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    /// Borrows where it can, since a span may be many megabytes long.
    #[derive(Deserialize)]
    #[serde(transparent)]
    struct Text<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

    let decoded = STANDARD.decode(&*Text::deserialize(deserializer)?.0);
    decoded.map_err(|_| Error::custom("expected standard base64, padded"))
}

fn request_schema<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    exactly("restore-request-v1", deserializer)
}

fn result_schema<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    exactly("restore-result-v1", deserializer)
}

fn exactly<'de, D: Deserializer<'de>>(wanted: &str, deserializer: D) -> Result<(), D::Error> {
    let is_wanted = String::deserialize(deserializer)? == wanted;
    if is_wanted { Ok(()) } else { Err(Error::custom(format!("expected {wanted:?}"))) }
}
