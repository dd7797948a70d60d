//! Reads the text form. It builds the function just as it is written, with none of the emitter's simplifications, and
//! leaves the rules to [`verify`](crate::verify).

use std::str::FromStr;

use rustc_hash::FxHashMap;

use crate::{
    Access, Atomic, Binary, Edge, Fence, Function, Inst, Label, Loop, Node, Op, PARAMS, Region, Slot, StorageClasses,
    Type, Value, Values,
};

/// Text that is no function.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ParseError {
    line: usize,
    cause: String,
}

/// The error is the cause, which gets its line at the top.
type Result<T> = std::result::Result<T, String>;

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> std::result::Result<Function, ParseError> {
        let mut parser = Parser {
            lines: text.lines(),
            line: 0,
            depth: 0,
            function: Function::default(),
            values: FxHashMap::default(),
            labels: FxHashMap::default(),
            slots: FxHashMap::default(),
        };
        match parser.region() {
            Ok((_, None)) => Ok(parser.function),
            Ok((_, Some(_))) => Err(ParseError { line: parser.line, cause: "no region is open".into() }),
            Err(cause) => Err(ParseError { line: parser.line, cause }),
        }
    }
}

/// What is left of a line. Punctuation only helps the eye, except that brackets make a list one word.
#[derive(Clone, Copy)]
struct Words<'a>(&'a str);

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let is_separator = |c: char| c.is_whitespace() || ",:=<{".contains(c);
        let text = self.0.trim_start_matches(is_separator);
        let word;
        (word, self.0) = match text.strip_prefix(['(', '[']) {
            Some(list) => list.split_once([')', ']']).unwrap_or((list, "")),
            None if text.is_empty() => return None,
            None => text.split_at(text.find(|c| is_separator(c) || "([".contains(c)).unwrap_or(text.len())),
        };
        Some(word)
    }
}

impl<'a> Words<'a> {
    fn word(&mut self) -> Result<&'a str> {
        self.next().ok_or_else(|| "the line ends too soon".into())
    }

    fn list(&mut self) -> Result<Words<'a>> {
        self.word().map(Words)
    }

    fn parse<T: FromStr>(&mut self) -> Result<T> {
        parse(self.word()?)
    }

    /// Takes the next word if it is `keyword`.
    fn accept(&mut self, keyword: &str) -> bool {
        let mut rest = *self;
        let is_next = rest.next() == Some(keyword);
        if is_next {
            *self = rest;
        }
        is_next
    }

    /// Takes pairs such as `v1: I32` from the start.
    fn definitions(&mut self) -> Result<Vec<(&'a str, Type)>> {
        let mut definitions = Vec::new();
        while self.clone().next().is_some_and(|word| word.starts_with('v')) {
            definitions.push((self.word()?, self.parse()?));
        }
        Ok(definitions)
    }

    fn access(&mut self) -> Result<Access> {
        let memory = self.parse()?;
        let (count, width) = self.word()?.split_once('x').ok_or("a shape such as 2xW32 is missing")?;
        let (checked, proven) = (self.accept("checked"), self.accept("proven"));
        Ok(Access { memory, width: parse(width)?, count: parse(count)?, checked, proven, displacement: self.parse()? })
    }

    fn atomic(&mut self) -> Result<Atomic> {
        Ok(match self.word()? {
            "Exchange" => Atomic::Exchange,
            "CompareExchange" => Atomic::CompareExchange,
            op => Atomic::Apply(parse(op)?),
        })
    }

    fn fence(&mut self) -> Result<Fence> {
        let (ordering, scope) = (self.parse()?, self.parse()?);
        let storage = self.map(|name| StorageClasses::from_name(name).ok_or_else(|| unexpected(name)));
        Ok(Fence { ordering, scope, storage: storage.collect::<Result<_>>()? })
    }
}

fn unexpected(word: &str) -> String {
    format!("`{word}` makes no sense here")
}

fn parse<T: FromStr>(word: &str) -> Result<T> {
    word.parse().map_err(|_| unexpected(word))
}

