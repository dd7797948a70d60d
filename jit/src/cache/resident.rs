//! The routines in memory: all that are in use, and the latest few that are not.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use swrast_platform::Mutex;

use crate::{Code, Key};

/// How many routines outlive their last user, for programs that make the same pipeline again and again.
const RECENT: usize = 64;

#[derive(Default)]
pub(crate) struct Resident(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    codes: FxHashMap<Key, Weak<Code>>,
    recent: VecDeque<Arc<Code>>,
    /// The size of the table at which the entries of freed routines are next removed.
    sweep_at: usize,
}

impl Resident {
    pub fn get(&self, key: &Key) -> Option<Arc<Code>> {
        self.0.lock().codes.get(key)?.upgrade()
    }

    /// Gives the copy to use, which is an earlier one if there is one.
    pub fn insert(&self, code: Code) -> Arc<Code> {
        let mut inner = self.0.lock();
        if let Some(earlier) = inner.codes.get(&code.key()).and_then(Weak::upgrade) {
            return earlier;
        }
        if inner.codes.len() >= inner.sweep_at {
            inner.codes.retain(|_, code| code.strong_count() > 0);
            inner.sweep_at = 2 * inner.codes.len().max(RECENT);
        }
        let code = Arc::new(code);
        inner.codes.insert(code.key(), Arc::downgrade(&code));
        if inner.recent.len() == RECENT {
            inner.recent.pop_front();
        }
        inner.recent.push_back(code.clone());
        code
    }
}
