//! Gives NaNs their right bits where a program can see them, and nowhere else.
//!
//! A CPU's arithmetic passes on the payload of one of its operands, and which one depends on the instruction and on
//! the order of its registers. Such a result is *loose*: it is NaN just where it should be, but not the canonical one.
//! Further arithmetic cannot tell, so loose values stay as they are until they are stored, cast to bits or given to a
//! helper. There a comparison and a select put them right.
//!
//! That must not touch a *foreign* NaN, whose bits came from memory or a constant and have to be kept. Where loose and
//! foreign values merge, and the bits of the merged value are seen, the loose ones are put right before the merge.
//! A loop that starts from a foreign value and goes on with loose ones would pay for that in every iteration, so it
//! carries a flag instead, which says whether it has repeated.

use rustc_hash::FxHashMap;

use super::moves::{gives_half, is_origin, moved_operands, takes_half};
use super::{Editor, Moves};
use crate::{Access, Atomic, Function, Inst, Loop, Node, Op, Region, Type, Unary, Value, Width};

pub(super) fn canonicalize_where_seen(function: &mut Function) {
    let moves = Moves::new(function);
    let loose = moves.spread(|value| function.inst(value).op.is_float_arithmetic() && !function.is_never_nan(value));
    let foreign = moves.spread(|value| {
        let inst = function.inst(value);
        match inst.op {
            // The canonical NaN with its sign flipped is not canonical.
            Op::Unary(Unary::FNeg) => !function.is_never_nan(value),
            Op::Const(bits) => inst.as_float().is_some_and(f64::is_nan) && bits != inst.ty.canonical_nan(),
            op => is_origin(function, value) && !op.is_float_arithmetic() && !op.converts_integer(),
        }
    });
    let seen = vec![false; function.value_count()];
    let mut nans = Nans { loose, foreign, seen, loose_after_first: FxHashMap::default() };
    nans.find_seen(function, &moves);
    nans.rewrite(function, Function::BODY);
}

/// Whether an instruction shows the bits of its float operands.
fn shows_bits(op: Op) -> bool {
    match op {
        Op::Atomic(atomic, _) => !matches!(atomic, Atomic::Apply(_)),
        Op::Unary(Unary::Bitcast) | Op::Store(_) | Op::QuadStore(..) | Op::StoreLocal(_) | Op::Call { .. } => true,
        _ => false,
    }
}

/// Facts about each value.
struct Nans {
    loose: Vec<bool>,
    foreign: Vec<bool>,
    /// Whether a program can see its bits.
    seen: Vec<bool>,
    /// The parameters of loops that are foreign in the first iteration alone, each with its loop's flag once that exists.
    loose_after_first: FxHashMap<Value, Option<Value>>,
}

impl Nans {
    /// Whether any NaN that it holds should be the canonical one, and may not be.
    fn is_only_loose(&self, value: Value) -> bool {
        self.loose[value.index()] && !self.foreign[value.index()]
    }

    /// Whether a value has to be made from exact operands, since it cannot be put right where it is seen.
    fn needs_exact_sources(&self, function: &Function, value: Value) -> bool {
        self.seen[value.index()] && (!self.is_only_loose(value) || gives_half(function.inst(value).op))
    }

    fn find_seen(&mut self, function: &Function, moves: &Moves) {
        let (mut work, mut starts) = (Vec::<Value>::new(), FxHashMap::default());
        let is_half = |arg: &&Value| gives_half(function.inst(**arg).op);
        function.walk(Function::BODY, &mut |node| {
            let op = if let Node::Inst(value) = node { Some(function.inst(*value).op) } else { None };
            let uses = function.uses(node);
            if op.is_some_and(shows_bits) {
                work.extend(uses.iter().filter(|&&arg| function.ty(arg).is_float()));
            }
            // A half float is an integer, so any use but the way back shows its bits.
            if !op.is_some_and(takes_half) {
                work.extend(uses.iter().filter(is_half));
            }
            if let Node::Loop(inner) = node {
                work.extend(inner.nexts.iter().filter(is_half));
                for ((&param, &init), &next) in inner.params.iter().zip(&inner.inits).zip(&inner.nexts) {
                    if self.foreign[param.index()] && self.is_only_loose(next) {
                        starts.insert(param, init);
                    }
                }
            }
        });
        while let Some(value) = work.pop() {
            if std::mem::replace(&mut self.seen[value.index()], true) || !self.needs_exact_sources(function, value) {
                continue;
            }
            if let Some(&init) = starts.get(&value) {
                self.loose_after_first.insert(value, None);
                work.push(init);
            } else {
                work.extend(moves.sources(value));
            }
        }
    }

