//! The calls of several subgroups that a routine serves at once, and the stages that it takes them through.
//!
//! Sampling is a long chain: the level of detail, then the addresses, then the texels. A CPU cannot see from one end of
//! it to the next call's start, so it would mostly wait. A stage does one link for all the calls, which keeps it busy.

use std::mem::MaybeUninit;

use swrast_platform::pool::{self, MOST_BLOCKS};
use swrast_state::image_call::Operands;

use super::{Call, Helper};

/// Calls that differ only in their blocks.
#[derive(Clone, Copy)]
pub(super) struct Calls<'a> {
    first: Call<'a>,
    all: Subset,
}

/// A bit for each of some [`Calls`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Subset(u32);

/// Room for what a stage gives for each call.
pub(super) type Room<T> = [MaybeUninit<T>; MOST_BLOCKS];

#[inline(always)]
pub(super) const fn room<T>() -> Room<T> {
    [const { MaybeUninit::uninit() }; _]
}

/// The calls that have come through all stages so far, each with the result of the last.
pub(super) struct Stage<'a, 'r, T> {
    calls: Calls<'a>,
    passed: Subset,
    results: &'r Room<T>,
}

impl Subset {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(usize)) {
        let mut left = self.0;
        while left != 0 {
            let index = left.trailing_zeros() as usize;
            // SAFETY: a subset comes from `pool::blocks`, which has no higher bit, and only shrinks.
            unsafe { std::hint::assert_unchecked(index < MOST_BLOCKS) };
            visit(index);
            left &= left - 1;
        }
    }

    /// Those for which `keeps` holds, which most do.
    #[inline(always)]
    fn retain(mut self, mut keeps: impl FnMut(usize) -> bool) -> Self {
        self.for_each(
            #[inline(always)]
            |index| {
                if !keeps(index) {
                    std::hint::cold_path();
                    self.0 &= !(1 << index);
                }
            },
        );
        self
    }
}

impl<'a> Calls<'a> {
    /// # Safety
    /// `first` has the first block of a pooled call with this mask, whose blocks are as [`Call::new`] asks.
    #[inline(always)]
    pub unsafe fn new(first: Call<'a>, mask: u32) -> Self {
        Self { first, all: Subset(pool::blocks(mask)) }
    }

    /// What they have in common. Its block need not be one of theirs.
    #[inline(always)]
    pub fn first(self) -> Call<'a> {
        self.first
    }

    /// See [`Call::assuming`].
    ///
    /// # Safety
    /// The calls have all the operands that are `present`.
    #[inline(always)]
    pub unsafe fn assuming(self, present: Operands, optional: Operands) -> Self {
        // SAFETY: the caller vouches for the operands.
        Self { first: unsafe { self.first.assuming(present, optional) }, ..self }
    }

    /// See [`Call::in_texels`].
    #[inline(always)]
    pub fn in_texels(self) -> Self {
        Self { first: self.first.in_texels(), ..self }
    }

    /// Lets another sampling routine serve them all.
    ///
    /// # Safety
    /// The helper samples, and the calls meet the conditions of the routine behind it.
    #[inline(always)]
    pub unsafe fn hand_over(self, helper: Helper) {
        if self.all.0 != 0 {
            // SAFETY: the caller vouches for the helper, and these blocks are there.
            unsafe { self.first.hand_over(helper, pool::mask(self.all.0)) }
        }
    }

    /// The first and the last.
    #[inline(always)]
    pub fn ends(self) -> Self {
        let bits = self.all.0;
        self.only(Subset(bits & bits.wrapping_neg() | 1 << (bits | 1).ilog2()))
    }

    /// Those that are `wanted`.
    #[inline(always)]
    pub fn only(self, wanted: Subset) -> Self {
        Self { all: Subset(self.all.0 & wanted.0), ..self }
    }

    /// Those that are not `served`.
    #[inline(always)]
    pub fn without(self, served: Subset) -> Self {
        Self { all: Subset(self.all.0 & !served.0), ..self }
    }

    /// Only for the indices of a subset of these calls.
    #[inline(always)]
    fn get(self, index: usize) -> Call<'a> {
        debug_assert!(self.all.0 >> index & 1 != 0);
        // SAFETY: a subset starts as `all` and only shrinks, so there is such a block.
        unsafe { self.first.further(index * pool::PITCH) }
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(Call<'a>)) {
        self.all.for_each(
            #[inline(always)]
            |index| visit(self.get(index)),
        );
    }

    /// Those for which a test holds. It takes no branch on the results.
    #[inline(always)]
    pub fn filter(self, mut test: impl FnMut(Call<'a>) -> bool) -> Subset {
        let mut found = 0;
        self.all.for_each(
            #[inline(always)]
            |index| found |= u32::from(test(self.get(index))) << index,
        );
        Subset(found)
    }

    /// The first stage. A call drops out where it gives nothing.
    #[inline(always)]
    pub fn begin<'r, T>(self, room: &'r mut Room<T>, mut stage: impl FnMut(Call<'a>) -> Option<T>) -> Stage<'a, 'r, T> {
        let passed = self.all.retain(
            #[inline(always)]
            |index| keep(&mut room[index], stage(self.get(index))),
        );
        Stage { calls: self, passed, results: room }
    }
}

#[inline(always)]
fn keep<T>(place: &mut MaybeUninit<T>, result: Option<T>) -> bool {
    let Some(result) = result else { return false };
    place.write(result);
    true
}

impl<'a, T> Stage<'a, '_, T> {
    /// The next stage.
    #[inline(always)]
    pub fn then<'r, U>(
        self,
        room: &'r mut Room<U>,
        mut stage: impl FnMut(Call<'a>, &T) -> Option<U>,
    ) -> Stage<'a, 'r, U> {
        let passed = self.passed.retain(
            #[inline(always)]
            |index| {
                // SAFETY: each call that has passed has a result.
                let result = unsafe { self.results[index].assume_init_ref() };
                keep(&mut room[index], stage(self.calls.get(index), result))
            },
        );
        Stage { calls: self.calls, passed, results: room }
    }

    /// The last stage, which gives the shader its results. Gives the calls that are served.
    #[inline(always)]
    pub fn finish(self, stage: impl FnMut(Call<'a>, &T) -> Option<()>) -> Subset {
        self.then(&mut room(), stage).passed
    }
}

/// A closure that is sure to be inlined, which vector code needs to keep its instruction set.
macro_rules! inlined {
    ($($closure:tt)*) => {
        #[inline(always)]
        $($closure)*
    };
}
pub(super) use inlined;
