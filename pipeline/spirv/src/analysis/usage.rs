//! Scans the reachable code for the variables it touches and for the kinds of thing it does.

use rspirv::spirv::{Dim, GlslStd450Op, MemoryAccess, MemorySemantics, Op, Scope, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::innermost_element;
use crate::error::Result;
use crate::module::constants::Constant;
use crate::module::decorations::Decorations;
use crate::module::functions::Function;
use crate::module::types::TypeKind;
use crate::module::{Global, Id, Instruction, InstructionSet, Meaning, Module, binary};
use crate::reflection::Uses;

/// How an array variable gets its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Contents {
    /// Only ever from this constant.
    Constant(Id),
    Changing,
}

#[derive(Default)]
pub struct Usage {
    pub uses: Uses,
    /// Whether it has an atomic addition.
    pub adds: bool,
    /// See [`Reflection::payload_size`](crate::Reflection::payload_size).
    pub payload_size: Option<u32>,
    /// For each global variable in use, a bit for each struct member that may be touched; the last bit stands for
    /// all further members.
    members: FxHashMap<Id, u64>,
    arrays: FxHashMap<Id, Contents>,
    read_only: FxHashSet<Id>,
    /// The variables that some instruction certainly writes to.
    written: FxHashSet<Id>,
    restricted: FxHashSet<Id>,
    /// Whether any load asks to see what other invocations wrote.
    sees_other_writes: bool,
}

impl Usage {
    pub fn is_used(&self, variable: Id) -> bool {
        self.members.contains_key(&variable)
    }

    pub fn is_member_used(&self, variable: Id, member: u32) -> bool {
        self.members.get(&variable).is_some_and(|members| members & member_bit(member.into()) != 0)
    }

    /// Whether a storage buffer is declared never to change while the shader runs. Other drivers take that as a hint, so
    /// it does not count where the shader's own code says otherwise.
    pub fn is_read_only(&self, variable: Id) -> bool {
        self.read_only.contains(&variable) && !self.written.contains(&variable) && !self.sees_other_writes
    }

    /// Whether a variable is `NonWritable`, or a block of which every member is.
    pub fn is_non_writable(module: &Module, variable: Id) -> bool {
        let test = |decorations: &Decorations| decorations.non_writable.is_some();
        test(module.decorations.of(variable))
            || matches!(module.meaning(variable), Meaning::Global(global) if all_members(module, variable, global, test))
    }

    /// Whether a buffer is declared to be reached in no other way.
    pub fn is_restricted(&self, variable: Id) -> bool {
        self.restricted.contains(&variable)
    }

    /// The constant that an array variable holds whenever its contents are defined.
    pub fn constant_contents(&self, variable: Id) -> Option<Id> {
        match self.arrays.get(&variable) {
            Some(&Contents::Constant(constant)) => Some(constant),
            _ => None,
        }
    }

    /// All such constants, in a fixed order.
    pub fn constant_arrays(&self) -> Vec<Id> {
        let mut constants: Vec<Id> =
            self.arrays.keys().filter_map(|&variable| self.constant_contents(variable)).collect();
        constants.sort_unstable_by_key(|id| id.0);
        constants
    }

    pub(super) fn scan(&mut self, module: &Module, function: &Function) -> Result<()> {
        for block in &function.blocks {
            binary::for_each(module.words, block.body.start..block.body.end + 1, |it| self.note(module, it))?;
        }
        Ok(())
    }

