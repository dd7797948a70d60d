//! Interpolates the inputs that a fragment routine expects in rows.
//!
//! The operations and their order are those of the routine's own interpolation, in `swrast_stages::fragment`. Batches go
//! in groups. Those that lie in a single primitive share its set-up, and any other takes no branch on its primitives.

use std::mem::MaybeUninit;

use swrast_simd::{F32x8, I32x8, Simd, dispatch, each};
use swrast_state::fragment::{
    FragmentArguments, Interpolated, Linear, Primitive, QUAD_BYTES, QUAD_ROW_BYTES, Quad, ROW_BYTES, TILE_SIZE,
    Weighting,
};
use swrast_state::raster::MAX_SAMPLES;

/// The batches of a group.
const GROUP: usize = 4;

/// The weights of the second and third vertex.
type Weights<S> = [F32x8<S>; 2];

/// The batches of one call of a fragment routine.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'i> {
    pub(super) arguments: &'i FragmentArguments,
    pub(super) locations: &'i [Interpolated],
    /// Whether each quad is shaded at its sample.
    pub(super) per_sample: bool,
}

dispatch! {
    /// # Safety
    /// Each quad lies in the tile and names one of the arguments' primitives, whose vertices are records that can be
    /// read at the arguments' locations. The arguments' inputs have room for these locations and batches.
    pub(super) unsafe fn interpolate<S>(inputs: Inputs, batches: &[[Quad; 2]]) {
        let has_linear = inputs.locations.iter().any(|location| location.weighting == Weighting::Linear);
        let shares_set_up = !inputs.per_sample && !has_linear;
        let (mut rows, mut rest) = (inputs.arguments.inputs as *mut u8, batches);
        while let Some([first, _]) = rest.first() {
            // The quads of a primitive follow each other.
            let groups = rest.as_chunks::<GROUP>().0;
            let alike = groups.iter().take_while(|[.., [_, last]]| shares_set_up && last.primitive == first.primitive).count();
            let count = if alike == 0 { rest.len().min(GROUP) } else { alike * GROUP };
            // SAFETY: the rows are those of the first of these batches, and the caller vouches for the rest.
            unsafe {
                match alike {
                    0 => inputs.in_any_primitives::<S>(&rest[..count], has_linear, rows),
                    _ => inputs.in_one_primitive::<S>(&groups[..alike], rows),
                }
            }
            (rows, rest) = (rows.wrapping_add(count * Interpolated::BATCH_BYTES), &rest[count..]);
        }
    }
}

/// The column and the row of each lane's pixel.
#[inline(always)]
pub(super) fn pixels<S: Simd>(pair: &[Quad; 2]) -> [F32x8<S>; 2] {
    // SAFETY: two quads fill a vector. The first word of each starts with its offset.
    let offsets = unsafe { F32x8::<S>::load(pair) }.quad_broadcast(0).bitcast();
    each!(axis in 2 => {
        let (pitch, steps) = [(QUAD_BYTES, [0, 1, 0, 1, 0, 1, 0, 1]), (QUAD_ROW_BYTES, [0, 0, 1, 1, 0, 0, 1, 1])][axis];
        let bytes = offsets & ((TILE_SIZE / 2 - 1) * pitch) as i32;
        bytes.to_float().mul_add(F32x8::splat(2.0 / pitch as f32), I32x8::from_array(steps).to_float())
    })
}

/// Four words from each of two addresses.
///
/// # Safety
/// They can be read.
#[inline(always)]
unsafe fn halves<S: Simd, T>([low, high]: [*const T; 2]) -> F32x8<S> {
    // SAFETY: the caller vouches for both.
    unsafe { I32x8::<S>::load_halves(low, high) }.bitcast()
}

/// The value of a plane with this origin and these two gradients.
#[inline(always)]
fn evaluate<S: Simd>([origin, ddx, ddy]: [F32x8<S>; 3], [x, y]: [F32x8<S>; 2]) -> F32x8<S> {
    x.mul_add(ddx, y.mul_add(ddy, origin))
}

/// An input, from its value at the first vertex and the differences to the other two.
#[inline(always)]
fn weigh<S: Simd>([first, to_second, to_third]: [F32x8<S>; 3], [second, third]: Weights<S>) -> F32x8<S> {
    to_third.mul_add(third, to_second.mul_add(second, first))
}

