//! The shapes of Claude Code's lines.

use std::borrow::Cow;

use serde::Deserialize;

use crate::Tokens;
use crate::json::{Content, Object, Raw, Text, Words};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    pub(super) r#type: Text<'a>,
    pub(super) subtype: Text<'a>,
    pub(super) uuid: Text<'a>,
    pub(super) parent_uuid: Text<'a>,
    pub(super) logical_parent_uuid: Text<'a>,
    pub(super) timestamp: Raw<'a>,
    pub(super) session_id: Text<'a>,
    pub(super) cwd: Text<'a>,
    pub(super) git_branch: Text<'a>,
    pub(super) agent_id: Text<'a>,
    pub(super) is_sidechain: Raw<'a>,
    pub(super) is_meta: Raw<'a>,
    pub(super) is_synthetic: Raw<'a>,
    pub(super) is_compact_summary: Raw<'a>,
    pub(super) is_api_error_message: Raw<'a>,
    pub(super) origin: Object<Origin<'a>>,
    pub(super) message: Object<Message<'a>>,
    #[serde(alias = "tool_use_result")]
    pub(super) tool_use_result: Object<Launch<'a>>,
    pub(super) attachment: Object<Attachment<'a>>,
    pub(super) rendered: Raw<'a>,
    pub(super) content: Text<'a>,
    pub(super) error: Raw<'a>,
    #[serde(rename = "session_id")]
    pub(super) stream_session_id: Text<'a>,
    #[serde(rename = "parent_tool_use_id")]
    pub(super) parent_tool_use_id: Text<'a>,
    pub(super) event: Raw<'a>,
    pub(super) model: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Origin<'a> {
    pub(super) kind: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Launch<'a> {
    pub(super) agent_id: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub(super) id: Text<'a>,
    pub(super) model: Text<'a>,
    pub(super) content: Content<'a, Block<'a>>,
    pub(super) usage: Object<Usage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Block<'a> {
    pub(super) r#type: Text<'a>,
    #[serde(alias = "thinking", alias = "partial_json")]
    pub(super) text: Text<'a>,
    pub(super) id: Text<'a>,
    pub(super) name: Text<'a>,
    pub(super) input: Raw<'a>,
    pub(super) tool_use_id: Text<'a>,
    pub(super) content: Content<'a, Words<'a>>,
    pub(super) is_error: Raw<'a>,
}

impl<'a> From<Cow<'a, str>> for Block<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self { r#type: Text("text".into()), text: Text(text), ..Self::default() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Usage<'a> {
    input_tokens: Raw<'a>,
    cache_creation_input_tokens: Raw<'a>,
    cache_read_input_tokens: Raw<'a>,
    output_tokens: Raw<'a>,
}

impl Usage<'_> {
    pub(super) fn tokens(&self) -> Tokens {
        let cached = self.cache_read_input_tokens.count();
        let input = [self.input_tokens.count(), self.cache_creation_input_tokens.count(), cached];
        Tokens::new(&input, cached, &[self.output_tokens.count()])
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Attachment<'a> {
    pub(super) r#type: Text<'a>,
    pub(super) command_mode: Text<'a>,
    pub(super) origin: Object<Origin<'a>>,
    pub(super) prompt: Content<'a, Block<'a>>,
    pub(super) content: Raw<'a>,
    pub(super) snippet: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Rendered<'a> {
    pub(super) content: Content<'a, Words<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Event<'a> {
    pub(super) r#type: Text<'a>,
    pub(super) message: Object<Message<'a>>,
    pub(super) content_block: Object<Block<'a>>,
    pub(super) delta: Object<Block<'a>>,
    pub(super) usage: Object<Usage<'a>>,
}

/// The last line of a turn in a stream.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct TurnResult<'a> {
    pub(super) is_error: Raw<'a>,
    pub(super) result: Text<'a>,
    pub(super) errors: Content<'a, Words<'a>>,
    pub(super) usage: Object<Usage<'a>>,
    pub(super) permission_denials: Content<'a, Block<'a>>,
}
