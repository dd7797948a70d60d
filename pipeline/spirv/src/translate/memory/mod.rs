//! Pointers, and every access through them. What an access does comes from the storage policy alone.

mod access;
mod address;
mod atomic;
mod chain;
mod copy;
mod descriptor;
mod heap;
mod interface;
mod mapping;
mod overlap;
mod payload;
mod raw;
mod sparse;
mod tile;
mod untyped;
mod variable;

use std::rc::Rc;

use rspirv::spirv::StorageClass;
use smallvec::SmallVec;
use swrast_ir::{Slot, Value, Values};

pub(super) use access::width;
use address::Step;
pub(super) use descriptor::Descriptors;
pub(super) use overlap::Overlap;

use super::Translator;
use super::bounds::Overrun;
use super::values::Object;
use crate::error::{Error, Result};
use crate::module::Id;
use crate::module::layout::Placed;
use crate::module::types::TypeId;
use crate::policy::{Policy, Storage};

#[derive(Clone)]
pub struct Pointer {
    pub storage: Storage,
    pub object: Placed,
    pub origin: Origin,
    /// The `I32` distance from the origin: bytes in memory, descriptors in a binding and words elsewhere.
    pub offset: Value,
    /// The indices that are yet to be added to a device address.
    pub steps: SmallVec<[Step; 2]>,
    /// The variable that it points into, or [`Id::NONE`].
    pub variable: Id,
    /// Whether an atomic load or store goes through it.
    pub is_atomic: bool,
    /// For reports, the index that went beyond an array.
    pub overrun: Option<Overrun>,
    /// For reports, an `I32` that is not zero where the pointer was made from an undefined value, and names that.
    pub undefined: Option<Value>,
}

/// What a pointer's offset counts from.
#[derive(Clone)]
pub enum Origin {
    Slot(Slot),
    /// An address, and the number of bytes that exist there.
    Memory {
        base: Value,
        size: Value,
    },
    /// An input or output that the stage keeps.
    Interface(InterfaceOrigin),
    /// The descriptors of a variable.
    Binding(Descriptors),
}

#[derive(Clone)]
pub struct InterfaceOrigin {
    /// An index into the analysis's interface.
    pub variable: usize,
    /// The vertex, once a per-vertex array has been indexed.
    pub vertex: Option<Value>,
    /// The values that the offset can have without being out of bounds.
    pub offsets: SmallVec<[u32; 4]>,
}

impl Translator<'_> {
    pub(super) fn policy(&self, storage: Storage) -> Policy {
        let policy = storage.policy(self.shader.stage);
        if self.shader.checks.bounds { policy.reporting() } else { policy }
    }

    /// A pointer to the start of `origin`.
    pub(super) fn pointer_to(&self, storage: Storage, ty: TypeId, origin: Origin) -> Pointer {
        Pointer {
            storage,
            object: Placed::new(ty, self.policy(storage).layout),
            origin,
            offset: self.b.u32(0),
            steps: SmallVec::new(),
            variable: Id::NONE,
            is_atomic: false,
            overrun: None,
            undefined: None,
        }
    }

    pub(super) fn pointer(&self, id: Id) -> Result<Rc<Pointer>> {
        let scalars = match self.object(id)? {
            Object::Pointer(pointer) => return Ok(pointer),
            Object::Scalars(scalars) => scalars,
        };
        let (class, pointee) =
            self.module.pointee(self.module.type_of(id)?).map_err(|_| Error::bad_id(id.0, "a pointer"))?;
        let (storage, base, size, offset) = match (class, scalars.as_slice()) {
            (_, &[address]) => (Storage::PhysicalStorageBuffer, address, self.b.u32(u32::MAX), self.b.u32(0)),
            (StorageClass::StorageBuffer, &[base, size, offset]) => (Storage::StorageBuffer, base, size, offset),
            (StorageClass::Workgroup, &[base, size, offset]) => (self.analysis.workgroup_storage, base, size, offset),
            _ => return Err(not_variable()),
        };
        let undefined = self.origin_of_address(&scalars);
        Ok(Rc::new(Pointer { offset, undefined, ..self.pointer_to(storage, pointee, Origin::Memory { base, size }) }))
    }

    pub(super) fn define_pointer(&mut self, id: Id, pointer: Pointer) -> Result<()> {
        self.define_object(id, Object::Pointer(Rc::new(pointer)))
    }

    /// The scalars that stand for a pointer that is selected, stored or converted.
    pub(super) fn flatten_pointer(&self, pointer: &Pointer) -> Result<Values> {
        use Storage::*;
        let pointer = &self.take_steps(pointer);
        match (pointer.storage, &pointer.origin) {
            (PhysicalStorageBuffer, &Origin::Memory { base, .. }) => {
                Ok(Values::from_slice(&[self.b.address(base, pointer.offset)]))
            }
            (StorageBuffer | ReadOnlyBuffer | Workgroup | WorkgroupBlock, &Origin::Memory { base, size }) => {
                Ok(Values::from_slice(&[base, size, pointer.offset]))
            }
            _ => Err(not_variable()),
        }
    }
}

#[cold]
fn not_variable() -> Error {
    Error::malformed("a pointer of this storage class cannot be a variable pointer")
}
