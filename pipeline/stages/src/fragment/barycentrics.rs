//! Barycentric coordinates, and the inputs that are not interpolated.
//!
//! The rasteriser may have turned a primitive's vertices or replaced them. So it says what the coordinates are at the
//! vertices that it uses, and they are interpolated like any other input.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_spirv::Interpolation;
use swrast_state::fragment::{Barycentrics, FragmentArguments};

use super::interpolation::{Attribute, Point, Primitives};
use crate::quads::broadcast;
use crate::records::location_offset;

/// The address of each quad's [`Barycentrics`].
fn addresses(b: &Builder, primitives: &Primitives) -> [Value; 2] {
    let list = b.field(Type::I64, b.param(2), offset_of!(FragmentArguments, barycentrics));
    primitives.offsets.map(|offset| b.address(list, offset))
}

/// One component of `BaryCoordKHR`, or without perspective of `BaryCoordNoPerspKHR`.
pub(super) fn coordinate(
    b: &Builder,
    primitives: &Primitives,
    how: Interpolation,
    component: u32,
    point: &Point,
) -> Value {
    let [low, high] = addresses(b, primitives);
    let first = if how == Interpolation::Perspective { 0 } else { 3 };
    let corners = [0, 1, 2].map(|corner| {
        let offset = offset_of!(Barycentrics, coordinates) + (first + corner) * size_of::<[f32; 3]>();
        b.quad_load(Type::F32, low, high, offset as u32)
    });
    Attribute::through(b, corners).component(b, component, how, point)
}

/// The bits of a word of a location at each vertex of the primitive.
pub(super) fn at_vertices(b: &Builder, primitives: &Primitives, location: u32, component: u32) -> [Value; 3] {
    let offset = location_offset(b, b.param(2), offset_of!(FragmentArguments, locations), location);
    [0, 1, 2].map(|vertex| {
        let field = offset_of!(Barycentrics, vertices) + vertex * size_of::<usize>();
        let record = |address| b.load(Type::I64, b.pointer(address, field, Memory::ReadOnly));
        let [low, high] = addresses(b, primitives).map(|address| b.address(record(address), offset));
        broadcast(b, b.quad_load(Type::I32, low, high, 0), component as usize)
    })
}
