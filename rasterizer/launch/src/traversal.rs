//! Takes one ray from candidate to candidate, and at last to its closest hit.

use swrast_state::ray_pipeline::{ATTRIBUTE_SIZE, Invocation, Span, TraceRequest, Verdict};
use swrast_state::ray_query::{Cursor, Hit, RayFlags, Request};
use swrast_state::shader::Stage;

use crate::Launch;
use crate::shaders::{Group, ShaderIndex};

/// `HitKindKHR` of a triangle's front face. That of its back face is one more.
const FRONT_FACE: u32 = 0xfe;

type Attributes = [u32; ATTRIBUTE_SIZE as usize / 4];

/// The state of a ray that its shaders do not see.
#[derive(Clone, Copy, Default)]
pub struct Search {
    cursor: Cursor,
    /// The closest hit so far. Its distance is the end of the ray, also while there is none.
    closest: Hit,
    /// The kind and attributes of that, if an intersection shader has reported it.
    reported: (u32, Attributes),
    record_offset: u32,
    record_stride: u32,
    miss_index: u32,
    /// The shader that judges what is reported in the candidate box.
    any_hit: Option<ShaderIndex>,
}

impl Search {
    /// The specification says how many bits of each index count.
    #[inline]
    pub fn begin(&mut self, request: &TraceRequest) {
        self.cursor.phase = Cursor::FRESH;
        (self.closest.kind, self.closest.t) = (Hit::NONE, request.t_max);
        (self.record_offset, self.record_stride) = (request.record_offset & 0xf, request.record_stride & 0xf);
        self.miss_index = request.miss_index & 0xffff;
    }

    /// Tells an invocation about a hit, and gives the hit's group.
    ///
    /// # Safety
    /// The launch's tables are valid.
    #[inline]
    unsafe fn present(&self, launch: &Launch, hit: &Hit, invocation: &mut Invocation) -> Group {
        let index =
            (hit.record_offset + self.record_offset).wrapping_add(hit.geometry.wrapping_mul(self.record_stride));
        let group;
        // SAFETY: the caller vouches for the table.
        (group, invocation.shader_record) = unsafe { launch.tables.hit.record(index) };
        invocation.hit = *hit;
        if hit.kind == Hit::TRIANGLE {
            let [u, v] = hit.barycentrics.map(f32::to_bits);
            invocation.hit_kind = FRONT_FACE + u32::from(hit.is_front_or_opaque == 0);
            invocation.attributes = [u, v, 0, 0, 0, 0, 0, 0];
        }
        group
    }
}

/// What a level knows of each position.
#[derive(Default)]
pub struct Calls {
    pub invocations: Vec<Invocation>,
    pub searches: Vec<Search>,
    /// The rays that have been traced on the way to each.
    pub recursion: Vec<u32>,
    /// The callers' payloads, and the size of each.
    pub payloads: Span,
}

/// Searches on until a candidate needs a shader, and gives that shader.
///
/// # Safety
/// The launch's tables are valid.
#[inline]
pub unsafe fn advance(launch: &Launch, calls: &mut Calls, position: usize) -> Option<ShaderIndex> {
    loop {
        let (search, invocation) = (&mut calls.searches[position], &mut calls.invocations[position]);
        if search.cursor.phase == Cursor::DONE {
            return None;
        }
        let request = Request { ray: invocation.ray, cursor: search.cursor, t_max: search.closest.t };
        let reply = swrast_rays::proceed(&request, launch.cancellation);
        search.cursor = reply.cursor;
        if reply.committed.kind != Hit::NONE {
            search.closest = reply.committed;
        }
        if reply.candidate.kind == Hit::NONE || launch.is_abandoned() {
            return None;
        }

        // SAFETY: the caller vouches for the table.
        let group = unsafe { search.present(launch, &reply.candidate, invocation) };
        let any_hit = launch.program.find(group.any_hit, Stage::AnyHit);
        if reply.candidate.kind == Hit::BOX {
            search.any_hit = any_hit.filter(|_| reply.candidate.is_front_or_opaque == 0);
            invocation.hit.t = search.closest.t;
            // A box that has no intersection shader is empty.
            if let Some(shader) = launch.program.find(group.intersection, Stage::Intersection) {
                return Some(shader);
            }
        } else {
            invocation.verdict = Verdict::Accept as u32;
            if any_hit.is_some() {
                return any_hit;
            }
            settle(calls, position);
        }
    }
}

/// Makes a hit that an intersection shader reports the candidate, and gives the shader that has to judge it.
pub fn offer(calls: &mut Calls, position: usize, t: f32, kind: u32) -> Option<ShaderIndex> {
    let (search, invocation) = (&calls.searches[position], &mut calls.invocations[position]);
    let is_in_range = invocation.ray.t_min <= t && t <= search.closest.t;
    (invocation.hit.t, invocation.hit_kind) = (t, kind);
    invocation.verdict = if is_in_range { Verdict::Accept } else { Verdict::Ignore } as u32;
    search.any_hit.filter(|_| is_in_range)
}

/// Carries out the verdict on the candidate.
pub fn settle(calls: &mut Calls, position: usize) -> Verdict {
    let (search, invocation) = (&mut calls.searches[position], &mut calls.invocations[position]);
    if invocation.verdict == Verdict::Ignore as u32 {
        invocation.hit.t = search.closest.t;
        return Verdict::Ignore;
    }
    (search.closest, search.reported) = (invocation.hit, (invocation.hit_kind, invocation.attributes));
    if invocation.verdict == Verdict::Accept as u32 && !invocation.flags.contains(RayFlags::TERMINATE_ON_FIRST_HIT) {
        return Verdict::Accept;
    }
    search.cursor.phase = Cursor::DONE;
    Verdict::Terminate
}

/// Sets up the closest-hit or miss shader of a search that has ended, and gives it.
///
/// # Safety
/// The launch's tables are valid.
#[inline]
pub unsafe fn conclude(launch: &Launch, calls: &mut Calls, position: usize) -> Option<ShaderIndex> {
    let (search, invocation) = (&calls.searches[position], &mut calls.invocations[position]);
    if search.closest.kind == Hit::NONE {
        let group;
        // SAFETY: the caller vouches for the table.
        (group, invocation.shader_record) = unsafe { launch.tables.miss.record(search.miss_index) };
        invocation.hit.t = search.closest.t;
        return launch.program.find(group.general, Stage::Miss);
    }
    if invocation.flags.contains(RayFlags::SKIP_CLOSEST_HIT) {
        return None;
    }
    if search.closest.kind == Hit::BOX {
        (invocation.hit_kind, invocation.attributes) = search.reported;
    }
    // SAFETY: the caller vouches for the table.
    let group = unsafe { search.present(launch, &search.closest, invocation) };
    launch.program.find(group.closest_hit, Stage::ClosestHit)
}
