//! Filtering within one slice of one mip level: from coordinates to texel addresses and weights.
//!
//! Each filter first tests whether all lanes are clear of the edges, where no address mode matters and the two texels
//! of a row are neighbours in memory. Otherwise it takes the cheapest way that brings every index into the slice. On
//! every way an index is tested or limited as an integer before it becomes an offset, whatever the coordinate was.

use swrast_simd::{F32x8, I32x8, Mask8, Simd, outline};
use swrast_state::image_call::Operands;
use swrast_state::sampler::AddressMode;

use super::axis::{Axis, FULL_WEIGHT};
use super::cube::{Edge, FACES};
use super::kernel::{self, Kernel, Taps, Weights};
use super::level::Level;
use super::products::Products;
use super::{Call, Color};

/// The two-dimensional array of texels that each lane reads. It lies within the plane of the call that made it.
#[derive(Clone, Copy)]
pub(super) struct Slice<S: Simd> {
    level: Level<S>,
    index: I32x8<S>,
    size: [I32x8<S>; 2],
    row_texels: I32x8<S>,
    /// Bytes from the plane's base.
    offset: I32x8<S>,
}

/// A texel for each lane, within its slice.
#[derive(Clone, Copy)]
pub(super) struct Place<S: Simd> {
    /// Bytes from the plane's base to the slice.
    pub slice_offset: I32x8<S>,
    pub row_texels: I32x8<S>,
    pub column: I32x8<S>,
    pub row: I32x8<S>,
}

impl<S: Simd> Place<S> {
    /// Bytes from the plane's base.
    #[inline(always)]
    pub fn offset(&self, texel_size: i32) -> I32x8<S> {
        // The row and the texels in a row fit in 15 bits, and multiplying halves is quicker than whole lanes.
        self.slice_offset + (self.row.to_shorts().dot_pairs(self.row_texels.to_shorts()) + self.column) * texel_size
    }

    /// This place where `chosen`, and elsewhere another of the same level.
    #[inline(always)]
    fn or(self, chosen: Mask8<S>, other: Self) -> Self {
        Self {
            slice_offset: chosen.select_int(self.slice_offset, other.slice_offset),
            column: chosen.select_int(self.column, other.column),
            row: chosen.select_int(self.row, other.row),
            ..self
        }
    }

    /// This place where `exists`, and elsewhere the plane's first texel.
    #[inline(always)]
    pub fn or_first(self, exists: Mask8<S>) -> Self {
        let keep = exists.to_int();
        Self { slice_offset: self.slice_offset & keep, column: self.column & keep, row: self.row & keep, ..self }
    }
}

/// The four texels under a linear filter, wherever they are.
pub(super) struct Corners<S: Simd> {
    /// Bytes from the plane's base: top left, top right, bottom left, bottom right.
    pub offsets: [I32x8<S>; 4],
    /// Where each is not border.
    pub inside: [Mask8<S>; 4],
}

/// `color` where `inside`, and elsewhere the border colour.
#[inline(always)]
pub(super) fn or_border<S: Simd, K: Kernel>(call: Call, color: Color<S>, inside: Mask8<S>) -> Color<S> {
    if inside.all() {
        return color;
    }
    let border = K::border(call);
    each!(index in 4 => inside.select(color[index], border[index]))
}

/// Whether, in every lane, both indices lie between `low` and their size plus `high`.
#[inline(always)]
fn within<S: Simd>(index: [I32x8<S>; 2], size: [I32x8<S>; 2], low: i32, high: i32) -> bool {
    // The distance to one of the limits is negative where an index is outside.
    let [x, y] = each!(axis in 2 => (index[axis] - low) | (size[axis] + high - index[axis]));
    (x | y).sign_bits() == 0
}