    /// `value` with the bits that the IR's rules give it.
    fn exact(&self, editor: &mut Editor, value: Value) -> Value {
        let (ty, has_repeated) = (editor.function.ty(value), self.loose_after_first.get(&value).copied().flatten());
        if !ty.is_float() || !(self.is_only_loose(value) || has_repeated.is_some()) {
            return value;
        }
        // This way round, the select can read the constant straight from memory.
        let (is_nan, nan) = (editor.unary(Unary::IsNan, Type::Bool, value), editor.constant(ty, ty.canonical_nan()));
        let canonical = editor.select(is_nan, nan, value);
        has_repeated.map_or(canonical, |flag| editor.select(flag, canonical, value))
    }

    fn rewrite(&mut self, function: &mut Function, region: Region) {
        let old = std::mem::take(&mut function.regions[region.index()]);
        let mut nodes = Vec::with_capacity(old.len());
        for mut node in old {
            let mut editor = Editor { function, nodes: &mut nodes };
            match &mut node {
                Node::Inst(value) => self.instruction(&mut editor, *value),
                Node::Jump { label, edge } => {
                    for n in 0..editor.function.params(*label).len() {
                        if self.needs_exact_sources(editor.function, editor.function.params(*label)[n]) {
                            let arg = editor.function.args(*edge)[n];
                            editor.function.edges[edge.0 as usize][n] = self.exact(&mut editor, arg);
                        }
                    }
                }
                Node::Loop(inner) => self.repeat(&mut editor, inner),
                Node::Block { body, .. } | Node::If { body, .. } | Node::Subgroups { body, .. } => {
                    self.rewrite(function, *body)
                }
            }
            nodes.push(node);
        }
        function.regions[region.index()] = nodes;
    }

    fn instruction(&self, editor: &mut Editor, value: Value) {
        let inst = editor.function.inst(value);
        let (op, is_exact) = (inst.op, self.needs_exact_sources(editor.function, value));
        let shown = match op {
            _ if shows_bits(op) => 0..inst.args.len(),
            _ if is_exact => moved_operands(editor.function, value),
            _ => 0..0,
        };
        for n in shown {
            let arg = editor.function.inst(value).args[n];
            editor.function.insts[value.index()].args[n] = self.exact(editor, arg);
        }
        // A store can take the float itself, whose bits then need no place of their own to wait in.
        if let Op::Store(access @ Access { count: 1, width: Width::W32, .. }) = op {
            let bits = editor.function.inst(editor.function.inst(value).args[access.data()]);
            if bits.op == Op::Unary(Unary::Bitcast) && bits.ty == Type::I32 {
                editor.function.insts[value.index()].args[access.data()] = bits.args[0];
            }
        }
        // Only a foreign NaN can signal. Where none is seen, the CPU's conversions will do.
        let may_signal = is_exact && self.foreign[value.index()];
        let plain = match op {
            Op::Unary(Unary::WidenHalf) if may_signal => return editor.widen_exactly(value),
            Op::Unary(Unary::NarrowHalf) if may_signal => return editor.narrow_exactly(value),
            Op::Unary(Unary::WidenHalf) => Unary::HalfToFloat,
            Op::Unary(Unary::NarrowHalf) => Unary::FloatToHalf,
            Op::Unary(Unary::NumberBits) => Unary::Bitcast,
            _ => return,
        };
        editor.function.insts[value.index()].op = Op::Unary(plain);
    }

    fn repeat(&mut self, editor: &mut Editor, inner: &mut Loop) {
        let is_exact = |&n: &usize| self.needs_exact_sources(editor.function, inner.params[n]);
        let exact: Vec<usize> = (0..inner.params.len()).filter(is_exact).collect();
        for &n in &exact {
            inner.inits[n] = self.exact(editor, inner.inits[n]);
        }
        let (flagged, unflagged): (Vec<usize>, Vec<usize>) =
            exact.into_iter().partition(|&n| self.loose_after_first.contains_key(&inner.params[n]));
        if !flagged.is_empty() {
            let flag = editor.function.add_inst(Inst { op: Op::Incoming, ty: Type::Bool, args: Default::default() });
            self.loose_after_first.extend(flagged.into_iter().map(|n| (inner.params[n], Some(flag))));
            inner.params.push(flag);
            inner.inits.push(editor.constant(Type::Bool, 0));
            inner.nexts.push(editor.constant(Type::Bool, 1));
        }
        self.rewrite(editor.function, inner.body);
        if inner.repeats {
            let mut nodes = std::mem::take(&mut editor.function.regions[inner.body.index()]);
            let mut end = Editor { function: editor.function, nodes: &mut nodes };
            for n in unflagged {
                inner.nexts[n] = self.exact(&mut end, inner.nexts[n]);
            }
            editor.function.regions[inner.body.index()] = nodes;
        }
    }
}
