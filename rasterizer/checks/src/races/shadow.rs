//! The latest accesses to each location, by address.
//!
//! A cell has its last plain store, two reads and two atomic writes. Of accesses that may go together, the first slot
//! keeps the earliest that nothing has ordered since, and the second the latest. That loses no race while barriers
//! alone order accesses: subgroups and workgroups run one after another, so whoever is not ordered after some access
//! of the kind is not ordered after one of those two either.
//!
//! Memory follows use. A page has cells as large as its accesses allow, and only the slots that have been needed.

use rustc_hash::FxHashMap;
use swrast_ir::LANES;

use super::record::{Horizon, Record};

const PAGE_BYTES: u64 = 1024;
/// Cells have at most the size of a vector of four words.
const MAX_CELL_SHIFT: u32 = 4;
/// The pages that are found without hashing.
const RECENT_PAGES: usize = 128;

/// The most slots of pages that are kept for the next shadow: 128 MiB with cells of one word.
const MAX_SPARES: usize = 1 << 16;

// The slots of a cell. The second of a pair follows the first.
const STORE: usize = 0;
const READS: usize = 1;
const ATOMIC_WRITES: usize = 3;
const SLOTS: usize = 5;

/// Which slots an access is kept in, and which it is compared with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A plain or atomic read.
    Read,
    /// A plain write.
    Store,
    /// An atomic write.
    AtomicWrite,
    /// An atomic write where the scopes of other atomics may not include it.
    NarrowAtomicWrite,
}

/// An earlier access that a new one conflicts with, and that is not behind its horizon.
#[derive(Clone, Copy)]
pub(super) struct Suspect {
    pub earlier: Record,
    pub later: Record,
}

/// An access by a subgroup, apart from where its lanes make it.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub role: Role,
    /// The record for lane 0.
    pub record: Record,
    pub horizon: Horizon,
    /// The bytes that each lane reaches. Never 0.
    pub size: u64,
}

struct Page {
    /// The logarithm of the bytes in a cell.
    shift: u32,
    /// For each slot, either a record for each cell or nothing.
    slots: [Vec<Record>; SLOTS],
}

pub(super) struct Shadow {
    pages: Vec<Page>,
    /// The index in `pages` for each page number.
    indices: FxHashMap<u64, usize>,
    recent: [(u64, usize); RECENT_PAGES],
    ledger: Ledger,
}

/// What accesses to pages leave for the owner of the shadow.
#[derive(Default)]
struct Ledger {
    bytes: usize,
    suspects: Vec<Suspect>,
    spares: Spares,
}

/// The slots of earlier shadows. Getting fresh memory from the system costs more than all else that a store takes.
#[derive(Default)]
pub(super) struct Spares(Vec<Vec<Record>>);

impl Default for Shadow {
    fn default() -> Self {
        let recent = [(u64::MAX, 0); _];
        Self { pages: Vec::new(), indices: FxHashMap::default(), recent, ledger: Ledger::default() }
    }
}

impl Shadow {
    /// An empty shadow that takes its memory from `spares` first.
    pub fn reusing(spares: Spares) -> Self {
        Self { ledger: Ledger { spares, ..Ledger::default() }, ..Self::default() }
    }

    /// Gives up its memory for another.
    pub fn into_spares(self) -> Spares {
        let Spares(mut spares) = self.ledger.spares;
        let slots = self.pages.into_iter().flat_map(|page| page.slots).filter(|slot| !slot.is_empty());
        spares.extend(slots.take(MAX_SPARES - spares.len()));
        Spares(spares)
    }

