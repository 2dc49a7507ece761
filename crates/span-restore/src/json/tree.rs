//! JSON as a tree that knows the way to each value, so that errors can name the field.
//!
//! `serde_json::Value` would not do: it drops all but the last of a repeated key, and two readers
//! of one document must not see different digests.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

pub(super) enum Tree<'de> {
    Null,
    Bool(bool),
    Whole(u64),
    Negative(i64),
    Float(f64),
    Text(Cow<'de, str>),
    List(Vec<Tree<'de>>),
    Object(Vec<(Tree<'de>, Tree<'de>)>),
}

impl fmt::Display for Tree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Whole(value) => write!(f, "{value}"),
            Self::Negative(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(text) if text.len() <= 40 => write!(f, "the string {text:?}"),
            Self::Text(_) => f.write_str("a long string"),
            Self::List(_) => f.write_str("an array"),
            Self::Object(_) => f.write_str("an object"),
        }
    }
}

impl<'de> Deserialize<'de> for Tree<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Tree::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Tree::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(Tree::Whole(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(value.try_into().map_or(Tree::Negative(value), Tree::Whole))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        // Tools that know only floats write 12.0. From 2^53 on, a float may have been rounded.
        let is_exact = value.fract() == 0.0 && (0.0..(1u64 << 53) as f64).contains(&value);
        Ok(if is_exact { Tree::Whole(value as u64) } else { Tree::Float(value) })
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Tree::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Tree::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Tree::Object)
    }
}

/// A value that is not what the format wants. The field is empty for the document itself.
pub(crate) struct Misfit {
    pub(super) field: String,
    pub(super) problem: String,
}

/// A value, and the way to it.
pub(crate) struct Node<'a> {
    tree: &'a Tree<'a>,
    way: Way<'a>,
}

enum Way<'a> {
    Root,
    Field(&'a Way<'a>, &'a str),
    Item(&'a Way<'a>, usize),
}

impl fmt::Display for Way<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(Self::Root, name) => f.write_str(name),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

impl Way<'_> {
    fn misfit(&self, problem: impl fmt::Display) -> Misfit {
        Misfit { field: self.to_string(), problem: problem.to_string() }
    }
}

impl<'a> Node<'a> {
    pub(super) fn root(tree: &'a Tree<'a>) -> Self {
        Self { tree, way: Way::Root }
    }

    fn expected(&self, what: impl fmt::Display) -> Misfit {
        self.way.misfit(format_args!("expected {what}, found {}", self.tree))
    }

    pub(super) fn field(&self, name: &'static str) -> Result<Node<'_>, Misfit> {
        let Tree::Object(entries) = self.tree else { return Err(self.expected("an object")) };
        let way = Way::Field(&self.way, name);
        let mut found =
            entries.iter().filter(|(key, _)| matches!(key, Tree::Text(key) if key == name));
        match (found.next(), found.next()) {
            (Some((_, tree)), None) => Ok(Node { tree, way }),
            (Some(_), Some(_)) => Err(way.misfit("the field is given twice")),
            (None, _) => Err(way.misfit("the field is missing")),
        }
    }

    pub(super) fn list<T>(
        &self,
        read: impl Fn(&Node<'_>) -> Result<T, Misfit>,
    ) -> Result<Vec<T>, Misfit> {
        let Tree::List(items) = self.tree else { return Err(self.expected("an array")) };
        let item = |(index, tree)| read(&Node { tree, way: Way::Item(&self.way, index) });
        items.iter().enumerate().map(item).collect()
    }

    pub(super) fn bool(&self) -> Result<bool, Misfit> {
        let Tree::Bool(value) = self.tree else { return Err(self.expected("true or false")) };
        Ok(*value)
    }

    pub(super) fn whole(&self) -> Result<u64, Misfit> {
        match self.tree {
            Tree::Whole(value) => Ok(*value),
            _ => Err(self.expected(format_args!("a whole number from 0 to {}", u64::MAX))),
        }
    }

    pub(super) fn text(&self) -> Result<&'a str, Misfit> {
        let Tree::Text(text) = self.tree else { return Err(self.expected("a string")) };
        Ok(text)
    }

    /// A string that stands for something else.
    pub(super) fn decoded<T, E: fmt::Display>(
        &self,
        decode: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, Misfit> {
        decode(self.text()?).map_err(|problem| self.way.misfit(problem))
    }

    pub(super) fn one_of<T: Copy>(&self, named: &[(&str, T)]) -> Result<T, Misfit> {
        let text = self.text()?;
        let found = named.iter().find(|(name, _)| *name == text);
        found.map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<_> = named.iter().map(|(name, _)| format!("{name:?}")).collect();
            self.expected(names.join(" or "))
        })
    }
}
