//! The shortest way through linear filtering and gathers: each quad reads one level, and no filter crosses an edge.
//!
//! It gives the same bits as the plain routines, and drops a call before it has written anything where it needs them.
//! Each routine gives the calls that it has served.
//!
//! The view has worked out, for each level, the scale from a coordinate to a fixed-point position and the largest
//! position whose four texels are all inside. So one multiply-add and one test of signs replace the address modes.

use swrast_simd::{F32x8, I32x8, Mask8, Simd, prefetch};
use swrast_state::image_call::Operands;
use swrast_state::sampler::{AddressMode, MAX_ANISOTROPY, SUB_TEXEL_PRECISION_BITS};

use super::anisotropy::{self, Line};
use super::axis::{Axis, FAR_AWAY, FULL_WEIGHT};
use super::general::{AnyFilter, SliceFilter};
use super::kernel::{Kernel, Taps, Weights};
use super::level::{Level, Position};
use super::lod::{self, Selection};
use super::plain::FLAT_OPERANDS;
use super::pool::{Calls, Room, Subset, inlined, room};
use super::products::Products;
use super::slice::Slice;
use super::{Call, Color, gather};

/// The texels under the filter in one level. All four lie within it.
#[derive(Clone, Copy)]
pub(super) struct Footprint<S: Simd> {
    /// Bytes from the start of the level to the top left texel.
    pub offsets: I32x8<S>,
    /// The weights of the right column and the bottom row.
    pub weights: [I32x8<S>; 2],
}

impl<S: Simd> Footprint<S> {
    /// Beyond a clamped edge it takes the last two texels, with all the weight on the outer one, if `weighted`.
    #[inline(always)]
    pub fn new<K: Kernel>(call: Call, level: Level<S>, position: &Position<S>, weighted: bool) -> Option<Self> {
        let tables = &call.view().filter;
        let limits = each!(axis in 2 => level.look_up(&tables.limits[usize::from(call.sampler().has_border)][axis]));
        // Texel centres lie at halves, so the first texel and the weight of the second come from u - 0.5.
        let exact = each!(axis in 2 => {
            let scale = match call.is_unnormalized() {
                true => F32x8::splat(FULL_WEIGHT as f32),
                false => level.look_up(&tables.scales[axis]).bitcast(),
            };
            position.coordinate[axis].mul_add(scale, F32x8::splat((-FULL_WEIGHT / 2) as f32))
        });
        let mut fixed = each!(axis in 2 => exact[axis].round_int());
        let mut shift = [I32x8::ZERO; 2];
        if call.has(Operands::OFFSET) {
            shift = each!(axis in 2 => call.int(Operands::OFFSET, axis) << SUB_TEXEL_PRECISION_BITS);
            fixed = each!(axis in 2 => fixed[axis] + shift[axis]);
        }
        let mut weights = each!(axis in 2 => fixed[axis] & (FULL_WEIGHT - 1));
        let outside = fixed[0] | fixed[1] | (limits[0] - fixed[0]) | (limits[1] - fixed[1]);
        if outside.sign_bits() != 0 {
            std::hint::cold_path();
            // A level that is one texel wide has a negative limit, and no two texels to take.
            if !weighted || !call.sampler().clamps_to_edge || (limits[0] | limits[1]).sign_bits() != 0 {
                return None;
            }
            // Round again within limits, for a huge coordinate has converted to the least integer: the wrong side.
            let rounded = each!(axis in 2 => exact[axis].min(F32x8::splat(FAR_AWAY)).round_int());
            let unclamped = each!(axis in 2 => rounded[axis].max(I32x8::splat(-FAR_AWAY as i32)) + shift[axis]);
            fixed = each!(axis in 2 => unclamped[axis].clamp(I32x8::ZERO, limits[axis]));
            // The limit is one step short of the last texel's centre. Subtracting a true mask adds that step.
            weights = each!(axis in 2 => (fixed[axis] & (FULL_WEIGHT - 1)) - unclamped[axis].gt(limits[axis]).to_int());
        }
        let [column, row] = each!(axis in 2 => fixed[axis] >> SUB_TEXEL_PRECISION_BITS);
        let row_texels = level.look_up(&call.plane().row_texels).to_shorts();
        let mut offsets = (row.to_shorts().dot_pairs(row_texels) + column) * K::texel_size(call);
        if call.has(Operands::LAYER) {
            offsets +=
                position.layer.min_unsigned(level.size(call, 2) - 1) * level.look_up(&call.plane().slice_pitches);
        }
        Some(Self { offsets, weights })
    }

