//! The wire forms `restore-request-v1` and `restore-result-v1`.

mod read;
mod tree;
mod write;

use serde::{Deserialize, Deserializer, Serialize, de};

use self::tree::{Misfit, Node, Tree};
use crate::error::{Cause, Error};

const REQUEST_SCHEMA: &str = "restore-request-v1";
const RESULT_SCHEMA: &str = "restore-result-v1";

/// Something with a wire form.
pub(crate) trait Document: Sized {
    /// What errors call it.
    const NAME: &str;

    fn read(node: &Node<'_>) -> Result<Self, Misfit>;
}

pub(crate) fn print(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("a wire form has only string keys")
}

pub(crate) fn parse<T: Document>(json: &[u8]) -> Result<T, Error> {
    let tree = parse_tree(json)
        .map_err(|problem| Error::new(Cause::Document { document: T::NAME, problem }))?;
    read_tree(&tree)
}

fn deserialize<'de, T: Document, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    read_tree(&Tree::deserialize(deserializer)?).map_err(de::Error::custom)
}

fn parse_tree(json: &[u8]) -> Result<Tree<'_>, String> {
    match json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json) {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
            Err("the text is UTF-16; save it as UTF-8".to_owned())
        }
        text if text.trim_ascii().is_empty() => Err("the text is empty".to_owned()),
        text => {
            let text =
                str::from_utf8(text).map_err(|error| format!("the text is not UTF-8: {error}"))?;
            serde_json::from_str(text).map_err(|error| format!("the text is not JSON: {error}"))
        }
    }
}

fn read_tree<T: Document>(tree: &Tree<'_>) -> Result<T, Error> {
    T::read(&Node::root(tree)).map_err(|Misfit { field, problem }| {
        Error::new(if field.is_empty() {
            Cause::Document { document: T::NAME, problem }
        } else {
            Cause::Field { document: T::NAME, field, problem }
        })
    })
}
