//! The descriptors and push constants that are bound while recording.

use bytemuck::Zeroable;
use swrast_state::descriptor::{BoundSet, FarSets, NEAR_SETS, Resources};

use crate::execution::Arena;
use crate::object::descriptor::Slot;

/// What shaders find until one of those sets is bound.
static NO_FAR_SETS: FarSets = [BoundSet { address: 0, extra: 0 }; _];

/// The descriptors and push constants of one bind point.
#[derive(Clone)]
pub(super) struct Bindings<'a> {
    current: Resources,
    /// A copy of `current` in the arena, if it has not changed since one was made.
    recorded: Option<&'a Resources>,
    /// What `current` points to.
    far_sets: &'a FarSets,
    /// The latest push descriptor set, which the next push starts from.
    pub pushed: &'a [Slot],
    /// The signature of its layout.
    pub pushed_signature: u64,
    /// The bound pipeline's debug name, if a setting needs it.
    pub pipeline_name: Option<&'a str>,
}

impl Default for Bindings<'_> {
    fn default() -> Self {
        let current = Resources {
            helpers: swrast_image::helper_table(),
            sparse_space: swrast_state::sparse::SPACE.as_ptr() as u64,
            ray_helpers: swrast_rays::helper_table(),
            far_sets: NO_FAR_SETS.as_ptr() as u64,
            ..Resources::zeroed()
        };
        Self { current, recorded: None, far_sets: &NO_FAR_SETS, pushed: &[], pushed_signature: 0, pipeline_name: None }
    }
}

impl<'a> Bindings<'a> {
    /// The record for a draw or dispatch that is recorded now.
    #[inline]
    pub fn resources(&mut self, arena: &'a Arena) -> &'a Resources {
        self.recorded.get_or_insert_with(|| arena.value(self.current))
    }

    /// Whether shaders make any check.
    #[inline]
    pub fn has_checks(&self) -> bool {
        self.current.checks.helpers != 0
    }

    /// The record, for a change that the next draw or dispatch has to see.
    pub fn change(&mut self) -> &mut Resources {
        self.recorded = None;
        &mut self.current
    }

    /// Writes push constants. Equal values keep the recorded copy.
    #[inline]
    pub fn push_constants(&mut self, offset: u32, values: &[u8]) {
        let constants = &mut self.current.push_constants[offset as usize..][..values.len()];
        // There are whole words, and too few to be worth calls that compare and copy them.
        let mut changed = false;
        for (constant, value) in constants.as_chunks_mut::<4>().0.iter_mut().zip(values.as_chunks().0) {
            changed |= std::mem::replace(constant, *value) != *value;
        }
        if changed {
            self.recorded = None;
        }
    }

    /// Binds a set or a heap. Binding the same again keeps the recorded copy.
    #[inline]
    pub fn bind(&mut self, arena: &'a Arena, index: usize, set: BoundSet) {
        match self.current.sets.get_mut(index) {
            Some(bound) if *bound == set => {}
            Some(bound) => (*bound, self.recorded) = (set, None),
            None => self.bind_far(arena, index - NEAR_SETS, set),
        }
    }

    #[cold]
    fn bind_far(&mut self, arena: &'a Arena, index: usize, set: BoundSet) {
        let mut sets = *self.far_sets;
        if std::mem::replace(&mut sets[index], set) != set {
            self.far_sets = arena.value(sets);
            self.change().far_sets = self.far_sets.as_ptr() as u64;
        }
    }
}
