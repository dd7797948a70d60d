//! What a container allows.

/// Limits on the memory of a group of processes, in bytes. The system ends a process that goes beyond them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most that the group may have.
    pub total: u64,
    /// What can still be written.
    pub free: u64,
}
