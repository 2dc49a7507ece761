//! Harn's agent events, reduced to what the projector needs.

mod wire;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use self::wire::{Update, Wire};
use crate::event::{Event, Representation, Snapshot, StreamId};

/// One of Harn's agent events, read from its wire form, with or without a sink's envelope.
///
/// Pass a reference to [`Projector::observe`](crate::Projector::observe) to get the decision that
/// Harn's own projector makes. An event of an unknown type is accepted, and kept. One of a known
/// type with a missing, repeated or mistyped field does not deserialise; keep that one too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HarnEvent(Meaning);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Meaning {
    Call { session: String, call: String, arguments: Option<Arguments> },
    SessionClosed(String),
    InterimSpeed,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Arguments {
    representation: Representation,
    content: String,
    tool_name: String,
    /// Empty if the event has no audit record.
    audit: String,
}

impl<'de> Deserialize<'de> for HarnEvent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match Wire::deserialize(deserializer)? {
            Wire::ToolCall(call) => {
                Meaning::Call { session: call.session_id, call: call.tool_call_id, arguments: None }
            }
            Wire::ToolCallUpdate(update) => read_update(*update),
            Wire::SessionClosed(closed) => Meaning::SessionClosed(closed.session_id),
            Wire::InferenceSpeed(report) if !report.speed.is_final => Meaning::InterimSpeed,
            Wire::InferenceSpeed(_) | Wire::Other => Meaning::Other,
        }))
    }
}

fn read_update(update: Update) -> Meaning {
    let content = match (update.has_only_arguments(), update.raw_input_partial, update.raw_input) {
        (true, Some(text), None) => Some((Representation::Text, text)),
        (true, None, Some(value)) => Some((Representation::Json, compact(value))),
        _ => None,
    };
    let arguments = content.map(|(representation, content)| Arguments {
        representation,
        content,
        tool_name: update.tool_name,
        audit: update.audit.map(|audit| compact(json!(audit))).unwrap_or_default(),
    });
    Meaning::Call { session: update.session_id, call: update.tool_call_id, arguments }
}

/// The same text for the same value, also if some crate in the build turns on serde_json's `preserve_order`
/// or `arbitrary_precision`.
fn compact(mut value: Value) -> String {
    value.sort_all_objects();
    respell_floats(&mut value);
    value.to_string()
}

fn respell_floats(value: &mut Value) {
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(respell_floats),
        Value::Object(members) => members.values_mut().for_each(respell_floats),
        // `-0` is a float too.
        Value::Number(number) if !number.is_u64() && number.as_i64().is_none_or(|it| it == 0) => {
            if let Some(float) = number.as_f64() {
                *value = float.into();
            }
        }
        _ => {}
    }
}

impl<'a> From<&'a HarnEvent> for Event<'a> {
    fn from(event: &'a HarnEvent) -> Self {
        match &event.0 {
            Meaning::Call { session, call, arguments } => {
                let stream = StreamId::new(session, call);
                arguments.as_ref().map_or(Self::EndStream(stream), |arguments| {
                    Self::Snapshot(Snapshot {
                        stream,
                        representation: arguments.representation,
                        content: arguments.content.as_bytes(),
                        name: &arguments.tool_name,
                        metadata: arguments.audit.as_bytes(),
                    })
                })
            }
            Meaning::SessionClosed(session) => Self::EndSession(session),
            Meaning::InterimSpeed => Self::DisplayOnly,
            Meaning::Other => Self::Other,
        }
    }
}