impl<S: Simd> Slice<S> {
    /// A layer or depth slice of a level. One that the level lacks stands for its last.
    #[inline(always)]
    pub fn new(call: Call, level: Level<S>, index: I32x8<S>) -> Self {
        let (size, row_texels) = (each!(axis in 2 => level.size(call, axis)), level.look_up(&call.plane().row_texels));
        let mut slice = Self { level, index, size, row_texels, offset: level.look_up(&call.plane().offsets) };
        if call.has(Operands::Z | Operands::LAYER) {
            // SAFETY: the index is at most the level's last.
            unsafe { slice.move_to(call, index.min_unsigned(level.size(call, 2) - 1)) };
        }
        slice
    }

    #[inline(always)]
    pub fn level(&self) -> &Level<S> {
        &self.level
    }

    /// The width and the height.
    #[inline(always)]
    pub fn size(&self) -> [I32x8<S>; 2] {
        self.size
    }

    /// Goes to another slice of the level.
    ///
    /// # Safety
    /// The slice was made for the call's plane, and its level has a slice with each index.
    #[inline(always)]
    pub unsafe fn move_to(&mut self, call: Call, index: I32x8<S>) {
        self.index = index;
        self.offset =
            self.level.look_up(&call.plane().offsets) + index * self.level.look_up(&call.plane().slice_pitches);
    }

