//! The optimisations that change what runs, or in which order. No valid program can see them.
//!
//! `SWRAST_OPTIMIZE=off` turns them all off, which gives the plain driver that tests compare the usual one with.

/// One of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimization {
    /// Two subgroups run in step.
    Pairing,
    /// One call samples an image for many subgroups.
    Pooling,
    /// Atomic additions go to each thread's own sums.
    Summing,
    /// Equal loads are shared, and loads and arithmetic move out of loops.
    Hoisting,
    /// Workgroups run in square blocks.
    Blocking,
    /// Invocations run along rows that cross workgroups.
    Packing,
    /// Quads that a later opaque one covers are not shaded.
    Hiding,
    /// A vertex that several primitives use is shaded once.
    VertexReuse,
    /// Outputs that the next stage does not use are neither computed, stored nor interpolated.
    Trimming,
}

impl Optimization {
    /// Every one.
    pub const ALL: [Self; 9] = [
        Self::Pairing,
        Self::Pooling,
        Self::Summing,
        Self::Hoisting,
        Self::Blocking,
        Self::Packing,
        Self::Hiding,
        Self::VertexReuse,
        Self::Trimming,
    ];

    /// Whether the driver may use it.
    #[inline]
    pub fn is_enabled(self) -> bool {
        crate::get().optimize
    }

    /// Says that it has taken effect, if `SWRAST_DEBUG=optimizations` asks.
    #[inline]
    pub fn note(self) {
        if crate::get().debug.optimizations {
            self.report();
        }
    }

    #[cold]
    fn report(self) {
        crate::report(format_args!("optimization: {self:?}"));
    }
}
