//! The sizes that a subgroup can have.

use serde::{Deserialize, Serialize};

/// The number of invocations in a subgroup: 8, 16, 32 or 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SubgroupSize(u32);

impl SubgroupSize {
    /// The smallest, which is the width of the driver's vectors.
    pub const MIN: Self = Self(8);
    /// The largest.
    pub const MAX: Self = Self(64);

    /// `None` for a size that is not offered.
    pub fn new(invocations: u32) -> Option<Self> {
        let is_offered = invocations.is_power_of_two() && (Self::MIN.0..=Self::MAX.0).contains(&invocations);
        is_offered.then_some(Self(invocations))
    }

    /// The number of invocations.
    pub const fn get(self) -> u32 {
        self.0
    }

    /// The number of vectors that they fill.
    pub const fn parts(self) -> u32 {
        self.0 / Self::MIN.0
    }
}

impl Default for SubgroupSize {
    fn default() -> Self {
        Self::MIN
    }
}
