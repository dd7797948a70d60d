//! Random dispatches.

use fastrand::Rng;
use rspirv::spirv::{BuiltIn, MemorySemantics, Op, Scope, StorageClass};

use super::memory::Holder;
use super::resources::{Arena, Path, Poison, arena, pushed};
use super::statements::{Author, Ids, Style};
use super::writer::Writer;
use crate::harness::*;

/// Smaller than a subgroup, whole subgroups and pairs of them, and ragged, in one dimension and in more.
const SIZES: [[u32; 3]; 12] = [
    [1, 1, 1],
    [2, 1, 1],
    [2, 2, 1],
    [8, 1, 1],
    [12, 1, 1],
    [16, 1, 1],
    [4, 4, 1],
    [5, 3, 2],
    [8, 4, 1],
    [40, 1, 1],
    [64, 1, 1],
    [64, 1, 1],
];
const GRIDS: [[u32; 3]; 6] = [[1, 1, 1], [3, 1, 1], [19, 1, 1], [2, 3, 2], [10, 2, 1], [9, 3, 1]];

pub struct Program {
    pub shader: Shader,
    grid: [u32; 3],
    rng: Rng,
}

impl Program {
    pub fn new(mut rng: Rng) -> Self {
        let (size, grid) = (rng.choice(SIZES).unwrap(), rng.choice(GRIDS).unwrap());
        let (invocations, workgroups) = (size.iter().product(), grid.iter().product::<u32>());
        let (has_barriers, waits) = (rng.bool(), rng.u8(0..10) == 0);
        let style = Style {
            subgroups: rng.u8(0..8) == 0,
            returns: !has_barriers && !waits && rng.bool(),
            ..Style::new(&mut rng)
        };
        let mut holders = vec![Holder::Group, Holder::Own];
        holders.extend((rng.u8(0..4) < if has_barriers { 3 } else { 1 }).then_some(Holder::Shared));

        let mut w = Writer::new();
        let ids = ids(&mut w, grid, invocations, rng.u32(1..64));
        let mut author = Author::new(w, rng.fork(), style, ids);
        if holders.contains(&Holder::Shared) {
            author.clear_workgroup_memory();
            barrier(&mut author.w);
        }
        author.owners[0] = rng.u32(0..invocations * workgroups);
        author.deal_rights(&[Holder::Dispatch]);
        if waits {
            wait_for_predecessor(&mut author);
        }
        // From one barrier to the next, the cells of a workgroup change hands.
        let phase = |author: &mut Author, depth| {
            author.deal_rights(&holders);
            author.owners[1] = author.rng.u32(0..invocations);
            author.statements(depth);
        };
        phase(&mut author, 2);
        author.newton();
        for _ in 0..if has_barriers { rng.u32(1..3) } else { 0 } {
            barrier(&mut author.w);
            if rng.bool() {
                phase(&mut author, 2);
                continue;
            }
            let count = author.w.pushed(pushed::FEW);
            author.repeat(count, false, |author| {
                for _ in 0..rng.u32(1..3) {
                    phase(author, 1);
                    barrier(&mut author.w);
                }
            });
        }
        author.store_result();
        if waits {
            release_successor(&mut author, invocations - 1);
        }
        Self { shader: author.w.finish(Stage::Compute, size), grid, rng }
    }

    pub fn run(mut self, gpu: &Gpu, poison: &Poison) -> Result<Vec<u32>> {
        let arena = Arena::new(gpu, &mut self.rng, self.grid.iter().product())?;
        let sets = [&arena.set, &poison.0];
        let pipeline = gpu.compute(&self.shader, &sets)?;
        gpu.run(|cmd| cmd.bind(&pipeline).sets(&sets).push(&arena.pushed).dispatch(self.grid))?;
        Ok(arena.contents())
    }
}

fn ids(w: &mut Writer, grid: [u32; 3], invocations: u32, distance: u32) -> Ids {
    let (uint, vector) = (w.uint, w.b.type_vector(w.uint, 3));
    let local = w.built_in(StorageClass::Input, uint, BuiltIn::LocalInvocationIndex);
    let group = w.built_in(StorageClass::Input, vector, BuiltIn::WorkgroupId);
    let (local, group) = (w.load(uint, local), w.load(vector, group));
    let [x, y, z] = [0, 1, 2].map(|axis| w.component(uint, group, axis));
    let row = w.flatten(z, grid[1], y);
    let group = w.flatten(row, grid[0], x);
    let further = w.with(Op::IAdd, local, distance);
    let neighbour = w.with(Op::UMod, further, invocations);
    Ids {
        local,
        group,
        global: w.flatten(group, invocations, local),
        neighbour: w.flatten(group, invocations, neighbour),
    }
}

/// The first invocation waits until the last one of the workgroup before has ended, and reads its result.
fn wait_for_predecessor(author: &mut Author) {
    let Ids { local, group, global, .. } = author.ids;
    let conditions = [author.w.test(Op::IEqual, local, 0), author.w.test(Op::INotEqual, group, 0)];
    let waits = author.w.op(Op::LogicalAnd, author.w.boolean, &conditions);
    let arms = author.w.begin_if(waits);
    let open @ (_, exits) = author.w.begin_loop();
    let (index, zero) = (author.w.with(Op::IAdd, group, arena::FLAGS - 1), author.w.number(0));
    let pointer = author.arena_pointer(Path::Writable, index);
    let flag = author.atomic(Op::AtomicOr, pointer, zero);
    let is_set = author.w.test(Op::INotEqual, flag, 0);
    author.w.jump_if(is_set, exits.merge);
    author.w.end_loop(open);
    fence(&mut author.w);
    let before = author.w.number(arena::OWN - 1);
    let index = author.w.flatten(global, arena::CELLS + 1, before);
    let result = author.read_arena(index);
    author.mix_in(result);
    author.w.end_if(arms);
}

fn release_successor(author: &mut Author, last: u32) {
    let is_last = author.w.test(Op::IEqual, author.ids.local, last);
    let arms = author.w.begin_if(is_last);
    fence(&mut author.w);
    let (index, one) = (author.w.with(Op::IAdd, author.ids.group, arena::FLAGS), author.w.number(1));
    let pointer = author.arena_pointer(Path::Writable, index);
    author.atomic(Op::AtomicExchange, pointer, one);
    author.w.end_if(arms);
}

fn all_memory(w: &mut Writer) -> u32 {
    let memory = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::IMAGE_MEMORY;
    w.number((MemorySemantics::ACQUIRE_RELEASE | memory).bits())
}

fn barrier(w: &mut Writer) {
    let (scope, semantics) = (w.number(Scope::Workgroup as u32), all_memory(w));
    w.b.control_barrier(scope, scope, semantics).unwrap();
}

fn fence(w: &mut Writer) {
    let (scope, semantics) = (w.number(Scope::Device as u32), all_memory(w));
    w.b.memory_barrier(scope, semantics).unwrap();
}
