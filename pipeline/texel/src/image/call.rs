//! Calls to image routines, and the fields of the records that pick them.

use std::mem::offset_of;

use swrast_ir::{Builder, Effect, Type, Value, Values};
use swrast_state::image::{LevelTable, PlaneRecord, ViewRecord};
use swrast_state::image_call::{ImageRoutine, Operands};
use swrast_state::sampler::SamplerRecord;

use super::{Dim, Image, SampledType};

impl Image {
    /// A field of the record of the view, or of the sampler that goes with it.
    pub(super) fn record_field(&self, b: &Builder, ty: Type, record: Value, offset: usize) -> Value {
        b.load(ty, b.pointer(record, offset, self.records))
    }

    /// A 32-bit field of the view record.
    pub(super) fn field(&self, b: &Builder, offset: usize) -> Value {
        self.record_field(b, Type::I32, self.view, offset)
    }

    /// A field of the view's first plane.
    pub(super) fn plane_field(&self, b: &Builder, ty: Type, offset: usize) -> Value {
        match self.range {
            Some([address, _]) if offset == offset_of!(PlaneRecord, base) => address,
            Some([_, texels]) if offset == offset_of!(PlaneRecord, sizes) => texels,
            _ => self.record_field(b, ty, self.view, offset_of!(ViewRecord, planes) + offset),
        }
    }

    /// The width, height or slices of the first level, as this kind of descriptor sees them.
    pub(super) fn extent(&self, b: &Builder, axis: usize) -> Value {
        if axis == 2 && self.storage {
            return self.field(b, offset_of!(ViewRecord, storage_slices));
        }
        self.plane_field(b, Type::I32, offset_of!(PlaneRecord, sizes) + axis * size_of::<LevelTable>())
    }

    /// How many coordinates come before the layer, when sampling.
    pub(super) fn axes(&self) -> usize {
        match self.dim {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D2 => 2,
            Dim::D3 | Dim::Cube => 3,
        }
    }

    /// The type of the rows in which a routine gives texels.
    pub(super) fn row_type(&self) -> Type {
        if self.sampled_type == SampledType::Float { Type::F32 } else { Type::I32 }
    }

    /// A texel from those rows. A 64-bit texel has at most two channels, in two rows each.
    pub(super) fn texel_from_rows(&self, b: &Builder, rows: &[Value]) -> [Value; 4] {
        match self.sampled_type {
            SampledType::Int64 => {
                let size = self.plane_field(b, Type::I32, offset_of!(PlaneRecord, texel_size));
                let green = b.select(b.ugt(size, size_of::<u64>()), b.join(rows[2], rows[3]), 0);
                // A null view has no alpha either.
                [b.join(rows[0], rows[1]), green, b.u64(0), b.resize_unsigned(b.umin(size, 1), Type::I64)]
            }
            _ => [rows[0], rows[1], rows[2], rows[3]],
        }
    }
}

/// The operands of one call, in any order.
#[derive(Clone, Default)]
pub(super) struct Call {
    operands: Vec<(Operands, Values)>,
    pub sampler: Option<Value>,
    /// The component of a gather.
    pub component: Option<Value>,
}

impl Call {
    pub fn add(&mut self, operand: Operands, rows: &[Value]) {
        self.operands.push((operand, Values::from_slice(rows)));
    }

    pub fn add_optional(&mut self, operand: Operands, row: Option<Value>) {
        if let Some(row) = row {
            self.add(operand, &[row]);
        }
    }

    pub fn operands(&self) -> Operands {
        self.operands.iter().map(|(operand, _)| *operand).collect()
    }

    pub fn emit(mut self, b: &Builder, image: &Image, routine: ImageRoutine, outputs: &[Type]) -> Values {
        let mut class = image.plane_field(b, Type::I32, offset_of!(PlaneRecord, class));
        if let Some(sampler) = self.sampler {
            let mask = match routine.takes_anisotropy(self.operands()) {
                true => offset_of!(SamplerRecord, lenient_class_mask),
                false => offset_of!(SamplerRecord, class_mask),
            };
            class = b.and(class, image.record_field(b, Type::I32, sampler, mask));
        }
        let row = match (image.range, routine) {
            (Some(_), ImageRoutine::Read) => ImageRoutine::ReadRange,
            (Some(_), ImageRoutine::Write) => ImageRoutine::WriteRange,
            _ => routine,
        };
        let function = b.field(Type::I64, image.helpers, b.iadd(b.imul(class, size_of::<u64>()), row.offset()));
        self.operands.sort_by_key(|(operand, _)| operand.bits());
        let inputs: Vec<Value> = self.operands.iter().flat_map(|(_, rows)| rows.iter().copied()).collect();
        let [address, texels] = [0, 1].map(|part| image.range.map(|range| range[part]));
        let mut uniforms =
            vec![image.view, self.sampler.or(address).unwrap_or(b.u64(0)), b.u32(self.operands().bits())];
        uniforms.extend(self.component.or(texels));
        let effect = match row {
            ImageRoutine::Write | ImageRoutine::WriteRange => Effect::Writes,
            // Storage images mostly have a call only for a rare view, which is not worth cutting the shader there.
            _ if image.storage || row == ImageRoutine::ReadRange => Effect::Reads,
            _ => Effect::Pools,
        };
        b.call(function, &uniforms, &inputs, outputs, effect)
    }
}

/// The first `N` values, with `filler` for those that are missing.
pub(super) fn padded<const N: usize>(values: &[Value], filler: Value) -> [Value; N] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(filler))
}
