//! What the routines of a ray-tracing pipeline and their launcher share.
//!
//! A routine runs a [`Batch`]: a list of invocations of one shader, from wherever their rays came. To trace a ray or to
//! call a shader, a subgroup leaves a request and lets the other subgroups do the same. The launcher then serves all the
//! requests together, so the shaders that they lead to get full subgroups too.

use bytemuck::{Pod, Zeroable};

use crate::ray_query::{Hit, Ray, RayFlags};

/// The most invocations in a batch.
pub const MAX_BATCH: u32 = 128;
/// `shaderGroupHandleSize`.
pub const HANDLE_SIZE: u32 = 32;
/// `maxRayHitAttributeSize`.
pub const ATTRIBUTE_SIZE: u32 = 32;
/// `maxRayRecursionDepth`.
pub const MAX_RECURSION: u32 = 31;

/// The functions at [`Batch::helpers`]. Their uniform arguments are [`Batch::launcher`] and the subgroup's number.
#[derive(Clone, Copy, Debug)]
pub enum Service {
    /// Leaves a [`TraceRequest`].
    Trace,
    /// Leaves the index of a callable shader.
    Call,
    /// Serves all requests, unless the subgroup's have been served. Gives whether the launch has been abandoned.
    Finish,
    /// Takes the distance and the kind of a hit whose attributes are in the [`Invocation`], and gives a [`Verdict`].
    Report,
}

/// What becomes of a candidate for the closest hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is dropped.
    Ignore,
    /// It is the closest so far.
    Accept,
    /// It is taken, and the search ends.
    Terminate,
}

/// The operands of `OpTraceRayKHR`, but for the payload.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct TraceRequest {
    /// What is traced.
    pub ray: Ray,
    /// Where it ends.
    pub t_max: f32,
    /// What is added to the index of a hit group.
    pub record_offset: u32,
    /// What each geometry adds to it.
    pub record_stride: u32,
    /// The index of the miss shader.
    pub miss_index: u32,
}

/// What one invocation is told. Only the parts that its stage can ask for are set.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Invocation {
    /// `LaunchIdKHR`.
    pub launch_id: [u32; 3],
    /// The offset of its payload or callable data in [`Batch::incoming`].
    pub payload: u32,
    /// The offset in [`Batch::table`] of the data after its handle.
    pub shader_record: u32,
    /// The ray, with the pipeline's flags added.
    pub ray: Ray,
    /// `IncomingRayFlagsKHR`.
    pub flags: RayFlags,
    /// The candidate or the closest hit. Its distance is `RayTmaxKHR`.
    pub hit: Hit,
    /// `HitKindKHR`.
    pub hit_kind: u32,
    /// The hit's attributes, packed.
    pub attributes: [u32; ATTRIBUTE_SIZE as usize / 4],
    /// The number of the [`Verdict`] of an any-hit shader.
    pub verdict: u32,
}

/// Some bytes that a routine may reach.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    /// The first.
    pub address: u64,
    /// How many there are.
    pub size: u32,
}

/// The second parameter of a routine.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    /// The number of invocations, which is not zero.
    pub count: u32,
    /// `LaunchSizeKHR`.
    pub launch_size: [u32; 3],
    /// For each, its offset in `invocations`. Further valid offsets fill the last subgroup.
    pub offsets: [u32; MAX_BATCH as usize],
    /// An array of [`Invocation`].
    pub invocations: Span,
    /// The part of the shader binding table that the shader's records are in.
    pub table: Span,
    /// The address of the callers' payloads, and the size of each.
    pub incoming: Span,
    /// The address of room for each invocation's own largest payload, in the order of `offsets`.
    pub outgoing: u64,
    /// The address of each [`Service`].
    pub helpers: [u64; 4],
    /// What those need.
    pub launcher: u64,
}
