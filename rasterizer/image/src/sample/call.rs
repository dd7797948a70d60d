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

/// One call. Having one means that its block has the rows of its operands, that its records are valid and that the
/// memory of its plane is there. The fields are private so that only an unsafe function can break that.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// The operands in the order of their bits, one row for each. The results overwrite the first four rows.
    block: *mut Row,
    view: &'a ViewRecord,
    plane: &'a PlaneRecord,
    sampler: &'a SamplerRecord,
    operands: Operands,
    plain: bool,
    /// Whether a plain routine counts coordinates in texels.
    in_texels: bool,
}

/// How many rows an operand has. Anything but one whole operand has none.
#[inline(always)]
fn rows(operand: Operands) -> usize {
    use Operands as O;
    match operand {
        O::Z | O::LAYER | O::DREF | O::LOD | O::BIAS | O::MIN_LOD | O::SAMPLE | O::OFFSET_Z => 1,
        O::XY | O::OFFSET | O::GRAD | O::TEXEL => operand.bits().count_ones() as usize,
        _ => 0,
    }
}

impl<'a> Call<'a> {
    /// # Safety
    /// `block` has at least four rows, and one for each bit of the operands, which are whole and include `XY`. The
    /// addresses are those of records that outlive the call, as does the memory of the view.
    #[inline(always)]
    pub unsafe fn new(block: *mut Row, view: u64, sampler: *const SamplerRecord, operands: u32) -> Self {
        // SAFETY: the caller vouches that both records outlive the call, and nothing changes a record that is in use.
        let (view, sampler) = unsafe { (&*(view as *const ViewRecord), &*sampler) };

        Self {
            block,
            view,
            plane: &view.planes[0],
            sampler,
            operands: Operands::from_bits_retain(operands),
            plain: false,
            in_texels: false,
        }
    }

    #[inline(always)]
    pub fn view(self) -> &'a ViewRecord {
        self.view
    }

    /// The plane that is being read.
    #[inline(always)]
    pub fn plane(self) -> &'a PlaneRecord {
        self.plane
    }

    #[inline(always)]
    pub fn sampler(self) -> &'a SamplerRecord {
        self.sampler
    }

    #[inline(always)]
    pub fn operands(self) -> Operands {
        self.operands
    }

    /// Whether this is a plain routine: the unit of coordinates is known, cubes are seamless, and rare cases are left
    /// to the general routine.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.plain
    }

    /// The same call with a plain sampler, in a form that lets the compiler drop the code for absent operands.
    ///
    /// Those that are neither `present` nor `optional` count as absent. That can only move rows towards the start of
    /// the block.
    ///
    /// # Safety
    /// The call has all the operands that are `present`.
    #[inline(always)]
    pub unsafe fn assuming(self, present: Operands, optional: Operands) -> Self {
        debug_assert!(self.operands.contains(present | Operands::XY));
        Self { operands: (self.operands & optional) | present | Operands::XY, plain: true, ..self }
    }

    /// The same call, for a plain routine that serves unnormalised coordinates.
    #[inline(always)]
    pub fn in_texels(self) -> Self {
        Self { in_texels: true, ..self }
    }

    /// The same call, with the block that lies so many bytes further on.
    ///
    /// # Safety
    /// That block is as [`Call::new`] asks.
    #[inline(always)]
    pub unsafe fn further(self, bytes: usize) -> Self {
        Self { block: self.block.wrapping_byte_add(bytes), ..self }
    }

    /// Lets another sampling routine serve the pooled calls that have this mask.
    ///
    /// # Safety
    /// The helper samples, and those calls are there and meet the conditions of the routine behind it.
    #[inline(always)]
    pub unsafe fn hand_over(self, helper: Helper, mask: u32) {
        let (view, sampler) = (std::ptr::from_ref(self.view) as u64, std::ptr::from_ref(self.sampler) as u64);
        // SAFETY: these are the arguments that made the call, and the caller has picked a routine that fits them.
        // Sampling ignores the lanes and the component.
        unsafe { helper(self.block, mask, view, sampler, self.operands.bits().into(), 0) }
    }

    /// The same call, in the general routine.
    #[inline(always)]
    pub fn general(self) -> Self {
        Self { plain: false, ..self }
    }

    /// The same call, reading another plane.
    ///
    /// # Safety
    /// The plane's memory is there, as far as the call goes on to read it. That holds for each plane that the view has.
    #[inline(always)]
    pub unsafe fn with_plane(self, plane: &'a PlaneRecord) -> Self {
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
        // Callers pass constants, so this costs nothing.
        assert!(index < rows(operand));
        if !self.has(operand) {
            return I32x8::ZERO;
        }
        // SAFETY: the block has all the rows of an operand that is present, and the index is that of one of them.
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
        if self.plain { self.in_texels } else { self.state().unnormalized_coordinates }
    }

    #[inline(always)]
    pub fn is_seamless(self) -> bool {
        self.has(Operands::CUBE) && (self.plain || self.state().seamless_cube_map)
    }

    /// A seamless cube ignores the sampler's modes: a nearest filter clamps to its face, and a linear one crosses over
    /// ("Cube Map Edge Handling").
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

    /// Whether there is nothing to read but one texel.
    #[inline(always)]
    pub fn is_constant(self) -> bool {
        (0..3).all(|axis| self.plane.extent(axis) == 1) && !self.sampler.has_border
    }

    /// The border colour, within the range of the view's format. An unsigned format's has no NaN and no -0.
    #[inline(always)]
    pub fn border_color(self) -> [f32; 4] {
        let color = self.state().border_color.map(f32::from_bits);
        let least = match self.view.numeric {
            Numeric::Unorm | Numeric::Srgb => 0.0,
            Numeric::Snorm => -1.0,
            _ if self.view.shows_residency() => return [0.0; 4],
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
        use Swizzle::*;
        // The others are what formats with fewer channels have.
        let ([red, green, blue, _], one) = (color, F32x8::splat(f32::from_bits(self.view.one)));
        let word = |components: [Swizzle; 4]| u32::from_le_bytes(components.map(|component| component as u8));
        match word(self.view.components) {
            found if found == word(Swizzle::IDENTITY) => return self.finish(color),
            found if found == word([R, Zero, Zero, One]) => return self.finish([red, F32x8::ZERO, F32x8::ZERO, one]),
            found if found == word([R, G, B, One]) => return self.finish([red, green, blue, one]),
            _ => {}
        }
        let sources = self.swizzle_sources(color);
        for (row, &component) in self.view.components.iter().enumerate() {
            // SAFETY: the block has at least four rows.
            unsafe { sources[component as usize].store(self.block.add(row)) };
        }
    }
}
