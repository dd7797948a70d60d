//! Instructions that use a sampler.

use swrast_ir::{Builder, Type, Value};
use swrast_state::image_call::{ImageRoutine, Operands};

use super::call::{Call, padded};
use super::{Dim, Gather, GatherSource, Image, Lod, Sample};

/// Offsets beyond the limits are undefined. Up to this one, all routines agree on them and none overflows.
const FARTHEST: i32 = 1 << 16;

/// A call with its coordinate. A 1D image is sampled as a 2D one, in the middle of its only row.
fn call_at(b: &Builder, image: &Image, sampler: Value, coordinate: &[Value], layer: Option<Value>) -> Call {
    let mut call = Call::default();
    call.sampler = Some(sampler);
    // Only the choice of a cube's face looks at the sign of a NaN, so the others need not make it canonical.
    let row = |value| if image.dim == Dim::Cube { value } else { b.number_bits(value) };
    call.add(Operands::XY, &padded::<2>(coordinate, b.f32(0.5)).map(row));
    call.add_optional(Operands::Z, coordinate.get(2).copied());
    call.add_optional(Operands::LAYER, layer);
    if image.dim == Dim::Cube {
        call.add(Operands::CUBE, &[]);
    }
    call
}

/// The coordinate proper, and the component after it.
fn split(b: &Builder, image: &Image, coordinate: &[Value]) -> (Vec<Value>, Value) {
    let all: [Value; 4] = padded(coordinate, b.f32(0.0));
    (all[..image.axes()].to_vec(), all[image.axes()])
}

fn add_offset(b: &Builder, call: &mut Call, offset: &[Value]) {
    if offset.iter().any(|&component| b.as_const(component) != Some(0)) {
        let offset: Vec<Value> = offset.iter().map(|&texels| b.smax(b.smin(texels, FARTHEST), -FARTHEST)).collect();
        call.add(Operands::OFFSET, &padded::<2>(&offset, b.u32(0)));
        call.add_optional(Operands::OFFSET_Z, offset.get(2).copied());
    }
}

/// The `OpImageSample` family. The result of a depth comparison is in every component.
pub fn sample(b: &Builder, image: &Image, sample: &Sample) -> [Value; 4] {
    let (mut coordinate, last) = split(b, image, sample.coordinate);
    let mut dref = sample.dref;
    if sample.projective {
        coordinate.iter_mut().chain(&mut dref).for_each(|component| *component = b.fdiv(*component, last));
    }
    let mut call = call_at(b, image, sample.sampler, &coordinate, image.arrayed.then_some(last));
    call.add_optional(Operands::DREF, dref);
    call.add_optional(Operands::MIN_LOD, sample.min_lod);
    add_offset(b, &mut call, sample.offset);
    match sample.lod {
        Lod::Implicit(bias) => call.add_optional(Operands::BIAS, bias),
        Lod::Explicit(lod) => call.add(Operands::LOD, &[lod]),
        Lod::Grad(x, y) => call.add(Operands::GRAD, [x, y].map(|along| padded::<3>(along, b.f32(0.0))).as_flattened()),
    }
    let routine = match (image.dim, dref) {
        _ if sample.min_lod.is_some() => ImageRoutine::Sample,
        (Dim::D1 | Dim::D2, None) => ImageRoutine::SampleFlat,
        (Dim::D1 | Dim::D2, Some(_)) => ImageRoutine::CompareFlat,
        (Dim::Cube, _) if matches!(sample.lod, Lod::Grad(..)) => ImageRoutine::Sample,
        (Dim::Cube, None) => ImageRoutine::SampleCube,
        (Dim::Cube, Some(_)) => ImageRoutine::CompareCube,
        (Dim::D3, None) => ImageRoutine::SampleVolume,
        _ => ImageRoutine::Sample,
    };
    if dref.is_some() {
        return [call.emit(b, image, routine, &[Type::F32])[0]; 4];
    }
    image.texel_from_rows(b, &call.emit(b, image, routine, &[image.row_type(); 4]))
}

/// `OpImageGather` and `OpImageDrefGather`.
pub fn gather(b: &Builder, image: &Image, gather: &Gather) -> [Value; 4] {
    let (coordinate, layer) = split(b, image, gather.coordinate);
    let mut call = call_at(b, image, gather.sampler, &coordinate, image.arrayed.then_some(layer));
    call.component = Some(match gather.source {
        GatherSource::Component(component) => component,
        GatherSource::Dref(dref) => {
            call.add(Operands::DREF, &[dref]);
            b.u32(0)
        }
    });
    let at = |offset: &[Value]| {
        let mut call = call.clone();
        add_offset(b, &mut call, offset);
        padded::<4>(&call.emit(b, image, ImageRoutine::Gather, &[image.row_type(); 4]), b.u32(0))
    };
    let texels = match gather.offsets {
        // Each offset names the texel that a gather gives last.
        &[first, second, third, fourth] => [first, second, third, fourth].map(|offset| at(&offset)[3]),
        offsets => at(offsets.as_flattened()),
    };
    match image.sampled_type {
        super::SampledType::Int64 => texels.map(|texel| b.resize_unsigned(texel, Type::I64)),
        _ => texels,
    }
}

/// `OpImageQueryLod`.
pub fn query_lod(b: &Builder, image: &Image, sampler: Value, coordinate: &[Value]) -> [Value; 2] {
    let call = call_at(b, image, sampler, &split(b, image, coordinate).0, None);
    let results = call.emit(b, image, ImageRoutine::QueryLod, &[Type::F32; 2]);
    [results[0], results[1]]
}
