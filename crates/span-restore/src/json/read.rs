//! From the wire form to the types.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer};

use super::{Document, Misfit, Node, REQUEST_SCHEMA, RESULT_SCHEMA};
use crate::{
    Code, LossCause, MissingSpan, Mode, RestoreRequest, RestoreResult, RestoredSpan, Source, Span,
    SpanRange,
};

impl Document for SpanRange {
    const NAME: &str = "span range";

    fn read(node: &Node<'_>) -> Result<Self, Misfit> {
        Ok(Self {
            session_id: node.field("sessionId")?.text()?.to_owned(),
            seq_start: node.field("seqStart")?.whole()?,
            seq_end: node.field("seqEnd")?.whole()?,
            byte_start: node.field("byteStart")?.whole()?,
            byte_end: node.field("byteEnd")?.whole()?,
        })
    }
}

impl Document for Span {
    const NAME: &str = "span";

    fn read(node: &Node<'_>) -> Result<Self, Misfit> {
        Ok(Self {
            node_id: node.field("nodeId")?.text()?.to_owned(),
            range: SpanRange::read(&node.field("range")?)?,
            digest: node.field("digest")?.decoded(str::parse)?,
        })
    }
}

impl Document for RestoreRequest {
    const NAME: &str = "restore request";

    fn read(node: &Node<'_>) -> Result<Self, Misfit> {
        node.field("schema")?.one_of(&[(REQUEST_SCHEMA, ())])?;
        Ok(Self {
            session_id: node.field("sessionId")?.text()?.to_owned(),
            spans: node.field("spans")?.list(Span::read)?,
        })
    }
}

impl Document for RestoreResult {
    const NAME: &str = "restore result";

    fn read(node: &Node<'_>) -> Result<Self, Misfit> {
        node.field("schema")?.one_of(&[(RESULT_SCHEMA, ())])?;
        Ok(Self {
            session_id: node.field("sessionId")?.text()?.to_owned(),
            mode: node.field("mode")?.one_of(Mode::NAMED)?,
            restored: node.field("restored")?.list(restored_span)?,
            missing: node.field("missing")?.list(missing_span)?,
            semantic_loss_stated: node.field("semanticLossStated")?.bool()?,
            codes: node.field("codes")?.list(|code| code.one_of(Code::NAMED))?,
            source_failures: Vec::new(),
        })
    }
}

fn restored_span(node: &Node<'_>) -> Result<RestoredSpan, Misfit> {
    let base64 = |text: &str| STANDARD.decode(text).map_err(|_| "expected standard base64, padded");
    Ok(RestoredSpan {
        node_id: node.field("nodeId")?.text()?.to_owned(),
        source: node.field("source")?.one_of(Source::NAMED)?,
        digest: node.field("digest")?.decoded(str::parse)?,
        bytes: node.field("bytesBase64")?.decoded(base64)?,
        rejected_shard: None,
    })
}

fn missing_span(node: &Node<'_>) -> Result<MissingSpan, Misfit> {
    Ok(MissingSpan { node_id: node.text()?.to_owned(), cause: LossCause::NotStated })
}

macro_rules! deserialize_as_document {
    ($($document:ty),*) => {$(
        /// Needs a self-describing format, such as JSON.
        impl<'de> Deserialize<'de> for $document {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                super::deserialize(deserializer)
            }
        }
    )*};
}

deserialize_as_document!(SpanRange, Span, RestoreRequest, RestoreResult);
