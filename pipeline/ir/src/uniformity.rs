//! Finds what is the same in all lanes, what is linear in the lane index, and where lanes part.

use crate::{Binary, Function, Inst, LANES, Label, Node, Op, Region, Type, Unary, Value};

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
    region: Region,
    start: u32,
    kind: FrameKind,
}

enum FrameKind {
    Block(Label),
    Loop,
    DivergentArm,
    Other,
}

struct Analysis<'a> {
    function: &'a Function,
    result: Uniformity,
    stack: Vec<Frame>,
    position: u32,
    changed: bool,
    /// Whether the lanes are those of several subgroups that run in step.
    across_subgroups: bool,
}

impl Uniformity {
    /// Analyses an optimised function.
    pub fn new(function: &Function) -> Uniformity {
        Uniformity::analyse(function, false)
    }

    /// The same for subgroups that run in step: a value is uniform only if it is the same in all of them.
    pub(crate) fn across_subgroups(function: &Function) -> Uniformity {
        Uniformity::analyse(function, true)
    }

    fn analyse(function: &Function, across_subgroups: bool) -> Uniformity {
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
        let mut analysis =
            Analysis { function, result, stack: Vec::new(), position: 0, changed: true, across_subgroups };
        while std::mem::take(&mut analysis.changed) {
            analysis.position = 0;
            analysis.region(Function::BODY, FrameKind::Other);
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
        self.changed |= entry.replace(joined).is_some_and(|old| old != joined);
    }

    fn pass(&mut self, params: &[Value], args: &[Value]) {
        for (&param, &arg) in params.iter().zip(args) {
            self.merge(param, self.result.fact(arg));
        }
    }

    fn region(&mut self, region: Region, kind: FrameKind) {
        self.stack.push(Frame { region, start: self.position, kind });
        let function = self.function;
        for node in function.nodes(region) {
            self.position += 1;
            match *node {
                Node::Inst(value) => {
                    let inst = function.inst(value);
                    let fact = self.transfer(inst);
                    for n in 0..inst.op.results() {
                        self.merge(value.result(n), fact);
                    }
                }
                Node::Block { label, body } => self.region(body, FrameKind::Block(label)),
                Node::If { condition, body } => {
                    let uniform = self.result.class(condition) == Class::Uniform;
                    self.region(body, if uniform { FrameKind::Other } else { FrameKind::DivergentArm });
                }
                Node::Loop(ref inner) => {
                    self.pass(&inner.params, &inner.inits);
                    self.region(inner.body, FrameKind::Loop);
                    self.pass(&inner.params, &inner.nexts);
                }
                Node::Subgroups { index, body, .. } => {
                    self.merge(index, if self.across_subgroups { VARYING } else { UNIFORM });
                    self.region(body, FrameKind::Other);
                }
                Node::Jump { label, edge } => self.jump(label, function.args(edge)),
            }
        }
        self.stack.pop();
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        let is_target = |frame: &Frame| matches!(frame.kind, FrameKind::Block(own) if own == label);
        let target = self.stack.iter().rposition(is_target).expect("a jump goes to an enclosing block");
        let has_waiting_lanes = |frame: &Frame| match frame.kind {
            FrameKind::Block(own) => self.result.waiting_from[own.index()].is_some_and(|from| from <= self.position),
            FrameKind::DivergentArm => true,
            FrameKind::Loop | FrameKind::Other => false,
        };
        let inside = &self.stack[target + 1..];
        if let Some(innermost) = inside.iter().rposition(has_waiting_lanes) {
            // In a loop, the lanes are still waiting when the code before the jump runs again.
            let around = inside.iter().find(|frame| matches!(frame.kind, FrameKind::Loop));
            let from = around.map_or(self.position, |frame| frame.start);
            let entry = &mut self.result.waiting_from[label.index()];
            if entry.is_none_or(|old| from < old) {
                *entry = Some(from);
                self.changed = true;
            }
            for frame in &inside[..=innermost] {
                self.result.leaks[frame.region.index()] = true;
            }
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
            Op::Binary(op) if self.function.ty(inst.args[0]) == Type::I32 => {
                let constant = self.function.as_const(inst.args[1]).map(|bits| bits as u32);
                integer_fact(op, arg(0), arg(1), constant).unwrap_or(if all_uniform { UNIFORM } else { VARYING })
            }
            Op::Unary(Unary::Not) if inst.ty == Type::I32 => {
                Fact { class: Class::from_stride(arg(0).class.stride().map(i32::wrapping_neg)), zeros: 0 }
            }
            Op::Select if arg(0).class == Class::Uniform => arg(1).join(arg(2)),
            Op::Ballot | Op::Shuffle if self.across_subgroups && !all_uniform => VARYING,
            Op::Ballot => UNIFORM,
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
