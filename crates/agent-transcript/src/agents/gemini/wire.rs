//! The shapes of Gemini CLI's lines.

use std::borrow::Cow;

use serde::Deserialize;

use crate::json::{Content, Object, Raw, Text};

/// A header, a message, an amendment or an event of a stream.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    #[serde(alias = "session_id")]
    pub(super) session_id: Text<'a>,
    pub(super) project_hash: Raw<'a>,
    pub(super) kind: Text<'a>,
    pub(super) start_time: Raw<'a>,
    pub(super) directories: Raw<'a>,
    #[serde(alias = "updates")]
    pub(super) messages: Raw<'a>,
    #[serde(rename = "$set", alias = "$patch")]
    pub(super) amendment: Raw<'a>,
    #[serde(rename = "$rewindTo")]
    pub(super) rewind_to: Text<'a>,

    pub(super) r#type: Text<'a>,
    pub(super) id: Text<'a>,
    pub(super) timestamp: Raw<'a>,
    pub(super) content: Content<'a, Part<'a>>,
    pub(super) thoughts: Raw<'a>,
    pub(super) tool_calls: Option<Vec<Call<'a>>>,
    pub(super) model: Text<'a>,
    #[serde(alias = "stats")]
    pub(super) tokens: Object<Usage<'a>>,

    pub(super) role: Text<'a>,
    pub(super) delta: Raw<'a>,
    #[serde(rename = "tool_id")]
    pub(super) tool_id: Text<'a>,
    #[serde(rename = "tool_name")]
    pub(super) tool_name: Text<'a>,
    pub(super) parameters: Raw<'a>,
    pub(super) status: Text<'a>,
    pub(super) output: Text<'a>,
    #[serde(alias = "message")]
    pub(super) error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Part<'a> {
    pub(super) text: Text<'a>,
    pub(super) thought: Raw<'a>,
    #[serde(alias = "fileData")]
    pub(super) inline_data: Object<Media<'a>>,
    pub(super) function_call: Raw<'a>,
    pub(super) function_response: Option<Response<'a>>,
}

impl<'a> From<Cow<'a, str>> for Part<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self { text: Text(text), ..Self::default() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Media<'a> {
    pub(super) mime_type: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Response<'a> {
    pub(super) id: Text<'a>,
    pub(super) name: Text<'a>,
    pub(super) response: Object<Answer<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Answer<'a> {
    pub(super) output: Text<'a>,
    pub(super) content: Raw<'a>,
    pub(super) error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Call<'a> {
    pub(super) id: Text<'a>,
    pub(super) name: Text<'a>,
    pub(super) args: Raw<'a>,
    pub(super) status: Text<'a>,
    pub(super) result: Content<'a, Part<'a>>,
    pub(super) result_display: Raw<'a>,
    pub(super) agent_id: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Thought<'a> {
    pub(super) subject: Text<'a>,
    pub(super) description: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Usage<'a> {
    pub(super) input: Raw<'a>,
    pub(super) input_tokens: Raw<'a>,
    #[serde(alias = "output_tokens")]
    pub(super) output: Raw<'a>,
    pub(super) cached: Raw<'a>,
    pub(super) thoughts: Raw<'a>,
}
