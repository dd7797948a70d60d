//! The blocks of pooled calls, and the function that makes those whose arguments may differ between subgroups.

use std::mem::offset_of;

use swrast_ir::{CALL_UNIFORMS, LANES};
use swrast_platform::Helper;
use swrast_platform::pool::{self, PITCH, ROWS};

type Row = [u32; LANES];

/// One subgroup's call.
#[repr(C, align(64))]
pub(crate) struct Entry {
    block: [Row; ROWS],
    /// The helper's address and its arguments, where the subgroup has its own. Those that the call lacks hold anything.
    shared: [u64; 1 + CALL_UNIFORMS],
}

const _: () = assert!(size_of::<Entry>() == PITCH && offset_of!(Entry, block) == 0);

pub(crate) const SHARED: i32 = offset_of!(Entry, shared) as i32;

swrast_platform::helper!(
    /// Makes the calls of the entries whose bits are set, as few as their first `words` of `shared` allow.
    ///
    /// # Safety
    /// Only for routines: each of these entries of the pool is a call that its helper can pool.
    pub(crate) unsafe fn serve(entries: *mut Entry, mut waiting: u32, words: u64) {
        let counted: [u64; 1 + CALL_UNIFORMS] = std::array::from_fn(|n| if (n as u64) < words { !0 } else { 0 });
        // SAFETY: only the entries whose bits are set are read. They lie at the pitch that helpers expect, and those of
        // one call have the same helper and arguments.
        unsafe {
            let lowest = |bits: u32| &(*entries.add(bits.trailing_zeros() as usize)).shared;
            while waiting != 0 {
                let (shared, mut others, mut alike) = (*lowest(waiting), waiting, 0);
                while others != 0 {
                    let own = lowest(others);
                    let differences = (0..own.len()).fold(0, |all, n| all | (own[n] ^ shared[n]) & counted[n]);
                    alike |= u32::from(differences == 0) << others.trailing_zeros();
                    others &= others - 1;
                }
                let [helper, a, b, c, d] = shared;
                std::mem::transmute::<usize, Helper<Row>>(helper as usize)(
                    entries.cast(),
                    pool::mask(alike),
                    a,
                    b,
                    c,
                    d,
                );
                waiting &= !alike;
            }
        }
    }
);
