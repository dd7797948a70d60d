//! The state of a ray query, which a shader keeps in its own variables and passes to the traversal word by word.
//!
//! The traversal keeps nothing between calls, and trusts none of these words.

use bytemuck::{Pod, Zeroable};

/// The functions of the table at [`Resources::ray_helpers`](crate::descriptor::Resources::ray_helpers).
#[derive(Clone, Copy, Debug)]
pub enum RayHelper {
    /// Takes a [`Request`] and gives a [`Reply`]. Its uniform argument is the address of the device's cancellation.
    Proceed,
    /// Takes a [`Subject`] and gives the words of the [`Detail`] that its uniform argument names.
    Describe,
}

/// SPIR-V's Ray Flags.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct RayFlags(u32);

bitflags::bitflags! {
    impl RayFlags: u32 {
        /// Everything counts as opaque.
        const OPAQUE = 1;
        /// Nothing counts as opaque.
        const NO_OPAQUE = 2;
        /// The first committed hit ends the search.
        const TERMINATE_ON_FIRST_HIT = 4;
        /// In a pipeline, no closest-hit shader runs.
        const SKIP_CLOSEST_HIT = 8;
        /// Back faces are missed.
        const CULL_BACK_FACING = 0x10;
        /// Front faces are missed.
        const CULL_FRONT_FACING = 0x20;
        /// What is opaque is missed.
        const CULL_OPAQUE = 0x40;
        /// What is not opaque is missed.
        const CULL_NO_OPAQUE = 0x80;
        /// Triangles are missed.
        const SKIP_TRIANGLES = 0x100;
        /// Boxes are missed.
        const SKIP_AABBS = 0x200;
    }
}

/// The operands of `OpRayQueryInitializeKHR`, but for the end of the ray.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Ray {
    /// The low and high words of the address of a top-level structure.
    pub structure: [u32; 2],
    /// What the ray ignores, and when it stops.
    pub flags: RayFlags,
    /// An instance is missed unless its mask shares a bit with this one.
    pub cull_mask: u32,
    /// In world space.
    pub origin: [f32; 3],
    /// Where the ray begins, in lengths of its direction.
    pub t_min: f32,
    /// In world space, of any length.
    pub direction: [f32; 3],
}

/// Where a primitive is stored. Only the traversal knows what the words mean. Zeros are no primitive.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Location {
    /// A leaf of the top level.
    pub instance: u32,
    /// A leaf of that instance's bottom level.
    pub leaf: u32,
    /// The place in that leaf.
    pub position: u32,
}

/// How far a search has come.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Cursor {
    /// One of the constants below.
    pub phase: u32,
    /// The last candidate.
    pub location: Location,
    /// The steps that are left at the top and the bottom level. Only a damaged structure uses them up.
    pub steps: [u32; 2],
}

impl Cursor {
    /// The search is over, or was never set up.
    pub const DONE: u32 = 0;
    /// It has yet to begin.
    pub const FRESH: u32 = 1;
    /// It has stopped at a candidate.
    pub const PAUSED: u32 = 2;
}

/// A candidate or committed intersection.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Hit {
    /// One of the constants below, which are SPIR-V's types of committed intersections.
    pub kind: u32,
    /// The distance, in lengths of the direction.
    pub t: f32,
    /// The weights of a triangle's second and third vertices.
    pub barycentrics: [f32; 2],
    /// 1 for the front face of a triangle, and for an opaque box. Otherwise 0.
    pub is_front_or_opaque: u32,
    /// What was hit.
    pub location: Location,
    /// The index in its geometry.
    pub primitive: u32,
    /// The index in its bottom level.
    pub geometry: u32,
    /// The index in the top level.
    pub instance: u32,
    /// The application's own number for the instance.
    pub custom_index: u32,
    /// The instance's offset in the shader binding table.
    pub record_offset: u32,
}

impl Hit {
    /// No intersection.
    pub const NONE: u32 = 0;
    /// With a triangle.
    pub const TRIANGLE: u32 = 1;
    /// With a box, or with what the shader has found in one.
    pub const BOX: u32 = 2;
}

/// A variable of `OpTypeRayQueryKHR`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct RayQuery {
    /// What is traced.
    pub ray: Ray,
    /// Where the search goes on.
    pub cursor: Cursor,
    /// The closest hit so far. Its distance is the end of the ray, also while there is none.
    pub committed: Hit,
    /// What the shader is asked about.
    pub candidate: Hit,
}

/// A search that is to begin or go on.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Request {
    /// What is traced.
    pub ray: Ray,
    /// Where the search goes on.
    pub cursor: Cursor,
    /// The end of the ray.
    pub t_max: f32,
}

/// What a search found before it ended or paused.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Reply {
    /// Where it stopped.
    pub cursor: Cursor,
    /// The closest opaque triangle on the way, if there was one.
    pub committed: Hit,
    /// Why it paused, if it did.
    pub candidate: Hit,
}

/// A hit that the shader wants to know more about.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Subject {
    /// What was traced.
    pub ray: Ray,
    /// What was hit.
    pub location: Location,
}

/// What is looked up only when the shader asks for it. Without a hit it is all zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The ray's origin in the instance's space.
    ObjectOrigin,
    /// Its direction there.
    ObjectDirection,
    /// Four columns of three.
    ObjectToWorld,
    /// Likewise.
    WorldToObject,
    /// The three vertices of a triangle, in the instance's space.
    Positions,
}

impl Detail {
    /// Every one, in order.
    pub const ALL: [Self; 5] = {
        use Detail::*;
        [ObjectOrigin, ObjectDirection, ObjectToWorld, WorldToObject, Positions]
    };
    /// The words of the largest.
    pub const MAX_WORDS: usize = 12;
}