    /// The memory that it takes.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.ledger.bytes
    }

    #[inline(always)]
    pub fn has_suspects(&self) -> bool {
        !self.ledger.suspects.is_empty()
    }

    /// Hands over the suspects since the last call.
    pub fn take_suspects(&mut self) -> Vec<Suspect> {
        std::mem::take(&mut self.ledger.suspects)
    }

    /// Notes an access by all lanes to adjacent memory from `address` on.
    #[inline(always)]
    pub fn touch_row(&mut self, address: u64, touch: Touch) {
        let (page, ledger) = self.page(address, touch.size);
        let within = address % PAGE_BYTES;
        if touch.size == 1 << page.shift && within + touch.size * LANES as u64 <= PAGE_BYTES {
            return page.touch::<LANES>((within >> page.shift) as usize, touch.record, touch, ledger);
        }
        for lane in 0..LANES {
            self.touch_span(address.wrapping_add(lane as u64 * touch.size), touch.record.in_lane(lane), touch);
        }
    }

    /// Notes an access by each of some lanes to the same memory.
    #[inline(always)]
    pub fn touch<const N: usize>(&mut self, address: u64, lanes: [usize; N], touch: Touch) {
        let (page, ledger) = self.page(address, touch.size);
        if touch.size == 1 << page.shift {
            let cell = ((address % PAGE_BYTES) >> page.shift) as usize;
            for lane in lanes {
                page.touch::<1>(cell, touch.record.in_lane(lane), touch, ledger);
            }
            return;
        }
        for lane in lanes {
            self.touch_span(address, touch.record.in_lane(lane), touch);
        }
    }

    /// The general case of one lane, which may reach several cells and pages.
    #[inline(never)]
    fn touch_span(&mut self, mut address: u64, record: Record, touch: Touch) {
        let mut left = touch.size;
        while left > 0 {
            let within = address % PAGE_BYTES;
            let size = left.min(PAGE_BYTES - within);
            let (page, ledger) = self.page(address, size);
            for cell in within >> page.shift..(within + size) >> page.shift {
                page.touch::<1>(cell as usize, record, touch, ledger);
            }
            (address, left) = (address.wrapping_add(size), left - size);
        }
    }

    /// The page of an address, with cells so small that `size` bytes from there are a whole number of them.
    #[inline(always)]
    fn page(&mut self, address: u64, size: u64) -> (&mut Page, &mut Ledger) {
        let (number, shift) = (address / PAGE_BYTES, (address | size | 1 << MAX_CELL_SHIFT).trailing_zeros());
        let index = match self.recent[number as usize % RECENT_PAGES] {
            (recent, index) if recent == number => index,
            _ => self.find_or_add(number),
        };
        let page = &mut self.pages[index];
        if shift < page.shift {
            page.split_cells(shift, &mut self.ledger);
        }
        (page, &mut self.ledger)
    }

    #[inline(never)]
    fn find_or_add(&mut self, number: u64) -> usize {
        let index = *self.indices.entry(number).or_insert_with(|| {
            self.ledger.bytes += size_of::<Page>() + size_of::<(u64, usize)>();
            self.pages.push(Page { shift: MAX_CELL_SHIFT, slots: Default::default() });
            self.pages.len() - 1
        });
        self.recent[number as usize % RECENT_PAGES] = (number, index);
        index
    }
}

impl Page {
    /// Notes an access to `N` cells, by the lane of `first` and those after it.
    #[inline(always)]
    fn touch<const N: usize>(&mut self, cell: usize, first: Record, touch: Touch, ledger: &mut Ledger) {
        let mut new = [first; N];
        for (lane, record) in new.iter_mut().enumerate() {
            *record = first.in_lane(lane);
        }
        self.compare(STORE, cell, &new, touch.horizon, ledger);
        if touch.role != Role::Read {
            self.compare_pair(READS, cell, &new, touch.horizon, ledger);
        }
        if touch.role != Role::AtomicWrite {
            self.compare_pair(ATOMIC_WRITES, cell, &new, touch.horizon, ledger);
        }
        match touch.role {
            Role::Read => self.join(READS, cell, &new, touch.horizon, ledger),
            Role::AtomicWrite | Role::NarrowAtomicWrite => self.join(ATOMIC_WRITES, cell, &new, touch.horizon, ledger),
            Role::Store => {
                // Whatever is ordered after this store is ordered after all that it has been compared with.
                for slot in &mut self.slots[READS..] {
                    if let Some(old) = slot.get_mut(cell..cell + N) {
                        old.copy_from_slice(&[Record::NONE; N]);
                    }
                }
                self.records(STORE, cell, ledger).clone_from(&new);
            }
        }
    }

