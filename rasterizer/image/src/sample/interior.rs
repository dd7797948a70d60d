//! The shortest way through linear filtering and gathers: each quad reads one level, and no filter crosses an edge.
//!
//! It gives the same bits as the plain routines, and `None` before it has written anything where it needs them.
//!
//! The view has worked out, for each level, the scale from a coordinate to a fixed-point position and the largest
//! position whose four texels are all inside. So one multiply-add and one test of signs replace the address modes.

use swrast_simd::{F32x8, I32x8, Mask8, Simd};
use swrast_state::image_call::Operands;
use swrast_state::sampler::{AddressMode, SUB_TEXEL_PRECISION_BITS};

use super::anisotropy::{self, Line};
use super::axis::{self, Axis, FAR_AWAY, FULL_WEIGHT};
use super::general::{AnyFilter, SliceFilter};
use super::kernel::{Kernel, Taps, Weights};
use super::level::{Level, Position};
use super::lod::{self, Selection};
use super::plain::FLAT_OPERANDS;
use super::products::Products;
use super::slice::Slice;
use super::{Call, Color, gather};

/// The texels under the filter in one level. All four lie within it.
struct Footprint<S: Simd> {
    level: Level<S>,
    /// Bytes from the start of the level to the top left texel.
    offsets: I32x8<S>,
    /// The weights of the right column and the bottom row.
    weights: [I32x8<S>; 2],
}

impl<S: Simd> Footprint<S> {
    /// Beyond a clamped edge it takes the last two texels, with all the weight on the outer one, if `weighted`.
    #[inline(always)]
    fn new<K: Kernel>(call: Call, level: Level<S>, position: &Position<S>, weighted: bool) -> Option<Self> {
        let tables = &call.view().filter;
        let limits = each!(axis in 2 => level.look_up(&tables.limits[axis]));
        // Texel centres lie at halves, so the first texel and the weight of the second come from u - 0.5.
        let exact = each!(axis in 2 => {
            let scale = level.look_up(&tables.scales[axis]).bitcast();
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
            // A level that is one texel across has a negative limit, and no two texels to take.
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
        Some(Self { level, offsets, weights })
    }

    #[inline(always)]
    fn taps(&self, call: Call) -> Taps<S> {
        let levels = self.level.of_quads();
        let bases = each!(row in 2 => each!(quad in 2 => call.view().filter.rows[levels[quad]][row] as *const u8));
        Taps::Quads(self.offsets, bases)
    }

    /// # Safety
    /// It was made for this call and kernel, the call is on an image that the kernel suits, and the lanes of each quad
    /// have one level.
    #[inline(always)]
    unsafe fn filter<K: Kernel>(&self, call: Call) -> Color<S> {
        let weights = Weights::new(self.weights);
        // SAFETY: the lanes of a quad have one level, and `new` has found their four texels within it.
        unsafe { K::filter(call, &self.taps(call), &weights) }
    }
}

/// The levels that a call selects, if each quad reads one.
#[inline(always)]
fn select<S: Simd>(call: Call) -> Option<(Selection<S>, Level<S>)> {
    let selection =
        if call.view().levels > 1 { Selection::new(call, lod::isotropic(call)) } else { Selection::first_level(call) };
    Some((selection, Level::of_whole_quads(selection.level)?))
}

/// Serves linear samplers.
///
/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
pub(super) unsafe fn sample_flat<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    // SAFETY: a call has the operands of a kernel that suits it.
    let call = unsafe { call.assuming(K::OPERANDS, FLAT_OPERANDS) };
    let position = Position::<S>::unreduced(call).reduced(call);
    let (selection, level) = select(call)?;
    let first = Footprint::new::<K>(call, level, &position, true)?;
    let second =
        if selection.blends().any() { Some(Footprint::new::<K>(call, level.next(), &position, true)?) } else { None };
    // SAFETY: the footprint is of this call and kernel, for which the caller vouches, and each quad has one level.
    let mut color = unsafe { first.filter::<K>(call) };
    if let Some(second) = second {
        // SAFETY: the same holds in the next level.
        color = selection.blend::<K>(call, color, unsafe { second.filter::<K>(call) });
    }
    call.finish_if_finite::<S, K>(color)
}

/// [`sample_flat`] for calls that have a coordinate alone, as most do.
///
/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
pub(super) unsafe fn sample_coordinate<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    // SAFETY: the caller vouches for the image and the kernel, and a call has the operands of a kernel that suits it.
    unsafe { sample_flat::<S, K>(call.assuming(K::OPERANDS, Operands::empty())) }
}

/// Serves linear samplers on views of one level, which need no level of detail. There is no layer and no gradient.
///
/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
pub(super) unsafe fn sample_only_level<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    // SAFETY: a call has the operands of a kernel that suits it.
    let call = unsafe { call.assuming(K::OPERANDS, Operands::LOD | Operands::BIAS | Operands::OFFSET) };
    let footprint = Footprint::new::<K>(call, Level::FIRST, &Position::<S>::unreduced(call).reduced(call), true)?;
    let [x, y] = footprint.weights;
    // Pictures are often drawn at their own size, where each pixel meets the centre of a texel.
    if K::EXACT_AT_CENTRES && (x | y).eq(I32x8::ZERO).all() {
        // SAFETY: the top left texel lies within the first level, and the caller vouches for the kernel.
        call.finish_as::<S, K>(unsafe { K::point(call, footprint.offsets + call.plane().offsets[0] as i32) });
        return Some(());
    }
    // SAFETY: the footprint is of this call and kernel, for which the caller vouches, and all lanes have one level.
    call.finish_if_finite::<S, K>(unsafe { footprint.filter::<K>(call) })
}

