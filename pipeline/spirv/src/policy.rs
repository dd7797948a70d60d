//! The storage policy: the one table that says where each storage class lives, how it is laid out, whether helper
//! invocations write to it, and what an access out of bounds does.
//!
//! Robustness settings do not appear, because every access that can be checked is.

use rspirv::spirv::StorageClass;
use swrast_ir::Memory;
use swrast_state::shader::Stage;

use crate::error::{Error, Result};

/// A row of the table: a storage class, split where decorations change its behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Function and Private variables.
    Invocation,
    /// An array in Function or Private storage that only ever holds one constant.
    ConstantArray,
    /// Input variables.
    Input,
    /// Output variables.
    Output,
    /// Workgroup variables that are not blocks.
    Workgroup,
    /// Workgroup blocks, which may alias each other.
    WorkgroupBlock,
    /// The payload that a task shader hands to its mesh shaders.
    TaskPayload,
    /// A shader's own copy of a ray's payload, of callable data or of hit attributes.
    Payload,
    /// Those on their way from one shader to another.
    InTransit,
    /// The data of a record in the shader binding table.
    ShaderRecord,
    /// Push constants.
    PushConstant,
    /// A uniform buffer that is valid whether or not the shader reads it, or an inline uniform block.
    UniformBuffer,
    /// A `NonWritable` storage buffer that is not `Aliased`, `Coherent` or `Volatile`, or a uniform buffer whose
    /// descriptor may be stale, and which must therefore not be read speculatively.
    ReadOnlyBuffer,
    /// Any other storage buffer.
    StorageBuffer,
    /// A descriptor heap, with the descriptors and the data in it.
    DescriptorHeap,
    /// A thread's own sums for the parts of a storage buffer that a compute shader only adds to.
    PartialSums,
    /// Images, texel buffers and samplers.
    Image,
    /// Acceleration structures, which only the traversal reads.
    AccelerationStructure,
    /// Memory reached by device address.
    PhysicalStorageBuffer,
}

/// Where objects live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// In a slot of the invocation.
    Slot,
    /// With the stage, behind [`StageIo`](crate::StageIo).
    Stage,
    /// In memory of this kind.
    Memory(Memory),
}

/// How the parts of an object are placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// In whole words, each word holding all lanes.
    Interleaved,
    /// In bytes, each scalar aligned to its size.
    Packed,
    /// As the `Offset`, `ArrayStride` and `MatrixStride` decorations say.
    Explicit,
}

/// Which invocations change the memory when they write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writers {
    /// None: a module that writes is refused.
    Nobody,
    /// All, helper invocations included.
    All,
    /// All but helper invocations.
    NoHelpers,
}

/// What an access out of bounds does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutOfBounds {
    /// It reaches some part of the same variable.
    Confined,
    /// Loads give zero; stores and atomics are dropped.
    Discarded,
    /// It is not detected.
    Unchecked,
}

/// The rules for one [`Storage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// Where objects live.
    pub home: Home,
    /// How they are laid out.
    pub layout: Layout,
    /// Who writes.
    pub writers: Writers,
    /// What an access out of bounds does.
    pub out_of_bounds: OutOfBounds,
}

impl Policy {
    /// The rules when accesses out of bounds are reported: none is left unchecked.
    pub fn reporting(self) -> Self {
        match self.out_of_bounds {
            OutOfBounds::Unchecked => Self { out_of_bounds: OutOfBounds::Discarded, ..self },
            _ => self,
        }
    }
}

impl Storage {
    /// The table.
    pub fn policy(self, stage: Stage) -> Policy {
        use {Layout::*, Memory::*, OutOfBounds::*, Writers::*};
        let (home, layout, writers, out_of_bounds) = match self {
            Self::Invocation | Self::Payload => (Home::Slot, Interleaved, All, Confined),
            Self::InTransit => (Home::Memory(Exclusive), Packed, All, Discarded),
            Self::ConstantArray => (Home::Memory(Constant), Packed, Nobody, Discarded),
            Self::Input => (Home::Stage, Interleaved, Nobody, Confined),
            Self::Output if matches!(stage, Stage::TessellationControl | Stage::Mesh) => {
                (Home::Stage, Interleaved, All, Confined)
            }
            Self::Output => (Home::Slot, Interleaved, All, Confined),
            Self::Workgroup => (Home::Memory(Exclusive), Packed, All, Discarded),
            Self::WorkgroupBlock => (Home::Memory(Exclusive), Explicit, All, Discarded),
            Self::TaskPayload if stage == Stage::Task => (Home::Memory(Exclusive), Packed, All, Discarded),
            Self::TaskPayload => (Home::Memory(ReadOnly), Packed, Nobody, Discarded),
            Self::PushConstant | Self::UniformBuffer | Self::DescriptorHeap => {
                (Home::Memory(Constant), Explicit, Nobody, Discarded)
            }
            Self::ReadOnlyBuffer | Self::ShaderRecord => (Home::Memory(ReadOnly), Explicit, Nobody, Discarded),
            Self::StorageBuffer => (Home::Memory(Shared), Explicit, NoHelpers, Discarded),
            Self::PartialSums => (Home::Memory(Exclusive), Explicit, NoHelpers, Discarded),
            Self::Image => (Home::Memory(Shared), Packed, NoHelpers, Discarded),
            Self::AccelerationStructure => (Home::Memory(ReadOnly), Packed, Nobody, Discarded),
            Self::PhysicalStorageBuffer => (Home::Memory(Shared), Explicit, NoHelpers, Unchecked),
        };
        Policy { home, layout, writers, out_of_bounds }
    }

    /// Whether it lies in device memory, which the application may also reach in any other way. For rows that nobody
    /// writes, [`Policy::home`] then holds only until the shader's first write to such memory.
    pub fn may_overlap(self) -> bool {
        use Storage::*;
        matches!(self, UniformBuffer | ReadOnlyBuffer | StorageBuffer | DescriptorHeap | Image | PhysicalStorageBuffer)
    }

    /// The row for a storage class, before decorations are looked at.
    pub(crate) fn of(class: StorageClass) -> Result<Self> {
        Ok(match class {
            StorageClass::Function | StorageClass::Private => Self::Invocation,
            StorageClass::Input => Self::Input,
            StorageClass::Output => Self::Output,
            StorageClass::Workgroup => Self::Workgroup,
            StorageClass::TaskPayloadWorkgroupEXT => Self::TaskPayload,
            StorageClass::RayPayloadKHR
            | StorageClass::IncomingRayPayloadKHR
            | StorageClass::CallableDataKHR
            | StorageClass::IncomingCallableDataKHR
            | StorageClass::HitAttributeKHR => Self::Payload,
            StorageClass::ShaderRecordBufferKHR => Self::ShaderRecord,
            StorageClass::PushConstant => Self::PushConstant,
            StorageClass::Uniform => Self::UniformBuffer,
            StorageClass::StorageBuffer => Self::StorageBuffer,
            StorageClass::UniformConstant | StorageClass::Image => Self::Image,
            StorageClass::PhysicalStorageBuffer => Self::PhysicalStorageBuffer,
            _ => return Err(Error::unsupported(format!("storage class {class:?}"))),
        })
    }
}
