//! The limits of task and mesh shaders, and the record that their routines read.

/// `maxTaskWorkGroupInvocations` and `maxMeshWorkGroupInvocations`, and the largest size in each dimension.
pub const MAX_INVOCATIONS: u32 = 256;
/// `maxMeshOutputVertices`.
pub const MAX_VERTICES: u32 = 256;
/// `maxMeshOutputPrimitives`.
pub const MAX_PRIMITIVES: u32 = 256;
/// `maxTaskPayloadSize`.
pub const MAX_PAYLOAD_SIZE: u32 = 16 << 10;

/// The workgroups of a draw, or those that a task workgroup launches. They are numbered with x varying fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Grid(pub [u32; 3]);

impl Grid {
    /// How many there are. A grid too large to number is far beyond the limits, and counts as empty.
    #[inline]
    pub fn total(self) -> u32 {
        self.0.into_iter().try_fold(1, u32::checked_mul).unwrap_or(0)
    }

    /// The `WorkgroupId` of the one with this number.
    #[inline]
    pub fn workgroup(self, number: u32) -> [u32; 3] {
        let [columns, rows, _] = self.0.map(|size| size.max(1));
        if number < columns {
            [number, 0, 0]
        } else {
            [number % columns, number / columns % rows, number / columns / rows]
        }
    }
}

/// What a workgroup says that it makes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MeshCounts {
    /// Not zero once an invocation has given the values. Later ones are ignored.
    pub is_set: u32,
    /// The grid that a task shader launches, or the vertices and primitives of a mesh. They may be anything.
    pub values: [u32; 3],
}

/// One workgroup of a task or mesh shader. All that it may write starts as zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MeshRun {
    /// `NumWorkgroups`.
    pub grid: Grid,
    /// `WorkgroupId`.
    pub workgroup: [u32; 3],
    /// `DrawIndex`.
    pub draw_index: u32,
    /// `ViewIndex`.
    pub view: u32,
    /// The workgroup's memory.
    pub memory: *mut u8,
    /// The task payload.
    pub payload: *mut u8,
    /// Receives the counts.
    pub counts: *mut MeshCounts,
    /// Receives the records of a mesh's vertices. It has room for the declared number, and for at least one.
    pub vertices: *mut u8,
    /// Receives a column for each word that the primitives of a mesh have, their indices first.
    pub columns: *mut u32,
}