    fn note(&mut self, module: &Module, instruction: &Instruction) -> Result<()> {
        use Op::*;
        let visible = MemoryAccess::VOLATILE | MemoryAccess::NON_PRIVATE_POINTER;
        self.sees_other_writes |= match instruction.op {
            Load => instruction.operands.get(1).is_some_and(|access| access & visible.bits() != 0),
            CooperativeMatrixLoadKHR => instruction.operands.get(3).is_some_and(|access| access & visible.bits() != 0),
            op => op == AtomicLoad,
        };
        self.uses.communication |= self.sees_other_writes || is_atomic(instruction.op);
        // Whatever is reached by address, some instruction gives the pointer to it.
        self.uses.device_addresses |= matches!(module.meaning(instruction.result_type), Meaning::Type(ty)
            if matches!(module.ty(ty).kind, TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. }));
        self.adds |= super::sums::is_addition(instruction.op);
        match instruction.op {
            Load | AtomicLoad | ArrayLength | ImageTexelPointer | CopyObject => {
                self.touch(module, instruction.id(0)?, !0)
            }
            AccessChain | InBoundsAccessChain => {
                self.touch(module, instruction.id(0)?, chain_members(module, instruction))
            }
            Variable if instruction.operands.len() > 1 => {
                self.touch(module, instruction.id(1)?, !0);
                self.assign(module, instruction.result, instruction.id(1)?);
            }
            Store => {
                self.touch(module, instruction.id(1)?, !0);
                self.write(module, instruction.id(0)?, instruction.id(1)?);
            }
            CopyMemory | CopyMemorySized => {
                self.touch(module, instruction.id(1)?, !0);
                self.write(module, instruction.id(0)?, Id::NONE);
            }
            FunctionCall
            | Select
            | Phi
            | ReturnValue
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR
            | UntypedImageTexelPointerEXT
            | BufferPointerEXT
            | PtrEqual
            | PtrNotEqual
            | PtrDiff
            | CompositeConstruct => instruction.ids(0).for_each(|id| self.escape(module, id)),
            CompositeInsert | Bitcast => self.escape(module, instruction.id(0)?),
            UntypedArrayLengthKHR => self.touch(module, instruction.id(1)?, !0),
            ExtInst if module.instruction_set(instruction)? == InstructionSet::Glsl => {
                match GlslStd450Op::from_u32(instruction.word(1)?) {
                    Some(GlslStd450Op::Modf | GlslStd450Op::Frexp) => self.write(module, instruction.id(3)?, Id::NONE),
                    Some(
                        GlslStd450Op::InterpolateAtCentroid
                        | GlslStd450Op::InterpolateAtSample
                        | GlslStd450Op::InterpolateAtOffset,
                    ) => {
                        self.uses.interpolation_functions = true;
                        self.touch(module, instruction.id(2)?, !0);
                    }
                    _ => {}
                }
            }
            ImageWrite => self.uses.side_effects = true,
            ReadClockKHR => self.uses.clock = true,
            LoopMerge => self.uses.loops = true,
            ImageRead => {
                let image = &module.ty(module.type_of(instruction.id(0)?)?).kind;
                self.uses.input_attachments |= matches!(image, TypeKind::Image(it) if it.dim == Dim::DimSubpassData);
            }
            Kill | TerminateInvocation | DemoteToHelperInvocation => self.uses.discard = true,
            ControlBarrier => {
                let is_of_subgroup = module.constant_integer(instruction.id(0)?)? == Scope::Subgroup as u64;
                *(if is_of_subgroup { &mut self.uses.subgroup_barriers } else { &mut self.uses.barriers }) = true;
            }
            CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR | CooperativeMatrixMulAddKHR => {
                (self.uses.matrices, self.uses.subgroups) = (true, true);
                match instruction.op {
                    CooperativeMatrixStoreKHR => self.write(module, instruction.id(0)?, Id::NONE),
                    _ => self.touch(module, instruction.id(0)?, !0),
                }
            }
            TraceRayKHR | ExecuteCallableKHR => {
                let payload = instruction.id(if instruction.op == TraceRayKHR { 10 } else { 1 })?;
                let size = module.ty(module.pointee(module.type_of(payload)?)?.1).size.bytes;
                self.escape(module, payload);
                self.payload_size = self.payload_size.max(Some(size.saturating_add(7) & !7));
                // The shaders that it leads to may have some.
                self.uses.side_effects = true;
            }
            ReportIntersectionKHR => self.uses.side_effects = true,
            // Programs that leave out `coherent` still fence the loop in which they wait.
            MemoryBarrier => {
                let scope = Scope::from_u32(module.constant_integer(instruction.id(0)?)? as u32);
                let semantics = MemorySemantics::from_bits_retain(module.constant_integer(instruction.id(1)?)? as u32);
                self.uses.communication |= matches!(scope, Some(Scope::Device | Scope::QueueFamily))
                    && semantics.intersects(MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY);
            }
            DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse
            | ImageQueryLod => self.uses.derivatives = true,
            ImageSampleImplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjDrefImplicitLod => (self.uses.derivatives, self.uses.sampling) = (true, true),
            ImageSampleExplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageGather
            | ImageDrefGather
            | ImageFetch => self.uses.sampling = true,
            op if is_atomic(op) => self.write(module, instruction.id(0)?, Id::NONE),
            op if is_ray_query(op) => self.escape(module, instruction.id(0)?),
            op if is_subgroup_operation(op) => self.uses.subgroups = true,
            _ => {}
        }
        Ok(())
    }

    /// Notes a use of `id` if it is a global variable. The initialiser of a variable pointer is one too.
    fn touch(&mut self, module: &Module, mut id: Id, members: u64) {
        while let Meaning::Global(global) = module.meaning(id) {
            let is_new = !self.is_used(id);
            *self.members.entry(id).or_default() |= members;
            if is_new {
                // Like a device address, a heap may lead to any memory.
                self.uses.device_addresses |= module.heap(id).is_some();
                let is_read_only = |it: &Decorations| it.non_writable.is_some() && it.writable_by_others.is_none();
                self.read_only.extend(all_members(module, id, global, is_read_only).then_some(id));
                self.restricted.extend(all_members(module, id, global, |it| it.restrict.is_some()).then_some(id));
            }
            let Some(initializer) = global.initializer.filter(|_| is_new) else { return };
            self.assign(module, id, initializer);
            id = initializer;
        }
    }

    /// Notes a pointer whose further use is not followed.
    fn escape(&mut self, module: &Module, id: Id) {
        self.touch(module, id, !0);
        self.assign(module, id, Id::NONE);
    }

    fn write(&mut self, module: &Module, pointer: Id, value: Id) {
        use StorageClass::*;
        self.touch(module, pointer, !0);
        self.assign(module, pointer, value);
        self.written.extend(module.root(pointer));
        let class = module.type_of(pointer).and_then(|ty| module.pointee(ty));
        self.uses.side_effects |= matches!(class, Ok((Uniform | StorageBuffer | PhysicalStorageBuffer | Image, _)));
    }

    fn assign(&mut self, module: &Module, pointer: Id, value: Id) {
        let Some(variable) = module.root(pointer) else { return };
        let Ok((StorageClass::Function | StorageClass::Private, pointee)) =
            module.type_of(variable).and_then(|ty| module.pointee(ty))
        else {
            return;
        };
        if matches!(module.ty(pointee).kind, TypeKind::Array { .. }) {
            let is_constant = pointer == variable
                && matches!(module.meaning(value), Meaning::Constant(Constant::Scalars(_)))
                && module.type_of(value) == Ok(pointee);
            let new = if is_constant { Contents::Constant(value) } else { Contents::Changing };
            self.arrays
                .entry(variable)
                .and_modify(|old| *old = if *old == new { new } else { Contents::Changing })
                .or_insert(new);
        }
    }
}

