//! Queries that a view record answers. For a null view every answer is zero.

use std::mem::offset_of;

use swrast_ir::{Builder, Value};
use swrast_state::image::ViewRecord;

use super::{Dim, Image};

/// `OpImageQuerySize` and `OpImageQuerySizeLod`.
pub fn query_size(b: &Builder, image: &Image, lod: Option<Value>) -> Vec<Value> {
    let axes = if image.dim == Dim::Cube { 2 } else { image.axes() };
    let at_level = |size: Value| lod.map_or(size, |lod| b.umax(b.lshr(size, lod), b.umin(size, 1)));
    let mut sizes: Vec<Value> = (0..axes).map(|axis| at_level(image.extent(b, axis))).collect();
    if image.arrayed {
        sizes.push(b.udiv(image.extent(b, 2), if image.dim == Dim::Cube { 6 } else { 1 }));
    }
    sizes
}

/// `OpImageQueryLevels`.
pub fn query_levels(b: &Builder, image: &Image) -> Value {
    image.field(b, offset_of!(ViewRecord, levels))
}

/// `OpImageQuerySamples`.
pub fn query_samples(b: &Builder, image: &Image) -> Value {
    image.field(b, offset_of!(ViewRecord, samples))
}
