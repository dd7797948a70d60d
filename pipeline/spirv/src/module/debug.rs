//! The names and source positions in a module. Only reports need them, so they are read on demand.

use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};
use rustc_hash::FxHashMap;
use swrast_settings::finding::Location;

use super::{Id, Instruction, Module, binary};
use crate::error::Result;

#[derive(Default)]
pub struct DebugInfo {
    /// The text of each `OpString` and `DebugSource`, and the name of each id that has one.
    texts: FxHashMap<Id, String>,
    /// Where each source line begins or ends, in order: a word of the module, and the position from there on.
    lines: Vec<(u32, Option<Position>)>,
}

/// A [`Location`] whose file is an id, and whose column is 0 if it is not known.
#[derive(Clone, Copy)]
struct Position {
    file: Id,
    line: u32,
    column: u32,
}

impl DebugInfo {
    pub fn read(module: &Module) -> Result<Self> {
        let (mut info, mut debug_set) = (Self::default(), None);
        binary::for_each(module.words, binary::HEADER_WORDS..module.words.len() as u32, |instruction| {
            match instruction.op {
                Op::String => drop(info.texts.insert(instruction.result, instruction.string(0)?.0)),
                Op::Name => drop(info.texts.insert(instruction.id(0)?, instruction.string(1)?.0)),
                Op::Line => {
                    let (file, line, column) = (instruction.id(0)?, instruction.word(1)?, instruction.word(2)?);
                    info.lines.push((instruction.position, Some(Position { file, line, column })));
                }
                Op::NoLine | Op::FunctionEnd => info.lines.push((instruction.position, None)),
                Op::ExtInstImport if instruction.string(0)?.0 == "NonSemantic.Shader.DebugInfo.100" => {
                    debug_set = Some(instruction.result);
                }
                Op::ExtInst if Some(instruction.id(0)?) == debug_set => info.read_extended(module, instruction)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(info)
    }

    fn read_extended(&mut self, module: &Module, instruction: &Instruction) -> Result<()> {
        match DebugOp::from_u32(instruction.word(1)?) {
            Some(DebugOp::DebugSource | DebugOp::DebugLocalVariable) => {
                self.copy_text(module, instruction.id(2)?, instruction.result)?;
            }
            // Some compilers name a local variable in this way alone.
            Some(DebugOp::DebugDeclare) if self.text(instruction.id(3)?).is_none() => {
                self.copy_text(module, instruction.id(2)?, instruction.id(3)?)?;
            }
            Some(DebugOp::DebugLine) => {
                let number = |operand| module.constant_integer(instruction.id(operand)?).map(|number| number as u32);
                let position = Position { file: instruction.id(2)?, line: number(3)?, column: number(5)? };
                self.lines.push((instruction.position, Some(position)));
            }
            Some(DebugOp::DebugNoLine) => self.lines.push((instruction.position, None)),
            _ => {}
        }
        Ok(())
    }

    fn copy_text(&mut self, module: &Module, from: Id, to: Id) -> Result<()> {
        let text = self.text(from).unwrap_or_default().to_owned();
        module.spend(text.len())?;
        self.texts.insert(to, text);
        Ok(())
    }

    /// The name of an id, unless it is missing or empty.
    pub fn text(&self, id: Id) -> Option<&str> {
        self.texts.get(&id).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// Whether the instruction at a word directly follows one that gives a line.
    pub fn begins_line(&self, module: &Module, position: u32) -> Result<bool> {
        let latest = self.lines[..self.lines.partition_point(|&(start, _)| start <= position)].last();
        latest.map_or(Ok(false), |&(start, _)| Ok(Instruction::decode(module.words, start)?.end == position))
    }

    /// The first of some words at which a line begins.
    pub fn first_line_in(&self, words: std::ops::Range<u32>) -> Option<u32> {
        let &(start, position) = self.lines.get(self.lines.partition_point(|&(start, _)| start < words.start))?;
        (start < words.end && position.is_some()).then_some(start)
    }

    /// Where the instruction at a word comes from.
    pub fn location(&self, position: u32) -> Option<Location> {
        let Position { file, line, column } =
            self.lines[..self.lines.partition_point(|&(start, _)| start <= position)].last()?.1?;
        let file = self.text(file).unwrap_or("<source>").replace(char::is_control, " ");
        Some(Location { file, line, column: (column != 0).then_some(column) })
    }
}
