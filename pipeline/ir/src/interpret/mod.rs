//! A plain interpreter: the reference for what a function means. It knows nothing of uniformity.

mod instruction;

use rustc_hash::FxHashMap;

use crate::{CALL_SLOTS, CALL_UNIFORMS, Function, LANES, Label, Loop, Node, Op, PARAMS, Region, Slot, Value};

/// The block that a helper gets.
pub type Block = [[u32; LANES]; CALL_SLOTS];
/// Stands in for the helpers. It gets the helper's address, the block, the mask and the uniform arguments.
pub type Helpers = Box<dyn FnMut(u64, &mut Block, u32, [u64; CALL_UNIFORMS])>;

type Lanes = [u64; LANES];
const ALL: u32 = (1 << LANES) - 1;
const ADDRESS_BITS: u32 = 40;

/// Memory for functions to run on. An access outside it panics.
#[derive(Default)]
pub struct Machine {
    memories: Vec<Vec<u8>>,
    /// What calls do.
    pub helpers: Option<Helpers>,
}

impl Machine {
    /// Adds a piece of memory and gives its address.
    pub fn add_memory(&mut self, bytes: Vec<u8>) -> u64 {
        self.memories.push(bytes);
        (self.memories.len() as u64) << ADDRESS_BITS
    }

    /// The bytes from an address to the end of its piece.
    pub fn memory(&self, address: u64) -> &[u8] {
        &self.memories[(address >> ADDRESS_BITS) as usize - 1][(address % (1 << ADDRESS_BITS)) as usize..]
    }

    /// The same, to be changed.
    pub fn memory_mut(&mut self, address: u64) -> &mut [u8] {
        &mut self.memories[(address >> ADDRESS_BITS) as usize - 1][(address % (1 << ADDRESS_BITS)) as usize..]
    }

    /// Runs a function, optimised or not.
    pub fn run(&mut self, function: &Function, params: [u64; PARAMS]) {
        let mut function = function.clone();
        crate::passes::scope::repair(&mut function);
        let function = &function;
        let tables = self.add_memory(function.tables().iter().flat_map(|word| word.to_le_bytes()).collect());
        let initial = |op: Op| match op {
            Op::Const(bits) => [bits; LANES],
            Op::Param(index) => [params[usize::from(index)]; LANES],
            Op::Tables => [tables; LANES],
            Op::LaneIndex => std::array::from_fn(|lane| lane as u64),
            _ => [0; LANES],
        };
        let values = function.insts.iter().map(|inst| initial(inst.op)).collect();
        let mut subgroup = Subgroup::new(function, Function::BODY, values);
        while subgroup.run_to_barrier(self) {}
    }
}

enum Kind<'a> {
    Outermost,
    Block(Label),
    Arm,
    Loop(&'a Loop),
}

struct Frame<'a> {
    kind: Kind<'a>,
    rest: &'a [Node],
    /// The lanes that go on after the region.
    waiting: u32,
}

struct Subgroup<'a> {
    function: &'a Function,
    values: Vec<Lanes>,
    slots: FxHashMap<(Slot, u32), [u32; LANES]>,
    frames: Vec<Frame<'a>>,
    mask: u32,
}

fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| (mask >> lane) & 1 == 1)
}

impl<'a> Subgroup<'a> {
    fn new(function: &'a Function, body: Region, values: Vec<Lanes>) -> Self {
        let frames = vec![Frame { kind: Kind::Outermost, rest: function.nodes(body), waiting: 0 }];
        Subgroup { function, values, slots: FxHashMap::default(), frames, mask: ALL }
    }

    fn enter(&mut self, kind: Kind<'a>, body: Region, waiting: u32) {
        self.frames.push(Frame { kind, rest: self.function.nodes(body), waiting });
    }

    fn assign(&mut self, params: &[Value], args: &[Value], mask: u32) {
        let args: Vec<Lanes> = args.iter().map(|arg| self.values[arg.index()]).collect();
        for (param, arg) in params.iter().zip(args) {
            lanes(mask).for_each(|lane| self.values[param.index()][lane] = arg[lane]);
        }
    }

    fn ballot(&self, condition: Value) -> u32 {
        lanes(ALL).map(|lane| (self.values[condition.index()][lane] as u32) << lane).sum()
    }

    /// Gives false at the end.
    fn run_to_barrier(&mut self, machine: &mut Machine) -> bool {
        while let Some(frame) = self.frames.last_mut() {
            let Some(node) = frame.rest.split_off_first().filter(|_| self.mask != 0) else {
                match self.frames.pop() {
                    Some(Frame { kind: Kind::Loop(inner), .. }) if self.mask != 0 => {
                        self.assign(&inner.params, &inner.nexts, ALL);
                        self.enter(Kind::Loop(inner), inner.body, 0);
                    }
                    frame => self.mask = frame.map_or(0, |frame| frame.waiting),
                }
                continue;
            };
            match *node {
                Node::Inst(value) if self.function.inst(value).op == Op::Barrier => return true,
                Node::Inst(value) => self.instruction(machine, value),
                Node::Block { label, body } => self.enter(Kind::Block(label), body, 0),
                Node::If { condition, body } => {
                    let taken = self.ballot(condition);
                    self.enter(Kind::Arm, body, self.mask & !taken);
                    self.mask &= taken;
                }
                Node::Loop(ref inner) => {
                    self.assign(&inner.params, &inner.inits, ALL);
                    self.enter(Kind::Loop(inner), inner.body, 0);
                }
                Node::Subgroups { count, index, body } => {
                    let start = |n: u32| {
                        let mut subgroup = Subgroup::new(self.function, body, self.values.clone());
                        subgroup.values[index.index()] = [n.into(); LANES];
                        subgroup
                    };
                    let mut running: Vec<_> = (0..count).map(start).collect();
                    while !running.is_empty() {
                        running.retain_mut(|subgroup| subgroup.run_to_barrier(machine));
                    }
                }
                Node::Jump { label, edge } => {
                    self.assign(self.function.params(label), self.function.args(edge), self.mask);
                    let is_target = |frame: &&mut Frame| matches!(frame.kind, Kind::Block(own) if own == label);
                    let target = self.frames.iter_mut().rfind(is_target).expect("an enclosing block");
                    target.waiting |= std::mem::take(&mut self.mask);
                }
            }
        }
        false
    }
}
