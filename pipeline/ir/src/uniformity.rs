//! Finds what is the same in all lanes, what is linear in the lane index, and where lanes part.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::{Binary, Function, InStep, Inst, LANES, Label, Loop, Node, Op, Region, Type, Unary, Value, Values};

/// The sweeps that real shaders need. A fact crosses one loop's back edge in each, so after them a fact that weakens is
/// followed to its users at once.
const PLAIN_SWEEPS: u32 = 4;
/// After these, whatever a loop carries is taken to vary, which leaves nothing to cross a back edge.
const HOPEFUL_SWEEPS: u32 = 24;

/// How a value differs between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Not at all.
    Uniform,
    /// An `I32` that grows by this much from each lane to the next, wrapping.
    Affine(i32),
    /// In any way.
    Varying,
}

impl Class {
    /// The step from lane to lane, if there is one.
    pub fn stride(self) -> Option<i32> {
        match self {
            Class::Uniform => Some(0),
            Class::Affine(stride) => Some(stride),
            Class::Varying => None,
        }
    }

    fn from_stride(stride: Option<i32>) -> Class {
        match stride {
            Some(0) => Class::Uniform,
            Some(stride) => Class::Affine(stride),
            None => Class::Varying,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Fact {
    class: Class,
    /// The number of low bits that are zero in lane 0, up to [`MAX_ZEROS`].
    zeros: u8,
}

const MAX_ZEROS: u8 = 8;
const LANE_BITS: u8 = LANES.trailing_zeros() as u8;
const UNIFORM: Fact = Fact { class: Class::Uniform, zeros: 0 };
const VARYING: Fact = Fact { class: Class::Varying, zeros: 0 };

impl Fact {
    fn join(self, other: Fact) -> Fact {
        if self.class == other.class { Fact { zeros: self.zeros.min(other.zeros), ..self } } else { VARYING }
    }

    /// Whether the low three bits are the lane index and the others are uniform.
    fn is_lane_numbered(self) -> bool {
        self.class == Class::Affine(1) && self.zeros >= LANE_BITS
    }

    fn is_whole_subgroups(self) -> bool {
        self.class == Class::Uniform && self.zeros >= LANE_BITS
    }
}

/// The classes of a function's values and the divergence of its blocks.
///
/// Lanes *wait* at a label when they jump there while other lanes still have work to do inside the block.
/// In lane 0, a value that is not varying equals its operation applied to lane 0 of its arguments.
pub struct Uniformity {
    facts: Vec<Option<Fact>>,
    /// For each label, the position from which lanes may be waiting there.
    waiting_from: Vec<Option<u32>>,
    /// For each region, whether lanes may leave it early, so that fewer reach its end than entered it.
    leaks: Vec<bool>,
}

struct Frame {
    start: u32,
    region: Region,
    /// Whether lanes may be waiting for its end.
    has_waiting_lanes: bool,
    /// The outermost frame that lanes leave early along with this one, if they leave this one early.
    leaks_from: usize,
}

struct Analysis<'a> {
    function: &'a Function,
    result: Uniformity,
    stack: Vec<Frame>,
    /// The positions in `stack` of each open label's block, of the loops, and of the frames that have waiting lanes.
    blocks: Vec<usize>,
    loops: Vec<usize>,
    waiting: BinaryHeap<usize>,
    /// For the body of a loop, the labels outside it at which lanes may be waiting when it starts again.
    waiting_around: FxHashMap<Region, Vec<Label>>,
    /// For each value, the instructions and parameters that take it. Empty during the plain sweeps.
    users: Vec<Values>,
    /// The values whose users have not heard of their latest facts.
    weakened: Vec<Value>,
    sweeps: u32,
    position: u32,
    changed: bool,
    /// If the lanes are those of several subgroups that run in step, what holds within each.
    within_subgroups: Option<&'a Uniformity>,
    /// The index of the latest subgroup loop.
    index: Option<Value>,
}

fn users(function: &Function) -> Vec<Values> {
    let mut users = vec![Values::new(); function.value_count()];
    let mut pass = |params: &[Value], args: &[Value]| {
        params.iter().zip(args).for_each(|(&param, arg)| users[arg.index()].push(param));
    };
    function.walk(Function::BODY, &mut |node| match *node {
        Node::Inst(value) => function.inst(value).args.iter().for_each(|&arg| pass(&[value], &[arg])),
        Node::Jump { label, edge } => pass(function.params(label), function.args(edge)),
        Node::Loop(ref inner) => [&inner.inits, &inner.nexts].into_iter().for_each(|args| pass(&inner.params, args)),
        _ => {}
    });
    users
}

impl Uniformity {
    /// Analyses an optimised function.
    pub fn new(function: &Function) -> Uniformity {
        Uniformity::analyse(function, None)
    }

    /// The same for subgroups that run in step: a value is uniform only if it is the same in all of them.
    pub(crate) fn across_subgroups(function: &Function, within: &Uniformity) -> Uniformity {
        Uniformity::analyse(function, Some(within))
    }

    fn analyse(function: &Function, within_subgroups: Option<&Uniformity>) -> Uniformity {
        let global = |inst: &Inst| match inst.op {
            Op::Const(bits) => Some(Fact { zeros: (bits.trailing_zeros() as u8).min(MAX_ZEROS), ..UNIFORM }),
            Op::LaneIndex => Some(Fact { class: Class::Affine(1), zeros: MAX_ZEROS }),
            op => op.is_global().then_some(UNIFORM),
        };
        let result = Uniformity {
            facts: function.insts.iter().map(global).collect(),
            waiting_from: vec![None; function.label_count()],
            leaks: vec![false; function.region_count()],
        };
        // Start from the best case and weaken it until the loops agree with themselves.
        let mut analysis = Analysis {
            function,
            result,
            stack: Vec::new(),
            blocks: vec![0; function.label_count()],
            loops: Vec::new(),
            waiting: BinaryHeap::new(),
            waiting_around: FxHashMap::default(),
            users: Vec::new(),
            weakened: Vec::new(),
            sweeps: 0,
            position: 0,
            changed: true,
            within_subgroups,
            index: None,
        };
        while std::mem::take(&mut analysis.changed) {
            if analysis.sweeps == PLAIN_SWEEPS {
                analysis.users = users(function);
            }
            (analysis.position, analysis.sweeps) = (0, analysis.sweeps + 1);
            analysis.region(Function::BODY, false);
        }
        analysis.result
    }

    /// The class of a value.
    pub fn class(&self, value: Value) -> Class {
        self.fact(value).class
    }

    /// Whether lanes may reach a label at different times.
    pub fn is_divergent(&self, label: Label) -> bool {
        self.waiting_from[label.index()].is_some()
    }

    /// Whether some lanes may jump out of a block or loop, past its end, while others stay.
    pub fn leaks(&self, body: Region) -> bool {
        self.leaks[body.index()]
    }

    fn fact(&self, value: Value) -> Fact {
        self.facts[value.index()].unwrap_or(VARYING)
    }
}

impl Analysis<'_> {
    fn merge(&mut self, value: Value, fact: Fact) {
        let entry = &mut self.result.facts[value.index()];
        let joined = entry.map_or(fact, |old| old.join(fact));
        if entry.replace(joined).is_some_and(|old| old != joined) {
            self.changed = true;
            self.weakened.extend(Some(value).filter(|_| !self.users.is_empty()));
        }
    }

    fn pass(&mut self, params: &[Value], args: &[Value]) {
        for (&param, &arg) in params.iter().zip(args) {
            self.merge(param, self.result.fact(arg));
        }
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.function.inst(value);
        let fact = self.transfer(inst);
        for n in 0..inst.op.results() {
            self.merge(value.result(n), fact);
        }
    }

    fn tell_users(&mut self) {
        while let Some(value) = self.weakened.pop() {
            for user in self.users[value.index()].clone() {
                match self.function.inst(user).op {
                    Op::Incoming => self.merge(user, self.result.fact(value)),
                    _ => self.instruction(user),
                }
            }
        }
    }

    fn note_waiting(&mut self, frame: usize) {
        if !std::mem::replace(&mut self.stack[frame].has_waiting_lanes, true) {
            self.waiting.push(frame);
        }
    }

    /// `is_divergent_arm` says that other lanes wait for the region's end.
    fn region(&mut self, region: Region, is_divergent_arm: bool) {
        let (function, own) = (self.function, self.stack.len());
        self.stack.push(Frame { start: self.position, region, has_waiting_lanes: false, leaks_from: usize::MAX });
        if is_divergent_arm {
            self.note_waiting(own);
        }
        for node in function.nodes(region) {
            self.position += 1;
            match *node {
                Node::Inst(value) => self.instruction(value),
                Node::Block { label, body } => {
                    self.blocks[label.index()] = own + 1;
                    self.region(body, false);
                }
                Node::If { condition, body } => self.region(body, self.result.class(condition) != Class::Uniform),
                Node::Loop(ref inner) => self.repeat(inner),
                Node::Subgroups { index, body, .. } => {
                    self.index = Some(index);
                    self.merge(index, if self.within_subgroups.is_some() { VARYING } else { UNIFORM });
                    self.region(body, false);
                }
                Node::Jump { label, edge } => self.jump(label, function.args(edge)),
            }
        }
        let Some(frame) = self.stack.pop() else { unreachable!("frames nest") };
        if frame.has_waiting_lanes {
            self.waiting.pop();
        }
        self.result.leaks[region.index()] |= frame.leaks_from <= own;
        if let Some(outer) = self.stack.last_mut() {
            outer.leaks_from = outer.leaks_from.min(frame.leaks_from);
        }
    }

    fn repeat(&mut self, inner: &Loop) {
        self.pass(&inner.params, &inner.inits);
        if self.sweeps > HOPEFUL_SWEEPS {
            inner.params.iter().for_each(|&param| self.merge(param, VARYING));
        }
        for label in self.waiting_around.get(&inner.body).cloned().unwrap_or_default() {
            self.note_waiting(self.blocks[label.index()]);
        }
        self.loops.push(self.stack.len());
        self.region(inner.body, false);
        self.loops.pop();
        self.pass(&inner.params, &inner.nexts);
        self.tell_users();
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        let target = self.blocks[label.index()];
        if let Some(&innermost) = self.waiting.peek().filter(|&&frame| frame > target) {
            // In a loop, the lanes are still waiting when the code before the jump runs again.
            let around = self.loops.get(self.loops.partition_point(|&frame| frame < target));
            let around = around.map(|&frame| &self.stack[frame]);
            let from = around.map_or(self.position, |frame| frame.start);
            let entry = &mut self.result.waiting_from[label.index()];
            if entry.is_none_or(|old| from < old) {
                *entry = Some(from);
                self.changed = true;
                if let Some(frame) = around {
                    self.waiting_around.entry(frame.region).or_default().push(label);
                }
            }
            self.note_waiting(target);
            let leaks_from = &mut self.stack[innermost].leaks_from;
            *leaks_from = (target + 1).min(*leaks_from);
        }
        let params = self.function.params(label);
        if self.result.is_divergent(label) {
            params.iter().for_each(|&param| self.merge(param, VARYING));
        } else {
            self.pass(params, args);
        }
    }

    fn transfer(&self, inst: &Inst) -> Fact {
        let arg = |n: usize| self.result.fact(inst.args[n]);
        let all_uniform = inst.args.iter().all(|&arg| self.result.class(arg) == Class::Uniform);
        match inst.op {
            // The number of a pair.
            Op::Binary(Binary::LShr)
                if self.function.in_step == InStep::Paired
                    && Some(inst.args[0]) == self.index
                    && self.function.as_const(inst.args[1]) == Some(1) =>
            {
                UNIFORM
            }
            Op::Binary(op) if self.function.ty(inst.args[0]) == Type::I32 => {
                let constant = self.function.as_const(inst.args[1]).map(|bits| bits as u32);
                integer_fact(op, arg(0), arg(1), constant).unwrap_or(if all_uniform { UNIFORM } else { VARYING })
            }
            Op::Unary(Unary::Not) if inst.ty == Type::I32 => {
                Fact { class: Class::from_stride(arg(0).class.stride().map(i32::wrapping_neg)), zeros: 0 }
            }
            Op::Save | Op::Restore => arg(0),
            Op::Select if arg(0).class == Class::Uniform => arg(1).join(arg(2)),
            Op::Ballot | Op::Shuffle if self.within_subgroups.is_some() && !all_uniform => VARYING,
            Op::Ballot => UNIFORM,
            Op::OfPart => {
                let own = self.within_subgroups.unwrap_or(&self.result).class(inst.args[0]);
                if own == Class::Uniform && arg(1).class == Class::Uniform { UNIFORM } else { VARYING }
            }
            Op::Shuffle if arg(0).class == Class::Uniform || arg(1).class == Class::Uniform => UNIFORM,
            Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::QuadSwizzle(_) | Op::Load(_) if all_uniform => UNIFORM,
            _ => VARYING,
        }
    }
}

/// What is known of `a op b`, where `constant` is `b` if that is constant.
fn integer_fact(op: Binary, a: Fact, b: Fact, constant: Option<u32>) -> Option<Fact> {
    let (x, y) = (a.class.stride()?, b.class.stride()?);
    let uniform = x == 0 && y == 0;
    let lane_bits = constant.map(|bits| bits % LANES as u32);
    let (stride, zeros) = match op {
        Binary::IAdd => (x.wrapping_add(y), a.zeros.min(b.zeros)),
        Binary::ISub => (x.wrapping_sub(y), a.zeros.min(b.zeros)),
        Binary::IMul if uniform => (0, a.zeros + b.zeros),
        Binary::IMul => (x.wrapping_mul(constant? as i32), a.zeros + b.zeros),
        Binary::Shl => (x.wrapping_shl(constant?), a.zeros + (constant? % 32) as u8),
        Binary::LShr | Binary::AShr if uniform || (a.is_lane_numbered() && constant? >= LANE_BITS.into()) => {
            (0, a.zeros.saturating_sub(constant? as u8))
        }
        Binary::And if uniform => (0, a.zeros.max(b.zeros)),
        Binary::And if a.is_lane_numbered() && lane_bits == Some(LANES as u32 - 1) => (1, a.zeros),
        Binary::And if a.is_lane_numbered() && b.is_whole_subgroups() => (0, a.zeros.max(b.zeros)),
        Binary::Or | Binary::Xor
            if (a.is_lane_numbered() && b.is_whole_subgroups()) || (b.is_lane_numbered() && a.is_whole_subgroups()) =>
        {
            (1, a.zeros.min(b.zeros))
        }
        Binary::ULt | Binary::SLt if a.is_lane_numbered() && b.is_whole_subgroups() => (0, 0),
        _ => return None,
    };
    Some(Fact { class: Class::from_stride(Some(stride)), zeros: zeros.min(MAX_ZEROS) })
}
