//! Filtering within one slice of one mip level: from coordinates to texel addresses and weights.

use swrast_simd::{F32x8, I32x8, Mask8, outline};
use swrast_state::image::LevelTable;
use swrast_state::image_call::Operands;
use swrast_state::sampler::{AddressMode, Filter, SUB_TEXEL_PRECISION_BITS};

use super::cube::{self, FACES, Face};
use super::kernel::{Kernel, Taps, Weights};
use super::wrap::{self, Wrapped};
use super::{Call, Color};

/// The weight of a texel that is all there is under the filter along one axis.
pub(super) const FULL_WEIGHT: i32 = 1 << SUB_TEXEL_PRECISION_BITS;

/// Keeps fixed-point coordinates from overflowing towards the wrong side.
const FAR_AWAY: f32 = (1 << 30) as f32;

/// The mip level of each lane.
#[derive(Clone, Copy)]
pub(super) struct Level<const A: bool> {
    pub size: [I32x8<A>; 2],
    pub slices: I32x8<A>,
    row_texels: I32x8<A>,
    offset: I32x8<A>,
    slice_pitch: I32x8<A>,
}

#[inline(always)]
fn look_up<const A: bool>(table: &LevelTable, level: I32x8<A>) -> I32x8<A> {
    let [low, high]: [[i32; 8]; 2] = bytemuck::cast(*table);
    let (low, high) = (I32x8::from_array(low).permute(level), I32x8::from_array(high).permute(level));
    level.gt(I32x8::splat(7)).select_int(high, low)
}

impl<const A: bool> Level<A> {
    /// The view's first level.
    #[inline(always)]
    pub fn first(call: Call) -> Self {
        let plane = call.plane;
        Self {
            size: each!(axis in 2 => I32x8::splat(plane.extent[axis] as i32)),
            slices: I32x8::splat(plane.extent[2] as i32),
            row_texels: I32x8::splat(plane.row_texels[0] as i32),
            offset: I32x8::ZERO,
            slice_pitch: I32x8::splat(plane.slice_pitches[0] as i32),
        }
    }

    /// Levels that the view has.
    #[inline(always)]
    pub fn new(call: Call, level: I32x8<A>) -> Self {
        let (plane, first, one) = (call.plane, Self::first(call), I32x8::splat(1));
        Self {
            size: each!(axis in 2 => first.size[axis].shr_logical_by(level).max(one)),
            slices: first.slices.shr_logical_by(level & -i32::from(plane.volume)).max(one),
            row_texels: look_up(&plane.row_texels, level),
            offset: look_up(&plane.offsets, level),
            slice_pitch: look_up(&plane.slice_pitches, level),
        }
    }

    /// Bytes from the plane's base to a slice, which is forced into the level.
    #[inline(always)]
    pub fn slice_offset(&self, slice: I32x8<A>) -> I32x8<A> {
        self.offset + slice.min_unsigned(self.slices - 1) * self.slice_pitch
    }

    /// One slice of the level.
    #[inline(always)]
    pub fn slice(&self, call: Call, slice: I32x8<A>) -> Slice<A> {
        let sliced = call.has(Operands::Z | Operands::LAYER);
        Slice {
            size: self.size,
            row_texels: self.row_texels,
            offset: if sliced { self.slice_offset(slice) } else { self.offset },
        }
    }
}

/// The two-dimensional array of texels that each lane reads.
#[derive(Clone, Copy)]
pub(super) struct Slice<const A: bool> {
    pub size: [I32x8<A>; 2],
    row_texels: I32x8<A>,
    offset: I32x8<A>,
}

/// Where each lane samples.
#[derive(Clone, Copy)]
pub(super) struct Position<const A: bool> {
    /// The coordinates within a slice, after [`wrap::reduce`].
    pub coordinate: [F32x8<A>; 2],
    /// The array layer, counting each face of a cube.
    pub layer: I32x8<A>,
}

impl<const A: bool> Position<A> {
    /// The coordinates within the layer or face, not yet reduced.
    #[inline(always)]
    pub fn unreduced(call: Call) -> Self {
        let [s, t, r] = call.coordinate::<A>();
        let mut position = Self { coordinate: [s, t], layer: I32x8::ZERO };
        if call.has(Operands::LAYER) {
            let layers = call.plane.extent[2] as i32 / if call.has(Operands::CUBE) { FACES } else { 1 };
            position.layer =
                call.float(Operands::LAYER, 0).clamp(F32x8::ZERO, F32x8::splat((layers - 1) as f32)).round_int();
        }
        if call.has(Operands::CUBE) {
            let face = Face::of([s, t, r]);
            position.coordinate = cube::face_coordinate(face.project([s, t, r]));
            position.layer = position.layer * FACES + face.index();
        }
        position
    }

    /// The position with reduced coordinates, for filtering.
    #[inline(always)]
    pub fn reduced(self, call: Call) -> Self {
        Self { coordinate: each!(axis in 2 => reduce(call, self.coordinate[axis], axis)), ..self }
    }
}

