//! Turns branches that part lanes into masks and branches that do not.
//!
//! A uniform branch stays a branch. At a divergent one, the lanes that fail wait under a mask while the others run the
//! arm. Lanes that jump to a divergent label leave what they carry in cells, and wait at the end of its block.
//! Whenever no lane is left running, control goes on to the innermost place where some may be waiting.
//!
//! The invariant is that code never runs with no lane, so a uniform load may trust its address. While every lane is
//! known to be running there is no mask at all.
//!
//! This is the only statement of that scheme. What it is written in is up to a [`Writer`]: machine code for one
//! subgroup, or IR for two that run in step.

mod frames;
mod writer;

use self::frames::{Arrivals, Frame, Frames, Target};
pub use self::writer::Writer;
use crate::{Class, Function, Label, Loop, Node, Op, Region, Unary, Value};

/// What is known at the point being written.
pub struct State<W: Writer> {
    /// The running lanes, unless that is certain to be all. It equals what [`Writer::running_cell`] holds.
    running: Option<W::Mask>,
    frames: Frames<W>,
}

impl<W: Writer> State<W> {
    /// The state at the start of a function, where all lanes are running.
    pub fn new(function: &Function) -> Self {
        State { running: None, frames: Frames::new(function) }
    }

    /// The running lanes, unless that is certain to be all.
    pub fn running(&self) -> Option<W::Mask> {
        self.running
    }
}

/// Writes a region of `function`, and gives whether its end can be reached.
pub fn write_region<W: Writer>(writer: &mut W, function: &Function, region: Region) -> bool {
    Walk { writer, function }.region(region)
}

/// Reads the mask from its cell again, for a place that can be reached with another value there.
pub fn reread_running<W: Writer>(writer: &mut W) {
    if writer.state().running.is_some() {
        writer.state().running = Some(writer.get(writer.running_cell()));
    }
}

/// A condition without its negation, and whether it had one. A branch takes either sense at the same cost.
pub fn without_negation(function: &Function, condition: Value) -> (Value, bool) {
    let inst = function.inst(condition);
    if inst.op == Op::Unary(Unary::Not) { (inst.args[0], true) } else { (condition, false) }
}

struct Walk<'a, W> {
    writer: &'a mut W,
    function: &'a Function,
}

