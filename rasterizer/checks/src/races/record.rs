//! What the shadow keeps of an access, and the quick test of whether barriers have ordered it.

use swrast_ir::LANES;
use swrast_state::compute::MAX_WORKGROUP_INVOCATIONS;

/// A reading of the one clock that counts workgroups, barriers and releases. Workgroups run one after another, so an
/// epoch also names a workgroup.
pub(super) type Epoch = u64;

const SITE_BITS: u32 = 16;
const INVOCATION_BITS: u32 = MAX_WORKGROUP_INVOCATIONS.ilog2();
const EPOCH_SHIFT: u32 = SITE_BITS + INVOCATION_BITS;
const INVOCATION_MASK: i64 = (MAX_WORKGROUP_INVOCATIONS as i64 - 1) << SITE_BITS;
const SUBGROUP_MASK: i64 = INVOCATION_MASK & !((LANES as i64 - 1) << SITE_BITS);

/// The instructions that records can tell apart.
pub(super) const MAX_SITES: usize = 1 << SITE_BITS;
/// The epoch at which checking stops, well before records would overflow.
pub(super) const LAST_EPOCH: Epoch = 1 << (62 - EPOCH_SHIFT);

/// When an access was made, by which invocation of its workgroup, and by which instruction. Later ones are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Record(i64);

impl Record {
    /// No access. Epochs start at 1.
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn new(epoch: Epoch, invocation: usize, site: usize) -> Self {
        Self((epoch << EPOCH_SHIFT | (invocation as u64) << SITE_BITS | site as u64) as i64)
    }

    /// The same access by the invocation that many lanes on.
    #[inline(always)]
    pub fn in_lane(self, lane: usize) -> Self {
        Self(self.0 + ((lane as i64) << SITE_BITS))
    }

    pub fn epoch(self) -> Epoch {
        self.0 as u64 >> EPOCH_SHIFT
    }

    pub fn invocation(self) -> usize {
        ((self.0 & INVOCATION_MASK) >> SITE_BITS) as usize
    }

    #[inline(always)]
    pub fn site(self) -> usize {
        self.0 as usize % MAX_SITES
    }
}

/// The past of a subgroup as far as program order and whole barriers make it. It settles nearly all pairs of accesses
/// with a few comparisons that have no branches, so that eight lanes go as a vector.
#[derive(Clone, Copy)]
pub(super) struct Horizon {
    /// Records below this are from other workgroups that share the memory.
    start: i64,
    /// The others below this are behind a barrier of the workgroup.
    workgroup: i64,
    /// Those of the subgroup below this are behind one of its own barriers.
    subgroup: i64,
}

impl Horizon {
    #[inline(always)]
    pub fn new(start: Epoch, workgroup: Epoch, subgroup: Epoch) -> Self {
        let first = |epoch| Record::new(epoch, 0, 0).0;
        Self { start: first(start), workgroup: first(workgroup), subgroup: first(subgroup) }
    }

    /// Whether `earlier` is certain to happen before `later`, or is no access at all.
    #[inline(always)]
    pub fn hides(self, Record(earlier): Record, Record(later): Record) -> bool {
        let is_foreign = (earlier != 0) & (earlier < self.start);
        let is_own = (earlier ^ later) & INVOCATION_MASK == 0;
        let is_of_subgroup = (earlier ^ later) & SUBGROUP_MASK == 0;
        !is_foreign & (is_own | (earlier < self.workgroup) | (is_of_subgroup & (earlier < self.subgroup)))
    }
}
