//! Decides what waits in memory, so that Cranelift's work grows no faster than the function.
//!
//! Its SSA builder and its register allocator take time and memory for each value in each block that the value lives
//! through. A function is *crowded* if the sum of all those lives is out of proportion to its length. There, a value
//! that waits long for each of its uses is stored where it is defined and loaded where it is used. The allocator would
//! have spilled it anyway. Any other function is left to the allocator, which does better.

use swrast_ir::{Access, Class, Function, Node, Op, Region, Uniformity, Value};

/// The sum of lives that any function may have: some ten milliseconds of the allocator's time.
const FREE_LIVES: u64 = 300_000;
/// What each unit of its length adds to that. The lives then cost about half as much as the code itself.
const LIVES_PER_LENGTH: u64 = 64;
/// Living through a block costs a value as much as living through this many instructions.
const BLOCK: u64 = 8;
/// A cell that changes costs as much as this many values, since it goes through the SSA builder too.
const CELL_COST: u64 = 2;
/// How long a value of a crowded function may wait in a register for each use.
const SHORT_WAIT: u64 = 96;
/// The longest region of a crowded function whose cells stay in registers.
const SHORT_REGION: u64 = 256;
/// The most values that a jump or loop of a crowded function carries in registers.
const FEW_CARRIED: usize = 24;

/// Positions count instructions, and [`BLOCK`] for each block that they become.
#[derive(Clone, Copy, Default)]
struct Life {
    start: u64,
    end: u64,
    uses: u64,
    /// The number of loops around the definition.
    depth: usize,
}

#[derive(Default)]
pub(super) struct Pressure {
    length: u64,
    is_crowded: bool,
    /// For each region, the positions that it spans.
    spans: Vec<u64>,
    /// For each value of a crowded function, the first of its rows if it waits in memory.
    homes: Vec<Option<u32>>,
    /// The rows that it needs. Those through which jumps carry values come first.
    rows: u32,
}

struct Walk<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    length: u64,
    spans: Vec<u64>,
    lives: Vec<Life>,
    /// The sum of the lives of the cells.
    cells: u64,
    /// The most rows that one jump or loop carries.
    widest: u32,
    /// The ends of the enclosing loops.
    loops: Vec<u64>,
    /// The enclosing nodes that mask lanes.
    masks: usize,
    position: u64,
}

impl Pressure {
    pub fn new(function: &Function, uniformity: &Uniformity) -> Pressure {
        let mut walk = Walk {
            function,
            uniformity,
            length: 0,
            spans: vec![0; function.region_count()],
            lives: vec![Life::default(); function.value_count()],
            cells: 0,
            widest: 0,
            loops: Vec::new(),
            masks: 0,
            position: 0,
        };
        walk.measure(Function::BODY);
        walk.region(Function::BODY);
        let (length, lives) = (walk.length, walk.lives.iter().map(Life::length).sum::<u64>() + walk.cells);
        if lives <= FREE_LIVES + LIVES_PER_LENGTH * length {
            return Pressure { length, ..Pressure::default() };
        }
        let homes = vec![None; function.value_count()];
        let mut pressure = Pressure { length, is_crowded: true, spans: walk.spans, homes, rows: walk.widest };
        let mut place = |&value: &Value| {
            let life = &walk.lives[value.index()];
            if life.length() > SHORT_WAIT * life.uses {
                pressure.homes[value.index()] = Some(pressure.rows);
                pressure.rows += function.ty(value).words();
            }
        };
        function.walk(Function::BODY, &mut |node| match node {
            Node::Loop(inner) => inner.params.iter().for_each(&mut place),
            _ => function.definitions(node).iter().for_each(&mut place),
        });
        pressure
    }

    /// The size of the function's code, in instructions of the simplest kind.
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn is_crowded(&self) -> bool {
        self.is_crowded
    }

    /// The rows of scratch memory that [`Pressure::home`] and carried values count in.
    pub fn rows(&self) -> u32 {
        self.rows
    }

    /// The first row of a value that waits in memory.
    pub fn home(&self, value: Value) -> Option<u32> {
        self.homes.get(value.index()).copied().flatten()
    }

    pub fn keeps_cells_in_memory(&self, during: Region) -> bool {
        self.is_crowded && self.spans[during.index()] > SHORT_REGION
    }

    /// Whether the values for these parameters travel through the first rows.
    pub fn carries_in_memory(&self, params: &[Value]) -> bool {
        self.is_crowded && params.len() > FEW_CARRIED
    }
}

