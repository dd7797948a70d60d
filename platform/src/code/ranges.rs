//! Shares out parts of one range of addresses.

use std::collections::BTreeMap;
use std::ops::Range;

/// The end of each free range, by its start. No two touch.
pub struct FreeRanges(BTreeMap<usize, usize>);

impl FreeRanges {
    pub fn new(all: Range<usize>) -> Self {
        Self(BTreeMap::from([(all.start, all.end)]))
    }

    /// Takes the lowest `length` addresses in a row that are free.
    pub fn take(&mut self, length: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.0.iter().find(|&(start, end)| end - start >= length)?;
        self.0.remove(&start);
        if start + length < end {
            self.0.insert(start + length, end);
        }
        Some(start..start + length)
    }

    /// Frees what [`Self::take`] gave, and joins it with its free neighbours.
    pub fn give_back(&mut self, range: Range<usize>) {
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        let before = self.0.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        self.0.insert(before.map_or(range.start, |(&start, _)| start), end);
    }
}

#[test]
fn freed_ranges_are_reused_and_join_their_neighbours() {
    let mut free = FreeRanges::new(10..20);
    assert_eq!([2, 3, 4, 2].map(|length| free.take(length)), [Some(10..12), Some(12..15), Some(15..19), None]);
    free.give_back(10..12);
    free.give_back(15..19);
    assert_eq!(free.take(6), None);
    assert_eq!(free.take(3), Some(15..18));
    free.give_back(15..18);
    free.give_back(12..15);
    assert_eq!([free.take(10), free.take(1)], [Some(10..20), None]);
}
