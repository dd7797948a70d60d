//! Follows the 32-bit integer arithmetic that a shader does with its identifiers.

use rspirv::spirv::{BuiltIn, Op};
use rustc_hash::FxHashMap;
use swrast_state::footprint::{Term, TermId};

use crate::module::types::{TypeId, TypeKind};
use crate::module::{Id, Instruction, Meaning, Module};

/// Each dispatch works all terms out. Values beyond this many are not known.
const MAX_TERMS: usize = 4096;

/// What is known of each component of a scalar or a vector.
pub type Components = [Option<TermId>; 4];

pub struct Terms<'a> {
    module: &'a Module<'a>,
    workgroup_size: [u32; 3],
    list: Vec<Term>,
    ids: FxHashMap<Term, TermId>,
    values: FxHashMap<Id, Components>,
}

impl<'a> Terms<'a> {
    pub fn new(module: &'a Module<'a>, workgroup_size: [u32; 3]) -> Self {
        Self { module, workgroup_size, list: Vec::new(), ids: FxHashMap::default(), values: FxHashMap::default() }
    }

    pub fn finish(self) -> Vec<Term> {
        self.list
    }

    pub fn add(&mut self, term: Term) -> Option<TermId> {
        if !self.ids.contains_key(&term) && self.list.len() < MAX_TERMS {
            self.ids.insert(term, TermId(self.list.len() as u32));
            self.list.push(term);
        }
        self.ids.get(&term).copied()
    }

    pub fn scale(&mut self, term: TermId, factor: u32) -> Option<TermId> {
        let factor = self.add(Term::Constant(factor))?;
        self.add(Term::Multiply(term, factor))
    }

    /// `major * factor + minor`.
    fn combine(&mut self, major: Term, factor: u32, minor: Term) -> Option<Term> {
        let (major, minor) = (self.add(major)?, self.add(minor)?);
        Some(Term::Add(self.scale(major, factor)?, minor))
    }

    /// The number of components, if a type is a 32-bit integer or a vector of them.
    pub fn integers_in(&self, ty: TypeId) -> Option<usize> {
        let (scalar, count) = match self.module.ty(ty).kind {
            TypeKind::Scalar(scalar) => (scalar, 1),
            TypeKind::Vector { scalar, count, .. } => (scalar, count as usize),
            _ => return None,
        };
        (scalar.is_integer() && scalar.bits == 32).then_some(count)
    }

    fn integers_of(&self, id: Id) -> Option<usize> {
        self.integers_in(self.module.type_of(id).ok()?)
    }

    /// What is known of a value.
    pub fn of(&mut self, id: Id) -> Components {
        let module = self.module;
        if matches!(module.meaning(id), Meaning::Constant(_))
            && self.integers_of(id).is_some()
            && let Ok(scalars) = module.constant(id)
        {
            return std::array::from_fn(|index| self.add(Term::Constant(*scalars.get(index)? as u32)));
        }
        self.values.get(&id).copied().unwrap_or_default()
    }

    /// Notes the result of an instruction. Only integers are kept.
    pub fn define(&mut self, instruction: &Instruction, value: Components) {
        if value.iter().any(Option::is_some) && self.integers_of(instruction.result).is_some() {
            self.values.insert(instruction.result, value);
        }
    }

    pub fn built_in(&mut self, built_in: BuiltIn) -> Components {
        let size = self.workgroup_size;
        std::array::from_fn(|index| {
            let (axis, length) = (index as u8, *size.get(index)?);
            let term = match built_in {
                BuiltIn::WorkgroupId => Term::WorkgroupId(axis),
                BuiltIn::LocalInvocationId => Term::LocalId(axis),
                BuiltIn::NumWorkgroups => Term::WorkgroupCount(axis),
                BuiltIn::GlobalInvocationId => self.combine(Term::WorkgroupId(axis), length, Term::LocalId(axis))?,
                BuiltIn::LocalInvocationIndex if index == 0 => {
                    let row = self.combine(Term::LocalId(2), size[1], Term::LocalId(1))?;
                    self.combine(row, size[0], Term::LocalId(0))?
                }
                _ => return None,
            };
            self.add(term)
        })
    }

    /// Follows an instruction that touches no memory, if it is one of the few that indices are made with.
    pub fn compute(&mut self, instruction: &Instruction) {
        let value = self.result(instruction).unwrap_or_default();
        self.define(instruction, value);
    }

    fn result(&mut self, instruction: &Instruction) -> Option<Components> {
        self.integers_of(instruction.result)?;
        let operation = match instruction.op {
            Op::IAdd => Term::Add,
            Op::ISub => Term::Subtract,
            Op::IMul => Term::Multiply,
            Op::ShiftLeftLogical => Term::Shift,
            Op::Bitcast | Op::CopyObject => return Some(self.of(instruction.id(0).ok()?)),
            Op::CompositeConstruct => return self.select(instruction.ids(0), 0..4),
            Op::CompositeExtract => {
                return self.select(instruction.ids(0).take(1), instruction.rest(1).iter().copied());
            }
            Op::VectorShuffle => return self.select(instruction.ids(0).take(2), instruction.rest(2).iter().copied()),
            _ => return None,
        };
        let (left, right) = (self.of(instruction.id(0).ok()?), self.of(instruction.id(1).ok()?));
        Some(std::array::from_fn(|index| self.add(operation(left[index]?, right[index]?))))
    }

    /// Some of the components that the `sources` have together.
    fn select(
        &mut self,
        sources: impl Iterator<Item = Id>,
        mut chosen: impl Iterator<Item = u32>,
    ) -> Option<Components> {
        let mut all = Vec::new();
        for source in sources {
            let count = self.integers_of(source)?;
            all.extend(self.of(source).into_iter().take(count));
        }
        Some(std::array::from_fn(|_| *all.get(chosen.next()? as usize)?))
    }
}
