//! Splits a snapshot's line into the content that grows and the metadata that must not change.

use std::borrow::Cow;

use super::echo::Echoes;
use crate::dialect::LineSnapshot;
use crate::event::Representation;
use crate::json::{Json, Kind};

pub(super) struct Parts<'a> {
    pub(super) content: Cow<'a, [u8]>,
    pub(super) metadata: Vec<u8>,
    /// Whether the growing string contains every string of the ignored values.
    pub(super) has_only_echoes: bool,
}

/// Gives nothing if the growing value is not what the dialect took it for.
pub(super) fn split<'a>(line: Json<'a>, snapshot: &LineSnapshot<'a>) -> Option<Parts<'a>> {
    let growing = snapshot.growing;
    let content = match snapshot.representation {
        Representation::Text => growing.is_string().then(|| growing.decoded())?,
        Representation::Json => Encoder::encode(growing, None).into(),
    };
    let mut metadata = Encoder::encode(line, Some(snapshot));
    let structure_len = metadata.len();
    let mut echoes = Echoes::new(&content);
    for &ignored in &snapshot.ignored {
        for_each_string(ignored, &mut |text| {
            if !echoes.contains(text) {
                push_string(&mut metadata, text);
            }
        });
    }
    Some(Parts { has_only_echoes: metadata.len() == structure_len, content, metadata })
}

pub(super) fn for_each_string(value: Json<'_>, visit: &mut impl FnMut(&[u8])) {
    match value.kind() {
        Kind::String => visit(&value.decoded()),
        Kind::Object => value.members().for_each(|(_, value)| for_each_string(value, visit)),
        Kind::Array => value.elements().for_each(|value| for_each_string(value, visit)),
        Kind::Word | Kind::Absent => {}
    }
}

/// Writes a form that is the same for two values only if they differ in no more than key order,
/// spacing and escapes. Numbers stay as spelled, since parsing them would round some together.
///
/// Its recursion is bounded by the depth to which lines are indexed.
struct Encoder<'a, 's> {
    out: Vec<u8>,
    /// Names the values to leave out.
    snapshot: Option<&'s LineSnapshot<'a>>,
    /// The sorted members of each object that is being written.
    members: Vec<(Cow<'a, [u8]>, Json<'a>)>,
}

impl<'a, 's> Encoder<'a, 's> {
    fn encode(value: Json<'a>, snapshot: Option<&'s LineSnapshot<'a>>) -> Vec<u8> {
        let (out, members) = (Vec::with_capacity(1000), Vec::with_capacity(24));
        let mut encoder = Self { out, snapshot, members };
        encoder.value(value);
        encoder.out
    }

    fn value(&mut self, value: Json<'a>) {
        if self.snapshot.is_some_and(|snapshot| snapshot.growing.is_at(value)) {
            return self.out.push(b'*');
        }
        match value.kind() {
            Kind::Object => self.object(value),
            Kind::Array => {
                self.out.push(b'[');
                for element in value.elements() {
                    if !self.is_left_out(element) {
                        self.value(element);
                    }
                    self.out.push(b',');
                }
                self.out.push(b']');
            }
            Kind::String => push_string(&mut self.out, &value.decoded()),
            Kind::Word | Kind::Absent => push(&mut self.out, value.source().as_bytes()),
        }
    }

    fn object(&mut self, object: Json<'a>) {
        let start = self.members.len();
        self.members.extend(object.members().map(|(key, value)| (key.decoded(), value)));
        let members = &mut self.members[start..];
        members.sort_unstable_by(|(a, _), (b, _)| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
        if members.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            object.mark_ambiguous();
        }
        self.out.push(b'{');
        for position in start..self.members.len() {
            let value = self.members[position].1;
            if !self.is_left_out(value) {
                push_string(&mut self.out, &self.members[position].0);
                self.value(value);
            }
        }
        self.out.push(b'}');
        self.members.truncate(start);
    }

    fn is_left_out(&self, value: Json<'a>) -> bool {
        self.snapshot.is_some_and(|snapshot| {
            snapshot.ignored.iter().chain(&snapshot.skipped).any(|other| other.is_at(value))
        })
    }
}

/// WTF-8 never has the byte 0xFF, so that can end a string with no need for escapes.
fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    push(out, text);
    out.push(0xFF);
}

fn push(out: &mut Vec<u8>, bytes: &[u8]) {
    // Doubling, as `Vec` does, would take too much beside a line of many megabytes.
    if out.capacity() - out.len() < bytes.len() + 256 {
        out.reserve_exact(bytes.len() + 1024 + out.len() / 8);
    }
    out.extend_from_slice(bytes);
}
