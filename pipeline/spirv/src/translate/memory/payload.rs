//! The variables through which the shaders of a ray-tracing pipeline talk to each other.
//!
//! Each shader has its own copy of a payload, of callable data and of hit attributes, which is a variable like any other.
//! Where control passes to another shader, the copy goes to the launcher's memory, and afterwards it comes back.

use std::mem::offset_of;

use rspirv::spirv::StorageClass;
use swrast_ir::{Type, Value};
use swrast_state::ray_pipeline::{ATTRIBUTE_SIZE, Batch, Invocation, MAX_BATCH};
use swrast_state::shader::Stage;

use super::{Origin, Pointer};
use crate::error::{Error, Result};
use crate::module::types::TypeId;
use crate::module::{Global, Id, Meaning};
use crate::policy::Storage;
use crate::translate::Translator;

const INCOMING: [StorageClass; 2] = [StorageClass::IncomingRayPayloadKHR, StorageClass::IncomingCallableDataKHR];

impl Translator<'_> {
    /// Sets up these variables, and fills those that come from elsewhere.
    pub(in crate::translate) fn declare_payloads(&mut self) -> Result<()> {
        let outgoing = [StorageClass::RayPayloadKHR, StorageClass::CallableDataKHR];
        for (id, global) in self.used_variables(&[&INCOMING[..], &outgoing, &[StorageClass::HitAttributeKHR]].concat())
        {
            self.allocate(id, global.pointee, true)?;
            let source = match global.class {
                StorageClass::HitAttributeKHR if self.shader.stage != Stage::Intersection => {
                    self.attributes(global.pointee)?
                }
                class if INCOMING.contains(&class) => self.incoming(global.pointee)?,
                _ => continue,
            };
            self.copy(&self.global_pointer(id, global)?, Some(&source))?;
        }
        Ok(())
    }

    /// Gives the caller its payload back.
    pub(in crate::translate) fn return_payloads(&mut self) -> Result<()> {
        for (id, global) in self.used_variables(&INCOMING) {
            let target = self.incoming(global.pointee)?;
            self.copy(&target, Some(&self.global_pointer(id, global)?))?;
        }
        Ok(())
    }

    /// Publishes the attributes of a hit that is about to be reported.
    pub(in crate::translate) fn send_attributes(&mut self) -> Result<()> {
        for (id, global) in self.used_variables(&[StorageClass::HitAttributeKHR]) {
            let target = self.attributes(global.pointee)?;
            self.copy(&target, Some(&self.global_pointer(id, global)?))?;
        }
        Ok(())
    }

    /// Lends a variable to the shaders that `call` runs.
    pub(in crate::translate) fn lend(&mut self, id: Id, call: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (b, variable, invocation) = (self.b, self.pointer(id)?, self.io.ray_invocation()?);
        if variable.storage != Storage::Payload {
            return Err(Error::bad_id(id.0, "a payload or callable data"));
        }
        let stride = self.analysis.reflection.payload_size.unwrap_or(0);
        let base = b.field(Type::I64, invocation.batch, offset_of!(Batch, outgoing));
        let size = b.u32(stride.saturating_mul(MAX_BATCH));
        let room = self.in_transit(variable.object.ty, base, b.imul(invocation.position, stride), size);
        self.copy(&room, Some(&variable))?;
        call(self)?;
        self.copy(&variable, Some(&room))
    }

    /// The data after the handle that chose this shader.
    pub(super) fn shader_record(&self, ty: TypeId) -> Result<Pointer> {
        let (b, invocation) = (self.b, self.io.ray_invocation()?);
        let base = b.field(Type::I64, invocation.batch, offset_of!(Batch, table.address));
        let size = b.field(Type::I32, invocation.batch, offset_of!(Batch, table.size));
        let offset = invocation.read_words(b, offset_of!(Invocation, shader_record), 1)[0];
        Ok(Pointer { offset, ..self.pointer_to(Storage::ShaderRecord, ty, Origin::Memory { base, size }) })
    }

    fn used_variables(&self, classes: &[StorageClass]) -> Vec<(Id, Global)> {
        let wanted = |&id: &Id| match self.module.meaning(id) {
            Meaning::Global(it) if classes.contains(&it.class) && self.analysis.usage.is_used(id) => Some((id, it)),
            _ => None,
        };
        self.module.globals.iter().filter_map(wanted).collect()
    }

    /// The caller's payload. If the shader declares a larger one, the rest reads as zero and goes nowhere.
    fn incoming(&self, ty: TypeId) -> Result<Pointer> {
        let (b, invocation) = (self.b, self.io.ray_invocation()?);
        let base = b.field(Type::I64, invocation.batch, offset_of!(Batch, incoming.address));
        let size = b.field(Type::I32, invocation.batch, offset_of!(Batch, incoming.size));
        let offset = invocation.read_words(b, offset_of!(Invocation, payload), 1)[0];
        Ok(self.in_transit(ty, base, offset, b.iadd(offset, size)))
    }

    fn attributes(&self, ty: TypeId) -> Result<Pointer> {
        if self.module.ty(ty).size.bytes > ATTRIBUTE_SIZE {
            return Err(Error::unsupported(format!("a hit attribute of more than {ATTRIBUTE_SIZE} bytes")));
        }
        let record = self.b.advance(self.io.ray_invocation()?.record, offset_of!(Invocation, attributes));
        Ok(self.in_transit(ty, record.base, record.offset, record.limit.unwrap_or(record.offset)))
    }

    fn in_transit(&self, ty: TypeId, base: Value, offset: Value, size: Value) -> Pointer {
        Pointer { offset, ..self.pointer_to(Storage::InTransit, ty, Origin::Memory { base, size }) }
    }
}