impl<W: Writer> Walk<'_, W> {
    fn frames(&mut self) -> &mut Frames<W> {
        &mut self.writer.state().frames
    }

    fn running(&mut self) -> Option<W::Mask> {
        self.writer.state().running
    }

    fn running_or_all(&mut self) -> W::Mask {
        self.running().unwrap_or_else(|| self.writer.constant_mask(true))
    }

    fn set_running(&mut self, mask: Option<W::Mask>) {
        let cell = self.writer.running_cell();
        self.writer.state().running = mask.map(|mask| {
            self.writer.set(cell, mask);
            self.writer.get(cell)
        });
    }

    /// Puts even a full mask into its cell, on the way to a place that other paths reach with fewer lanes.
    fn store_running(&mut self) {
        let mask = self.running_or_all();
        self.set_running(Some(mask));
    }

    fn leaks(&self, body: Region) -> bool {
        self.writer.uniformity().is_some_and(|uniformity| uniformity.leaks(body))
    }

    fn varies(&self, condition: Value) -> bool {
        self.writer.uniformity().is_some_and(|uniformity| uniformity.class(condition) != Class::Uniform)
    }

    fn region(&mut self, region: Region) -> bool {
        let mut rest = self.function.nodes(region);
        while let Some(node) = rest.first() {
            let mut written = 1;
            match *node {
                Node::Inst(_) => written = self.writer.instructions(rest),
                Node::Block { label, body } => self.block(label, body),
                Node::If { condition, body } if self.varies(condition) => self.divergent_branch(condition, body),
                Node::If { condition, body } => self.uniform_branch(condition, body),
                Node::Subgroups { count, index, body } => self.subgroups(count, index, body),
                Node::Loop(ref inner) => self.repeat(inner),
                Node::Jump { label, edge } => self.jump(label, self.function.args(edge)),
            }
            if matches!(node, Node::Loop(_) | Node::Jump { .. }) {
                return false;
            }
            rest = &rest[written..];
        }
        true
    }

    /// All lanes enter a subgroup loop, and no jump leaves it, so all come out.
    fn subgroups(&mut self, count: u32, index: Value, body: Region) {
        self.writer.subgroups(count, index, body);
        self.writer.state().running = None;
    }

    fn uniform_branch(&mut self, condition: Value, body: Region) {
        let running = self.running();
        let leaves_loop = match self.function.nodes(body).last() {
            Some(&Node::Jump { label, .. }) => self.frames().leaves_loop(label),
            _ => false,
        };
        let arm = self.writer.begin_arm(condition, leaves_loop);
        self.region(body);
        self.writer.end_arm(arm);
        self.writer.state().running = running;
    }

    fn divergent_branch(&mut self, condition: Value, body: Region) {
        // Part the running lanes.
        let (condition, negated) = without_negation(self.function, condition);
        let condition = self.writer.mask_of(condition);
        let (holds, fails) = match self.running() {
            Some(running) => (self.writer.and(running, condition), self.writer.and_not(running, condition)),
            None => (condition, self.writer.not(condition)),
        };
        let (taken, others) = if negated { (fails, holds) } else { (holds, fails) };
        let mark = self.writer.mark_cells();
        let others = self.writer.keep(others, body);

        // Run the arm, unless no lane takes it. It ends in jumps, which come to `resume` when they are done.
        let after = self.writer.begin_place(&[]);
        self.writer.leave_if_none(taken, after);
        let resume = self.writer.begin_place(&[]);
        self.set_running(Some(taken));
        self.frames().push(Frame::Arm { resume });
        self.region(body);
        self.frames().pop();
        self.writer.end_place(resume, &[]);

        // Go on with the other lanes. There may be none, if all took the arm.
        match self.frames().next_waiting() {
            Some(outer) => {
                let waiting = self.writer.get(others);
                self.writer.branch_on_any(waiting, after, outer);
            }
            None => self.writer.jump(after, &[], &[]),
        }
        self.writer.end_place(after, &[]);
        let waiting = self.writer.get(others);
        self.set_running(Some(waiting));
        self.writer.release_cells(mark);
    }

    fn block(&mut self, label: Label, body: Region) {
        let (params, leaks, mark) = (self.function.params(label), self.leaks(body), self.writer.mark_cells());
        // Unless some lanes leave for an outer block, those that enter are those that come out.
        let entered = self.running().filter(|_| !leaks).map(|mask| self.writer.keep(mask, body));
        let is_divergent = self.writer.uniformity().is_some_and(|uniformity| uniformity.is_divergent(label));
        let arrived = is_divergent.then(|| {
            let values = self.writer.hold_arguments(params, body);
            let lanes = leaks.then(|| self.writer.hold_no_lanes(body));
            Arrivals { lanes, values, any_so_far: false, may_be_none: false }
        });

        // Where all lanes arrive at once, their values come along with the jump.
        let carried = if is_divergent { &[] } else { params };
        let end = self.writer.begin_place(carried);
        self.frames().push(Frame::Block(Target { label, end, arrived, leaks }));
        self.region(body);
        let Frame::Block(Target { arrived, .. }) = self.frames().pop() else { unreachable!("frames nest") };
        self.writer.end_place(end, carried);

        let lanes = match &arrived {
            _ if !leaks => entered,
            Some(arrived) => arrived.lanes,
            None => Some(self.writer.running_cell()),
        };
        let running = lanes.map(|cell| self.writer.get(cell));
        self.set_running(running);
        if let Some(arrived) = arrived {
            if let (true, Some(running), Some(outer)) = (arrived.may_be_none, running, self.frames().next_waiting()) {
                self.writer.leave_if_none(running, outer);
            }
            self.writer.receive(params, &arrived.values);
        }
        self.writer.release_cells(mark);
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        let (params, leaves_loop) = (self.function.params(label), self.frames().leaves_loop(label));
        let target = self.frames().target(label);
        let (end, leaks) = (target.end, target.leaks);
        let Some(arrived) = &mut target.arrived else {
            if leaks {
                self.store_running();
            }
            return self.writer.jump(end, params, args);
        };

        // The first lanes to arrive have nobody's values to spare. In a loop, an earlier iteration may have been first.
        let is_first = !std::mem::replace(&mut arrived.any_so_far, true) && !leaves_loop;
        let (values, lanes) = (arrived.values.clone(), arrived.lanes);
        let only = self.running().filter(|_| !is_first);
        self.writer.deliver(&values, args, only);
        if let Some(cell) = lanes {
            let (earlier, running) = (self.writer.get(cell), self.running_or_all());
            let all = if is_first { running } else { self.writer.or(earlier, running) };
            self.writer.set(cell, all);
        }
        let next = self.frames().leave_for(label);
        self.writer.jump(next, &[], &[]);
    }

    fn repeat(&mut self, inner: &Loop) {
        // If lanes leave one by one, each iteration has a mask of its own.
        let leaks = self.leaks(inner.body);
        if leaks {
            self.store_running();
        }
        let header = self.writer.begin_loop(inner);
        if leaks {
            reread_running(self.writer);
        }
        self.frames().push(Frame::Loop);
        let repeats = self.region(inner.body);
        self.frames().pop();
        if repeats && leaks {
            self.store_running();
        }
        self.writer.end_loop(inner, header, repeats);
    }
}
