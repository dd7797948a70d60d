//! The values of a fragment shader's input variables and built-ins.

use std::collections::HashMap;
use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_spirv::{BuiltIn, InterfaceWord, InterpolateAt, Interpolation, Reflection, Sampling, Slot, WordKind};
use swrast_state::fragment::{FIRST_PIXEL, FragmentArguments, Primitive, QUAD_BYTES, QUAD_ROW_BYTES, Quad, TILE_SIZE};
use swrast_state::raster::MAX_SAMPLES;
use swrast_state::vertex::Distances;

use super::interpolation::{Point, Primitives};
use crate::quads::{QuadPair, per_pixel};

const _: () = assert!(offset_of!(Quad, offset) == 0 && offset_of!(Quad, sample) == 2, "both are read as one word");

/// The inputs of one batch.
pub(super) struct Inputs<'a> {
    /// Whether the lane has no live sample, and so starts as a helper.
    pub(super) uncovered: Value,
    /// The pixel and layer in the framebuffer.
    pub(super) attachment_position: [Value; 3],
    primitives: &'a Primitives,
    /// The pixel in the tile.
    pixel: [Value; 2],
    /// The sample that is shaded, with sample shading.
    sample: Option<Value>,
    /// The quad's coverage as `SampleMask` reports it.
    reported: Value,
    /// Where inputs with no auxiliary decoration are evaluated.
    point: Point,
    /// Every input word. They are worked out at the top of the batch, so that any branch can use them.
    values: HashMap<Slot, Value>,
}

fn argument(b: &Builder, offset: usize) -> Value {
    b.field(Type::I32, b.param(2), offset)
}

/// Each lane's column and row in the tile.
fn pixel(b: &Builder, pair: &QuadPair) -> [Value; 2] {
    [(QUAD_BYTES, 0), (QUAD_ROW_BYTES, 1)].map(|(pitch, axis)| {
        let even = b.and(b.lshr(pair.word(b, offset_of!(Quad, offset)), pitch.ilog2() - 1), TILE_SIZE - 2);
        b.or(even, per_pixel(b, Type::I32, |pixel| pixel >> axis & 1))
    })
}

/// The sample that each lane shades, with sample shading.
fn shaded_sample(b: &Builder, pair: &QuadPair, per_sample: bool) -> Option<Value> {
    per_sample.then(|| b.lshr(pair.word(b, offset_of!(Quad, offset)), 16))
}

/// Where a batch's inputs are evaluated, unless they ask for somewhere else.
pub(super) fn shaded_point(b: &Builder, pair: &QuadPair, primitives: &Primitives, per_sample: bool) -> Point {
    primitives.at(b, pixel(b, pair), shaded_sample(b, pair, per_sample).map(|sample| sample_offset(b, sample)))
}

impl<'a> Inputs<'a> {
    /// `point` is the pair's [`shaded_point`].
    pub(super) fn new(
        b: &Builder,
        pair: &QuadPair,
        primitives: &'a Primitives,
        point: Point,
        reflection: &Reflection,
        per_sample: bool,
    ) -> Self {
        let (pixel, sample) = (pixel(b, pair), shaded_sample(b, pair, per_sample));
        let [x, y] =
            [0, 1].map(|axis| b.iadd(pixel[axis], argument(b, offset_of!(FragmentArguments, tile) + 4 * axis)));
        let coverage = pair.copied_coverage(b);
        let rasterized = pair.word(b, offset_of!(Quad, rasterized));
        let mut inputs = Self {
            uncovered: b.ieq(b.and(coverage, per_pixel(b, Type::I32, |pixel| FIRST_PIXEL << pixel)), 0),
            attachment_position: [x, y, argument(b, offset_of!(FragmentArguments, layer))],
            pixel,
            point,
            primitives,
            sample,
            reported: if reflection.modes.post_depth_coverage { coverage } else { rasterized },
            values: HashMap::new(),
        };
        inputs.evaluate(b, reflection);
        inputs
    }

    fn evaluate(&mut self, b: &Builder, reflection: &Reflection) {
        let mut centroid = None;
        for word in &reflection.inputs {
            let point = match word.sampling {
                Sampling::Centroid => *centroid.get_or_insert_with(|| self.centroid(b)),
                Sampling::Center | Sampling::Sample => self.point,
            };
            self.values.insert(word.slot, self.value_at(b, word, &point));
        }
    }

    pub(super) fn load(&self, b: &Builder, word: &InterfaceWord) -> Value {
        if let Slot::BuiltIn { built_in: BuiltIn::SetWords, element } = word.slot {
            let offset = b.iadd(argument(b, offset_of!(FragmentArguments, set_words)), 4 * element);
            return self.primitives.common_bits(b, offset, word.interpolation);
        }
        self.values.get(&word.slot).copied().unwrap_or_else(|| b.u32(0))
    }

