//! The rules for image instructions.
//!
//! The integer position of a texel is an address, and is reported. Sampling is harmless wherever it happens, so it
//! only passes an undefined coordinate on to its result.

use std::mem::offset_of;

use rspirv::spirv::{Dim, Op};
use swrast_ir::{Memory, Type, Value};
use swrast_state::image::{Swizzle, ViewRecord};

use super::shadow::{Shadow, any_origin};
use crate::error::Result;
use crate::module::Instruction;
use crate::module::types::{ImageType, TypeId, TypeKind};
use crate::policy::Storage;
use crate::translate::Translator;
use crate::translate::values::type_mismatch;

/// Whether an instruction takes an image and a coordinate.
pub fn is_access(op: Op) -> bool {
    (Op::ImageSampleImplicitLod as u32..=Op::ImageWrite as u32).contains(&(op as u32))
        || matches!(op, Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT | Op::ImageQueryLod)
}

/// The components of the coordinate that an instruction looks at. Compilers leave further ones undefined.
fn coordinate_count(op: Op, image: &ImageType) -> usize {
    let axes = match image.dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    };
    let is_projective =
        (Op::ImageSampleProjImplicitLod as u32..=Op::ImageSampleProjDrefExplicitLod as u32).contains(&(op as u32));
    // By integers, the layer of a cube is part of its face.
    let has_layer = image.arrayed && op != Op::ImageQueryLod && !(names_texel(op) && image.dim == Dim::DimCube);
    axes + usize::from(has_layer) + usize::from(is_projective)
}

fn names_texel(op: Op) -> bool {
    matches!(op, Op::ImageFetch | Op::ImageRead | Op::ImageWrite | Op::ImageTexelPointer)
}

impl Translator<'_> {
    pub(super) fn image_shadows(&mut self, instruction: &Instruction) -> Result<Vec<Shadow>> {
        let (ty, instruction) = match instruction.op {
            Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT => self.module.texel_pointer(instruction)?,
            _ => (self.module.type_of(instruction.id(0)?)?, *instruction),
        };
        let (b, op, image) = (self.b, instruction.op, instruction.id(0)?);
        let origin = self.origin_of_position(&instruction, ty)?;
        if !names_texel(op) {
            return Ok(self.values(instruction.result)?.iter().map(|&it| Shadow::whole(b, origin, b.ty(it))).collect());
        }
        let subject = self.describe(self.image_variable(image)?, Storage::Image);
        self.report_use(&format!("address in {subject}"), origin);
        if op == Op::ImageWrite {
            let origin = self.origin_of_stored_channels(self.values(image)?[0], &self.values(instruction.id(2)?)?);
            self.report_use(&format!("store to {subject}"), origin);
        }
        Ok(Vec::new())
    }

    /// The origin of the coordinate, and of the operands that go with it.
    fn origin_of_position(&self, instruction: &Instruction, ty: TypeId) -> Result<Value> {
        use Op::*;
        let (module, op) = (self.module, instruction.op);
        let (TypeKind::Image(image) | TypeKind::SampledImage(image)) = &module.ty(ty).kind else {
            return Err(type_mismatch());
        };
        let mut coordinate = self.values(instruction.id(1)?)?;
        coordinate.truncate(coordinate_count(op, image));
        // Some have a third operand before the mask of the optional ones: a reference, a component, a sample or a texel.
        let (has_third, third_counts) = match op {
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageGather | ImageDrefGather => (true, true),
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => (true, true),
            ImageTexelPointer => (true, image.multisampled),
            _ => (op == ImageWrite, false),
        };
        let others = instruction.ids(2).take(third_counts.into()).chain(instruction.ids(3 + usize::from(has_third)));
        Ok(self.b.umax(self.origin_of(&coordinate), self.origin_of_operands(others)?))
    }

    /// The origin of those components of a texel that the view's format has.
    fn origin_of_stored_channels(&self, view: Value, texel: &[Value]) -> Value {
        let b = self.b;
        let components = b.load(Type::I32, b.pointer(view, offset_of!(ViewRecord, components), Memory::ReadOnly));
        let if_stored = |(index, &value): (u32, &Value)| {
            // The record has an entry for each word of a 64-bit channel.
            let entry = (index * b.ty(value).words()).min(3);
            let source = b.and(b.lshr(components, 8 * entry), 0xff);
            b.select(b.ult(source, Swizzle::Zero as u32), self.shadow(value).origin, 0)
        };
        any_origin(b, (0..).zip(texel).map(if_stored))
    }
}
