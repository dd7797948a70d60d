//! Drives a window as a routine would, and compares it with the definition of a race.

use fastrand::Rng;
use swrast_ir::LANES;
use swrast_state::compute::Dispatch;
use swrast_state::descriptor::Resources;
use swrast_state::races::*;
use swrast_state::shader::Stage;

use super::access::Call;
use super::window::{MAX_BYTES, Window};

const SUBGROUPS: usize = 2;
const OPERATIONS: [Operation; 3] = [Operation::Load, Operation::Store, Operation::AtomicUpdate];

fn table(description: &impl serde::Serialize) -> Vec<u32> {
    let mut bytes = postcard::to_stdvec(description).unwrap();
    let length = bytes.len() as u32;
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    std::iter::once(length).chain(bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word))).collect()
}

/// A dispatch of a shader with one access of each operation to a class, and two barriers.
struct Shader {
    window: Box<Window>,
    program: Vec<u32>,
    accesses: [Vec<u32>; 3],
    /// Those of the subgroup and of the workgroup.
    barriers: [Vec<u32>; 2],
}

impl Shader {
    fn new(class: Class) -> Self {
        let mut window = Box::<Window>::default();
        window.begin_command(Dispatch { base: [0; 3], count: [u32::MAX, 1, 1] }, &Default::default());
        let program = Program {
            stage: Stage::Compute,
            model: Model::Glsl,
            subgroup_size: Default::default(),
            workgroup_size: [(SUBGROUPS * LANES) as u32, 1, 1],
            quads: false,
            subgroup_operations: false,
            reads_atomics: false,
            labels: vec![("invocation".into(), 3)],
            sources: Vec::new(),
            targets: None,
        };
        let access = |operation: Operation| Access {
            place: Place::default(),
            subject: "a test's memory".into(),
            position: Position::Offset,
            class,
            operation,
            coherence: Scope::Device,
            atomicity: if operation.is_atomic() { Scope::Device } else { Scope::Invocation },
            semantics: Semantics::default(),
            is_observed: false,
            constant: None,
            follows_interlock: false,
            precedes_interlock: false,
        };
        let barrier = |scope| {
            let semantics = Semantics { release: [scope; _], acquire: [scope; _] };
            table(&Barrier { place: Place::default(), call: 0, execution: scope, semantics })
        };
        let accesses = OPERATIONS.map(|operation| table(&access(operation)));
        Self { window, program: table(&program), accesses, barriers: [Scope::Subgroup, Scope::Workgroup].map(barrier) }
    }

    fn begin_workgroup(&mut self) {
        let resources: Resources = bytemuck::Zeroable::zeroed();
        // SAFETY: the table holds a program, which lists no descriptors.
        unsafe { self.window.begin_subgroup(self.program.as_ptr() as u64, &resources, 0, 0xff, Default::default()) };
    }

    fn pass_barrier(&mut self, of_workgroup: bool, subgroup: usize) {
        // SAFETY: the table holds a barrier.
        unsafe {
            self.window.pass_barrier(self.barriers[usize::from(of_workgroup)].as_ptr() as u64, subgroup, 0xff, 0)
        };
    }

    fn access(&mut self, operation: usize, subgroup: usize, mask: u32, offsets: [u32; LANES], size: u32) {
        // SAFETY: the table holds an access.
        let site = unsafe { self.window.number_access(self.accesses[operation].as_ptr() as u64) }.unwrap();
        // Rows then cross from one page of the shadow into the next.
        let base = (1 << 20) - 48;
        self.window.note(&Call { site, subgroup, mask, base, size, rows: &[offsets; 4] });
    }
}

/// One lane's access, with the barriers that its invocation has passed.
#[derive(Clone)]
struct Event {
    operation: Operation,
    bytes: std::ops::Range<u32>,
    workgroup: usize,
    subgroup: usize,
    lane: usize,
    workgroup_barriers: usize,
    subgroup_barriers: usize,
}