    /// # Safety
    /// It was made for this call, level and kernel, the call is on an image that the kernel suits, and the lanes of each
    /// quad have one level.
    #[inline(always)]
    unsafe fn filter<K: Kernel>(&self, call: Call, level: Level<S>) -> Color<S> {
        let weights = Weights::new(self.weights);
        // SAFETY: the lanes of a quad have one level, and `new` has found their four texels within it.
        unsafe { K::filter(call, &taps(call, level, &self.offsets), &weights) }
    }
}

/// The texels from these offsets on, in a level that is the same across each quad.
#[inline(always)]
pub(super) fn taps<'t, S: Simd>(call: Call, level: Level<S>, offsets: &'t I32x8<S>) -> Taps<'t, S> {
    let levels = level.of_quads();
    Taps::Quads(offsets, each!(row in 2 => each!(quad in 2 => call.view().filter.rows[levels[quad]][row] as *const u8)))
}

/// Asks for the texels of the first and the last lane, which a later stage reads.
#[inline(always)]
fn prefetch_rows<S: Simd>(call: Call, level: Level<S>, offsets: I32x8<S>) {
    let (levels, offsets) = (level.of_quads(), offsets.to_array());
    each!(end in 2 => each!(row in 2 => {
        prefetch((call.view().filter.rows[levels[end]][row] as *const u8).wrapping_add(offsets[7 * end] as u32 as usize));
    }));
}

/// The levels that a call selects, if each quad reads one of the first eight.
#[derive(Clone, Copy)]
pub(super) struct Levels<S: Simd> {
    index: I32x8<S>,
    /// The weight of the next level.
    fraction: I32x8<S>,
}

impl<S: Simd> Levels<S> {
    #[inline(always)]
    fn new(selection: Selection<S>) -> Option<Self> {
        Level::are_of_whole_quads(selection.level)
            .then_some(Self { index: selection.level, fraction: selection.fraction })
    }

    #[inline(always)]
    pub fn select(call: Call) -> Option<Self> {
        let has_choice = call.view().levels > 1;
        Self::new(if has_choice { Selection::new(call, lod::isotropic(call)) } else { Selection::first_level(call) })
    }

    #[inline(always)]
    pub fn first(&self) -> Level<S> {
        Level::among_first_eight(self.index)
    }

    #[inline(always)]
    pub fn selection(&self) -> Selection<S> {
        Selection { level: self.index, fraction: self.fraction, linear: Mask8::ALL }
    }
}

/// Serves linear samplers.
///
/// # Safety
/// The calls are on an image, and the kernel suits them.
#[inline(always)]
pub(super) unsafe fn sample_flat<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    // SAFETY: a call has the operands of a kernel that suits it.
    let calls = unsafe { calls.assuming(K::OPERANDS, FLAT_OPERANDS) };
    let (mut levels, mut footprints) = (room(), room());
    let selected = calls.begin(&mut levels, inlined!(|call| Levels::<S>::select(call)));
    let located = selected.then(
        &mut footprints,
        inlined!(|call, &levels| {
            let position = Position::<S>::unreduced(call).reduced(call);
            let first = Footprint::new::<K>(call, levels.first(), &position, true)?;
            let second = match levels.selection().blends().any() {
                true => Some(Footprint::new::<K>(call, levels.first().next(), &position, true)?),
                false => None,
            };
            prefetch_rows(call, levels.first(), first.offsets);
            Some((levels, first, second))
        }),
    );
    located.finish(inlined!(|call, (levels, first, second)| {
        // SAFETY: the footprint is of this call and kernel, for which the caller vouches, and each quad has one level.
        let mut color = unsafe { first.filter::<K>(call, levels.first()) };
        if let Some(second) = second {
            // SAFETY: the same holds in the next level.
            color =
                levels.selection().blend::<K>(call, color, unsafe { second.filter::<K>(call, levels.first().next()) });
        }
        call.finish_if_finite::<S, K>(color)
    }))
}