/// The operation and type of a value that needs no definition.
fn global(word: &str) -> Option<(Op, Type)> {
    if let Some(index) = word.strip_prefix("param") {
        return index
            .parse()
            .ok()
            .filter(|&index| usize::from(index) < PARAMS)
            .map(|index| (Op::Param(index), Type::I64));
    }
    let (number, is_long) = word.strip_suffix('L').map_or((word, false), |number| (number, true));
    let (integer, float) = if is_long { (Type::I64, Type::F64) } else { (Type::I32, Type::F32) };
    Some(match (number, number.parse::<i64>(), number.strip_prefix("NaN/")) {
        ("lane", ..) => (Op::LaneIndex, Type::I32),
        ("tables", ..) => (Op::Tables, Type::I64),
        ("true" | "false", ..) => (Op::Const((number == "true").into()), Type::Bool),
        (_, Ok(whole), _) => (Op::Const(whole as u64 & integer.bit_mask()), integer),
        (_, _, Some(bits)) => (Op::Const(u64::from_str_radix(bits, 16).ok()?), float),
        _ if is_long => (Op::Const(number.parse::<f64>().ok()?.to_bits()), float),
        _ => (Op::Const(number.parse::<f32>().ok()?.to_bits().into()), float),
    })
}

struct Parser<'a> {
    lines: std::str::Lines<'a>,
    /// The number of the last line that was read.
    line: usize,
    /// The number of regions that are open.
    depth: usize,
    function: Function,
    values: FxHashMap<&'a str, Value>,
    labels: FxHashMap<&'a str, Label>,
    slots: FxHashMap<&'a str, Slot>,
}

impl<'a> Parser<'a> {
    /// Reads nodes into a new region, up to a closing brace or the end of the text. It gives what follows the brace.
    fn region(&mut self) -> Result<(Region, Option<Words<'a>>)> {
        let region = Region(self.function.regions.len() as u32);
        self.function.regions.push(Vec::new());
        self.function.depth = self.function.depth.max(self.depth + 1);
        while let Some(line) = self.lines.next() {
            self.line += 1;
            let mut words = Words(line.split_once("//").map_or(line, |(code, _)| code));
            if words.accept("}") {
                return Ok((region, Some(words)));
            }
            if words.clone().next().is_some() && !self.declaration(words)? {
                let node = self.node(words)?;
                self.function.regions[region.index()].push(node);
            }
        }
        Ok((region, None))
    }

    /// Reads a region that has to be closed.
    fn body(&mut self) -> Result<(Region, Words<'a>)> {
        self.depth += 1;
        let (region, ending) = self.region()?;
        self.depth -= 1;
        Ok((region, ending.ok_or("a closing brace is missing")?))
    }

