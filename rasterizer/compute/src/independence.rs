//! Decides whether the workgroups of a dispatch can tell in which order they run.
//!
//! With the dispatch's counts, push constants and buffers put in, each index in the shader's [`Footprint`] becomes a
//! linear function of the six identifiers of an invocation. Two accesses are harmless if they reach different memory,
//! if they commute, or if their common address reads like a number whose digits include the workgroup's identifiers.

use std::ops::Range;

use swrast_state::compute::Dispatch;
use swrast_state::descriptor::{BufferDescriptor, Resources};
use swrast_state::footprint::{Access, Action, Footprint, Target, Term, TermId};
use swrast_state::layout::{DescriptorPlace, MemoryPath};

use crate::sums::reach;

/// The x, y and z of the workgroup, counted from the dispatch's base, and then those within the workgroup.
const DIGITS: usize = 6;
const FIRST_LOCAL: usize = 3;

/// A constant plus a multiple of each digit, in wrapping arithmetic.
#[derive(Clone, Copy, Default)]
struct Linear {
    constant: u32,
    strides: [u32; DIGITS],
}

impl Linear {
    fn constant(constant: u32) -> Self {
        Self { constant, ..Self::default() }
    }

    fn as_constant(self) -> Option<u32> {
        (self.strides == [0; DIGITS]).then_some(self.constant)
    }

    fn plus(self, other: Self) -> Self {
        let strides = std::array::from_fn(|digit| self.strides[digit].wrapping_add(other.strides[digit]));
        Self { constant: self.constant.wrapping_add(other.constant), strides }
    }

    fn times(self, factor: u32) -> Self {
        Self { constant: self.constant.wrapping_mul(factor), strides: self.strides.map(|it| it.wrapping_mul(factor)) }
    }
}

/// What each invocation reaches along one axis: the bytes of memory, or one coordinate of an image.
#[derive(Clone)]
struct Window {
    /// That of the first invocation.
    first: Range<u64>,
    strides: [u32; DIGITS],
}

/// An access of one dispatch.
struct Placed<'a> {
    access: &'a Access,
    /// Addresses that include all that any invocation reaches.
    memory: Range<u64>,
    windows: [Option<Window>; 3],
}

/// The invocations of a dispatch.
struct Grid {
    /// How many values each digit takes.
    counts: [u32; DIGITS],
    /// The value of each term that is linear.
    values: Vec<Option<Linear>>,
}

/// Whether no workgroup can read or overwrite what another writes.
///
/// # Safety
/// The descriptors that the footprint names are valid in `resources`, and nothing else writes to their memory.
pub(crate) unsafe fn holds(footprint: &Footprint, size: [u32; 3], dispatch: Dispatch, resources: &Resources) -> bool {
    let counts =
        std::array::from_fn(
            |digit| if digit < FIRST_LOCAL { dispatch.count[digit] } else { size[digit - FIRST_LOCAL] },
        );
    let mut grid = Grid { counts, values: Vec::with_capacity(footprint.terms.len()) };
    for &term in &footprint.terms {
        // SAFETY: the caller vouches for the descriptors.
        grid.values.push(unsafe { grid.evaluate(term, dispatch, resources) });
    }
    // SAFETY: as above.
    let placed = footprint.accesses.iter().map(|it| Some(grid.place(it, unsafe { reach(it.path, resources) }?)));
    let placed: Vec<_> = placed.flatten().collect();
    // An access is paired with itself too, since every workgroup makes it.
    let mut writes = placed.iter().filter(|it| it.access.action != Action::Read);
    writes.all(|write| placed.iter().all(|other| grid.are_harmless(write, other)))
}

/// The word at an offset in a buffer, if the bound range has it.
///
/// # Safety
/// The descriptor is valid, and nothing is writing to the buffer.
unsafe fn read_word(place: DescriptorPlace, offset: u32, resources: &Resources) -> Option<u32> {
    // SAFETY: the set is alive, and the place is within it.
    let buffer = unsafe { (place.address(resources)? as *const BufferDescriptor).read() };
    let address = (buffer.address + u64::from(offset)) as *const u32;
    // SAFETY: the word is within the bound range.
    (offset.checked_add(4)? <= buffer.size).then(|| unsafe { address.read_unaligned() })
}

impl Grid {
    fn value(&self, term: TermId) -> Option<Linear> {
        self.values[term.0 as usize]
    }

