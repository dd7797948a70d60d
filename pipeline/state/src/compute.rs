//! The description of a dispatch, and the record that a compute routine reads.

/// `maxComputeWorkGroupInvocations`, and `maxComputeWorkGroupSize` in each dimension.
pub const MAX_WORKGROUP_INVOCATIONS: u32 = 1024;
/// The invocations of a slice: the smallest part of a divisible workgroup that runs by itself.
pub const SLICE_INVOCATIONS: u32 = 32;
/// The most buffers of one shader for which each thread keeps its own sums.
pub const MAX_SUMMED_BUFFERS: usize = 4;

/// The workgroups of one dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Dispatch {
    /// The identifier of the first workgroup.
    pub base: [u32; 3],
    /// The workgroups in each dimension.
    pub count: [u32; 3],
}

/// A run of consecutive workgroups of a dispatch, with x varying fastest: one call of a compute routine.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct WorkgroupRun {
    /// The whole dispatch.
    pub dispatch: Dispatch,
    /// The first workgroup of the run, counted from the dispatch's base.
    pub first: [u32; 3],
    /// The workgroups in the run.
    pub length: u32,
    /// The first slice to run. It is 0 unless the run is one divisible workgroup.
    pub first_slice: u32,
    /// The most slices to run.
    pub slices: u32,
}
