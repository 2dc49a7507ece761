//! From the types to the wire form.

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::{REQUEST_SCHEMA, RESULT_SCHEMA};
use crate::{RestoreRequest, RestoreResult, RestoredSpan};

impl Serialize for RestoreRequest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("RestoreRequest", 3)?;
        object.serialize_field("schema", REQUEST_SCHEMA)?;
        object.serialize_field("sessionId", &self.session_id)?;
        object.serialize_field("spans", &self.spans)?;
        object.end()
    }
}

impl Serialize for RestoreResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let missing: Vec<_> = self.missing.iter().map(|span| &span.node_id).collect();
        let mut object = serializer.serialize_struct("RestoreResult", 7)?;
        object.serialize_field("schema", RESULT_SCHEMA)?;
        object.serialize_field("sessionId", &self.session_id)?;
        object.serialize_field("mode", &self.mode)?;
        object.serialize_field("restored", &self.restored)?;
        object.serialize_field("missing", &missing)?;
        object.serialize_field("semanticLossStated", &self.semantic_loss_stated)?;
        object.serialize_field("codes", &self.codes)?;
        object.end()
    }
}

impl Serialize for RestoredSpan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("RestoredSpan", 4)?;
        object.serialize_field("nodeId", &self.node_id)?;
        object.serialize_field("source", &self.source)?;
        object.serialize_field("digest", &self.digest)?;
        object.serialize_field("bytesBase64", &Base64(&self.bytes))?;
        object.end()
    }
}

/// Encodes as it is written, with no copy of the span.
struct Base64<'a>(&'a [u8]);

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(self.0, &STANDARD))
    }
}
