//! Splits the words of a module into instructions without copying them, guided by rspirv's grammar.

use once_cell::race::OnceBox;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MAGIC_NUMBER, Op};

use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limit;

/// The number of words before the first instruction.
pub const HEADER_WORDS: u32 = 5;

/// A SPIR-V id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(pub u32);

impl Id {
    /// Stands for the result or result type of an instruction that has none. No definition has this id.
    pub const NONE: Self = Self(0);
    /// Stands for the pointee of an untyped pointer. It is above any bound.
    pub const UNTYPED: Self = Self(u32::MAX);
}

/// Which of the two leading operands an instruction has.
#[derive(Clone, Copy, Default)]
struct Shape {
    result_type: bool,
    result: bool,
}

/// rspirv looks opcodes up by linear search, which would dominate the time to read a module.
fn shapes() -> &'static [Shape] {
    static SHAPES: OnceBox<Vec<Shape>> = OnceBox::new();
    SHAPES.get_or_init(|| Box::new(shapes_from_grammar()))
}

fn shapes_from_grammar() -> Vec<Shape> {
    let mut shapes = Vec::new();
    for grammar in INSTRUCTION_TABLE.iter() {
        let opcode = grammar.opcode as usize;
        if shapes.len() <= opcode {
            shapes.resize(opcode + 1, Shape::default());
        }
        let has = |kind| grammar.operands.iter().take(2).any(|operand| operand.kind == kind);
        shapes[opcode] = Shape { result_type: has(OperandKind::IdResultType), result: has(OperandKind::IdResult) };
    }
    shapes
}

/// Checks the header and returns the id bound.
pub fn read_header(words: &[u32]) -> Result<u32> {
    Limit::ModuleWords.check(words.len() as u64)?;
    let &[magic, version, _generator, bound, _schema, ..] = words else { return Err(ErrorKind::Truncated.into()) };
    if magic != MAGIC_NUMBER {
        return Err(Error::malformed("the magic number is wrong"));
    }
    let [_, major, minor, _] = version.to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(Error::unsupported(format!("version {major}.{minor}")));
    }
    Limit::IdBound.check(bound.into())?;
    Ok(bound)
}

/// A sparse image instruction has the operands and the effects of its plain form. Only the type of its result tells them
/// apart, so nothing but the code that defines that has to know of both.
fn without_residency(op: Op) -> Op {
    match op {
        Op::ImageSparseSampleImplicitLod => Op::ImageSampleImplicitLod,
        Op::ImageSparseSampleExplicitLod => Op::ImageSampleExplicitLod,
        Op::ImageSparseSampleDrefImplicitLod => Op::ImageSampleDrefImplicitLod,
        Op::ImageSparseSampleDrefExplicitLod => Op::ImageSampleDrefExplicitLod,
        Op::ImageSparseFetch => Op::ImageFetch,
        Op::ImageSparseGather => Op::ImageGather,
        Op::ImageSparseDrefGather => Op::ImageDrefGather,
        Op::ImageSparseRead => Op::ImageRead,
        other => other,
    }
}

/// One instruction, borrowed from its module.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub op: Op,
    /// The index of the first word.
    pub position: u32,
    /// The index of the word after the last.
    pub end: u32,
    pub result_type: Id,
    pub result: Id,
    /// The words after the result type and result.
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// Decodes the instruction that starts at word `position`.
    pub fn decode(words: &'a [u32], position: u32) -> Result<Self> {
        let &first = words.get(position as usize).ok_or(ErrorKind::Truncated)?;
        let place = Place { opcode: first as u16, word: position };
        let end = position + (first >> 16);
        if end == position {
            return Err(Error::malformed("the word count is zero").at(place));
        }
        let body = words.get(position as usize + 1..end as usize);
        let mut operands = body.ok_or_else(|| Error::from(ErrorKind::Truncated).at(place))?;
        let op = Op::from_u32(first & 0xffff).ok_or_else(|| Error::unsupported("this instruction").at(place))?;
        let shape = shapes().get(op as usize).copied().unwrap_or_default();
        let mut take = |present: bool| match present {
            true => operands.split_off_first().map(|&id| Id(id)).ok_or_else(|| missing_operand().at(place)),
            false => Ok(Id::NONE),
        };
        let (result_type, result) = (take(shape.result_type)?, take(shape.result)?);
        if shape.result && result == Id::NONE {
            return Err(Error::malformed("the result id is zero").at(place));
        }
        Ok(Self { op: without_residency(op), position, end, result_type, result, operands })
    }

    pub fn place(&self) -> Place {
        Place { opcode: self.op as u16, word: self.position }
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(missing_operand)
    }

    pub fn id(&self, index: usize) -> Result<Id> {
        self.word(index).map(Id)
    }

    /// The operands from `index` on.
    pub fn rest(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The operands from `index` on, as ids.
    pub fn ids(&self, index: usize) -> impl ExactSizeIterator<Item = Id> + use<'a> {
        self.rest(index).iter().copied().map(Id)
    }

    /// The operand at `index` as a member of one of SPIR-V's enumerations.
    pub fn enumerant<T>(&self, index: usize, from_word: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        from_word(word).ok_or_else(|| Error::unsupported(format!("enumerant {word}")))
    }

    /// The string at `index`, and the index of the operand after it.
    pub fn string(&self, index: usize) -> Result<(String, usize)> {
        let words = self.rest(index);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        if bytes.len() == words.len() * 4 {
            return Err(Error::malformed("a string has no terminator"));
        }
        Ok((String::from_utf8_lossy(&bytes).into_owned(), index + bytes.len() / 4 + 1))
    }

    /// This instruction without its first `count` operands.
    pub fn skip(&self, count: usize) -> Self {
        Self { operands: self.rest(count), ..*self }
    }
}

#[cold]
fn missing_operand() -> Error {
    Error::malformed("an operand is missing")
}

/// Runs `visit` on each instruction in `range`, and blames it for any error.
pub fn for_each<'a>(
    words: &'a [u32],
    range: std::ops::Range<u32>,
    mut visit: impl FnMut(&Instruction<'a>) -> Result<()>,
) -> Result<()> {
    let mut position = range.start;
    while position < range.end {
        let instruction = Instruction::decode(words, position)?;
        visit(&instruction).map_err(|error| error.at(instruction.place()))?;
        position = instruction.end;
    }
    Ok(())
}
