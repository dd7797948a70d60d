//! The sources of undefined values in a module, and the words by which a report names each.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashMap;
use swrast_ir::{Builder, Value};

use crate::error::Result;
use crate::module::{Id, Instruction, Meaning, binary};
use crate::policy::Storage;
use crate::report::text_table;
use crate::translate::Translator;

/// The most characters in the description of a variable.
const MAX_DESCRIPTION: usize = 200;

/// An origin is the byte offset of its text in a table that is kept with the code. None is zero.
#[derive(Default)]
pub struct Origins {
    table: Option<Value>,
    pub undef: u32,
    pub inactive_lane: u32,
    pub missing_lane: u32,
    variables: FxHashMap<Id, u32>,
    /// For the constants that hold an `OpUndef`, a pattern that repeats and says which scalars come from one.
    constants: FxHashMap<Id, Vec<bool>>,
}

impl Origins {
    /// The origin of what a variable holds before it is set.
    pub fn of_variable(&self, id: Id) -> u32 {
        self.variables.get(&id).copied().unwrap_or(self.undef)
    }

    pub fn undefined_scalars(&self, constant: Id) -> Option<impl Iterator<Item = bool>> {
        self.constants.get(&constant).map(|pattern| pattern.iter().copied().cycle())
    }

    /// The address of the zero-terminated text of an origin.
    pub fn address(&self, b: &Builder, origin: Value) -> Value {
        b.address(self.table.expect("only a shader that is tracked has origins"), origin)
    }
}

impl Translator<'_> {
    pub(super) fn list_origins(&self) -> Result<Origins> {
        let module = self.module;
        let mut texts = String::from("\0");
        let mut add = |text: &str| {
            let origin = texts.len() as u32;
            texts.extend([text, "\0"]);
            origin
        };
        let mut origins = Origins {
            undef: add("an OpUndef"),
            inactive_lane: add("the value of an inactive invocation"),
            missing_lane: add("the value of an invocation beyond the subgroup"),
            ..Origins::default()
        };
        let parameters = self.parameters_of_temporaries()?;
        binary::for_each(module.words, binary::HEADER_WORDS..module.words.len() as u32, |instruction| {
            if instruction.op != Op::Variable {
                return self.note_undefs(&mut origins.constants, instruction);
            }
            let cause = match instruction.enumerant(0, StorageClass::from_u32)? {
                StorageClass::Function | StorageClass::Private | StorageClass::Workgroup => "which was never set",
                StorageClass::Output => "which was not set",
                StorageClass::Input => "which the stage before did not set",
                _ => return Ok(()),
            };
            let named = parameters.get(&instruction.result).copied().unwrap_or(instruction.result);
            let mut description: String =
                self.describe(named, Storage::Invocation).chars().take(MAX_DESCRIPTION).collect();
            // With no name, the id finds the variable in a disassembly.
            if !description.contains('"') {
                description += &format!(" %{}", named.0);
            }
            origins.variables.insert(instruction.result, add(&format!("{description}, {cause}")));
            Ok(())
        })?;
        Ok(Origins { table: Some(text_table(self.b, &texts)), ..origins })
    }

    fn note_undefs(&self, constants: &mut FxHashMap<Id, Vec<bool>>, instruction: &Instruction) -> Result<()> {
        let module = self.module;
        let pattern = match instruction.op {
            // A handle stays a constant, by which the instruction that uses it is refused.
            Op::Undef if !module.ty(module.type_id(instruction.result_type)?).holds_handles => vec![true],
            Op::ConstantComposite | Op::SpecConstantComposite
                if instruction.ids(0).any(|part| constants.contains_key(&part)) =>
            {
                let mut pattern = Vec::new();
                for part in instruction.ids(0) {
                    let scalars = module.constant(part)?.len();
                    pattern
                        .extend(constants.get(&part).map_or(&[false][..], Vec::as_slice).iter().cycle().take(scalars));
                }
                pattern
            }
            _ => return Ok(()),
        };
        constants.insert(instruction.result, pattern);
        Ok(())
    }

    /// Compilers pass an `out` parameter in a temporary that has no name of the author's. It goes by the parameter's.
    fn parameters_of_temporaries(&self) -> Result<FxHashMap<Id, Id>> {
        let module = self.module;
        let is_temporary = |id| {
            matches!(module.meaning(id), Meaning::PointerInto(variable) if variable == id)
                && self.debug_info.and_then(|info| info.text(id)).is_none_or(|name| name == "param")
        };
        let mut parameters = FxHashMap::default();
        for (function, _) in module.functions.iter().zip(&self.analysis.flows).filter(|(_, flow)| flow.is_some()) {
            for &position in &function.calls {
                let call = Instruction::decode(module.words, position)?;
                let callee = &module.functions[module.function_index(call.id(0)?)?];
                let pairs = call.ids(1).zip(callee.parameters.iter().copied());
                parameters.extend(pairs.filter(|&(argument, _)| is_temporary(argument)));
            }
        }
        Ok(parameters)
    }
}