    /// Gives false for a line that is no declaration.
    fn declaration(&mut self, mut words: Words<'a>) -> Result<bool> {
        match words.word()? {
            "denormals" => self.function.denormals = words.parse()?,
            "flushing" => self.function.flushing = words.parse()?,
            "paired" => self.function.in_step = crate::InStep::Paired,
            "joined" => self.function.in_step = crate::InStep::Joined(words.parse()?),
            "slot" => {
                let (name, slot) = (words.word()?, self.function.add_slot(words.parse()?));
                self.slots.insert(name, slot);
                self.function.unpromoted.extend(words.accept("unpromoted").then_some(slot));
            }
            "table" => {
                for word in words {
                    self.function.tables.push(u32::from_str_radix(word, 16).map_err(|_| unexpected(word))?);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn node(&mut self, mut words: Words<'a>) -> Result<Node> {
        let defined = words.definitions()?;
        Ok(match words.word()? {
            "block" => {
                let label = Label(self.function.labels.len() as u32);
                self.function.labels.push(Values::new());
                self.labels.insert(words.word()?, label);
                // The label's parameters come into scope after the body.
                let (body, _) = self.body()?;
                self.function.labels[label.index()] = self.incoming(&defined)?;
                Node::Block { label, body }
            }
            "if" => Node::If { condition: self.value(words.word()?)?, body: self.body()?.0 },
            "loop" => {
                let (declared, inits) = (words.list()?.definitions()?, self.values(words.list()?)?);
                let params = self.incoming(&declared)?;
                let (body, mut ending) = self.body()?;
                let repeats = ending.accept("again");
                let nexts = if repeats { self.values(ending.list()?)? } else { params.clone() };
                Node::Loop(Box::new(Loop { params, inits, nexts, repeats, body }))
            }
            "subgroups" => {
                let index = self.incoming(&[(words.word()?, Type::I32)])?[0];
                Node::Subgroups { count: words.parse()?, index, body: self.body()?.0 }
            }
            "jump" => {
                let name = words.word()?;
                let label = *self.labels.get(name).ok_or_else(|| format!("`{name}` is not defined"))?;
                let args = self.values(words.list()?)?;
                self.function.edges.push(args);
                Node::Jump { label, edge: Edge(self.function.edges.len() as u32 - 1) }
            }
            name => Node::Inst(self.instruction(&defined, name, words)?),
        })
    }

    fn instruction(&mut self, defined: &[(&'a str, Type)], name: &str, mut words: Words<'a>) -> Result<Value> {
        let mut details = if words.0.starts_with('[') { words.list()? } else { Words("") };
        let op = self.operation(name, &mut details, defined.len())?;
        if op.results() != defined.len() {
            return Err(format!("`{name}` gives {} values", op.results()));
        }
        // The arguments go first, since a constant among them must not come between the results.
        let args = self.values(words)?;
        let first = self.function.add_inst(Inst { op, ty: defined.first().map_or(Type::Bool, |&(_, ty)| ty), args });
        for (n, &(name, ty)) in defined.iter().enumerate() {
            if n > 0 {
                self.function.add_inst(Inst { op: Op::Result(n as u8), ty, args: Values::new() });
            }
            self.define(name, first.result(n))?;
        }
        Ok(first)
    }

    fn operation(&self, name: &str, details: &mut Words, results: usize) -> Result<Op> {
        let slot = |name: &str| self.slots.get(name).copied().ok_or_else(|| format!("`{name}` is not defined"));
        Ok(match name {
            "Fma" => Op::Fma,
            "Select" => Op::Select,
            "Active" => Op::Active,
            "Ballot" => Op::Ballot,
            "Shuffle" => Op::Shuffle,
            "OfPart" => Op::OfPart,
            "Halves" => Op::Halves,
            "Barrier" => Op::Barrier,
            "Save" => Op::Save,
            "Restore" => Op::Restore,
            "QuadSwizzle" => Op::QuadSwizzle([details.parse()?, details.parse()?, details.parse()?, details.parse()?]),
            "Load" => Op::Load(details.access()?),
            "Store" => Op::Store(details.access()?),
            "Atomic" => Op::Atomic(details.atomic()?, details.access()?),
            "Fence" => Op::Fence(details.fence()?),
            "QuadLoad" => Op::QuadLoad(details.parse()?),
            "QuadStore" => Op::QuadStore(details.parse()?, details.parse()?),
            "LoadLocal" => Op::LoadLocal(slot(details.word()?)?),
            "StoreLocal" => Op::StoreLocal(slot(details.word()?)?),
            "Forget" => Op::Forget(slot(details.word()?)?),
            "Call" => Op::Call { uniforms: details.parse()?, outputs: results as u8, effect: details.parse()? },
            _ => parse(name)
                .map(Op::Unary)
                .or_else(|_| parse(name).map(Op::Binary))
                .or_else(|_| parse(name).map(|op| Op::Binary(Binary::Packed(op))))?,
        })
    }

    fn define(&mut self, name: &'a str, value: Value) -> Result<()> {
        self.values.insert(name, value).map_or(Ok(()), |_| Err(format!("`{name}` is defined twice")))
    }

    fn incoming(&mut self, declared: &[(&'a str, Type)]) -> Result<Values> {
        let declare = |&(name, ty): &(&'a str, Type)| {
            let value = self.function.add_inst(Inst { op: Op::Incoming, ty, args: Values::new() });
            self.define(name, value).map(|()| value)
        };
        declared.iter().map(declare).collect()
    }

    fn value(&mut self, word: &'a str) -> Result<Value> {
        if let Some(&value) = self.values.get(word) {
            return Ok(value);
        }
        let (op, ty) = global(word).ok_or_else(|| format!("`{word}` is not defined"))?;
        let value = self.function.add_inst(Inst { op, ty, args: Values::new() });
        self.values.insert(word, value);
        Ok(value)
    }

    fn values(&mut self, words: Words<'a>) -> Result<Values> {
        words.map(|word| self.value(word)).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::Function;

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, message) in [
            ("\nv0: I32 = IAdd v1, 1", "line 2: `v1` is not defined"),
            ("v0: I33 = IAdd lane, 1", "line 1: `I33` makes no sense here"),
            ("v0: I32 = Plus lane, 1", "line 1: `Plus` makes no sense here"),
            ("v0: I32 = Load[Shared 2xW32 +0] param0, 0", "line 1: `Load` gives 2 values"),
            ("v0: Bool = Active\nv0: Bool = Active", "line 2: `v0` is defined twice"),
            ("block L0 {\n  jump L0()", "line 2: a closing brace is missing"),
            ("}", "line 1: no region is open"),
            ("jump L3()", "line 1: `L3` is not defined"),
        ] {
            assert_eq!(text.parse::<Function>().unwrap_err().to_string(), message);
        }
    }
}
