//! The operands and results of one call from a shader.

use swrast_format::Numeric;
use swrast_simd::{F32x8, I32x8, LANES, Simd};
use swrast_state::image::{PlaneRecord, Swizzle, ViewRecord};
use swrast_state::image_call::Operands;
use swrast_state::sampler::{AddressMode, SamplerRecord, SamplerState};

use super::kernel::Kernel;
use super::{Color, Helper, is_finite};

/// One operand or result, for each lane.
pub(super) type Row = [u32; LANES];

/// One call. Having one means that its block and records are valid and that the view's memory is there.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    block: *mut Row,
    pub view: &'a ViewRecord,
    /// The plane that is being read.
    pub plane: &'a PlaneRecord,
    pub sampler: &'a SamplerRecord,
    pub operands: Operands,
    /// Whether this is a plain routine: coordinates are normalised, cubes are seamless, and rare cases are left to
    /// the general routine.
    pub plain: bool,
}

impl<'a> Call<'a> {
    /// # Safety
    /// `block` has a row for each operand and at least four. The addresses are those of records that outlive the
    /// call, as does the memory of the view. Only for reads and writes may it be a texel buffer.
    #[inline(always)]
    pub unsafe fn new(block: *mut Row, view: u64, sampler: *const SamplerRecord, operands: u32) -> Self {
        // SAFETY: the caller's contract.
        let (view, sampler) = unsafe { (&*(view as *const ViewRecord), &*sampler) };

        Self {
            block,
            view,
            plane: &view.planes[0],
            sampler,
            operands: Operands::from_bits_retain(operands),
            plain: false,
        }
    }

    /// The same call with a plain sampler, in a form that lets the compiler drop the code for absent operands.
    #[inline(always)]
    pub fn assuming(self, present: Operands, optional: Operands) -> Self {
        Self { operands: (self.operands & optional) | present | Operands::XY, plain: true, ..self }
    }

    /// Lets another sampling routine for the view's class serve the call.
    #[inline(always)]
    pub fn hand_over(self, helper: Helper) {
        let (view, sampler) = (std::ptr::from_ref(self.view) as u64, std::ptr::from_ref(self.sampler) as u64);
        // SAFETY: these are the arguments that made the call. Sampling ignores the mask.
        unsafe { helper(self.block, 0, view, sampler, self.operands.bits().into(), 0) }
    }

    /// The same call, in the general routine.
    #[inline(always)]
    pub fn general(self) -> Self {
        Self { plain: false, ..self }
    }

    /// The same call, reading another of the view's planes.
    #[inline(always)]
    pub fn with_plane(self, plane: &'a PlaneRecord) -> Self {
        Self { plane, ..self }
    }

    #[inline(always)]
    pub fn has(self, operand: Operands) -> bool {
        self.operands.intersects(operand)
    }

    #[inline(always)]
    pub fn state(self) -> &'a SamplerState {
        &self.sampler.state
    }

    /// Component `index` of an integer operand, or zero if the call lacks it.
    #[inline(always)]
    pub fn int<S: Simd>(self, operand: Operands, index: usize) -> I32x8<S> {
        if !self.has(operand) {
            return I32x8::ZERO;
        }
        // SAFETY: the block has the rows of every operand that is present.
        unsafe { I32x8::load(self.block.add(self.operands.row(operand) + index)) }
    }

    /// Component `index` of a float operand, or zero if the call lacks it.
    #[inline(always)]
    pub fn float<S: Simd>(self, operand: Operands, index: usize) -> F32x8<S> {
        self.int(operand, index).bitcast()
    }

    /// The coordinate, without the layer.
    #[inline(always)]
    pub fn coordinate<S: Simd>(self) -> [F32x8<S>; 3] {
        [self.float(Operands::XY, 0), self.float(Operands::XY, 1), self.float(Operands::Z, 0)]
    }

    #[inline(always)]
    pub fn is_volume(self) -> bool {
        self.has(Operands::Z) && !self.has(Operands::CUBE)
    }

    #[inline(always)]
    pub fn is_unnormalized(self) -> bool {
        !self.plain && self.state().unnormalized_coordinates
    }

    #[inline(always)]
    pub fn is_seamless(self) -> bool {
        self.has(Operands::CUBE) && (self.plain || self.state().seamless_cube_map)
    }

    #[inline(always)]
    pub fn address_mode(self, axis: usize) -> AddressMode {
        if self.is_seamless() { AddressMode::ClampToEdge } else { self.state().address_modes[axis] }
    }

    /// All ones if one of the first two axes repeats, else zero.
    #[inline(always)]
    pub fn repeats(self, axis: usize) -> i32 {
        if self.is_seamless() { 0 } else { self.sampler.repeats[axis] }
    }

    /// Whether one of the first two axes has a border.
    #[inline(always)]
    pub fn has_border(self) -> bool {
        !self.is_seamless() && self.sampler.has_border
    }

    /// The border colour, within the range of the view's format. An unsigned format's has no NaN and no -0.
    #[inline(always)]
    pub fn border_color(self) -> [f32; 4] {
        let color = self.state().border_color.map(f32::from_bits);
        let least = match self.view.numeric {
            Numeric::Unorm | Numeric::Srgb => 0.0,
            Numeric::Snorm => -1.0,
            _ => return color,
        };
        each!(index in 4 => if color[index] > least { color[index].min(1.0) } else { least })
    }

    /// Gives the shader these results.
    #[inline(always)]
    pub fn finish<S: Simd>(self, results: Color<S>) {
        for (row, result) in results.iter().enumerate() {
            // SAFETY: the block has at least four rows.
            unsafe { result.store(self.block.add(row)) };
        }
    }

    /// Gives the shader what a kernel has read.
    #[inline(always)]
    pub fn finish_as<S: Simd, K: Kernel>(self, color: Color<S>) {
        if K::OPERANDS.contains(Operands::DREF) { self.finish_comparison(color) } else { self.finish_swizzled(color) }
    }

    /// Gives the shader what a kernel has filtered, unless that is not finite and so needs the general routine.
    #[inline(always)]
    pub fn finish_if_finite<S: Simd, K: Kernel>(self, color: Color<S>) -> Option<()> {
        (K::FINITE || is_finite(color, K::CHANNELS)).then_some(())?;
        self.finish_as::<S, K>(color);
        Some(())
    }

    /// Gives the shader the result of a depth comparison, which stands in for red in the swizzle.
    #[inline(always)]
    pub fn finish_comparison<S: Simd>(self, color: Color<S>) {
        let swizzle = self.view.components[0];
        let result = if swizzle == Swizzle::R { color[0] } else { self.swizzle_sources(color)[swizzle as usize] };
        // SAFETY: the block has at least four rows.
        unsafe { result.store(self.block) };
    }

    /// The colour's channels and the two constants, in the order of [`Swizzle`].
    #[inline(always)]
    pub fn swizzle_sources<S: Simd>(self, [red, green, blue, alpha]: Color<S>) -> [F32x8<S>; 6] {
        [red, green, blue, alpha, F32x8::ZERO, F32x8::splat(f32::from_bits(self.view.one))]
    }

    /// Gives the shader a colour through the view's swizzle.
    #[inline(always)]
    pub fn finish_swizzled<S: Simd>(self, color: Color<S>) {
        if self.view.components.map(|component| component as u8) == Swizzle::IDENTITY.map(|component| component as u8) {
            return self.finish(color);
        }
        let sources = self.swizzle_sources(color);
        for (row, &component) in self.view.components.iter().enumerate() {
            // SAFETY: the block has at least four rows.
            unsafe { sources[component as usize].store(self.block.add(row)) };
        }
    }
}
