//! What the passes and the lowering hand on grows no faster than the function, and gives the right values.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir;
use swrast_ir::{Builder, Class, Function, Memory, Node, Op, Pass, Pointer, Type, Uniformity, Value, Var};

use super::random::{self, Order};
use super::{assert_agreement, compiled};
use crate::lower::{self, Settings};
use crate::target;

const SUBGROUPS: u32 = 2;
const MEMORY_BYTES: usize = 4096;

/// Writes a shape of some size for one invocation, whose number it is given, and gives its result.
type Shape = fn(&Builder, Value, u32) -> Value;

const SHAPES: [(&str, Shape); 7] = [
    ("breaks", breaks),
    ("else-if", else_if),
    ("fall-through", fall_through),
    ("loads", loads),
    ("barriers", barriers),
    ("delays", delays),
    ("returns", returns),
];

fn word(b: &Builder, index: Value) -> Pointer {
    b.pointer(b.param(0), b.shl(index, 2), Memory::Shared).within(b.low(b.param(1)))
}

/// A word beyond those of the results.
fn load(b: &Builder, seed: Value, salt: u32) -> Value {
    b.load(Type::I32, word(b, b.iadd(b.and(mixed(b, seed, salt), 511), 64)))
}

fn mixed(b: &Builder, value: Value, salt: u32) -> Value {
    b.lshr(b.imul(value, 2 * salt + 0x0123_4567), 5)
}

fn seldom(b: &Builder, value: Value, salt: u32, count: u32) -> Value {
    b.ieq(b.and(mixed(b, value, salt), 4 * count.next_power_of_two() - 1), 1)
}

fn hash(b: &Builder, values: impl IntoIterator<Item = Value>) -> Value {
    values.into_iter().fold(b.u32(0), |hash, value| b.xor(mixed(b, hash, 0), value))
}

fn variables(b: &Builder, id: Value, count: u32) -> Vec<Var> {
    (0..count).map(|salt| b.var_with(mixed(b, id, salt))).collect()
}

fn breaks(b: &Builder, id: Value, count: u32) -> Value {
    let vars = variables(b, id, count);
    b.block(|exit| {
        b.for_range(0, b.lshr(b.low(b.param(1)), 10), 1, |index| {
            for (salt, &var) in (0..).zip(&vars) {
                b.set(var, b.iadd(mixed(b, b.get(var), salt), index));
                b.jump_if(seldom(b, b.get(var), salt, count), exit);
            }
        })
    });
    hash(b, vars.iter().map(|&var| b.get(var)))
}

fn else_if(b: &Builder, id: Value, count: u32) -> Value {
    let (result, selector) = (b.var_with(id), b.urem(mixed(b, id, 0), count));
    for arm in 0..count {
        b.begin_if(b.ieq(selector, arm));
        b.set(result, load(b, id, arm));
        b.begin_else();
    }
    (0..count).for_each(|_| b.end_if());
    b.get(result)
}

fn fall_through(b: &Builder, id: Value, count: u32) -> Value {
    let (result, selector) = (b.var_with(id), b.urem(mixed(b, id, 0), count));
    let labels: Vec<_> = (0..count).map(|_| b.begin_block()).collect();
    (0..).zip(labels).for_each(|(case, label)| b.jump_if(b.ieq(selector, case), label));
    for case in 0..count {
        b.end_block();
        b.set(result, b.iadd(mixed(b, b.get(result), case), id));
    }
    b.get(result)
}

fn loads(b: &Builder, id: Value, count: u32) -> Value {
    let values: Vec<_> = (0..count).map(|salt| load(b, id, salt)).collect();
    hash(b, values.into_iter().rev())
}

/// The barriers stand in a block that the lanes leave at different times, so all its results are waiting at each.
fn barriers(b: &Builder, id: Value, count: u32) -> Value {
    let vars = variables(b, id, count);
    b.block(|exit| {
        b.jump_if(seldom(b, id, 0, 1), exit);
        for (salt, &var) in (0..).zip(&vars) {
            b.set(var, mixed(b, b.get(var), salt));
            b.barrier();
        }
    });
    hash(b, vars.iter().map(|&var| b.get(var)))
}

/// Only the last variable differs between lanes at first, and each iteration passes that on to one more.
fn delays(b: &Builder, id: Value, count: u32) -> Value {
    let vars: Vec<_> = (0..count).map(|start| b.var_with(b.u32(start))).collect();
    b.for_range(0, b.lshr(b.low(b.param(1)), 10), 1, |_| {
        vars.windows(2).for_each(|pair| b.set(pair[0], mixed(b, b.get(pair[1]), 1)));
        b.set(vars[vars.len() - 1], id);
    });
    hash(b, vars.iter().map(|&var| b.get(var)))
}

fn returns(b: &Builder, id: Value, count: u32) -> Value {
    let (result, uniform) = (b.var_with(id), load(b, b.u32(1), 0));
    b.block(|exit| {
        for salt in 0..count {
            b.set(result, mixed(b, b.get(result), salt));
            b.jump_if(b.ieq(b.urem(uniform, count), salt), exit);
        }
    });
    b.get(result)
}

fn write(shape: Shape, count: u32) -> Function {
    let b = Builder::new();
    b.subgroups(SUBGROUPS, |subgroup| {
        let id = b.iadd(b.shl(subgroup, 3), b.lane_index());
        b.store(word(&b, id), shape(&b, id, count));
    });
    b.finish()
}

