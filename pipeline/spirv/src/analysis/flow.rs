//! The shape of a function's control flow: where paths join, which blocks dominate, and what each edge gives to phis.
//!
//! A *join* is a block that is a merge block or continue target, or that several forward edges reach. Each is placed
//! after an IR block that opens at its immediate dominator, so a branch to it is a jump out of that IR block. Every
//! other block is written in place of its one branch. Dominators for this count the edges from a header to its merge
//! block and continue target, which makes invocations reconverge exactly where the module says.

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::edits::Edits;
use crate::error::{Error, Result};
use crate::module::functions::{Block, Function};
use crate::module::{Id, Instruction, Meaning, Module, binary};

/// The index of a block in its function.
pub type BlockIndex = usize;

type Edges = Vec<SmallVec<[BlockIndex; 2]>>;

pub struct Flow {
    /// For each block, the joins that it immediately dominates, last one first.
    pub joins: Edges,
    pub is_join: Vec<bool>,
    /// For each edge, pairs of a phi and its value.
    phi_values: FxHashMap<(BlockIndex, BlockIndex), Vec<(Id, Id)>>,
    pub edits: Edits,
    /// The numbers of each block's subtree in a preorder walk of the true dominator tree.
    subtrees: Vec<std::ops::Range<usize>>,
}

impl Flow {
    pub fn new(module: &Module, function: &Function) -> Result<Self> {
        let count = function.blocks.len();
        let mut branches = Edges::with_capacity(count);
        let mut structural = Edges::with_capacity(count);
        let mut is_join = vec![false; count];
        let mut phi_values = FxHashMap::<_, Vec<_>>::default();
        let mut edits = Edits::default();
        for (index, block) in function.blocks.iter().enumerate() {
            let terminator = Instruction::decode(module.words, block.body.end)?;
            let blame = |error: Error| error.at(terminator.place());
            let targets = branch_targets(module, function, &terminator).map_err(blame)?;
            // Declared targets come first, so that the walk finishes them first and they end up last in order.
            let mut edges = declared_targets(module, function, block).map_err(blame)?;
            edges.iter().for_each(|&target| is_join[target] |= target != index);
            edges.extend_from_slice(&targets);
            branches.push(targets);
            structural.push(edges);
            binary::for_each(module.words, block.body.start..block.phis_end, |phi| {
                if phi.op != Op::Phi {
                    return Ok(());
                }
                edits.note(module, phi);
                for pair in phi.operands.chunks_exact(2) {
                    let parent = block_index(module, function, Id(pair[1]))?;
                    phi_values.entry((parent, index)).or_default().push((phi.result, Id(pair[0])));
                }
                Ok(())
            })?;
        }

        let tree = Dominators::new(module, &structural)?;
        let mut reached = vec![false; count];
        for &block in &tree.order {
            for &target in branches[block].iter().filter(|&&target| tree.rank[target] > tree.rank[block]) {
                is_join[target] |= std::mem::replace(&mut reached[target], true);
            }
        }
        let mut joins = vec![SmallVec::new(); count];
        for &block in tree.order[1..].iter().rev().filter(|&&block| is_join[block]) {
            joins[tree.parent[block]].push(block);
        }
        Ok(Self { joins, is_join, phi_values, edits, subtrees: Dominators::new(module, &branches)?.subtrees() })
    }

    /// Whether every path to `block` passes through `dominator`.
    pub fn dominates(&self, dominator: BlockIndex, block: BlockIndex) -> bool {
        dominator == block || self.subtrees[dominator].contains(&self.subtrees[block].start)
    }

    /// Pairs of a phi of `to` and the value it takes when coming from `from`.
    pub fn phi_values(&self, from: BlockIndex, to: BlockIndex) -> &[(Id, Id)] {
        self.phi_values.get(&(from, to)).map_or(&[], Vec::as_slice)
    }
}

pub fn block_index(module: &Module, function: &Function, label: Id) -> Result<BlockIndex> {
    match module.meaning(label) {
        Meaning::Block(index) if function.blocks.get(index as usize).is_some_and(|it| it.label == label) => {
            Ok(index as usize)
        }
        _ => Err(Error::bad_id(label.0, "a block of this function")),
    }
}