    pub(super) fn interpolate(&self, b: &Builder, word: &InterfaceWord, at: InterpolateAt) -> Value {
        let point = match at {
            InterpolateAt::Centroid => self.centroid(b),
            InterpolateAt::Sample(sample) => self.primitives.at(b, self.pixel, Some(sample_offset(b, sample))),
            InterpolateAt::Offset(offset) => self.primitives.at(b, self.pixel, Some(offset)),
        };
        self.value_at(b, word, &point)
    }

    fn value_at(&self, b: &Builder, word: &InterfaceWord, point: &Point) -> Value {
        match word.slot {
            Slot::Location { location, component } => {
                let attribute = self.primitives.location(location);
                let value =
                    attribute.map_or(b.f32(0.0), |found| found.component(b, component, word.interpolation, point));
                if word.kind == WordKind::Float { value } else { b.bitcast(value, Type::I32) }
            }
            Slot::BuiltIn { built_in, element } => self.built_in(b, built_in, element, point),
        }
    }

    /// Whether each lane's pixel has each sample.
    fn samples(&self, b: &Builder) -> [Value; MAX_SAMPLES] {
        std::array::from_fn(|sample| {
            let bit = per_pixel(b, Type::I32, |pixel| 1 << (4 * sample as u32 + pixel));
            b.ieq(b.and(self.reported, bit), bit)
        })
    }

    /// One bit for each sample of the lane's pixel.
    fn sample_mask(&self, b: &Builder) -> Value {
        (0..).zip(self.samples(b)).fold(b.u32(0), |mask, (sample, has)| b.or(mask, b.select(has, 1u32 << sample, 0u32)))
    }

    /// The shaded sample, the centre of a pixel that is fully covered or not at all, or else its first covered sample.
    fn centroid(&self, b: &Builder) -> Point {
        if self.sample.is_some() {
            return self.point;
        }
        let all = b.isub(b.shl(b.u32(1), argument(b, offset_of!(FragmentArguments, samples))), 1);
        let partial = b.not(b.ieq(self.sample_mask(b), all));
        let samples = self.samples(b);
        let offset = [0, 1].map(|axis| {
            let first = (0..MAX_SAMPLES).rev().fold(b.f32(0.0), |later, sample| {
                let field = sample_offsets(axis) + 4 * sample;
                b.select(samples[sample], b.field(Type::F32, b.param(2), field), later)
            });
            b.select(partial, first, 0.0)
        });
        self.primitives.at(b, self.pixel, Some(offset))
    }

    /// The position of the shaded point within its pixel.
    fn position_in_pixel(&self, b: &Builder, axis: usize) -> Value {
        self.sample.map_or(b.f32(0.5), |sample| b.fadd(sample_offset(b, sample)[axis], 0.5))
    }

    fn built_in(&self, b: &Builder, built_in: BuiltIn, element: u32, point: &Point) -> Value {
        let index = element as usize;
        match built_in {
            BuiltIn::FragCoord => match index {
                0 | 1 => b.fadd(
                    b.signed_to_float(self.attachment_position[index], Type::F32),
                    self.position_in_pixel(b, index),
                ),
                2 => self.point.depth,
                _ => self.point.inverse_w,
            },
            BuiltIn::PointCoord => point.perspective[index],
            BuiltIn::FrontFacing => b.ieq(self.primitives.field(b, offset_of!(Primitive, front_facing)), 1),
            BuiltIn::PrimitiveId => self.primitives.field(b, offset_of!(Primitive, id)),
            BuiltIn::Layer => self.primitives.field(b, offset_of!(Primitive, layer)),
            BuiltIn::ViewportIndex => self.primitives.field(b, offset_of!(Primitive, viewport)),
            BuiltIn::ViewIndex => argument(b, offset_of!(FragmentArguments, view)),
            BuiltIn::SampleId => self.sample.unwrap_or_else(|| b.u32(0)),
            BuiltIn::SamplePosition => self.position_in_pixel(b, index),
            BuiltIn::SampleMask => self.sample_mask(b),
            BuiltIn::ClipDistance => self.distance(b, offset_of!(FragmentArguments, clip), element, point),
            BuiltIn::CullDistance => self.distance(b, offset_of!(FragmentArguments, cull), element, point),
            _ => b.u32(0),
        }
    }

    fn distance(&self, b: &Builder, distances: usize, element: u32, point: &Point) -> Value {
        let offset = argument(b, distances + offset_of!(Distances, offset));
        self.primitives.attribute(b, offset, 4 * element).component(b, 0, Interpolation::Perspective, point)
    }
}

/// A sample's offset from the pixel centre. Any index is harmless.
fn sample_offset(b: &Builder, sample: Value) -> [Value; 2] {
    let index = b.and(sample, MAX_SAMPLES - 1);
    [0, 1].map(|axis| {
        let table = b.address(b.param(2), sample_offsets(axis));
        b.shuffle(b.load(Type::F32, b.pointer(table, b.shl(b.lane_index(), 2), Memory::Constant)), index)
    })
}

/// Where the arguments keep one coordinate of every sample's offset.
fn sample_offsets(axis: usize) -> usize {
    offset_of!(FragmentArguments, sample_offsets) + axis * size_of::<[f32; MAX_SAMPLES]>()
}