/// Reduces a coordinate for filtering.
#[inline(always)]
pub(super) fn reduce<const A: bool>(call: Call, coordinate: F32x8<A>, axis: usize) -> F32x8<A> {
    let linear = call.state().min_filter == Filter::Linear && call.state().mag_filter == Filter::Linear;
    wrap::reduce(coordinate, call.address_mode(axis), linear && !call.has(Operands::OFFSET))
}

/// One axis of a level, for one call.
#[derive(Clone, Copy)]
pub(super) struct Axis<'a, const A: bool> {
    pub call: Call<'a>,
    pub axis: usize,
    pub size: I32x8<A>,
}

impl<const A: bool> Axis<'_, A> {
    /// Texels in a coordinate of one.
    #[inline(always)]
    fn scale(self) -> I32x8<A> {
        if self.call.is_unnormalized() { I32x8::splat(1) } else { self.size }
    }

    #[inline(always)]
    fn displace(self, index: I32x8<A>) -> I32x8<A> {
        match self.axis {
            _ if !self.call.has(Operands::OFFSET) => index,
            2 => index + self.call.int(Operands::OFFSET_Z, 0),
            axis => index + self.call.int(Operands::OFFSET, axis),
        }
    }

    /// The index of the texel that holds a coordinate.
    #[inline(always)]
    pub fn nearest(self, coordinate: F32x8<A>) -> I32x8<A> {
        let texels = coordinate * self.scale().to_float();
        self.displace(texels.clamp(F32x8::splat(-FAR_AWAY), F32x8::splat(FAR_AWAY)).floor().trunc_int())
    }

    /// The index of the first of the two texels around a coordinate, and the weight of the second.
    #[inline(always)]
    pub fn linear(self, coordinate: F32x8<A>) -> (I32x8<A>, I32x8<A>) {
        let scale = (self.scale() << SUB_TEXEL_PRECISION_BITS).to_float();
        let fixed = coordinate.mul_add(scale, F32x8::splat((-FULL_WEIGHT / 2) as f32));
        let fixed = fixed.min(F32x8::splat(FAR_AWAY)).round_int();
        (self.displace(fixed >> SUB_TEXEL_PRECISION_BITS), fixed & (FULL_WEIGHT - 1))
    }

    /// [`Self::linear`] in some lanes, and in the others [`Self::nearest`] with no weight for a second texel.
    #[inline(always)]
    pub fn mixed(self, coordinate: F32x8<A>, linear: Mask8<A>) -> (I32x8<A>, I32x8<A>) {
        let (index, weight) = self.linear(coordinate);
        (linear.select_int(index, self.nearest(coordinate)), weight & linear.to_int())
    }

    #[inline(always)]
    pub fn wrap(self, index: I32x8<A>) -> Wrapped<A> {
        wrap::wrap(index, self.size, self.call.address_mode(self.axis), self.call.has(Operands::OFFSET))
    }
}

/// The four texels under a linear filter, wherever they are.
pub(super) struct Corners<const A: bool> {
    /// Bytes from the plane's base: top left, top right, bottom left, bottom right.
    pub offsets: [I32x8<A>; 4],
    /// For each axis, whether its first and second texel are not border.
    pub inside: [[Mask8<A>; 2]; 2],
}

impl<const A: bool> Corners<A> {
    /// One of the texels, or the border colour.
    #[inline(always)]
    pub fn texel<K: Kernel>(&self, call: Call, corner: usize) -> Color<A> {
        // SAFETY: the offsets come from wrapped indices.
        let color = unsafe { K::point(call, self.offsets[corner]) };
        or_border::<A, K>(call, color, self.inside[0][corner % 2] & self.inside[1][corner / 2])
    }
}

/// `color` where `inside`, and elsewhere the border colour.
#[inline(always)]
pub(super) fn or_border<const A: bool, K: Kernel>(call: Call, color: Color<A>, inside: Mask8<A>) -> Color<A> {
    if inside.all() {
        return color;
    }
    let border = K::border(call);
    each!(index in 4 => inside.select(color[index], border[index]))
}