/// [`sample_flat`] for calls that have a coordinate alone, as most do.
///
/// # Safety
/// The calls are on an image, and the kernel suits them.
#[inline(always)]
pub(super) unsafe fn sample_coordinate<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    // SAFETY: the caller vouches for the image and the kernel, and a call has the operands of a kernel that suits it.
    unsafe { sample_flat::<S, K>(calls.assuming(K::OPERANDS, Operands::empty())) }
}

/// Serves calls that select the first level and a linear filter. There is no gradient.
///
/// # Safety
/// The calls are on an image, and the kernel suits them.
#[inline(always)]
pub(super) unsafe fn sample_only_level<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    // SAFETY: a call has the operands of a kernel that suits it.
    let calls = unsafe { calls.assuming(K::OPERANDS, FLAT_OPERANDS - Operands::GRAD) };
    let mut footprints = room();
    let located = calls.begin(
        &mut footprints,
        inlined!(|call| {
            Footprint::new::<K>(call, Level::FIRST, &Position::<S>::unreduced(call).reduced(call), true)
        }),
    );
    let served = located.finish(inlined!(|call, footprint| {
        let [x, y] = footprint.weights;
        // Pictures are often drawn at their own size, where each pixel meets the centre of a texel.
        if K::EXACT_AT_CENTRES && (x | y).eq(I32x8::ZERO).all() {
            // SAFETY: the top left texel lies within the first level, and the caller vouches for the kernel.
            let texel = unsafe { K::point(call, &(footprint.offsets + call.plane().offsets[0] as i32)) };
            if K::FINITE || survives_adding_zero(texel) {
                return call.finish_if_finite::<S, K>(texel);
            }
        }
        // SAFETY: the footprint is of this call and kernel, for which the caller vouches, and all lanes have one level.
        call.finish_if_finite::<S, K>(unsafe { footprint.filter::<K>(call, Level::FIRST) })
    }));
    if !calls.first().has_border() {
        return served;
    }
    // Much of a scene may lie beyond its shadow map.
    served.union(calls.without(served).filter(inlined!(|call| {
        is_all_border::<S>(call) && call.finish_if_finite::<S, K>(K::border(call)).is_some()
    })))
}

/// Whether, in the first level, no lane's linear filter reaches a texel.
#[inline(always)]
fn is_all_border<S: Simd>(call: Call) -> bool {
    let [x, y] = each!(axis in 2 => {
        let size = Level::<S>::FIRST.size(call, axis);
        let (first, _) = Axis { call, axis, size }.linear(call.float(Operands::XY, axis));
        !(first + 1).lt_unsigned(size + 1) & Mask8::from_bool(call.address_mode(axis) == AddressMode::ClampToBorder)
    });
    (x | y).all()
}

/// Whether no channel is a negative zero, or a denormal that would be flushed.
#[inline(always)]
fn survives_adding_zero<S: Simd>(color: Color<S>) -> bool {
    let [red, green, blue, alpha] = each!(index in 4 => (color[index] + 0.0).bitcast() ^ color[index].bitcast());
    (red | green | blue | alpha).eq(I32x8::ZERO).all()
}