    #[inline(always)]
    fn compare_pair<const N: usize>(
        &self,
        pair: usize,
        cell: usize,
        new: &[Record; N],
        horizon: Horizon,
        ledger: &mut Ledger,
    ) {
        if !self.slots[pair].is_empty() {
            self.compare(pair, cell, new, horizon, ledger);
            self.compare(pair + 1, cell, new, horizon, ledger);
        }
    }

    /// Lists the accesses in a slot that are not behind the horizon.
    #[inline(always)]
    fn compare<const N: usize>(
        &self,
        slot: usize,
        cell: usize,
        new: &[Record; N],
        horizon: Horizon,
        ledger: &mut Ledger,
    ) {
        let Some(old) = self.slots[slot].get(cell..cell + N) else { return };
        let mut all_hidden = true;
        for lane in 0..N {
            all_hidden &= horizon.hides(old[lane], new[lane]);
        }
        if !all_hidden {
            ledger.suspect(old, new[0], horizon);
        }
    }

    /// Keeps an access in the first slot of a pair if it follows the one there, and otherwise in the second.
    #[inline(always)]
    fn join<const N: usize>(
        &mut self,
        pair: usize,
        cell: usize,
        new: &[Record; N],
        horizon: Horizon,
        ledger: &mut Ledger,
    ) {
        let (first, mut all_follow) = (self.records::<N>(pair, cell, ledger), true);
        for lane in 0..N {
            let follows = horizon.hides(first[lane], new[lane]);
            first[lane] = if follows { new[lane] } else { first[lane] };
            all_follow &= follows;
        }
        if !all_follow {
            let first = *first;
            let second = self.records::<N>(pair + 1, cell, ledger);
            for lane in 0..N {
                second[lane] = if first[lane] == new[lane] { second[lane] } else { new[lane] };
            }
        }
    }

    /// The records of `N` cells in a slot, which is added if the page lacks it.
    #[inline(always)]
    fn records<const N: usize>(&mut self, slot: usize, cell: usize, ledger: &mut Ledger) -> &mut [Record; N] {
        if self.slots[slot].is_empty() {
            self.add_slot(slot, ledger);
        }
        self.slots[slot][cell..].first_chunk_mut().expect("the cells lie within the page")
    }

    #[cold]
    fn add_slot(&mut self, slot: usize, ledger: &mut Ledger) {
        self.slots[slot] = ledger.spares.0.pop().unwrap_or_default();
        self.slots[slot].clear();
        self.slots[slot].resize((PAGE_BYTES >> self.shift) as usize, Record::NONE);
        ledger.bytes += size_of_val(self.slots[slot].as_slice());
    }

    /// Makes the cells smaller. Each part keeps the accesses of the whole.
    #[cold]
    fn split_cells(&mut self, shift: u32, ledger: &mut Ledger) {
        let parts = 1 << (self.shift - shift);
        for slot in &mut self.slots {
            ledger.bytes += size_of_val(slot.as_slice()) * (parts - 1);
            *slot = (0..slot.len() * parts).map(|cell| slot[cell / parts]).collect();
        }
        self.shift = shift;
    }
}

impl Ledger {
    #[cold]
    fn suspect(&mut self, old: &[Record], first: Record, horizon: Horizon) {
        let pairs = old.iter().enumerate().map(|(lane, &earlier)| Suspect { earlier, later: first.in_lane(lane) });
        self.suspects.extend(pairs.filter(|pair| !horizon.hides(pair.earlier, pair.later)));
    }
}
