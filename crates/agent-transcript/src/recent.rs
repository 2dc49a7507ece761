//! A map that forgets its oldest keys, so that memory does not grow with a transcript.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// A keyed hash that stands for an id or a text. Its key is random, so that a transcript cannot be
/// made to collide. Nothing is ever ordered by it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub(crate) u64);

#[derive(Default)]
struct AlreadyHashed(u64);

impl Hasher for AlreadyHashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.try_into().map_or(0, u64::from_ne_bytes);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Generation<V> = HashMap<Key, V, BuildHasherDefault<AlreadyHashed>>;

/// Remembers at least the last `KEPT` keys, and at most twice that.
#[derive(Debug)]
pub(crate) struct Recent<V, const KEPT: usize = 100_000> {
    young: Generation<V>,
    old: Generation<V>,
}

impl<V, const KEPT: usize> Default for Recent<V, KEPT> {
    fn default() -> Self {
        Self { young: Generation::default(), old: Generation::default() }
    }
}

impl<V, const KEPT: usize> Recent<V, KEPT> {
    pub(crate) fn get(&self, key: Key) -> Option<&V> {
        self.young.get(&key).or_else(|| self.old.get(&key))
    }

    pub(crate) fn or_default(&mut self, key: Key) -> &mut V
    where
        V: Default,
    {
        if !self.young.contains_key(&key) {
            let value = self.old.remove(&key).unwrap_or_default();
            self.insert(key, value);
        }
        self.young.entry(key).or_default()
    }

    /// Returns the value that the key had.
    pub(crate) fn insert(&mut self, key: Key, value: V) -> Option<V> {
        if self.young.len() >= KEPT {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(key, value).or_else(|| self.old.remove(&key))
    }
}
