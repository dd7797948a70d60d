//! A level: the invocations that one batch has asked for, and the running of their shaders.
//!
//! An invocation has the position that its caller had in the batch above, so a level never has more than a batch does.

use swrast_ir::LANES;
use swrast_jit::Scratch;
use swrast_state::ray_pipeline::{Batch, Invocation, MAX_BATCH, Span};
use swrast_state::ray_query::Hit;
use swrast_state::shader::Stage;

use crate::shaders::ShaderIndex;
use crate::traversal::{Calls, Search, advance, conclude, settle};
use crate::{Fault, Launch, MAX_NESTING};

pub const POSITIONS: usize = MAX_BATCH as usize;

/// An invocation that is due.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Due {
    pub shader: ShaderIndex,
    pub position: u32,
}

/// How far a level is from the ray generation shader.
#[derive(Clone, Copy, Default)]
pub struct Depth(u32);

/// The memory that running a level's shaders takes.
#[derive(Default)]
pub struct Workspace {
    scratch: Scratch,
    outgoing: Vec<u64>,
    /// For the shaders that these call, which are any-hit shaders if these are intersection shaders.
    deeper: Option<Box<Level>>,
}

#[derive(Default)]
pub struct Level {
    pub calls: Calls,
    pub workspace: Workspace,
    /// The positions whose rays are still being traced.
    pub searching: Vec<u32>,
    /// The closest-hit, miss and callable shaders that are to run.
    pub due: Vec<Due>,
    /// The any-hit and intersection shaders that searches are waiting for.
    pub candidates: Vec<Due>,
    /// A bit for each subgroup of the batch above that has left requests since they were last served.
    pub waiting: u32,
}

/// A batch that is running, as its services see it.
pub struct Caller<'a> {
    pub launch: &'a Launch<'a>,
    pub calls: &'a mut Calls,
    /// The invocations of the batch, in its order.
    pub due: &'a [Due],
    /// The level that serves it, and the depth of that.
    pub deeper: &'a mut Level,
    pub depth: Depth,
}

const _: () = assert!(POSITIONS / LANES <= u32::BITS as usize);

impl Level {
    fn prepare(&mut self) {
        self.calls.invocations.resize(POSITIONS, Invocation::default());
        self.calls.searches.resize(POSITIONS, Search::default());
        self.calls.recursion.resize(POSITIONS, 0);
        // An abandoned launch may have left some.
        self.searching.clear();
        self.due.clear();
        self.waiting = 0;
    }

    /// Ends all the level's searches, and makes their closest-hit and miss shaders due. Each round takes every ray on to
    /// its next candidate that needs a shader, and then runs those shaders together.
    ///
    /// # Safety
    /// The launch's descriptors and tables are valid, and so are the level's payloads.
    pub unsafe fn complete_searches(&mut self, launch: &Launch, depth: Depth) {
        let Self { calls, workspace, searching, due, candidates, .. } = self;
        while !searching.is_empty() && !launch.is_abandoned() {
            candidates.clear();
            for position in searching.drain(..) {
                // SAFETY: the caller vouches for the tables.
                unsafe {
                    match advance(launch, calls, position as usize) {
                        Some(shader) => candidates.push(Due { shader, position }),
                        None => due
                            .extend(conclude(launch, calls, position as usize).map(|shader| Due { shader, position })),
                    }
                }
            }
            // SAFETY: the caller vouches for the launch and the payloads.
            unsafe { workspace.run(launch, calls, candidates, depth) };
            for &Due { position, .. } in candidates.iter() {
                // The hits in a box have been settled as they were reported.
                if calls.invocations[position as usize].hit.kind == Hit::TRIANGLE {
                    settle(calls, position as usize);
                }
                searching.push(position);
            }
        }
        searching.clear();
    }

    /// Runs a ray generation shader for at most a batch of points.
    ///
    /// # Safety
    /// The launch's descriptors and tables are valid.
    pub unsafe fn generate(
        &mut self,
        launch: &Launch,
        shader: ShaderIndex,
        shader_record: u32,
        points: impl Iterator<Item = [u32; 3]>,
        depth: Depth,
    ) {
        self.prepare();
        for (position, (invocation, point)) in (0..).zip(self.calls.invocations.iter_mut().zip(points)) {
            (invocation.launch_id, invocation.shader_record) = (point, shader_record);
            self.due.push(Due { shader, position });
        }
        // SAFETY: the caller vouches for the launch.
        unsafe { self.workspace.run(launch, &mut self.calls, &mut self.due, depth) };
    }
}

impl Workspace {
    /// Runs each shader on all the invocations that are due for it. They end up sorted.
    ///
    /// # Safety
    /// The launch's descriptors and tables are valid, and so are the payloads of `calls`.
    pub unsafe fn run(&mut self, launch: &Launch, calls: &mut Calls, due: &mut [Due], depth: Depth) {
        if depth.0 > MAX_NESTING && !due.is_empty() {
            return launch.fail(Fault::Nesting);
        }
        due.sort_unstable();
        for same in due.chunk_by(|a, b| a.shader == b.shader) {
            let info = launch.program.shader(same[0].shader).routine.info();
            for batch in same.chunks(info.batch as usize).take_while(|_| !launch.is_abandoned()) {
                // SAFETY: the caller vouches for the launch and the payloads.
                unsafe { self.run_batch(launch, calls, batch, depth) };
            }
        }
    }

    /// # Safety
    /// As for [`Workspace::run`].
    unsafe fn run_batch(&mut self, launch: &Launch, calls: &mut Calls, due: &[Due], depth: Depth) {
        let shader = launch.program.shader(due[0].shader);
        let (info, mut offsets) = (shader.routine.info(), [0; POSITIONS]);
        offsets.iter_mut().zip(due).for_each(|(offset, it)| *offset = it.position * size_of::<Invocation>() as u32);

        // Only a shader that starts others needs a level below it.
        let payload_size = info.payload_size.unwrap_or(0);
        let words = (payload_size as usize * info.batch as usize).div_ceil(size_of::<u64>());
        if self.outgoing.len() < words {
            self.outgoing.resize(words, 0);
        }
        let outgoing = self.outgoing.as_mut_ptr() as u64;
        let deeper = (info.payload_size.is_some() || shader.stage == Stage::Intersection).then(|| {
            let deeper = &mut **self.deeper.get_or_insert_default();
            deeper.prepare();
            deeper.calls.payloads = Span { address: outgoing, size: payload_size };
            deeper
        });

        let size = size_of_val(&*calls.invocations) as u32;
        let (invocations, incoming) = (Span { address: calls.invocations.as_mut_ptr() as u64, size }, calls.payloads);
        let mut caller = deeper.map(|deeper| Caller { launch, calls, due, deeper, depth: Depth(depth.0 + 1) });
        let batch = Batch {
            count: due.len() as u32,
            launch_size: launch.size,
            offsets,
            invocations,
            table: launch.tables.of(shader.stage).span(),
            incoming,
            outgoing,
            helpers: launch.services,
            launcher: caller.as_mut().map_or(0, |caller| std::ptr::from_mut(caller) as u64),
        };
        let parameters = [std::ptr::from_ref(launch.resources) as u64, &raw const batch as u64, 0, 0];
        // SAFETY: the batch is as its type describes it, and has a caller if the routine uses any service. All of that
        // lasts for the call. This function's caller vouches for the rest. Below the first level, a routine is running.
        unsafe {
            match depth.0 {
                0 => shader.routine.call(&mut self.scratch, parameters),
                _ => shader.routine.call_from_helper(&mut self.scratch, parameters),
            }
        }
    }
}
