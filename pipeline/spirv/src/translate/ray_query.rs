//! Ray queries.
//!
//! A query is a [`RayQuery`] record in the invocation's own slot, so it is promoted, paired and saved at barriers like
//! any variable, and the fields that a shader does not read cost nothing. Only the search is a call.

use std::mem::offset_of;

use rspirv::spirv::Op;
use swrast_ir::{Builder, Effect, Slot, Type, Value, Values};
use swrast_state::descriptor::Resources;
use swrast_state::ray_query::{Cursor, Detail, Hit, Location, Ray, RayFlags, RayHelper, RayQuery};

use super::Translator;
use super::memory::Origin;
use super::values::{Class, type_mismatch};
use crate::error::{Error, Result};
use crate::module::types::TypeKind;
use crate::module::{Id, Instruction};

const COMMITTED: usize = offset_of!(RayQuery, committed);
const CANDIDATE: usize = offset_of!(RayQuery, candidate);
const PHASE: usize = offset_of!(RayQuery, cursor.phase);

const fn words_of<T>() -> usize {
    size_of::<T>() / 4
}

/// A query's variable. Its fields go by their byte offsets, and are all held as `I32`.
#[derive(Clone, Copy)]
struct Query<'a> {
    b: &'a Builder,
    slot: Slot,
    start: Value,
}

impl Query<'_> {
    fn get(self, field: usize) -> Value {
        self.b.load_local(Type::I32, self.slot, self.b.iadd(self.start, field / 4))
    }

    fn float(self, field: usize) -> Value {
        self.b.bitcast(self.get(field), Type::F32)
    }

    fn words(self, field: usize, count: usize) -> Values {
        (0..count).map(|index| self.get(field + 4 * index)).collect()
    }

    fn set(self, field: usize, values: &[Value]) {
        for (index, &value) in (field / 4..).zip(values) {
            self.b.store_local(self.slot, self.b.iadd(self.start, index), self.b.bitcast(value, Type::I32));
        }
    }

    fn set_where(self, condition: Value, field: usize, words: &[Value]) {
        let old = self.words(field, words.len());
        self.set(
            field,
            &words.iter().zip(old).map(|(&new, old)| self.b.select(condition, new, old)).collect::<Values>(),
        );
    }

    fn has_candidate(self, kind: u32) -> Value {
        self.b.ieq(self.get(CANDIDATE + offset_of!(Hit, kind)), kind)
    }

    /// Makes the candidate the committed hit, at the distance `t`.
    fn commit_where(self, condition: Value, t: Value) {
        let b = self.b;
        let mut hit = self.words(CANDIDATE, words_of::<Hit>());
        hit[offset_of!(Hit, t) / 4] = b.bitcast(t, Type::I32);
        self.set_where(condition, COMMITTED, &hit);
        let wants_one =
            b.ine(b.and(self.get(offset_of!(RayQuery, ray.flags)), RayFlags::TERMINATE_ON_FIRST_HIT.bits()), 0);
        self.set_where(b.and(condition, wants_one), PHASE, &[b.u32(Cursor::DONE)]);
    }
}

impl<'a> Translator<'a> {
    /// `OpConvertUToAccelerationStructureKHR`. The traversal checks the address.
    pub(super) fn convert_to_structure(&mut self, instruction: &Instruction) -> Result<()> {
        let address = match *self.operand(instruction.id(0)?, Class::Unsigned)?.1 {
            [address] => address,
            [low, high] if self.b.ty(low) == Type::I32 => self.b.join(low, high),
            _ => return Err(type_mismatch()),
        };
        self.define(instruction, &[address])
    }