    /// The four texels from `first` on, if in every lane they are all within the slice.
    #[inline(always)]
    pub fn adjacent(&self, texel_size: i32, first: [I32x8<S>; 2]) -> Option<Taps<'static, S>> {
        if !within(first, self.size, 0, -2) {
            return None;
        }
        let top = self.texel_offset(texel_size, first[0], first[1]);
        Some(Taps::Adjacent([top, top + self.row_texels * texel_size]))
    }

    #[inline(always)]
    pub fn axis<'a>(&self, call: Call<'a>, axis: usize) -> Axis<'a, S> {
        Axis { call, axis, size: self.size[axis] }
    }

    #[inline(always)]
    pub fn place(&self, column: I32x8<S>, row: I32x8<S>) -> Place<S> {
        Place { slice_offset: self.offset, row_texels: self.row_texels, column, row }
    }

    /// Bytes from the plane's base to a texel that is within the slice.
    #[inline(always)]
    pub fn texel_offset(&self, texel_size: i32, column: I32x8<S>, row: I32x8<S>) -> I32x8<S> {
        self.place(column, row).offset(texel_size)
    }

    /// Where an index is not border along one of the first two axes.
    #[inline(always)]
    fn inside(&self, call: Call, axis: usize, index: I32x8<S>) -> Mask8<S> {
        index.lt_unsigned(self.size[axis]) | Mask8::from_bool(call.address_mode(axis) != AddressMode::ClampToBorder)
    }

    /// The four texels from `first` on, wherever that is, and where each is not border.
    #[inline(always)]
    pub fn corner_places(&self, call: Call, first: [I32x8<S>; 2]) -> ([Place<S>; 4], [Mask8<S>; 4]) {
        let (mut indices, mut inside) = (each!(axis in 2 => [first[axis], first[axis] + 1]), [Mask8::ALL; 4]);
        if !within(first, self.size, 0, -2) {
            if call.is_seamless() {
                return (self.across_faces(call, first), inside);
            }
            for (number, index) in indices.as_flattened_mut().iter_mut().enumerate() {
                *index = self.axis(call, number / 2).wrap(*index).index;
            }
            inside = each!(corner in 4 => {
                self.inside(call, 0, first[0] + (corner % 2) as i32) & self.inside(call, 1, first[1] + (corner / 2) as i32)
            });
        }
        (each!(corner in 4 => self.place(indices[0][corner % 2], indices[1][corner / 2])), inside)
    }

    /// The four texels from `first` on, of which some may lie on the neighbours of this face of a cube. Beyond a corner
    /// there is no texel, and the one that is beside the face's corner in its row stands in.
    #[inline(always)]
    fn across_faces(&self, call: Call, first: [I32x8<S>; 2]) -> [Place<S>; 4] {
        let last = self.size[0].min(self.size[1]) - 1;
        let first = each!(axis in 2 => first[axis].clamp(I32x8::splat(-1), last));
        let inside = each!(axis in 2 => [first[axis].gt(I32x8::splat(-1)), first[axis].lt(last)]);
        let clamped = each!(axis in 2 => [first[axis].max(I32x8::ZERO), (first[axis] + 1).min(last)]);
        // There is no vector division of integers. The half keeps the quotient away from whole numbers.
        let first_face = match call.has(Operands::LAYER) {
            true => ((self.index.to_float() + 0.5) * (1.0 / FACES as f32)).trunc_int() * FACES,
            false => I32x8::ZERO,
        };
        // Along each axis a filter crosses one edge at most, and finds two texels there.
        let beyond = each!(axis in 2 => {
            let edge = Edge::of(self.index - first_face, axis, !inside[axis][0]);
            let neighbour = Self::new(call, self.level, first_face + edge.neighbour());
            each!(step in 2 => {
                let [column, row] = edge.texel(clamped[1 - axis][step], last);
                neighbour.place(column, row)
            })
        });
        each!(corner in 4 => {
            let (x, y) = (corner % 2, corner / 2);
            self.place(clamped[0][x], clamped[1][y]).or(inside[1][y], beyond[1][x]).or(inside[0][x], beyond[0][y])
        })
    }

    /// [`Self::corner_places`] as offsets.
    #[inline(always)]
    pub fn corners(self, call: Call, first: [I32x8<S>; 2]) -> Corners<S> {
        outline::<S, _>(
            #[inline(always)]
            move || {
                let (places, inside) = self.corner_places(call, first);
                Corners { offsets: each!(corner in 4 => places[corner].offset(call.plane().texel_size as i32)), inside }
            },
        )
    }

    /// The nearest texel. Only a plain call can get `None`, where it needs the general routine.
    ///
    /// # Safety
    /// The call is on an image, the kernel suits it, and the slice was made for its plane.
    #[inline(always)]
    pub unsafe fn nearest<K: Kernel>(&self, call: Call, coordinate: [F32x8<S>; 2]) -> Option<Color<S>> {
        let (place, inside) = self.nearest_place(call, coordinate)?;
        // SAFETY: the place is within the slice, and the caller vouches for the rest.
        let color = unsafe { K::point(call, &place.offset(K::texel_size(call))) };
        Some(or_border::<S, K>(call, color, inside))
    }

    /// Where that texel is, or one within the slice that stands for the border, and where it is not border.
    #[inline(always)]
    pub fn nearest_place(&self, call: Call, coordinate: [F32x8<S>; 2]) -> Option<(Place<S>, Mask8<S>)> {
        let mut index = each!(axis in 2 => self.axis(call, axis).nearest_if_positive(coordinate[axis]));
        let mut inside = Mask8::ALL;
        // Truncating takes a coordinate just below zero to index 0, so its sign has to send it the long way too.
        if !within(each!(axis in 2 => index[axis] | coordinate[axis].bitcast() >> 31), self.size, 0, -1) {
            std::hint::cold_path();
            index = each!(axis in 2 => self.axis(call, axis).nearest(coordinate[axis]));
            if call.has_border() {
                inside = self.inside(call, 0, index[0]) & self.inside(call, 1, index[1]);
            }
            index = if call.sampler().clamps || call.is_seamless() || within(index, self.size, -1, 0) {
                each!(axis in 2 => self.axis(call, axis).wrap_near(index[axis]))
            } else if call.is_plain() {
                return None;
            } else {
                each!(axis in 2 => self.axis(call, axis).wrap(index[axis]).index)
            };
        }
        Some((self.place(index[0], index[1]), inside))
    }

    /// The weighted average of the four nearest texels. Only a plain call can get `None`, where it needs the general
    /// routine.
    ///
    /// # Safety
    /// The call is on an image, the kernel suits it, and the slice was made for its plane.
    #[inline(always)]
    pub unsafe fn linear<K: Kernel>(&self, call: Call, coordinate: [F32x8<S>; 2]) -> Option<Color<S>> {
        let [(column, x), (row, y)] = each!(axis in 2 => self.axis(call, axis).linear(coordinate[axis]));
        let (mut first, mut second_weight, texel_size) = ([column, row], [x, y], K::texel_size(call));
        let mut taps = self.adjacent(texel_size, first);
        if taps.is_none() && call.sampler().clamps_to_edge && !call.is_seamless() {
            std::hint::cold_path();
            (first, second_weight) = self.pull_inside(first, second_weight);
            taps = self.adjacent(texel_size, first);
        }
        // A border texel is read like a clamped one, but gives up its weight, which the border colour gets afterwards.
        let mut weights = Weights::new(second_weight);
        let bordered = taps.is_none() && call.has_border();
        let taps = match taps {
            Some(taps) => taps,
            None => {
                std::hint::cold_path();
                if bordered {
                    weights = self.without_border(call, first, &weights);
                }
                Taps::Scattered(self.scattered(call, texel_size, first)?)
            }
        };
        // SAFETY: the four texels have been found within the plane or wrapped into it. The caller vouches for the rest.
        let color = unsafe { kernel::filter::<S, K>(call, &taps, &weights) };
        if bordered {
            std::hint::cold_path();
            return Some(add_border::<S, K>(call, color, &weights));
        }
        Some(color)
    }

    /// Beyond a clamped edge, takes the last two texels with all the weight on the outer one, which keeps the loads
    /// paired. Gives the first texel and the weight of the second again.
    #[inline(always)]
    pub fn pull_inside(&self, first: [I32x8<S>; 2], second_weight: [I32x8<S>; 2]) -> ([I32x8<S>; 2], [I32x8<S>; 2]) {
        let inner = each!(axis in 2 => first[axis].min(self.size[axis] - 2).max(I32x8::ZERO));
        let second_weight = each!(axis in 2 => {
            let weight = second_weight[axis] & first[axis].eq(inner[axis]).to_int();
            weight | (first[axis].gt(inner[axis]).to_int() & FULL_WEIGHT)
        });
        (inner, second_weight)
    }

    /// The weights of the texels from `first` on, with none for those that are border.
    #[inline(always)]
    pub fn without_border(&self, call: Call, first: [I32x8<S>; 2], weights: &Weights<S>) -> Weights<S> {
        Weights(each!(axis in 2 => each!(step in 2 => {
            weights.0[axis][step] & self.inside(call, axis, first[axis] + step as i32).to_int()
        })))
    }

    /// The offsets of [`Self::corners`], inline where they are cheap. Elsewhere a plain call gets `None`.
    #[inline(always)]
    fn scattered(&self, call: Call, texel_size: i32, first: [I32x8<S>; 2]) -> Option<[I32x8<S>; 4]> {
        if call.is_seamless() && call.is_plain() {
            let places = self.across_faces(call, first);
            return Some(each!(corner in 4 => places[corner].offset(texel_size)));
        }
        if !call.is_seamless() && (call.sampler().clamps || within(first, self.size, -1, -1)) {
            let [columns, rows] =
                each!(axis in 2 => each!(step in 2 => self.axis(call, axis).wrap_near(first[axis] + step as i32)));
            return Some(each!(corner in 4 => self.texel_offset(texel_size, columns[corner % 2], rows[corner / 2])));
        }
        if call.is_plain() { None } else { Some(self.corners(call, first).offsets) }
    }
}

/// Gives the border colour the weight that the texels have left over.
#[inline(always)]
pub(super) fn add_border<S: Simd, K: Kernel>(call: Call, color: Color<S>, weights: &Weights<S>) -> Color<S> {
    let [x, y] = each!(axis in 2 => (weights.0[axis][0] + weights.0[axis][1]).to_float());
    let rest = F32x8::ONE - x * y * (1.0 / (FULL_WEIGHT * FULL_WEIGHT) as f32);
    let (border, touches, covers) = (K::border(call), rest.gt(F32x8::ZERO), rest.eq(F32x8::ONE));
    each!(index in 4 => {
        // Where either has all the weight it keeps its bits, even if the other is not finite.
        let mixed = Products::Tiny.mul_add(border[index], rest, color[index]);
        touches.select(covers.select(border[index], mixed), color[index])
    })
}