/// All of these have the contract of [`interpolate`], and `rows` are those of the first batch and location.
impl Inputs<'_> {
    #[inline(always)]
    unsafe fn primitive(&self, quad: &Quad) -> &Primitive {
        // SAFETY: a quad names a primitive by its offset from there.
        unsafe { &*((self.arguments.primitives + quad.primitive as usize) as *const Primitive) }
    }

    #[inline(always)]
    unsafe fn in_one_primitive<S: Simd>(&self, groups: &[[[Quad; 2]; GROUP]], mut rows: *mut u8) {
        // SAFETY: it is a quad of the call.
        let &Primitive { origin, ddx, ddy, anchor, vertices, .. } = unsafe { self.primitive(&groups[0][0][0]) };
        let planes = each!(linear in 3 => each!(term in 3 => F32x8::<S>::splat([origin, ddx, ddy][term][linear])));
        let inverse_w = Linear::InverseW as usize;
        let mut all_weights = [const { MaybeUninit::<Weights<S>>::uninit() }; Interpolated::MOST_BATCHES];
        let batches = all_weights.iter_mut().zip(groups.as_flattened());
        // A primitive that faces the eye needs only one division.
        if ddx[inverse_w] == 0.0 && ddy[inverse_w] == 0.0 {
            let w = F32x8::splat(1.0 / origin[inverse_w]);
            for (weights, pair) in batches {
                let [x, y] = pixels::<S>(pair);
                weights.write(each!(corner in 2 => evaluate(planes[corner], [x - anchor[0], y - anchor[1]]) * w));
            }
        } else {
            for (weights, pair) in batches {
                let [x, y] = pixels::<S>(pair);
                let point = [x - anchor[0], y - anchor[1]];
                let w = F32x8::ONE / evaluate(planes[inverse_w], point);
                weights.write(each!(corner in 2 => evaluate(planes[corner], point) * w));
            }
        }

        let all_weights = &all_weights.as_chunks::<GROUP>().0[..groups.len()];
        for &Interpolated { location, mut components, weighting } in self.locations {
            let offset = self.arguments.locations.offset(location.into()).unwrap_or(0) as usize;
            while components != 0 {
                let component = components.trailing_zeros() as usize;
                components &= components - 1;
                // SAFETY: a record can be read at each location, these batches have weights, and the rows are theirs.
                unsafe {
                    let [first, second, third] = each!(corner in 3 => F32x8::<S>::splat(*((vertices[corner] + offset) as *const f32).add(component)));
                    let (terms, mut row) =
                        ([first, second - first, third - first], rows.add(component * ROW_BYTES as usize));
                    for weights in all_weights {
                        let values = match weighting {
                            Weighting::Flat => [first; GROUP],
                            _ => each!(batch in 4 => weigh(terms, weights[batch].assume_init())),
                        };
                        each!(batch in 4 => values[batch].store(row.add(batch * Interpolated::BATCH_BYTES)));
                        row = row.wrapping_add(GROUP * Interpolated::BATCH_BYTES);
                    }
                }
            }
            rows = rows.wrapping_add(Interpolated::PITCH);
        }
    }

    /// The weights with perspective, and if `has_linear` those without.
    #[inline(always)]
    unsafe fn weights<S: Simd>(&self, pair: &[Quad; 2], has_linear: bool) -> [Weights<S>; 2] {
        // SAFETY: these are quads of the call. Each field that is read has four words, counting those after the anchor,
        // and a record starts with its position.
        unsafe {
            let primitives = each!(quad in 2 => self.primitive(&pair[quad]));
            let anchors = halves::<S, _>(each!(quad in 2 => &raw const primitives[quad].anchor));
            let pixels = pixels::<S>(pair);
            let mut point = each!(axis in 2 => pixels[axis] - anchors.quad_broadcast(axis));
            if self.per_sample {
                point = each!(axis in 2 => {
                    let offsets = &self.arguments.sample_offsets[axis];
                    let [low, high] =
                        each!(quad in 2 => F32x8::<S>::splat(offsets[usize::from(pair[quad].sample) % MAX_SAMPLES]));
                    point[axis] + low.bitcast().low_halves(high.bitcast()).bitcast()
                });
            }
            let terms = [
                halves::<S, _>(each!(quad in 2 => &raw const primitives[quad].origin)),
                halves::<S, _>(each!(quad in 2 => &raw const primitives[quad].ddx)),
                halves::<S, _>(each!(quad in 2 => &raw const primitives[quad].ddy)),
            ];
            let [second, third, inverse_w] =
                each!(linear in 3 => evaluate(each!(term in 3 => terms[term].quad_broadcast(linear)), point));
            let (w, mut linear) = (F32x8::ONE / inverse_w, [second, third]);
            if has_linear {
                linear = each!(corner in 2 => {
                    let positions = halves::<S, u8>(each!(quad in 2 => primitives[quad].vertices[corner + 1] as _));
                    linear[corner] * positions.quad_broadcast(3)
                });
            }
            [[second * w, third * w], linear]
        }
    }

    #[inline(always)]
    unsafe fn in_any_primitives<S: Simd>(&self, group: &[[Quad; 2]], has_linear: bool, rows: *mut u8) {
        // With all the weights first, the CPU works on one batch's while it waits for another's.
        let mut all_weights = [const { MaybeUninit::uninit() }; GROUP];
        for (weights, pair) in all_weights.iter_mut().zip(group) {
            // SAFETY: it is a batch of the call.
            weights.write(unsafe { self.weights::<S>(pair, has_linear) });
        }
        for (batch, (weights, pair)) in all_weights.iter().zip(group).enumerate() {
            // SAFETY: the loop above has been through the same batches, whose quads are the call's. A record can be read
            // at each location, and the rows are those of this batch.
            unsafe {
                let records = each!(quad in 2 => self.primitive(&pair[quad]).vertices);
                let mut rows = rows.add(batch * Interpolated::BATCH_BYTES);
                for &Interpolated { location, components, weighting } in self.locations {
                    let offset = self.arguments.locations.offset(location.into()).unwrap_or(0) as usize;
                    let [first, second, third] = each!(corner in 3 => halves::<S, u8>(each!(quad in 2 => (records[quad][corner] + offset) as _)));
                    let terms = [first, second - first, third - first];
                    let weights = weights.assume_init_ref()[usize::from(weighting == Weighting::Linear)];
                    each!(component in 4 => if components >> component & 1 != 0 {
                        let terms = each!(term in 3 => terms[term].quad_broadcast(component));
                        let value = if weighting == Weighting::Flat { terms[0] } else { weigh(terms, weights) };
                        value.store(rows.add(component * ROW_BYTES as usize));
                    });
                    rows = rows.wrapping_add(Interpolated::PITCH);
                }
            }
        }
    }
}
