//! The descriptors and push constants that are bound while recording.

use bytemuck::Zeroable;
use swrast_state::descriptor::Resources;

use crate::execution::Arena;
use crate::object::descriptor::Slot;

/// The descriptors and push constants of one bind point.
pub(super) struct Bindings<'a> {
    current: Resources,
    /// A copy of `current` in the arena, if it has not changed since one was made.
    recorded: Option<&'a Resources>,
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
            ray_helpers: swrast_rays::helper_table(),
            ..Resources::zeroed()
        };
        Self { current, recorded: None, pushed: &[], pushed_signature: 0, pipeline_name: None }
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

    /// Binds a set by its address, and that of its dynamic buffers. Binding the same again keeps the recorded copy.
    pub fn bind(&mut self, index: usize, set: u64, dynamic_buffers: u64) {
        if (self.current.sets[index], self.current.dynamic_buffers[index]) != (set, dynamic_buffers) {
            (self.current.sets[index], self.current.dynamic_buffers[index]) = (set, dynamic_buffers);
            self.recorded = None;
        }
    }
}