/// Serves linear, anisotropic samplers. A single sample of the line may cross an edge.
///
/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
pub(super) unsafe fn sample_anisotropic<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    // SAFETY: no operand is assumed.
    let call = unsafe { call.assuming(Operands::empty(), FLAT_OPERANDS) };
    let (lod, line) = anisotropy::level_of_detail::<S>(call);
    let selection = Selection::new(call, lod);
    let (mut level, centre) = (Level::of_whole_quads(selection.level)?, Position::<S>::unreduced(call));
    let (several, line) = (line.is_some(), line.unwrap_or(Line::POINT));
    let [s, t, _] = line.start([centre.coordinate[0], centre.coordinate[1], F32x8::ZERO]);
    let mut color = [F32x8::ZERO; 4];
    for next in 0..1 + i32::from(selection.blends().any()) {
        let (mut coordinate, mut taken) = ([s, t], F32x8::ZERO);
        let (mut sum, mut more) = ([F32x8::splat(-0.0); 4], Mask8::ALL);
        while more.any() {
            let position = Position { coordinate, ..centre }.reduced(call);
            let sample = match Footprint::new::<K>(call, level, &position, true) {
                // SAFETY: the footprint is of this call and kernel, for which the caller vouches, and each quad has one
                // level.
                Some(footprint) => unsafe { footprint.filter::<K>(call) },
                None => {
                    std::hint::cold_path();
                    // Copies, so that the loop's own values never have an address and stay in registers.
                    let (slice, coordinate) = (Slice::new(call, level, position.layer), position.coordinate);
                    // SAFETY: the slice is of this call, whose plane holds texels since a kernel suits it.
                    unsafe { AnyFilter::filter(&call.general(), &slice, &coordinate, &Mask8::ALL) }
                }
            };
            sum = line.add(sum, sample, more, Products::of_colors::<K>(call));
            taken += F32x8::ONE;
            (more, coordinate) = (taken.lt(line.count), each!(axis in 2 => coordinate[axis] + line.step[axis]));
        }
        if several {
            sum = line.mean(sum);
        }
        color = if next == 0 { sum } else { selection.blend::<K>(call, color, sum) };
        level = level.next();
    }
    call.finish_if_finite::<S, K>(color)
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
    let values = unsafe { gather::values(call, &footprint.taps(call), K::texel_size(call), channel) };
    gather::finish(call, values);
    Some(())
}

/// Serves volumes where no two levels blend.
///
/// # Safety
/// The call is on an image, and the kernel suits it. The image is a volume.
#[inline(always)]
pub(super) unsafe fn sample_volume<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    (call.sampler().linear && !call.has(Operands::GRAD | Operands::OFFSET)).then_some(())?;
    // SAFETY: a call on a volume has a third coordinate.
    let call = unsafe { call.assuming(Operands::Z, Operands::LOD | Operands::BIAS) };
    let (selection, level) = select::<S>(call)?;
    (!selection.blends().any()).then_some(())?;
    // SAFETY: the caller vouches for the volume and the kernel, and each quad has one level.
    unsafe { filter_volume::<S, K>(call, level, false) }
}

/// Serves volumes of one level, as most are.
///
/// # Safety
/// As for [`sample_volume`].
#[inline(always)]
pub(super) unsafe fn sample_only_volume<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    (call.sampler().linear && call.view().levels == 1 && !call.has(Operands::GRAD | Operands::OFFSET)).then_some(())?;
    // SAFETY: a call on a volume has a third coordinate. The caller vouches for the volume and the kernel.
    unsafe { filter_volume::<S, K>(call.assuming(Operands::Z, Operands::empty()), Level::FIRST, true) }
}

/// # Safety
/// As for [`sample_volume`]. Each quad has one level, which is the first if `is_first`.
#[inline(always)]
unsafe fn filter_volume<S: Simd, K: Kernel>(call: Call, level: Level<S>, is_first: bool) -> Option<()> {
    let footprint = Footprint::new::<K>(call, level, &Position::unreduced(call).reduced(call), true)?;
    let axis = Axis { call, axis: 2, size: level.size(call, 2) };
    let (first, weight) = axis.linear(axis::reduce_for_filter(call, call.float(Operands::Z, 0), 2));
    let pitch = level.look_up(&call.plane().slice_pitches);
    let weights = Weights::new(footprint.weights);
    let is_inside = (first | (axis.size - 2 - first)).sign_bits() == 0;
    let [near, far] = if is_inside && is_first {
        // The second slice is equally far on in all lanes, so their offsets serve both.
        let offsets = footprint.offsets + first * pitch;
        each!(step in 2 => {
            let further = step * call.plane().slice_pitches[0] as usize;
            let bases = each!(row in 2 => [(call.view().filter.rows[0][row] as *const u8).wrapping_add(further); 2]);
            // SAFETY: these are the taps of the footprint, in two slices that the first level has.
            unsafe { K::filter(call, &Taps::Quads(offsets, bases), &weights) }
        })
    } else {
        let mut slices = [first, first + 1];
        if !is_inside {
            std::hint::cold_path();
            (call.address_mode(2) != AddressMode::ClampToBorder).then_some(())?;
            slices = each!(step in 2 => axis.wrap(slices[step]).index);
        }
        each!(step in 2 => {
            let moved = Footprint { offsets: footprint.offsets + slices[step] * pitch, ..footprint };
            // SAFETY: it is a footprint of this call and kernel, moved from the first slice to one that the level has.
            unsafe { K::filter(call, &moved.taps(call), &weights) }
        })
    };
    // A slice's weight has as many bits as a level's.
    const { assert!(FULL_WEIGHT == lod::ONE) };
    let slices = Selection { fraction: weight, ..Selection::first_level(call) };
    call.finish_if_finite::<S, K>(slices.blend::<K>(call, near, far))
}
