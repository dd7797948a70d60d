//! Where compiled code is kept: in memory, in an application's pipeline cache, and on disk.

mod disk;
mod entry;
mod resident;

use std::collections::BTreeMap;
use std::sync::Arc;

use swrast_platform::Mutex;

pub(crate) use self::disk::Disk;
pub(crate) use self::entry::Entry;
pub(crate) use self::resident::Resident;
use crate::{Code, Key};

/// Routines that are held on to and can be saved: the contents of a pipeline cache.
#[derive(Default)]
pub struct CodeSet {
    codes: Mutex<BTreeMap<Key, Arc<Code>>>,
}

impl CodeSet {
    /// Adds a routine, and gives whether it is new here.
    pub fn insert(&self, code: &Arc<Code>) -> bool {
        self.codes.lock().insert(code.key(), code.clone()).is_none()
    }

    /// Adds all routines of another set.
    pub fn merge(&self, other: &CodeSet) {
        let codes = other.codes.lock().clone();
        self.codes.lock().extend(codes);
    }

    /// The size of the routines' instructions.
    pub fn machine_code_bytes(&self) -> usize {
        self.codes.lock().values().map(|code| code.bytes().len()).sum()
    }

    /// The routines, one after the other. Any prefix can be imported, and gives the routines that it holds whole.
    pub fn to_bytes(&self) -> Vec<u8> {
        let entry = |code: &Arc<Code>| Entry { key: code.key(), image: code.image(), info: code.info().to_vec() };
        self.codes.lock().values().flat_map(|code| entry(code).to_bytes()).collect()
    }
}
