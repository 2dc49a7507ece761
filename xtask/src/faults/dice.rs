//! Choices that the same seed makes again.

use std::hash::{DefaultHasher, Hash, Hasher};

pub(super) struct Dice(DefaultHasher);

impl Dice {
    pub(super) fn new(seed: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        seed.hash(&mut hasher);
        Self(hasher)
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0.write_u8(0);
        self.0.finish() as usize % bound
    }

    /// Leaves at most `count` of the items, in their order.
    pub(super) fn keep<T>(&mut self, count: usize, items: &mut Vec<T>) {
        while items.len() > count {
            items.remove(self.below(items.len()));
        }
    }
}