/// The literals and labels of an `OpSwitch`, without the default.
pub fn switch_cases<'a>(
    module: &Module,
    switch: &Instruction<'a>,
) -> Result<impl Iterator<Item = (u64, Id)> + use<'a>> {
    let (selector, _) = module.numeric(module.type_of(switch.id(0)?)?)?;
    let literal_words = if selector.bits == 64 { 2 } else { 1 };
    Ok(switch.rest(2).chunks_exact(literal_words + 1).map(move |case| {
        let literal = case[..literal_words].iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
        (literal & selector.mask(), Id(case[literal_words]))
    }))
}

fn declared_targets(module: &Module, function: &Function, block: &Block) -> Result<SmallVec<[BlockIndex; 2]>> {
    block.merge.into_iter().chain(block.continue_target).map(|label| block_index(module, function, label)).collect()
}

/// The distinct blocks that a terminator branches to, last one first.
pub(super) fn branch_targets(
    module: &Module,
    function: &Function,
    terminator: &Instruction,
) -> Result<SmallVec<[BlockIndex; 2]>> {
    let labels: SmallVec<[Id; 2]> = match terminator.op {
        Op::Branch => [terminator.id(0)?].into_iter().collect(),
        Op::BranchConditional => [terminator.id(1)?, terminator.id(2)?].into(),
        Op::Switch => switch_cases(module, terminator)?.map(|(_, label)| label).chain([terminator.id(1)?]).collect(),
        _ => SmallVec::new(),
    };
    let indices = labels.into_iter().map(|label| block_index(module, function, label));
    let mut targets = indices.collect::<Result<SmallVec<[BlockIndex; 2]>>>()?;
    targets.sort_unstable_by(|a, b| b.cmp(a));
    targets.dedup();
    Ok(targets)
}

/// A dominator tree. Back edges are ignored, which is exact for the reducible graphs that translation accepts.
struct Dominators {
    /// The reachable blocks in reverse postorder.
    order: Vec<BlockIndex>,
    /// Each block's position in `order`.
    rank: Vec<usize>,
    parent: Vec<BlockIndex>,
}

impl Dominators {
    const UNREACHED: usize = usize::MAX;

    fn new(module: &Module, edges: &Edges) -> Result<Self> {
        let order = reverse_postorder(edges);
        let mut rank = vec![Self::UNREACHED; edges.len()];
        order.iter().enumerate().for_each(|(position, &block)| rank[block] = position);
        let mut predecessors: Edges = vec![SmallVec::new(); edges.len()];
        for &block in &order {
            edges[block].iter().filter(|&&to| rank[to] > rank[block]).for_each(|&to| predecessors[to].push(block));
        }
        let mut parent = vec![0; edges.len()];
        for &block in &order[1..] {
            // Going from the last predecessor to the first climbs a chain of exits only once.
            let mut sources = predecessors[block].iter().rev().copied();
            let mut ancestor = sources.next().unwrap_or(0);
            for mut other in sources {
                while ancestor != other {
                    module.spend(1)?;
                    let lower = if rank[ancestor] > rank[other] { &mut ancestor } else { &mut other };
                    *lower = parent[*lower];
                }
            }
            parent[block] = ancestor;
        }
        Ok(Self { order, rank, parent })
    }

    fn subtrees(&self) -> Vec<std::ops::Range<usize>> {
        let mut sizes = vec![1; self.rank.len()];
        self.order[1..].iter().rev().for_each(|&block| sizes[self.parent[block]] += sizes[block]);
        let mut subtrees = vec![Self::UNREACHED..Self::UNREACHED; sizes.len()];
        subtrees[0] = 0..1;
        for &block in &self.order[1..] {
            let start = subtrees[self.parent[block]].end;
            subtrees[self.parent[block]].end += sizes[block];
            subtrees[block] = start..start + 1;
        }
        subtrees
    }
}

fn reverse_postorder(edges: &Edges) -> Vec<BlockIndex> {
    let mut order = Vec::with_capacity(edges.len());
    let mut seen = vec![false; edges.len()];
    let mut stack = vec![(0, edges[0].iter())];
    seen[0] = true;
    while let Some((block, targets)) = stack.last_mut() {
        match targets.next() {
            Some(&target) if !std::mem::replace(&mut seen[target], true) => stack.push((target, edges[target].iter())),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
