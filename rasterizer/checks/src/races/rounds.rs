//! Follows a workgroup from barrier to barrier.
//!
//! A routine runs each subgroup up to its next barrier, and then takes them on from there in order. A subgroup calls
//! as it leaves a barrier. So a round of calls begins when the number of the subgroup does not rise, and by then every
//! subgroup has either reached a barrier or ended.

use swrast_ir::LANES;

/// The invocations that have left one barrier in a round.
#[derive(Clone, Copy)]
pub(super) struct Crowd {
    /// The barrier's number.
    pub barrier: usize,
    pub count: u32,
    /// One of them.
    pub invocation: usize,
}

#[derive(Default)]
pub(super) struct Round {
    last_subgroup: usize,
    crowds: Vec<Crowd>,
}

impl Round {
    /// Whether a subgroup that leaves a barrier now is the first of the next round.
    #[inline]
    pub fn ends_before(&self, subgroup: usize) -> bool {
        self.crowds.is_empty() || subgroup <= self.last_subgroup
    }

    /// Notes that the lanes in `mask` leave a barrier.
    #[inline]
    pub fn leave(&mut self, barrier: usize, subgroup: usize, mask: u32) {
        self.last_subgroup = subgroup;
        let (count, invocation) = (mask.count_ones(), subgroup * LANES + mask.trailing_zeros() as usize);
        match self.crowds.iter_mut().find(|crowd| crowd.barrier == barrier) {
            Some(crowd) => crowd.count += count,
            None => self.crowds.push(Crowd { barrier, count, invocation }),
        }
    }

    /// Ends the round. Unless all of `invocations` were at one barrier, gives those at the first, and at another.
    #[inline]
    pub fn end(&mut self, invocations: u32) -> Option<(Crowd, Option<Crowd>)> {
        let first = self.crowds.first().copied().filter(|first| first.count != invocations);
        let divergence = first.map(|first| (first, self.crowds.get(1).copied()));
        self.crowds.clear();
        divergence
    }
}