impl Life {
    fn length(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

impl Walk<'_> {
    /// The length of a node without its region, and the blocks that it becomes.
    fn size(&self, node: &Node) -> (u64, u64) {
        let is_uniform = |&arg: &Value| self.uniformity.class(arg) == Class::Uniform;
        let uses = self.function.uses(node);
        match node {
            Node::Inst(value) => match self.function.inst(*value).op {
                Op::Load(access) | Op::Store(access) if self.is_plain_vector(access, uses) => (2, 0),
                // Any other access that differs between lanes has a fast path, and a loop over the lanes.
                Op::Load(_) | Op::Store(_) | Op::Atomic(..) if !uses.iter().all(is_uniform) => (16, 6),
                Op::Atomic(..) => (16, 6),
                Op::Call { .. } | Op::Barrier => (4 + uses.len() as u64, 1),
                Op::LoadLocal(_) | Op::StoreLocal(_) if !is_uniform(&uses[0]) => (16, 0),
                _ => (1, 0),
            },
            Node::If { condition, .. } if !is_uniform(condition) => (6, 4),
            _ => (2 + uses.len() as u64, 1),
        }
    }

    /// Whether an access is to adjacent lanes with no check and no mask, and so has no second path.
    fn is_plain_vector(&self, access: Access, args: &[Value]) -> bool {
        let (base, offset) = (self.uniformity.class(args[0]), self.uniformity.class(args[1]));
        !access.checked && self.masks == 0 && base == Class::Uniform && offset == Class::Affine(access.bytes() as i32)
    }

    /// Whether some lanes may be inactive in a node's region that are active outside it.
    fn is_masking(&self, node: &Node) -> bool {
        match *node {
            Node::Block { label, .. } => self.uniformity.is_divergent(label),
            Node::If { condition, .. } => self.uniformity.class(condition) != Class::Uniform,
            _ => false,
        }
    }

    fn own_span(&self, node: &Node) -> u64 {
        let (length, blocks) = self.size(node);
        length + BLOCK * blocks
    }

    /// Gives the span of a region.
    fn measure(&mut self, region: Region) -> u64 {
        let mut span = 0;
        for node in self.function.nodes(region) {
            self.length += self.size(node).0;
            span += self.own_span(node);
            self.masks += usize::from(self.is_masking(node));
            span += node.body().map_or(0, |body| self.measure(body));
            self.masks -= usize::from(self.is_masking(node));
        }
        self.spans[region.index()] = span;
        span
    }

    fn define(&mut self, values: &[Value]) {
        for value in values {
            self.lives[value.index()] = Life { start: self.position, end: 0, uses: 0, depth: self.loops.len() };
        }
    }

    /// A value that is used in a loop, and defined outside it, lives to the loop's end.
    fn note_uses(&mut self, values: &[Value]) {
        let holds_register = |op: Op| !op.is_global() && op != Op::Save;
        for &value in values.iter().filter(|&&value| holds_register(self.function.inst(value).op)) {
            let life = &mut self.lives[value.index()];
            life.end = life.end.max(self.loops.get(life.depth).copied().unwrap_or(self.position));
            life.uses += 1;
        }
    }

    /// Gives the rows that the parameters take.
    fn note_carried(&mut self, params: &[Value]) -> u64 {
        let rows = params.iter().map(|&param| self.function.ty(param).words()).sum();
        self.widest = self.widest.max(rows);
        rows.into()
    }

    fn repeat(&mut self, body: Region, params: &[Value], nexts: &[Value]) {
        self.note_carried(params);
        self.loops.push(self.position + self.spans[body.index()]);
        self.define(params);
        self.region(body);
        self.note_uses(nexts);
        self.loops.pop();
    }

    fn region(&mut self, region: Region) {
        let function = self.function;
        for node in function.nodes(region) {
            self.position += self.own_span(node);
            self.note_uses(function.uses(node));
            self.masks += usize::from(self.is_masking(node));
            match *node {
                Node::Block { label, body } => {
                    // Besides what arrives, a block holds the mask that entered it, or the one that has arrived.
                    let rows = self.note_carried(function.params(label));
                    let cells = if self.uniformity.is_divergent(label) { 1 + CELL_COST * rows } else { 0 };
                    self.cells += cells * self.spans[body.index()];
                    self.region(body);
                }
                Node::If { body, .. } => {
                    self.cells += u64::from(self.is_masking(node)) * self.spans[body.index()];
                    self.region(body);
                }
                Node::Loop(ref inner) => self.repeat(inner.body, &inner.params, &inner.nexts),
                Node::Subgroups { index, body, .. } => self.repeat(body, &[index], &[]),
                Node::Inst(_) | Node::Jump { .. } => {}
            }
            self.masks -= usize::from(self.is_masking(node));
            self.define(&function.definitions(node));
        }
    }
}