    /// An instruction whose first operand is a query.
    pub(super) fn ray_query(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, query) = (self.b, self.query(instruction.id(0)?)?);
        match instruction.op {
            Op::RayQueryInitializeKHR => self.initialize_query(query, instruction)?,
            Op::RayQueryProceedKHR => {
                let has_candidate = self.proceed(query);
                self.define(instruction, &[has_candidate])?;
            }
            Op::RayQueryTerminateKHR => query.set(PHASE, &[b.u32(Cursor::DONE)]),
            Op::RayQueryConfirmIntersectionKHR => {
                query.commit_where(query.has_candidate(Hit::TRIANGLE), query.float(CANDIDATE + offset_of!(Hit, t)));
            }
            Op::RayQueryGenerateIntersectionKHR => {
                // Closest hit determination drops what lies beyond either end of the ray.
                let t = self.word(instruction.id(1)?, Class::Float)?;
                let (t_min, t_max) =
                    (query.float(offset_of!(RayQuery, ray.t_min)), query.float(offset_of!(RayQuery, committed.t)));
                query.commit_where(b.and(query.has_candidate(Hit::BOX), b.and(b.fle(t_min, t), b.fle(t, t_max))), t);
            }
            _ => {
                let words = self.query_result(query, instruction)?;
                let scalars = self.module.scalars(self.module.type_id(instruction.result_type)?)?;
                if scalars.len() != words.len() || scalars.iter().any(|scalar| scalar.bits != 32) {
                    return Err(type_mismatch());
                }
                let values: Values = scalars.iter().zip(words).map(|(scalar, word)| scalar.decode(b, word)).collect();
                self.define(instruction, &values)?;
            }
        }
        Ok(())
    }

    fn query(&mut self, id: Id) -> Result<Query<'a>> {
        let pointer = self.pointer(id)?;
        let (&Origin::Slot(slot), TypeKind::RayQuery) = (&pointer.origin, &self.module.ty(pointer.object.ty).kind)
        else {
            return Err(Error::bad_id(id.0, "a pointer to a ray query"));
        };
        let start = self.check_access(&pointer, "use")?.offset;
        Ok(Query { b: self.b, slot, start })
    }

    fn initialize_query(&mut self, query: Query, instruction: &Instruction) -> Result<()> {
        let b = self.b;
        let structure = instruction.id(1)?;
        if !matches!(self.module.ty(self.module.type_of(structure)?).kind, TypeKind::AccelerationStructure) {
            return Err(Error::bad_id(structure.0, "an acceleration structure"));
        }
        let address = self.values(structure)?[0];
        query.set(0, &[b.u32(0); words_of::<RayQuery>()]);
        query.set(offset_of!(RayQuery, ray.structure), &[b.low(address), b.high(address)]);
        query.set(PHASE, &[b.u32(Cursor::FRESH)]);
        let operands = [
            (offset_of!(RayQuery, ray.flags), Class::Unsigned, 1),
            (offset_of!(RayQuery, ray.cull_mask), Class::Unsigned, 1),
            (offset_of!(RayQuery, ray.origin), Class::Float, 3),
            (offset_of!(RayQuery, ray.t_min), Class::Float, 1),
            (offset_of!(RayQuery, ray.direction), Class::Float, 3),
            (offset_of!(RayQuery, committed.t), Class::Float, 1),
        ];
        for (index, (field, class, count)) in (2..).zip(operands) {
            let values = self.words(instruction.id(index)?, class)?;
            if values.len() != count {
                return Err(type_mismatch());
            }
            query.set(field, &values);
        }
        Ok(())
    }

    /// Both helpers only read: what they give depends on their inputs and on structures, which no shader may change.
    pub(super) fn call_ray_helper(
        &self,
        helper: RayHelper,
        uniform: Value,
        inputs: &[Value],
        outputs: usize,
    ) -> Values {
        let b = self.b;
        let table = b.field(Type::I64, self.environment.resources, offset_of!(Resources, ray_helpers));
        let function = b.field(Type::I64, table, helper as usize * size_of::<u64>());
        b.call(function, &[uniform], inputs, &vec![Type::I32; outputs], Effect::Reads)
    }

    /// Gives whether the search has paused at a candidate.
    fn proceed(&self, query: Query) -> Value {
        let b = self.b;
        // These make a `Request`, and the results a `Reply`.
        let mut request = query.words(offset_of!(RayQuery, ray), words_of::<Ray>());
        request.extend(query.words(offset_of!(RayQuery, cursor), words_of::<Cursor>()));
        request.push(query.get(offset_of!(RayQuery, committed.t)));
        let cancellation = b.field(Type::I64, self.environment.resources, offset_of!(Resources, cancellation));
        let reply = self.call_ray_helper(
            RayHelper::Proceed,
            cancellation,
            &request,
            words_of::<Cursor>() + 2 * words_of::<Hit>(),
        );
        let (cursor, hits) = reply.split_at(words_of::<Cursor>());
        let (committed, candidate) = hits.split_at(words_of::<Hit>());

        // Of a hit that is not there, the reply has only the kind.
        let kind = |hit: &[Value]| hit[offset_of!(Hit, kind) / 4];
        let has_candidate = b.ine(kind(candidate), Hit::NONE);
        query.set(offset_of!(RayQuery, cursor), cursor);
        query.set_where(b.ine(kind(committed), Hit::NONE), COMMITTED, committed);
        query.set(CANDIDATE, &candidate.iter().map(|&word| b.select(has_candidate, word, 0)).collect::<Values>());
        has_candidate
    }

    /// The words of what an `OpRayQueryGet*` instruction gives.
    fn query_result(&self, query: Query, instruction: &Instruction) -> Result<Values> {
        use Op::*;
        let (field, count) = match instruction.op {
            RayQueryGetRayTMinKHR => (offset_of!(RayQuery, ray.t_min), 1),
            RayQueryGetRayFlagsKHR => (offset_of!(RayQuery, ray.flags), 1),
            RayQueryGetWorldRayOriginKHR => (offset_of!(RayQuery, ray.origin), 3),
            RayQueryGetWorldRayDirectionKHR => (offset_of!(RayQuery, ray.direction), 3),
            RayQueryGetIntersectionCandidateAABBOpaqueKHR => (offset_of!(RayQuery, candidate.is_front_or_opaque), 1),
            op => {
                let is_committed = self.module.constant_integer(instruction.id(1)?)? != 0;
                return self.hit_result(query, op, if is_committed { COMMITTED } else { CANDIDATE });
            }
        };
        Ok(query.words(field, count))
    }

    fn hit_result(&self, query: Query, op: Op, hit: usize) -> Result<Values> {
        use Op::*;
        let b = self.b;
        let field = |field: usize, count| query.words(hit + field, count);
        let detail = |detail: Detail, count| {
            // These make a `Subject`.
            let mut subject = query.words(offset_of!(RayQuery, ray), words_of::<Ray>());
            subject.extend(field(offset_of!(Hit, location), words_of::<Location>()));
            self.call_ray_helper(RayHelper::Describe, b.u32(detail as u32), &subject, count)
        };
        Ok(match op {
            // Candidates are numbered differently: 0 for a triangle, and 1 for a box.
            RayQueryGetIntersectionTypeKHR if hit == CANDIDATE => {
                Values::from_slice(&[b.select(query.has_candidate(Hit::BOX), 1u32, 0u32)])
            }
            RayQueryGetIntersectionTypeKHR => field(offset_of!(Hit, kind), 1),
            RayQueryGetIntersectionTKHR => field(offset_of!(Hit, t), 1),
            RayQueryGetIntersectionInstanceCustomIndexKHR => field(offset_of!(Hit, custom_index), 1),
            RayQueryGetIntersectionInstanceIdKHR => field(offset_of!(Hit, instance), 1),
            RayQueryGetIntersectionGeometryIndexKHR => field(offset_of!(Hit, geometry), 1),
            RayQueryGetIntersectionPrimitiveIndexKHR => field(offset_of!(Hit, primitive), 1),
            RayQueryGetIntersectionBarycentricsKHR => field(offset_of!(Hit, barycentrics), 2),
            RayQueryGetIntersectionFrontFaceKHR => field(offset_of!(Hit, is_front_or_opaque), 1),
            RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
                field(offset_of!(Hit, record_offset), 1)
            }
            RayQueryGetIntersectionObjectRayOriginKHR => detail(Detail::ObjectOrigin, 3),
            RayQueryGetIntersectionObjectRayDirectionKHR => detail(Detail::ObjectDirection, 3),
            RayQueryGetIntersectionObjectToWorldKHR => detail(Detail::ObjectToWorld, 12),
            RayQueryGetIntersectionWorldToObjectKHR => detail(Detail::WorldToObject, 12),
            RayQueryGetIntersectionTriangleVertexPositionsKHR => detail(Detail::Positions, 9),
            _ => return Err(Error::unsupported("this instruction")),
        })
    }
}
