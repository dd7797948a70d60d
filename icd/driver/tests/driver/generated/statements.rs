//! Random expressions and control flow, for any stage.

use std::collections::HashMap;

use fastrand::Rng;
use rspirv::spirv::{GroupOperation, Op, Scope, StorageClass, Word};

use super::memory::{Cell, Holder, Variable};
use super::resources::{Path, pushed};
use super::writer::{Exits, Writer};

/// What one shader is made of. Each optimisation needs a shader that does without some things, so each is often off.
pub struct Style {
    pub paths: Vec<Path>,
    pub atomics: bool,
    pub poison: bool,
    /// Whether it has a loop that keeps the CPU waiting, for which subgroups are paired.
    pub newton: bool,
    pub subgroups: bool,
    pub returns: bool,
}

impl Style {
    pub fn new(rng: &mut Rng) -> Self {
        use Path::*;
        let paths = [Writable, AlsoWritable, ReadOnly, Uniform, Texels, Address];
        Self {
            paths: paths.into_iter().filter(|_| rng.u8(0..5) < 2).collect(),
            atomics: rng.u8(0..5) < 2,
            poison: rng.u8(0..3) == 0,
            newton: rng.bool(),
            subgroups: false,
            returns: false,
        }
    }
}

/// The numbers of an invocation.
#[derive(Clone, Copy)]
pub struct Ids {
    pub global: Word,
    pub local: Word,
    pub group: Word,
    /// The global number of another invocation of the workgroup.
    pub neighbour: Word,
}

/// Writes one shader.
pub struct Author {
    pub w: Writer,
    pub rng: Rng,
    pub style: Style,
    pub ids: Ids,
    pub cells: Vec<Cell>,
    /// The global number of the invocation that owns the dispatch's cells, and the local number for a workgroup's.
    pub owners: [u32; 2],
    /// The holders whose owner is the only invocation that runs here.
    pub alone_in: Vec<Holder>,
    pub variables: HashMap<Variable, Word>,
    /// Integers, and an array of four, on which everything else works.
    locals: [Word; 3],
    array: Word,
    /// The counters of the open loops, each with its exits if invocations may take them.
    loops: Vec<(Word, Option<Exits>)>,
}

impl Author {
    pub fn new(mut w: Writer, mut rng: Rng, style: Style, ids: Ids) -> Self {
        let locals = [ids.global, ids.local, w.number(rng.u32(..))].map(|start| {
            let variable = w.variable(StorageClass::Function, w.uint);
            w.store(variable, start);
            variable
        });
        let ty = w.array(w.uint, 4);
        let (array, start) =
            (w.variable(StorageClass::Function, ty), w.op(Op::CompositeConstruct, ty, &[ids.group; 4]));
        w.store(array, start);
        let (cells, alone_in, variables, loops) = Default::default();
        Self { w, rng, style, ids, cells, owners: [0; 2], alone_in, variables, locals, array, loops }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A number that depends on all that the invocation has worked out.
    pub fn result(&mut self) -> Word {
        let values = self.locals.map(|variable| self.w.load(self.w.uint, variable));
        values.into_iter().reduce(|all, value| self.w.flatten(all, 0x9e37_79b1, value)).unwrap()
    }

    /// Makes a value count towards the result.
    pub fn mix_in(&mut self, value: Word) {
        let variable = self.pick(&{ self.locals });
        let old = self.w.load(self.w.uint, variable);
        let new = self.w.flatten(old, 31, value);
        self.w.store(variable, new);
    }

    pub fn expression(&mut self, depth: u32) -> Word {
        let uint = self.w.uint;
        match self.rng.u8(0..if depth == 0 { 7 } else { 14 }) {
            0 => self.w.number(self.rng.u32(0..40)),
            1 => self.w.pushed(pushed::ANY),
            2 => self.pick(&[self.ids.global, self.ids.local, self.ids.group]),
            3 if let Some(&(counter, _)) = self.loops.last() => self.w.load(uint, counter),
            3..7 => {
                let variable = self.pick(&{ self.locals });
                self.w.load(uint, variable)
            }
            7..10 => self.read_something(),
            10 => {
                let pointer = self.array_element(depth - 1);
                self.w.load(uint, pointer)
            }
            _ => {
                let operands = [self.expression(depth - 1), self.expression(depth - 1)];
                let op = self.pick(&[Op::IAdd, Op::ISub, Op::IMul, Op::BitwiseXor]);
                self.w.op(op, uint, &operands)
            }
        }
    }

    fn array_element(&mut self, depth: u32) -> Word {
        let any = self.expression(depth);
        let index = self.w.with(Op::BitwiseAnd, any, 3);
        self.w.element(StorageClass::Function, self.array, &[index])
    }

    /// A condition that splits lanes, or whole subgroups, or nothing.
    pub fn condition(&mut self) -> Word {
        let (value, bit) = match self.rng.u8(0..3) {
            0 => (self.ids.local, self.pick(&[1, 4, 8, 16])),
            _ => (self.expression(1), 1 << self.rng.u32(0..5)),
        };
        let (masked, op) = (self.w.with(Op::BitwiseAnd, value, bit), self.pick(&[Op::IEqual, Op::INotEqual]));
        self.w.test(op, masked, 0)
    }

    /// Writes a few statements, with control flow up to this depth.
    pub fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(2..5) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        match self.rng.u8(0..if depth == 0 { 13 } else { 22 }) {
            0..4 => {
                // A read straight after a write is what reordering would spoil.
                self.write_something();
                let value = self.read_something();
                self.mix_in(value);
            }
            4..7 if self.style.atomics => self.change_something().into_iter().for_each(|old| self.mix_in(old)),
            7..9 if self.style.poison => self.read_beside_poison(),
            9 => {
                let (pointer, value) = (self.array_element(0), self.expression(1));
                self.w.store(pointer, value);
            }
            10 if self.style.subgroups => {
                let (scope, value) = (self.w.number(Scope::Subgroup as u32), self.expression(0));
                let sum =
                    self.w.b.group_non_uniform_i_add(self.w.uint, None, scope, GroupOperation::Reduce, value, None);
                self.mix_in(sum.unwrap());
            }
            11 => self.leave(),
            13..15 => {
                let condition = self.condition();
                let [otherwise, merge] = self.w.begin_if(condition);
                self.statements(depth - 1);
                self.w.go_on(merge, otherwise);
                if self.rng.bool() {
                    self.statement(depth - 1);
                }
                self.w.go_on(merge, merge);
            }
            15..17 => {
                let any = self.expression(0);
                let counts = [self.w.pushed(pushed::FEW), self.w.number(2), self.w.with(Op::BitwiseAnd, any, 3)];
                let count = self.pick(&counts);
                self.repeat(count, true, |author| author.statements(depth - 1));
            }
            17..22 if self.alone_in.is_empty() && self.cells.iter().any(|cell| cell.holder == Holder::Group) => {
                self.as_owner(depth - 1)
            }
            _ => {
                let value = self.expression(2);
                self.mix_in(value);
            }
        }
    }