impl<const A: bool> Slice<A> {
    #[inline(always)]
    pub fn axis<'a>(&self, call: Call<'a>, axis: usize) -> Axis<'a, A> {
        Axis { call, axis, size: self.size[axis] }
    }

    /// Bytes from the plane's base to a texel that is within the slice.
    #[inline(always)]
    pub fn texel_offset(&self, texel_size: i32, column: I32x8<A>, row: I32x8<A>) -> I32x8<A> {
        self.offset + (row.to_shorts().dot_pairs(self.row_texels.to_shorts()) + column) * texel_size
    }

    /// Wraps the four texels from `first` on. `layer` matters only in a seamless cube.
    #[inline(always)]
    pub fn corners(&self, call: Call, texel_size: i32, first: [I32x8<A>; 2], cube: Cube<A>) -> Corners<A> {
        if call.is_seamless() {
            let slice = *self;
            return outline::<A, _>(
                #[inline(always)]
                move || slice.cube_corners(call, first, cube),
            );
        }
        let [columns, rows] =
            each!(axis in 2 => each!(step in 2 => self.axis(call, axis).wrap(first[axis] + step as i32)));
        Corners {
            offsets: each!(corner in 4 => self.texel_offset(texel_size, columns[corner % 2].index, rows[corner / 2].index)),
            inside: [[columns[0].inside, columns[1].inside], [rows[0].inside, rows[1].inside]],
        }
    }

    #[inline(always)]
    fn cube_corners(&self, call: Call, first: [I32x8<A>; 2], cube: Cube<A>) -> Corners<A> {
        let level = Level::new(call, cube.level);
        let size = self.size[0].min(self.size[1]);
        let first = each!(axis in 2 => first[axis].clamp(I32x8::splat(-1), size - 1));
        let first_face = ((cube.layer.to_float() + 0.5) * (1.0 / FACES as f32)).trunc_int() * FACES;
        let offsets = each!(corner in 4 => {
            let (column, row) = (first[0] + (corner % 2) as i32, first[1] + (corner / 2) as i32);
            let [face, column, row] = cube::cross_edge(cube.layer - first_face, column, row, size);
            level.slice(call, first_face + face).texel_offset(call.plane.texel_size as i32, column, row)
        });
        Corners { offsets, inside: [[Mask8::ALL; 2]; 2] }
    }

    /// The nearest texel.
    #[inline(always)]
    pub fn nearest<K: Kernel>(&self, call: Call, coordinate: [F32x8<A>; 2]) -> Color<A> {
        let [mut column, mut row] = each!(axis in 2 => self.axis(call, axis).nearest(coordinate[axis]));
        let mut inside = Mask8::ALL;
        if !within([column, row], each!(axis in 2 => self.size[axis] - 1)) {
            let (x, y) = (self.axis(call, 0).wrap(column), self.axis(call, 1).wrap(row));
            (column, row, inside) = (x.index, y.index, x.inside & y.inside);
        }
        // SAFETY: the column and row are within the slice.
        let color = unsafe { K::point(call, self.texel_offset(K::texel_size(call), column, row)) };
        or_border::<A, K>(call, color, inside)
    }

    /// The weighted average of the four nearest texels.
    #[inline(always)]
    pub fn linear<K: Kernel>(&self, call: Call, coordinate: [F32x8<A>; 2], cube: Cube<A>) -> Color<A> {
        let [(column, x), (row, y)] = each!(axis in 2 => self.axis(call, axis).linear(coordinate[axis]));
        let mut weights = Weights([[I32x8::splat(FULL_WEIGHT) - x, x], [I32x8::splat(FULL_WEIGHT) - y, y]]);
        let texel_size = K::texel_size(call);
        if within([column, row], each!(axis in 2 => self.size[axis] - 2)) {
            let top = self.texel_offset(texel_size, column, row);
            // SAFETY: the texels to the right and below are within the slice as well.
            return unsafe { K::filter(call, &Taps::Adjacent([top, top + self.row_texels * texel_size]), &weights) };
        }
        let corners = self.corners(call, texel_size, [column, row], cube);
        let bordered =
            call.address_mode(0) == AddressMode::ClampToBorder || call.address_mode(1) == AddressMode::ClampToBorder;
        if bordered {
            weights = Weights(
                each!(axis in 2 => each!(step in 2 => weights.0[axis][step] & corners.inside[axis][step].to_int())),
            );
        }
        // SAFETY: the offsets come from wrapped indices.
        let color = unsafe { K::filter(call, &Taps::Scattered(corners.offsets), &weights) };
        if !bordered {
            return color;
        }
        let [x, y] = each!(axis in 2 => weights.0[axis][0] + weights.0[axis][1]);
        let rest = F32x8::ONE - x.to_float() * y.to_float() * (1.0 / (FULL_WEIGHT * FULL_WEIGHT) as f32);
        let (border, touches, covers) = (K::border(call), rest.gt(F32x8::ZERO), rest.eq(F32x8::ONE));
        each!(index in 4 => {
            touches.select(covers.select(border[index], border[index].mul_add(rest, color[index])), color[index])
        })
    }
}

/// What a filter needs to leave its face of a cube.
#[derive(Clone, Copy)]
pub(super) struct Cube<const A: bool> {
    pub level: I32x8<A>,
    pub layer: I32x8<A>,
}

/// Whether, in every lane, both indices lie between zero and their `last`.
#[inline(always)]
fn within<const A: bool>(index: [I32x8<A>; 2], last: [I32x8<A>; 2]) -> bool {
    (index[0] | index[1] | (last[0] - index[0]) | (last[1] - index[1])).sign_bits() == 0
}
