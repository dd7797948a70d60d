//! The IR's memory model.
//!
//! An invocation sees its own accesses in program order, and the lanes of a subgroup run in step. A whole workgroup
//! runs on one thread, and so do all fragments of a pixel, so they see each other's accesses in the order in which
//! they ran. Between threads, accesses to [`Memory::Shared`](crate::Memory::Shared) are in no order except through:
//!
//! - a [`Fence`] of [`Scope::Device`];
//! - an [`Op::Atomic`](crate::Op::Atomic), which both acquires and releases;
//! - a load from [`Memory::Atomic`](crate::Memory::Atomic), which acquires, or a store to it, which releases.
//!
//! Vulkan asks for no more: it treats sequential consistency as acquire and release, and caches need no code to make
//! writes available or visible, since all CPUs share a coherent view of memory.

use strum::EnumString;

/// Which accesses may not move past a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
pub enum Ordering {
    /// Later accesses stay after the earlier loads.
    Acquire,
    /// Earlier accesses stay before the later stores.
    Release,
    /// Both.
    AcquireRelease,
}

/// The invocations to which an order applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString)]
pub enum Scope {
    /// The one that runs the instruction.
    Invocation,
    /// Those of its subgroup.
    Subgroup,
    /// Those of its workgroup, or of its patch.
    Workgroup,
    /// All that run on the device, on any queue.
    Device,
}

bitflags::bitflags! {
    /// The kinds of memory whose accesses a fence orders.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct StorageClasses: u8 {
        /// Buffers, through a descriptor or an address.
        const BUFFER = 1;
        /// Workgroup variables.
        const WORKGROUP = 1 << 1;
        /// Images and texel buffers.
        const IMAGE = 1 << 2;
        /// The outputs of a tessellation control shader.
        const OUTPUT = 1 << 3;
    }
}

/// Orders an invocation's accesses as other invocations see them. It waits for nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fence {
    /// What may not move.
    pub ordering: Ordering,
    /// For whom.
    pub scope: Scope,
    /// In which memory.
    pub storage: StorageClasses,
}

impl Fence {
    /// Whether another thread could tell if it were missing. Any other fence needs no code.
    pub fn reaches_other_threads(self) -> bool {
        self.scope == Scope::Device && self.storage.intersects(StorageClasses::BUFFER | StorageClasses::IMAGE)
    }
}
