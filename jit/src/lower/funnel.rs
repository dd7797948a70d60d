//! Leads the branches to a block with very many of them through a tree of relays.
//!
//! To find a block's dominator, the register allocator climbs from each of its predecessors to their common ancestor.
//! For a row of early returns, each one deeper than the last, that takes quadratic time.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, BlockArg, Function, Inst, InstBuilder};

/// The most branches that go straight to one block.
const MOST_BRANCHES: usize = 48;

pub(super) fn limit_predecessors(function: &mut Function) {
    if function.dfg.num_blocks() <= 2 * MOST_BRANCHES {
        return;
    }
    let dfg = &function.dfg;
    let mut branches = Vec::new();
    let mut counts = SecondaryMap::<Block, usize>::new();
    for branch in function.layout.blocks().filter_map(|block| function.layout.last_inst(block)) {
        for call in dfg.insts[branch].branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
            let target = call.block(&dfg.value_lists);
            branches.push((target, branch));
            counts[target] += 1;
        }
    }
    branches.retain(|&(target, _)| counts[target] > MOST_BRANCHES);
    // The sort is stable, so that neighbours in the code share a relay.
    branches.sort_by_key(|&(target, _)| target);
    for group in branches.chunk_by(|a, b| a.0 == b.0) {
        let target = group[0].0;
        let mut level: Vec<Inst> = group.iter().map(|&(_, branch)| branch).collect();
        while level.len() > MOST_BRANCHES {
            level = level.chunks(MOST_BRANCHES).map(|branches| relay(function, branches, target)).collect();
        }
    }
}

/// Sends some branches to a new block that passes its parameters on to `target`, and gives the jump that does so.
fn relay(function: &mut Function, branches: &[Inst], target: Block) -> Inst {
    let dfg = &mut function.dfg;
    let relay = dfg.make_block();
    for &branch in branches {
        for call in dfg.insts[branch].branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables) {
            if call.block(&dfg.value_lists) == target {
                call.set_block(relay, &mut dfg.value_lists);
            }
        }
    }
    let types: Vec<_> = dfg.block_param_types(target).collect();
    let args: Vec<BlockArg> = types.into_iter().map(|ty| dfg.append_block_param(relay, ty).into()).collect();
    function.layout.append_block(relay);
    FuncCursor::new(function).at_bottom(relay).ins().jump(target, &args)
}
