//! The residency codes of the `OpImageSparse` family: zero if every texel that counts has memory.
//!
//! The instruction runs a second time, on the image's [residency view](ViewRecord::residency). So it takes the same texels
//! with the same weights, whatever the sampler is, and no routine needs a second form.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_state::image::ViewRecord;

use super::access::{buffer_texel, read};
use super::sample::{gather, sample};
use super::{Dim, Gather, GatherSource, Image, Sample, SampledType, TexelPosition};

/// `instruction` gives floats that are above zero where it has met a texel without memory.
fn code(b: &Builder, image: &Image, instruction: impl FnOnce(&Image) -> Vec<Value>) -> Value {
    let view = image.record_field(b, Type::I64, image.view, offset_of!(ViewRecord, residency));
    let on_view = || {
        // Its record must not be read ahead of the test, as a constant one may be.
        let absences = instruction(&Image {
            view,
            records: Memory::ReadOnly,
            sampled_type: SampledType::Float,
            format: None,
            ..*image
        });
        let is_absent = absences.into_iter().fold(b.bool(false), |any, share| b.or(any, b.flt(b.f32(0.0), share)));
        [b.select(is_absent, b.u32(1), 0)]
    };
    b.if_else(b.ine(view, b.u64(0)), on_view, || [b.u32(0)])[0]
}

/// For [`sample`].
pub fn sample_residency(b: &Builder, image: &Image, operands: &Sample) -> Value {
    code(b, image, |view| vec![sample(b, view, &Sample { dref: None, ..*operands })[0]])
}

/// For [`gather`].
pub fn gather_residency(b: &Builder, image: &Image, operands: &Gather) -> Value {
    code(b, image, |view| gather(b, view, &Gather { source: GatherSource::Component(b.u32(0)), ..*operands }).into())
}

/// For [`read`].
pub fn read_residency(b: &Builder, image: &Image, position: &TexelPosition) -> Value {
    match (image.dim, image.space) {
        (Dim::Buffer, Some(space)) => {
            let (address, exists) = buffer_texel(b, image, position);
            b.select(b.and(exists, space.is_unbound(b, address)), b.u32(1), 0)
        }
        (Dim::Buffer, None) => b.u32(0),
        _ => code(b, image, |view| vec![read(b, view, position)[0]]),
    }
}