/// Serves linear, anisotropic samplers. A single sample of the line may cross an edge.
///
/// # Safety
/// The calls are on an image, and the kernel suits them.
#[inline(always)]
pub(super) unsafe fn sample_anisotropic<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    // SAFETY: no operand is assumed.
    let calls = unsafe { calls.assuming(Operands::empty(), FLAT_OPERANDS) };
    let mut lines = room();
    let measured = calls.begin(
        &mut lines,
        inlined!(|call| {
            let (lod, line) = anisotropy::level_of_detail::<S>(call);
            Some((Levels::new(Selection::new(call, lod))?, line.is_some(), line.unwrap_or(Line::POINT)))
        }),
    );
    measured.finish(inlined!(|call, &(levels, several, ref line)| {
        let (mut color, mut level) = ([F32x8::ZERO; 4], levels.first());
        for next in 0..1 + i32::from(levels.selection().blends().any()) {
            // SAFETY: the caller vouches for the image and the kernel, and each quad has one level.
            let sum = unsafe { add_along_line::<S, K>(call, level, line) };
            let mean = if several { line.mean(sum) } else { sum };
            color = if next == 0 { mean } else { levels.selection().blend::<K>(call, color, mean) };
            level = level.next();
        }
        call.finish_if_finite::<S, K>(color)
    }))
}

/// # Safety
/// The call is on an image that the kernel suits, and each quad has one level.
#[inline(always)]
unsafe fn add_along_line<S: Simd, K: Kernel>(call: Call, level: Level<S>, line: &Line<S>) -> Color<S> {
    const { assert!(MAX_ANISOTROPY as usize <= size_of::<Room<u8>>()) };
    let centre = Position::<S>::unreduced(call);
    let [s, t, _] = line.start([centre.coordinate[0], centre.coordinate[1], F32x8::ZERO]);
    // All footprints come first, for the reason that calls go through stages.
    let (mut coordinate, mut taken, mut samples, mut count) = ([s, t], F32x8::ZERO, room(), 0);
    while count < samples.len() && taken.lt(line.count).any() {
        let position = Position { coordinate, ..centre }.reduced(call);
        samples[count].write(Footprint::new::<K>(call, level, &position, true).ok_or(position.coordinate));
        (coordinate, taken, count) = (each!(axis in 2 => coordinate[axis] + line.step[axis]), taken + 1.0, count + 1);
    }
    let (mut sum, mut taken) = ([F32x8::splat(-0.0); 4], F32x8::ZERO);
    for sample in &samples[..count] {
        // SAFETY: the loop above has written so many. A footprint or a slice is of this call, level and kernel, for which
        // the caller vouches.
        let sample = unsafe {
            match sample.assume_init_ref() {
                Ok(footprint) => footprint.filter::<K>(call, level),
                Err(coordinate) => {
                    std::hint::cold_path();
                    AnyFilter::filter(&call.general(), &Slice::new(call, level, centre.layer), coordinate, &Mask8::ALL)
                }
            }
        };
        sum = match K::FINITE {
            true => line.add_finite(sum, sample, taken.lt(line.count)),
            false => line.add(sum, sample, taken.lt(line.count), Products::of_colors::<K>(call)),
        };
        taken += F32x8::ONE;
    }
    sum
}

/// Serves gathers of a stored channel. The kernel only gives the size of a texel.
///
/// # Safety
/// The call is on an image of texels that have the kernel's size.
#[inline(always)]
pub(super) unsafe fn gather<S: Simd, K: Kernel>(call: Call, component: usize) -> Option<()> {
    if call.has(Operands::CUBE) || call.sampler().mirrors || call.view().min_lod >= lod::ONE {
        return None;
    }
    // SAFETY: no operand is assumed.
    let call = unsafe { call.assuming(Operands::empty(), Operands::LAYER | Operands::DREF | Operands::OFFSET) };
    let channel = call.plane().info.channels.get(call.view().components[component % 4] as usize)?.as_ref()?;
    let footprint = Footprint::<S>::new::<K>(call, Level::FIRST, &Position::unreduced(call).reduced(call), false)?;
    // SAFETY: the four texels lie within the image's first level, and the caller vouches for their size.
    let values =
        unsafe { gather::values(call, &taps(call, Level::FIRST, &footprint.offsets), K::texel_size(call), channel) };
    gather::finish(call, values);
    Some(())
}
