//! The instructions and built-ins of the stages of a ray-tracing pipeline.

use std::mem::offset_of;

use rspirv::spirv::{BuiltIn, Op};
use swrast_ir::{Effect, Type, Value, Values};
use swrast_state::ray_pipeline::{Batch, Invocation, Service, TraceRequest, Verdict};
use swrast_state::ray_query::{Detail, Location, Ray, RayHelper};
use swrast_state::shader::Stage;

use super::Translator;
use super::values::{Class, type_mismatch};
use crate::error::{Error, Result};
use crate::module::Instruction;
use crate::module::types::TypeKind;
use crate::policy::Storage;

/// What the traversal has looked up for the built-in that is being loaded. The words of one load share it.
pub type LookedUp = Option<(Detail, Values)>;

impl Translator<'_> {
    pub(super) fn ray_pipeline_instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let allowed: &[Stage] = match instruction.op {
            Op::TraceRayKHR => &[Stage::RayGeneration, Stage::ClosestHit, Stage::Miss],
            Op::ExecuteCallableKHR => &[Stage::RayGeneration, Stage::ClosestHit, Stage::Miss, Stage::Callable],
            Op::ReportIntersectionKHR => &[Stage::Intersection],
            _ => &[Stage::AnyHit],
        };
        if !allowed.contains(&self.shader.stage) {
            return Err(Error::malformed("the instruction is not allowed in this stage"));
        }
        // The other shaders may write to any buffer.
        self.note_write(Storage::StorageBuffer);
        match instruction.op {
            Op::TraceRayKHR => {
                let request = self.trace_request(instruction)?;
                self.lend(instruction.id(10)?, |this| this.request(Service::Trace, &request))
            }
            Op::ExecuteCallableKHR => {
                let index = self.word(instruction.id(0)?, Class::Unsigned)?;
                self.lend(instruction.id(1)?, |this| this.request(Service::Call, &[index]))
            }
            Op::ReportIntersectionKHR => self.report_intersection(instruction),
            op => {
                let verdict = if op == Op::TerminateRayKHR { Verdict::Terminate } else { Verdict::Ignore };
                let place = self.b.advance(self.io.ray_invocation()?.record, offset_of!(Invocation, verdict));
                self.b.store(place, self.b.u32(verdict as u32));
                self.b.jump(self.frame.end());
                Ok(())
            }
        }
    }

    /// The words of a [`TraceRequest`].
    fn trace_request(&self, instruction: &Instruction) -> Result<Values> {
        let (b, structure) = (self.b, instruction.id(0)?);
        if !matches!(self.module.ty(self.module.type_of(structure)?).kind, TypeKind::AccelerationStructure) {
            return Err(Error::bad_id(structure.0, "an acceleration structure"));
        }
        let address = self.values(structure)?[0];
        let mut words = Values::from_elem(b.u32(0), size_of::<TraceRequest>() / 4);
        words[offset_of!(TraceRequest, ray.structure) / 4..][..2].copy_from_slice(&[b.low(address), b.high(address)]);
        let operands = [
            (offset_of!(TraceRequest, ray.flags), Class::Unsigned, 1),
            (offset_of!(TraceRequest, ray.cull_mask), Class::Unsigned, 1),
            (offset_of!(TraceRequest, record_offset), Class::Unsigned, 1),
            (offset_of!(TraceRequest, record_stride), Class::Unsigned, 1),
            (offset_of!(TraceRequest, miss_index), Class::Unsigned, 1),
            (offset_of!(TraceRequest, ray.origin), Class::Float, 3),
            (offset_of!(TraceRequest, ray.t_min), Class::Float, 1),
            (offset_of!(TraceRequest, ray.direction), Class::Float, 3),
            (offset_of!(TraceRequest, t_max), Class::Float, 1),
        ];
        for (index, (field, class, count)) in (1..).zip(operands) {
            let values = self.words(instruction.id(index)?, class)?;
            if values.len() != count {
                return Err(type_mismatch());
            }
            words[field / 4..].iter_mut().zip(values).for_each(|(word, value)| *word = b.bitcast(value, Type::I32));
        }
        Ok(words)
    }

    fn call_service(&self, service: Service, inputs: &[Value], outputs: &[Type]) -> Result<Values> {
        let (b, invocation) = (self.b, self.io.ray_invocation()?);
        let helper = b.field(Type::I64, invocation.batch, offset_of!(Batch, helpers) + 8 * service as usize);
        let launcher = b.field(Type::I64, invocation.batch, offset_of!(Batch, launcher));
        Ok(b.call(helper, &[launcher, invocation.subgroup], inputs, outputs, Effect::Writes))
    }

    /// Leaves a request, gives the other subgroups their turn, and has the requests served.
    fn request(&mut self, service: Service, words: &[Value]) -> Result<()> {
        self.call_service(service, words, &[])?;
        self.b.barrier();
        let is_abandoned = self.call_service(Service::Finish, &[], &[Type::Bool])?[0];
        self.b.jump_if(self.b.first_active(is_abandoned), self.frame.end());
        Ok(())
    }

    fn report_intersection(&mut self, instruction: &Instruction) -> Result<()> {
        let b = self.b;
        let hit = [self.word(instruction.id(0)?, Class::Float)?, self.word(instruction.id(1)?, Class::Unsigned)?];
        self.send_attributes()?;
        let verdict = self.call_service(Service::Report, &hit, &[Type::I32])?[0];
        b.jump_if(b.ieq(verdict, Verdict::Terminate as u32), self.frame.end());
        self.define(instruction, &[b.ieq(verdict, Verdict::Accept as u32)])
    }

    /// A word of a built-in, unless it is none of these stages'.
    pub(super) fn ray_built_in(&mut self, built_in: BuiltIn, element: u32) -> Result<Option<Value>> {
        use BuiltIn::*;
        let (b, invocation, element) = (self.b, self.io.ray_invocation()?, element as usize);
        let (field, words) = match built_in {
            LaunchSizeKHR => {
                return Ok(Some(b.field(
                    Type::I32,
                    invocation.batch,
                    offset_of!(Batch, launch_size) + 4 * element.min(2),
                )));
            }
            LaunchIdKHR => (offset_of!(Invocation, launch_id), 3),
            WorldRayOriginKHR => (offset_of!(Invocation, ray.origin), 3),
            WorldRayDirectionKHR => (offset_of!(Invocation, ray.direction), 3),
            RayTminKHR => (offset_of!(Invocation, ray.t_min), 1),
            CullMaskKHR => (offset_of!(Invocation, ray.cull_mask), 1),
            IncomingRayFlagsKHR => (offset_of!(Invocation, flags), 1),
            // Reporting a hit changes it.
            RayTmaxKHR => {
                return Ok(Some(b.load(Type::I32, b.advance(invocation.record, offset_of!(Invocation, hit.t)))));
            }
            HitKindKHR => (offset_of!(Invocation, hit_kind), 1),
            PrimitiveId => (offset_of!(Invocation, hit.primitive), 1),
            RayGeometryIndexKHR => (offset_of!(Invocation, hit.geometry), 1),
            InstanceId => (offset_of!(Invocation, hit.instance), 1),
            InstanceCustomIndexKHR => (offset_of!(Invocation, hit.custom_index), 1),
            ObjectRayOriginKHR => return self.hit_detail(Detail::ObjectOrigin, element),
            ObjectRayDirectionKHR => return self.hit_detail(Detail::ObjectDirection, element),
            ObjectToWorldKHR => return self.hit_detail(Detail::ObjectToWorld, element),
            WorldToObjectKHR => return self.hit_detail(Detail::WorldToObject, element),
            HitTriangleVertexPositionsKHR => return self.hit_detail(Detail::Positions, element),
            _ => return Ok(None),
        };
        Ok(Some(invocation.read_words(b, field, words)[element.min(words - 1)]))
    }

    fn hit_detail(&mut self, detail: Detail, element: usize) -> Result<Option<Value>> {
        if !matches!(self.looked_up, Some((known, _)) if known == detail) {
            let (b, invocation) = (self.b, self.io.ray_invocation()?);
            // These make a `Subject`.
            let mut subject = invocation.read_words(b, offset_of!(Invocation, ray), size_of::<Ray>() / 4);
            subject.extend(invocation.read_words(b, offset_of!(Invocation, hit.location), size_of::<Location>() / 4));
            let words = self.call_ray_helper(RayHelper::Describe, b.u32(detail as u32), &subject, Detail::MAX_WORDS);
            self.looked_up = Some((detail, words));
        }
        Ok(self.looked_up.as_ref().and_then(|(_, words)| words.get(element).copied()))
    }
}
