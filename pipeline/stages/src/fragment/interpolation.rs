//! Evaluates a primitive's planes at a point of each pixel, and weighs its vertices with them.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_spirv::Interpolation;
use swrast_state::fragment::{FragmentArguments, Linear, Primitive};

use crate::quads::broadcast;
use crate::records::location_offset;

/// The primitives of a pair of quads.
pub(super) struct Primitives {
    /// As in their quads.
    pub(super) offsets: [Value; 2],
    addresses: [Value; 2],
    /// For each corner, the vertex records of the two quads.
    vertices: [[Value; 2]; 3],
    /// The origin and the two gradients, with one [`Linear`] in each lane of a quad.
    planes: [Value; 3],
    /// The anchor, in the first two lanes of each quad.
    anchor: Value,
    /// The clip w of the second and third vertex.
    w: [Value; 2],
    /// The locations that the shader reads.
    locations: Vec<(u32, Attribute)>,
}

/// The planes' values at one point of each pixel.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) depth: Value,
    pub(super) inverse_w: Value,
    /// The weights of the second and third vertex.
    pub(super) perspective: [Value; 2],
    /// The same without perspective correction.
    linear: [Value; 2],
}

/// Four words of the first vertex, and the differences to the other two.
#[derive(Clone, Copy)]
pub(super) struct Attribute([Value; 3]);

impl Primitives {
    /// The primitives at these offsets. `locations` has a bit for each location that is read.
    pub(super) fn new(b: &Builder, offsets: [Value; 2], locations: u32) -> Self {
        let base = b.field(Type::I64, b.param(2), offset_of!(FragmentArguments, primitives));
        let addresses = offsets.map(|offset| b.address(base, offset));
        let vertices = [0, 1, 2].map(|corner| {
            let offset = offset_of!(Primitive, vertices) + corner * size_of::<usize>();
            addresses.map(|address| b.load(Type::I64, b.pointer(address, offset, Memory::ReadOnly)))
        });
        let vector = |offset: usize| b.quad_load(Type::F32, addresses[0], addresses[1], offset as u32);
        let planes =
            [offset_of!(Primitive, origin), offset_of!(Primitive, ddx), offset_of!(Primitive, ddy)].map(vector);
        let anchor = vector(offset_of!(Primitive, anchor));
        let w =
            [1, 2].map(|corner| broadcast(b, b.quad_load(Type::F32, vertices[corner][0], vertices[corner][1], 0), 3));
        let mut primitives = Self { offsets, addresses, vertices, planes, anchor, w, locations: Vec::new() };
        let used = (0..u32::BITS).filter(|location| locations >> location & 1 != 0);
        let load = |location| {
            let offset = location_offset(b, b.param(2), offset_of!(FragmentArguments, locations), location);
            (location, primitives.attribute(b, offset, 0))
        };
        primitives.locations = used.map(load).collect();
        primitives
    }

    /// The four words of a location that the shader reads.
    pub(super) fn location(&self, location: u32) -> Option<Attribute> {
        self.locations.iter().find(|(found, _)| *found == location).map(|&(_, attribute)| attribute)
    }

    /// The `I32` field at `offset` of each lane's primitive.
    pub(super) fn field(&self, b: &Builder, offset: usize) -> Value {
        let [low, high] = self.addresses.map(|address| b.load(Type::I32, b.pointer(address, offset, Memory::ReadOnly)));
        b.halves(low, high)
    }

    /// Evaluates the planes at the centre of a pixel of the tile, or at an offset from there.
    ///
    /// The rasteriser works out depth and weights with the same operations in the same order.
    pub(super) fn at(&self, b: &Builder, pixel: [Value; 2], offset: Option<[Value; 2]>) -> Point {
        let [x, y] = [0, 1].map(|axis| {
            let center = b.fsub(b.signed_to_float(pixel[axis], Type::F32), broadcast(b, self.anchor, axis));
            offset.map_or(center, |offset| b.fadd(center, offset[axis]))
        });
        let evaluate = |linear: Linear| {
            let [origin, ddx, ddy] = self.planes.map(|vector| broadcast(b, vector, linear as usize));
            b.fma(x, ddx, b.fma(y, ddy, origin))
        };
        let inverse_w = evaluate(Linear::InverseW);
        let w = b.fdiv(b.f32(1.0), inverse_w);
        let over_w = [Linear::Second, Linear::Third].map(evaluate);

        Point {
            depth: evaluate(Linear::Depth),
            inverse_w,
            perspective: over_w.map(|weight| b.fmul(weight, w)),
            linear: [0, 1].map(|index| b.fmul(over_w[index], self.w[index])),
        }
    }

    fn words(&self, b: &Builder, corner: usize, offset: Value, displacement: u32) -> Value {
        let [low, high] = self.vertices[corner].map(|record| b.address(record, offset));
        b.quad_load(Type::F32, low, high, displacement)
    }

    /// The bits of the word at a uniform `offset` that are set in every vertex that an input would come from.
    pub(super) fn common_bits(&self, b: &Builder, offset: Value, interpolation: Interpolation) -> Value {
        let corners = if interpolation == Interpolation::Flat { 1 } else { 3 };
        self.vertices[..corners].iter().fold(b.u32(u32::MAX), |common, records| {
            let [low, high] = records.map(|record| b.load(Type::I32, b.pointer(record, offset, Memory::ReadOnly)));
            b.and(common, b.halves(low, high))
        })
    }

    /// The four words at a uniform `offset` plus `displacement` of the vertex records.
    pub(super) fn attribute(&self, b: &Builder, offset: Value, displacement: u32) -> Attribute {
        Attribute::through(b, [0, 1, 2].map(|corner| self.words(b, corner, offset, displacement)))
    }
}

impl Attribute {
    /// The one that has these words at the three vertices.
    pub(super) fn through(b: &Builder, [first, second, third]: [Value; 3]) -> Self {
        Self([first, b.fsub(second, first), b.fsub(third, first)])
    }

    /// One of the four words at a point. A value that is the same at every vertex comes out exactly.
    pub(super) fn component(self, b: &Builder, component: u32, interpolation: Interpolation, point: &Point) -> Value {
        let term = |index: usize| broadcast(b, self.0[index], component as usize);
        let [second, third] = match interpolation {
            Interpolation::Flat => return term(0),
            Interpolation::Perspective => point.perspective,
            Interpolation::NoPerspective => point.linear,
        };
        b.fma(term(2), third, b.fma(term(1), second, term(0)))
    }
}
