//! Vector clocks that share their common parts.
//!
//! A lock or a look-back scan hands what it knows of thousands of invocations from one to the next. A clock is
//! therefore a Patricia tree that never changes. A copy is a pointer, and a union skips the subtrees that both have.

use std::sync::Arc;

use super::record::Epoch;

/// For some keys, the epoch before which their accesses are known to have happened.
#[derive(Clone, Default)]
pub(super) struct Clock(Option<Arc<Node>>);

struct Node {
    /// The bits above `branch` that all keys below this node have. A leaf has its whole key.
    prefix: u64,
    /// The highest bit in which those keys differ, or 0 in a leaf.
    branch: u64,
    contents: Contents,
}

enum Contents {
    Leaf(Epoch),
    /// The keys without the branch bit, and those with it.
    Halves([Arc<Node>; 2]),
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The epoch of a key, or 0.
    pub fn get(&self, key: u64) -> Epoch {
        let Some(mut node) = self.0.as_ref() else { return 0 };
        loop {
            match &node.contents {
                &Contents::Leaf(epoch) => return if node.prefix == key { epoch } else { 0 },
                Contents::Halves(halves) => node = &halves[node.half_of(key)],
            }
        }
    }

    /// Raises the epoch of a key to at least `epoch`.
    pub fn raise(&mut self, key: u64, epoch: Epoch) {
        if self.get(key) < epoch {
            self.merge(&Self(Some(Arc::new(Node { prefix: key, branch: 0, contents: Contents::Leaf(epoch) }))));
        }
    }

    /// Raises each epoch to that in `other`, and says whether that may have changed any.
    pub fn merge(&mut self, other: &Self) -> bool {
        let Some(theirs) = &other.0 else { return false };
        let both = self.0.as_ref().map_or_else(|| theirs.clone(), |own| union(own, theirs));
        let is_same = self.0.as_ref().is_some_and(|own| Arc::ptr_eq(own, &both));
        self.0 = Some(both);
        !is_same
    }
}

impl Node {
    fn half_of(&self, key: u64) -> usize {
        usize::from(key & self.branch != 0)
    }

    /// Whether a key has the prefix of this node, which is no leaf.
    fn spans(&self, key: u64) -> bool {
        above(key, self.branch) == self.prefix
    }
}

/// The bits of `key` that are higher than the one in `bit`.
fn above(key: u64, bit: u64) -> u64 {
    key & !(bit | (bit - 1))
}

/// Wherever the result equals a subtree of either operand, it is that subtree, so that later unions can skip it.
fn union(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return a.clone();
    }
    let (wide, narrow) = if a.branch >= b.branch { (a, b) } else { (b, a) };
    let halves = match (&wide.contents, &narrow.contents) {
        (Contents::Leaf(own), Contents::Leaf(other)) if a.prefix == b.prefix => {
            return if own >= other { wide.clone() } else { narrow.clone() };
        }
        (Contents::Halves(own), Contents::Halves(other)) if (a.branch, a.prefix) == (b.branch, b.prefix) => {
            [0, 1].map(|half| union(&own[half], &other[half]))
        }
        (Contents::Halves(own), _) if wide.spans(narrow.prefix) => {
            let (mut halves, half) = (own.clone(), wide.half_of(narrow.prefix));
            halves[half] = union(&own[half], narrow);
            halves
        }
        _ => {
            let branch = 1 << (a.prefix ^ b.prefix).ilog2();
            let halves = if a.prefix < b.prefix { [a.clone(), b.clone()] } else { [b.clone(), a.clone()] };
            return Arc::new(Node { prefix: above(a.prefix, branch), branch, contents: Contents::Halves(halves) });
        }
    };
    let has_these_halves = |node: &&Arc<Node>| matches!(&node.contents, Contents::Halves(own) if Arc::ptr_eq(&own[0], &halves[0]) && Arc::ptr_eq(&own[1], &halves[1]));
    let unchanged = [a, b].into_iter().find(has_these_halves).cloned();
    unchanged.unwrap_or_else(|| {
        Arc::new(Node { prefix: wide.prefix, branch: wide.branch, contents: Contents::Halves(halves) })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_raises_and_merges_agree_with_plain_arrays() {
        const KEYS: usize = 40;
        let mut rng = fastrand::Rng::with_seed(1);
        let keys: [u64; KEYS] = std::array::from_fn(|index| ((index as u64) << (rng.u32(..4) * 8)) | index as u64);
        let mut clocks = vec![(Clock::default(), [0; KEYS]); 6];
        for _ in 0..2000 {
            let other = clocks[rng.usize(..6)].clone();
            let (clock, plain) = &mut clocks[rng.usize(..6)];
            match rng.u32(..20) {
                0 => (*clock, *plain) = (Clock::default(), [0; KEYS]),
                1..5 => {
                    clock.merge(&other.0);
                    *plain = std::array::from_fn(|index| plain[index].max(other.1[index]));
                }
                _ => {
                    let (index, epoch) = (rng.usize(..KEYS), rng.u64(1..1000));
                    clock.raise(keys[index], epoch);
                    plain[index] = plain[index].max(epoch);
                }
            }
            assert_eq!(keys.map(|key| clock.get(key)), *plain);
        }
    }
}