fn race(a: &Event, b: &Event) -> bool {
    let overlap = a.bytes.start < b.bytes.end && b.bytes.start < a.bytes.end;
    let conflict = a.operation != b.operation || a.operation == Operation::Store;
    let in_subgroup = a.subgroup == b.subgroup && (a.lane == b.lane || a.subgroup_barriers != b.subgroup_barriers);
    let are_ordered = a.workgroup == b.workgroup && (a.workgroup_barriers != b.workgroup_barriers || in_subgroup);
    overlap && conflict && !are_ordered
}

/// Makes random accesses until the first race, which must be found at once and no sooner. Gives how many it made.
fn accesses_until_a_race(class: Class, mut rng: Rng) -> usize {
    let (mut shader, mut events, mut count) = (Shader::new(class), Vec::<Event>::new(), 0);
    for workgroup in 0..2 {
        if class == Class::Workgroup {
            events.clear();
        }
        shader.begin_workgroup();
        for (workgroup_barriers, subgroup) in (0..5).flat_map(|round| (0..SUBGROUPS).map(move |it| (round, it))) {
            if workgroup_barriers > 0 {
                shader.pass_barrier(true, subgroup);
            }
            let mut subgroup_barriers = 0;
            for _ in 0..rng.usize(..4) {
                if rng.bool() {
                    shader.pass_barrier(false, subgroup);
                    subgroup_barriers += 1;
                }
                let (operation, size) = ([0, 0, 0, 1, 2][rng.usize(..5)], [1, 4, 4, 4, 12, 16][rng.usize(..6)]);
                let (start, stride) = (rng.u32(..24) * size, [0, size, size, size, 2 * size][rng.usize(..5)]);
                let mask = if rng.bool() { 0xff } else { rng.u32(1..256) & rng.u32(..) };
                let offsets = std::array::from_fn(|lane| start + lane as u32 * stride);
                shader.access(operation, subgroup, mask, offsets, size);
                count += 1;

                let mut has_race = false;
                for lane in crate::lanes(mask) {
                    let (operation, bytes) = (OPERATIONS[operation], offsets[lane]..offsets[lane] + size);
                    let event =
                        Event { operation, bytes, workgroup, subgroup, lane, workgroup_barriers, subgroup_barriers };
                    has_race |= events.iter().any(|earlier| race(earlier, &event));
                    events.push(event);
                }
                assert_eq!(!shader.window.reported.is_empty(), has_race);
                if has_race {
                    return count;
                }
            }
        }
    }
    count
}

#[test]
fn under_whole_barriers_exactly_the_races_of_the_definition_are_found() {
    for class in [Class::Buffer, Class::Workgroup] {
        let counts: Vec<usize> = (0..3000).map(|seed| accesses_until_a_race(class, Rng::with_seed(seed))).collect();
        assert!(counts.iter().filter(|&&count| count > 15).count() > 100, "too few programs get far");
    }
}

/// Lets each invocation store a word of its own, until `bytes` are covered or checking stops.
fn cover(bytes: u32) -> Shader {
    let mut shader = Shader::new(Class::Buffer);
    for (row, start) in (0..bytes).step_by(4 * LANES).enumerate() {
        if row % SUBGROUPS == 0 && !shader.window.is_stopped {
            shader.begin_workgroup();
        }
        if shader.window.is_stopped {
            break;
        }
        shader.access(1, row % SUBGROUPS, 0xff, std::array::from_fn(|lane| start + 4 * lane as u32), 4);
    }
    shader
}

#[test]
fn stored_words_take_little_more_than_twice_their_size() {
    let shader = cover(1 << 18);
    assert!((2 << 18..5 << 17).contains(&shader.window.device_memory.shadow.bytes()));
}

#[test]
fn checking_stops_at_the_limit_and_frees_its_memory() {
    let shader = cover(MAX_BYTES as u32);
    assert!(shader.window.is_stopped && shader.window.device_memory.shadow.bytes() == 0);
}