fn with_large_stack(test: impl FnOnce() + Send) {
    swrast_platform::with_stack("test", 256 << 20, test).unwrap()
}

/// The quantities that the time and memory of compilation follow.
fn sizes(function: Function) -> [(&'static str, usize); 4] {
    let mut function = swrast_ir::optimize(function, |_, _| {});
    Pass::Split.run(&mut function);
    let mut operands = 0;
    function.walk(Function::BODY, &mut |node| operands += 1 + function.uses(node).len());
    let settings = Settings { instructions: target::instruction_set(true), interruptible: false };
    let isa = target::isa(settings.instructions, false).unwrap();
    let mut lowered = lower::lower(&function, &*isa, settings).unwrap().function;
    lowered.dfg.resolve_all_aliases();
    [
        ("nodes and operands of the IR", operands),
        ("values of Cranelift's IR", lowered.dfg.num_values()),
        ("instructions between definitions and last uses", lives(&lowered)),
        ("steps from predecessors to the first one", spread_of_predecessors(&lowered)),
    ]
}

fn lives(function: &ir::Function) -> usize {
    let (mut last_seen, mut total) = (SecondaryMap::<ir::Value, Option<usize>>::new(), 0);
    let insts = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
    for (position, inst) in insts.enumerate() {
        for value in function.dfg.inst_values(inst).chain(function.dfg.inst_results(inst).iter().copied()) {
            total += last_seen[value].replace(position).map_or(0, |earlier| position - earlier);
        }
    }
    total
}

/// The sum of the squares of the blocks' numbers of predecessors.
fn spread_of_predecessors(function: &ir::Function) -> usize {
    let graph = cranelift_codegen::flowgraph::ControlFlowGraph::with_function(function);
    function.layout.blocks().map(|block| graph.pred_iter(block).count().pow(2)).sum()
}

#[test]
fn ten_times_the_function_makes_about_ten_times_the_work() {
    with_large_stack(|| {
        for (name, shape) in SHAPES {
            for ((what, small), (_, large)) in sizes(write(shape, 200)).into_iter().zip(sizes(write(shape, 2000))) {
                assert!(large <= 15 * small, "{name}: the {what} grow from {small} to {large}");
            }
        }
    });
}

fn random_memory() -> Vec<u8> {
    let mut memory = vec![0; MEMORY_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut memory);
    memory
}

#[test]
fn large_functions_agree_with_the_interpreter() {
    with_large_stack(|| {
        for (name, shape) in SHAPES {
            assert_agreement(name, &write(shape, 400), &random_memory());
        }
    });
}

fn count_local_stores(function: Function) -> usize {
    let (function, mut stores) = (swrast_ir::optimize(function, |_, _| {}), 0);
    function.walk(Function::BODY, &mut |node| {
        stores +=
            usize::from(matches!(node, Node::Inst(value) if matches!(function.inst(*value).op, Op::StoreLocal(_))));
    });
    stores
}

#[test]
fn variables_stay_in_memory_only_past_the_budget() {
    assert_eq!(count_local_stores(write(breaks, 40)), 0);
    assert_ne!(count_local_stores(write(breaks, 100)), 0);
}

#[test]
fn a_long_chain_of_carried_values_leaves_the_counter_uniform() {
    let function = swrast_ir::optimize(write(delays, 500), |_, _| {});
    let (uniformity, mut uniform, mut varying) = (Uniformity::new(&function), 0, 0);
    function.walk(Function::BODY, &mut |node| {
        let Node::Loop(inner) = node else { return };
        for &param in &inner.params {
            *(if uniformity.class(param) == Class::Uniform { &mut uniform } else { &mut varying }) += 1;
        }
    });
    assert!(uniform == 1 && varying >= 499, "{uniform} are uniform and {varying} vary");
}

/// Scratch memory holds what earlier routines left, and here the first invocations too.
#[test]
fn a_variable_in_memory_starts_as_zero_like_any_other() {
    let unset: Shape = |b, id, count| {
        let vars: Vec<_> = (0..count).map(|_| b.var(Type::I32)).collect();
        b.block(|exit| {
            for (salt, &var) in (0..).zip(&vars) {
                b.jump_if(b.ieq(b.lshr(id, 3), 1 + 2 * salt), exit);
                b.jump_if(b.ieq(id, 100 + salt), exit);
                b.jump_if(b.ieq(load(b, id, salt), 0), exit);
                b.set(var, b.iadd(id, 1));
            }
        });
        vars.iter().fold(b.u32(0), |all, &var| b.or(all, b.get(var)))
    };
    let memory = compiled(&write(unset, 100), false, &random_memory());
    let results: Vec<u32> = bytemuck::pod_collect_to_vec(&memory[..64]);
    assert_eq!(results, [1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0]);
}

/// So many values are live before a random program that all of it is lowered as a crowded function.
#[test]
fn crowded_random_programs_agree_with_the_interpreter() {
    for seed in (0..std::env::var("RANDOM_PROGRAMS").map_or(24, |count| count.parse().unwrap())).map(|n| 59 + 7 * n) {
        let b = Builder::new();
        let values: Vec<_> = (0..600).map(|salt| mixed(&b, b.low(b.param(1)), salt)).collect();
        b.store(word(&b, b.u32(0)), hash(&b, values));
        let (function, memory) = random::program_after(b, seed, Order::InTurn);
        assert_agreement(&format!("seed {seed}"), &function, &memory);
    }
}