    /// A word that is read from a buffer has the value that it has now: a write to it would make the dispatch fail the
    /// test, since every workgroup reads it.
    ///
    /// # Safety
    /// As for [`holds`].
    unsafe fn evaluate(&self, term: Term, dispatch: Dispatch, resources: &Resources) -> Option<Linear> {
        let constant = |term| self.value(term)?.as_constant();
        // A digit that is always zero has no stride, so that it makes no difference between two indices.
        let digit = |digit: usize, constant| {
            let strides = std::array::from_fn(|other| u32::from(other == digit && self.counts[digit] > 1));
            Linear { constant, strides }
        };
        Some(match term {
            Term::Constant(value) => Linear::constant(value),
            Term::WorkgroupId(axis) => digit(axis.into(), dispatch.base[usize::from(axis)]),
            Term::LocalId(axis) => digit(FIRST_LOCAL + usize::from(axis), 0),
            Term::WorkgroupCount(axis) => Linear::constant(dispatch.count[usize::from(axis)]),
            Term::PushConstant(offset) => {
                let bytes = resources.push_constants.get(constant(offset)? as usize..)?;
                Linear::constant(u32::from_ne_bytes(*bytes.first_chunk()?))
            }
            // SAFETY: the caller vouches for the descriptor.
            Term::Word(place, offset) => Linear::constant(unsafe { read_word(place, constant(offset)?, resources) }?),
            Term::Add(left, right) => self.value(left)?.plus(self.value(right)?),
            Term::Subtract(left, right) => self.value(left)?.plus(self.value(right)?.times(u32::MAX)),
            Term::Multiply(left, right) => match constant(left) {
                Some(factor) => self.value(right)?.times(factor),
                None => self.value(left)?.times(constant(right)?),
            },
            Term::Shift(value, bits) => self.value(value)?.times(1u32.checked_shl(constant(bits)?)?),
        })
    }

    /// How far a digit moves a window at most.
    fn travel(&self, strides: [u32; DIGITS], digit: usize) -> u64 {
        u64::from(strides[digit]) * u64::from(self.counts[digit].saturating_sub(1))
    }

    /// The windows of `size` at a term's values from `origin`, and the end of the last. `None` if the values wrap.
    fn window(&self, term: TermId, size: u32, origin: u64) -> Option<(Window, u64)> {
        let Linear { constant, strides } = self.value(term)?;
        let first_end = u64::from(constant) + u64::from(size);
        let end = (0..DIGITS).fold(first_end, |end, digit| end.saturating_add(self.travel(strides, digit)));
        (end <= 1 << 32)
            .then(|| (Window { first: origin + u64::from(constant)..origin + first_end, strides }, origin + end))
    }

    /// `bound` is all the memory that the access's descriptor shows.
    fn place<'a>(&self, access: &'a Access, bound: Range<u64>) -> Placed<'a> {
        let (memory, windows) = match access.target {
            Target::Bytes { offset, size } if let Some((window, end)) = self.window(offset, size, bound.start) => {
                (window.first.start..end.min(bound.end), [Some(window), None, None])
            }
            Target::Texel(coordinates) => (bound, coordinates.map(|term| Some(self.window(term?, 1, 0)?.0))),
            Target::Bytes { .. } | Target::Anywhere => (bound, [None, None, None]),
        };
        Placed { access, memory, windows }
    }

    fn are_harmless(&self, write: &Placed, other: &Placed) -> bool {
        let overlap = write.memory.start.max(other.memory.start) < write.memory.end.min(other.memory.end);
        let commute =
            matches!(write.access.action, Action::Combine { .. }) && write.access.action == other.access.action;
        if !overlap || commute {
            return true;
        }
        // Addresses compare across descriptors, but coordinates only within one view.
        let comparable = match (write.access.path, other.access.path) {
            (MemoryPath::Buffer(_), MemoryPath::Buffer(_)) => true,
            (first, second) => first == second,
        };
        let axes = write.windows.iter().zip(&other.windows).filter(|_| comparable);
        let told = axes.filter_map(|(first, second)| Some(self.told_apart(first.as_ref()?, second.as_ref()?)));
        let told = told.fold(0, |all, digits| all | digits);
        (0..FIRST_LOCAL).all(|digit| self.counts[digit] <= 1 || told & 1 << digit != 0)
    }

    /// A bit for each digit that two invocations must share if the one's window is to meet the other's.
    fn told_apart(&self, first: &Window, second: &Window) -> u32 {
        let strides = first.strides;
        if strides != second.strides {
            return 0;
        }
        let mut digits: Vec<_> = (0..DIGITS).filter(|&digit| strides[digit] > 0).collect();
        digits.sort_by_key(|&digit| strides[digit]);
        // From the least significant digit up: one whose step is shorter than all that the lower ones cover can be
        // made up for by them, and they by it.
        let mut covered = first.first.end.max(second.first.end) - first.first.start.min(second.first.start);
        let mut told = 0;
        for digit in digits {
            told = if u64::from(strides[digit]) >= covered { told | 1 << digit } else { 0 };
            covered += self.travel(strides, digit);
        }
        told
    }
}