/// Whether a variable is a block whose every member passes a test, with the variable's decorations and its own.
pub(super) fn all_members(module: &Module, id: Id, global: Global, test: impl Fn(&Decorations) -> bool) -> bool {
    let block = module.ty(innermost_element(module, global.pointee));
    let TypeKind::Struct(members) = &block.kind else { return false };
    // Many variables can share one large struct. Each test is for a promise, and doing without one is safe.
    if module.spend(members.len()).is_err() {
        return false;
    }
    let variable = module.decorations.of(id);
    (0..members.len() as u32).all(|member| test(&module.decorations.of_member(block.id, member).or(variable)))
}

fn member_bit(member: u64) -> u64 {
    1 << member.min(63)
}

/// The members of a global struct, or of a global array of structs, that an access chain can reach.
fn chain_members(module: &Module, chain: &Instruction) -> u64 {
    let Ok(Meaning::Global(Global { pointee, class: StorageClass::Input | StorageClass::Output, .. })) =
        chain.id(0).map(|id| module.meaning(id))
    else {
        return !0;
    };
    let position = if matches!(module.ty(pointee).kind, TypeKind::Array { .. }) { 2 } else { 1 };
    let index = chain.id(position).ok().filter(|&id| matches!(module.meaning(id), Meaning::Constant(_)));
    index.and_then(|id| module.constant_integer(id).ok()).map_or(!0, member_bit)
}

pub fn is_atomic(op: Op) -> bool {
    (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}

pub fn is_ray_query(op: Op) -> bool {
    use Op::*;
    (RayQueryInitializeKHR as u32..=RayQueryGetIntersectionTypeKHR as u32).contains(&(op as u32))
        || (RayQueryGetRayTMinKHR as u32..=RayQueryGetIntersectionWorldToObjectKHR as u32).contains(&(op as u32))
        || op == RayQueryGetIntersectionTriangleVertexPositionsKHR
}

pub fn is_subgroup_operation(op: Op) -> bool {
    use Op::*;
    (GroupNonUniformElect as u32..=GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        || matches!(op, GroupNonUniformRotateKHR | GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR)
        || matches!(op, SubgroupBallotKHR | SubgroupFirstInvocationKHR | SubgroupReadInvocationKHR)
        || matches!(op, SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR)
}
