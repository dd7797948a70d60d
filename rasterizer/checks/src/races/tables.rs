//! Reads the descriptions in routines' tables, once each, and numbers them.

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

/// The descriptions that are found without hashing.
const RECENT: usize = 512;
/// The alignment of a routine's tables.
const TABLE_ALIGNMENT: u64 = 32;

/// Reads one description.
///
/// # Safety
/// `address` is that of a table of a routine that is alive, and the table holds a `T`.
pub(super) unsafe fn read<T: DeserializeOwned>(address: u64) -> T {
    let length = address as *const u32;
    // SAFETY: the table has its length in its first word, and that many bytes after it.
    let bytes = unsafe { std::slice::from_raw_parts(length.add(1).cast(), length.read() as usize) };
    postcard::from_bytes(bytes).expect("this build of the driver has written the table")
}

/// The descriptions of one type that have been met. They go by address, so it is cleared before routines may be freed.
pub(super) struct Numbered<T> {
    all: Vec<T>,
    numbers: FxHashMap<u64, usize>,
    recent: [(u64, usize); RECENT],
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { all: Vec::new(), numbers: FxHashMap::default(), recent: [(0, 0); _] }
    }
}

impl<T: DeserializeOwned> Numbered<T> {
    /// The number of a description, if it has been asked for lately.
    #[inline(always)]
    pub fn recent(&self, address: u64) -> Option<usize> {
        let (recent, number) = self.recent[(address / TABLE_ALIGNMENT) as usize % RECENT];
        (recent == address).then_some(number)
    }

    /// The number of a description.
    ///
    /// # Safety
    /// As for [`read`].
    pub unsafe fn number(&mut self, address: u64) -> usize {
        let number = *self.numbers.entry(address).or_insert_with(|| {
            // SAFETY: the caller vouches for the table.
            self.all.push(unsafe { read(address) });
            self.all.len() - 1
        });
        self.recent[(address / TABLE_ALIGNMENT) as usize % RECENT] = (address, number);
        number
    }
}

impl<T> std::ops::Index<usize> for Numbered<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, number: usize) -> &T {
        &self.all[number]
    }
}
