//! The values of a fragment shader's input variables and built-ins.

use std::collections::HashMap;
use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_spirv::{BuiltIn, InterfaceWord, InterpolateAt, Interpolation, Reflection, Sampling, Slot, WordKind};
use swrast_state::fragment::{CoarseCoverage, FIRST_PIXEL, FragmentArguments, Primitive, Quad};
use swrast_state::raster::MAX_SAMPLES;
use swrast_state::vertex::Distances;

use super::footprint::{Footprint, sample_offsets};
use super::interpolation::{Point, Primitives};
use super::{FragmentInfo, barycentrics};
use crate::quads::{QuadPair, per_pixel};

/// The inputs of one batch.
pub(super) struct Inputs<'a> {
    /// Whether the lane has no live sample, and so starts as a helper.
    pub(super) uncovered: Value,
    /// The pixel and layer in the framebuffer.
    pub(super) attachment_position: [Value; 3],
    primitives: &'a Primitives,
    footprint: Footprint,
    /// The address of the batch's [`CoarseCoverage`], if it has one.
    coarse: Option<Value>,
    /// The quad's coverage as `SampleMask` reports it.
    reported: Value,
    /// Where inputs with no auxiliary decoration are evaluated.
    point: Point,
    /// Every input word. They are worked out at the top of the batch, so that any branch can use them.
    values: HashMap<(Slot, Sampling), Value>,
    /// The same for the words that are read at each vertex.
    per_vertex: HashMap<Slot, [Value; 3]>,
}

fn argument(b: &Builder, offset: usize) -> Value {
    b.field(Type::I32, b.param(2), offset)
}

impl<'a> Inputs<'a> {
    pub(super) fn new(
        b: &Builder,
        pair: &QuadPair,
        primitives: &'a Primitives,
        reflection: &Reflection,
        info: &FragmentInfo,
    ) -> Self {
        let footprint = Footprint::new(b, pair, info);
        let coarse = info.coarse_coverage.then(|| {
            let list = b.field(Type::I64, b.param(2), offset_of!(FragmentArguments, coarse_coverage));
            pair.element(b, list, size_of::<CoarseCoverage>() as u32)
        });
        let [x, y] = [0, 1]
            .map(|axis| b.iadd(footprint.pixel[axis], argument(b, offset_of!(FragmentArguments, tile) + 4 * axis)));
        let coverage = pair.copied_coverage(b);
        let rasterized = pair.word(b, offset_of!(Quad, rasterized));
        let mut inputs = Self {
            uncovered: b.ieq(b.and(coverage, per_pixel(b, Type::I32, |pixel| FIRST_PIXEL << pixel)), 0),
            attachment_position: [x, y, argument(b, offset_of!(FragmentArguments, layer))],
            footprint,
            coarse,
            point: footprint.shaded_point(b, primitives),
            primitives,
            reported: if reflection.modes.post_depth_coverage { coverage } else { rasterized },
            values: HashMap::new(),
            per_vertex: HashMap::new(),
        };
        inputs.evaluate(b, reflection);
        inputs
    }

    fn evaluate(&mut self, b: &Builder, reflection: &Reflection) {
        let mut centroid = None;
        for word in &reflection.inputs {
            if let (Slot::Location { location, component }, true) = (word.slot, word.per_vertex) {
                self.per_vertex.insert(word.slot, barycentrics::at_vertices(b, self.primitives, location, component));
                continue;
            }
            let point = match word.sampling {
                Sampling::Centroid => *centroid.get_or_insert_with(|| self.centroid(b)),
                Sampling::Center | Sampling::Sample => self.point,
            };
            self.values.insert((word.slot, word.sampling), self.value_at(b, word, &point));
        }
    }

    pub(super) fn load(&self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Value {
        if let Some((vertex, &[first, second, third])) = vertex.zip(self.per_vertex.get(&word.slot)) {
            return b.select(b.ieq(vertex, 0), first, b.select(b.ieq(vertex, 1), second, third));
        }
        if let Slot::BuiltIn { built_in: BuiltIn::SetWords, element } = word.slot {
            let offset = b.iadd(argument(b, offset_of!(FragmentArguments, set_words)), 4 * element);
            return self.primitives.common_bits(b, offset, word.interpolation);
        }
        self.values.get(&(word.slot, word.sampling)).copied().unwrap_or_else(|| b.u32(0))
    }

    pub(super) fn interpolate(&self, b: &Builder, word: &InterfaceWord, at: InterpolateAt) -> Value {
        let point = match at {
            InterpolateAt::Centroid => self.centroid(b),
            InterpolateAt::Sample(sample) => self.footprint.at_sample(b, self.primitives, sample),
            InterpolateAt::Offset(offset) => self.footprint.at_offset(b, self.primitives, offset),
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

    /// Each lane's word of a row of the batch's [`CoarseCoverage`].
    fn coarse_row(&self, b: &Builder, ty: Type, offset: usize) -> Option<Value> {
        Some(b.load_row(ty, self.coarse?, offset as u32, Memory::ReadOnly))
    }

    /// One bit for each sample of the lane's fragment.
    fn sample_mask(&self, b: &Builder) -> Value {
        if let Some(mask) = self.coarse_row(b, Type::I32, offset_of!(CoarseCoverage, masks)) {
            return mask;
        }
        (0..).zip(self.samples(b)).fold(b.u32(0), |mask, (sample, has)| b.or(mask, b.select(has, 1u32 << sample, 0u32)))
    }

    /// The shaded sample, the centre of a pixel that is fully covered or not at all, or else its first covered sample.
    fn centroid(&self, b: &Builder) -> Point {
        if self.footprint.sample.is_some() {
            return self.point;
        }
        let row = |axis: usize| offset_of!(CoarseCoverage, centroids) + axis * size_of::<[f32; 8]>();
        if let [Some(x), Some(y)] = [0, 1].map(|axis| self.coarse_row(b, Type::F32, row(axis))) {
            return self.footprint.at_offset(b, self.primitives, [x, y]);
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
        self.footprint.at_offset(b, self.primitives, offset)
    }

    /// The position of the shaded point from the corner of the first pixel.
    fn position_in_pixel(&self, b: &Builder, axis: usize) -> Value {
        self.footprint.shaded_offset(b).map_or(b.f32(0.5), |offset| b.fadd(offset[axis], 0.5))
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
            BuiltIn::SampleId => self.footprint.sample.unwrap_or_else(|| b.u32(0)),
            BuiltIn::SamplePosition => self.position_in_pixel(b, index),
            BuiltIn::SampleMask => self.sample_mask(b),
            BuiltIn::ShadingRate => self.footprint.rate(b),
            BuiltIn::FullyCovered => self.footprint.is_fully_covered(b),
            BuiltIn::BaryCoord => {
                barycentrics::coordinate(b, self.primitives, Interpolation::Perspective, element, point)
            }
            BuiltIn::BaryCoordNoPersp => {
                barycentrics::coordinate(b, self.primitives, Interpolation::NoPerspective, element, point)
            }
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