    /// Lets some invocations break, continue or return.
    fn leave(&mut self) {
        let (condition, exits) = (self.condition(), self.loops.last().and_then(|&(_, exits)| exits));
        if let Some(exits) = exits {
            let target = self.pick(&[exits.merge, exits.next]);
            self.w.jump_if(condition, target);
        } else if self.style.returns {
            let arms = self.w.begin_if(condition);
            self.w.b.ret().unwrap();
            self.w.end_if(arms);
        }
    }

    /// Writes statements for the one invocation that owns the dispatch's cells, or a workgroup's.
    fn as_owner(&mut self, depth: u32) {
        let (id, owner, holders) = match self.rng.bool() {
            true => (self.ids.global, self.owners[0], vec![Holder::Dispatch]),
            false => (self.ids.local, self.owners[1], vec![Holder::Group, Holder::Shared]),
        };
        let is_owner = self.w.test(Op::IEqual, id, owner);
        let arms = self.w.begin_if(is_owner);
        self.alone_in = holders;
        self.statements(depth);
        self.alone_in.clear();
        self.w.end_if(arms);
    }

    /// A counted loop, with its test at the top as compilers write it.
    pub fn repeat(&mut self, count: Word, may_be_left: bool, body: impl FnOnce(&mut Self)) {
        let (counter, zero) = (self.w.variable(StorageClass::Function, self.w.uint), self.w.number(0));
        self.w.store(counter, zero);
        let open @ (_, exits) = self.w.begin_loop();
        let done = self.w.load(self.w.uint, counter);
        let is_over = self.w.op(Op::UGreaterThanEqual, self.w.boolean, &[done, count]);
        self.w.jump_if(is_over, exits.merge);
        let next = self.w.with(Op::IAdd, done, 1);
        self.w.store(counter, next);
        self.loops.push((counter, may_be_left.then_some(exits)));
        body(self);
        self.loops.pop();
        self.w.end_loop(open);
    }

    /// A square root by Newton's method, if the style has one.
    pub fn newton(&mut self) {
        if !self.style.newton {
            return;
        }
        let (float, any) = (self.w.float, self.expression(1));
        let positive = self.w.with(Op::BitwiseOr, any, 1);
        let (square, root) =
            (self.w.op(Op::ConvertUToF, float, &[positive]), self.w.variable(StorageClass::Function, float));
        self.w.store(root, square);
        let (few, half) = (self.w.pushed(pushed::FEW), self.w.real(0.5));
        self.repeat(few, false, |Self { w, .. }| {
            let guess = (0..5).fold(w.load(float, root), |guess, _| {
                let quotient = w.op(Op::FDiv, float, &[square, guess]);
                let sum = w.op(Op::FAdd, float, &[guess, quotient]);
                w.op(Op::FMul, float, &[sum, half])
            });
            w.store(root, guess);
        });
        let root = self.w.load(float, root);
        let bits = self.w.op(Op::Bitcast, self.w.uint, &[root]);
        self.mix_in(bits);
    }
}
