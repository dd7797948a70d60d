//! The functions that shaders call. Each serves the active lanes of a subgroup, whose records lie in columns.

use bytemuck::Pod;
use swrast_ir::{CALL_SLOTS, Helper, LANES};
use swrast_simd::dispatch;
use swrast_state::cancellation::Cancellation;
use swrast_state::ray_query::{Cursor, Detail, Hit, Reply, Request, Subject};

use crate::trace;

type Row = [u32; LANES];
type Block = [Row; CALL_SLOTS];

const _: () = assert!(size_of::<Reply>() / 4 <= CALL_SLOTS && size_of::<Request>() / 4 <= CALL_SLOTS);

/// In the order of [`RayHelper`](swrast_state::ray_query::RayHelper).
static HELPERS: [Helper; 2] = [proceed, describe];

/// The value for [`Resources::ray_helpers`](swrast_state::descriptor::Resources::ray_helpers).
pub fn helper_table() -> u64 {
    HELPERS.as_ptr() as u64
}

#[inline(always)]
fn read<T: Pod>(block: &Block, lane: usize) -> T {
    let mut record = T::zeroed();
    let words: &mut [u32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut record));
    words.iter_mut().zip(block).for_each(|(word, row)| *word = row[lane]);
    record
}

#[inline(always)]
fn write(block: &mut Block, lane: usize, words: &[u32]) {
    block.iter_mut().zip(words).for_each(|(row, &word)| row[lane] = word);
}

swrast_platform::helper!(
    unsafe fn proceed(block: *mut Row, mask: u32, cancellation: u64, _: u64, _: u64, _: u64) {
        // SAFETY: the routine passes a whole block, and the cancellation of its device, which outlives it.
        let (block, cancellation) = unsafe { (&mut *block.cast::<Block>(), &*(cancellation as *const Cancellation)) };
        proceed_lanes(block, mask, cancellation);
    }
);

dispatch! {
    fn proceed_lanes<S>(block: &mut Block, mask: u32, cancellation: &Cancellation) {
        for lane in 0..LANES {
            if mask >> lane & 1 != 0 {
                let reply = trace::proceed_in::<S>(&read::<Request>(block, lane), cancellation);
                let words: &[u32] = bytemuck::cast_slice(std::slice::from_ref(&reply));
                // Of a hit that is not there, the shader takes only the kind, which comes first.
                if reply.candidate.kind == Hit::NONE {
                    write(block, lane, &words[..(size_of::<Cursor>() + size_of::<Hit>()) / 4 + 1]);
                } else {
                    write(block, lane, words);
                }
            }
        }
    }
}

swrast_platform::helper!(
    unsafe fn describe(block: *mut Row, mask: u32, detail: u64, _: u64, _: u64, _: u64) {
        // SAFETY: the routine passes a whole block.
        let block = unsafe { &mut *block.cast::<Block>() };
        for lane in (0..LANES).filter(|lane| mask >> lane & 1 != 0) {
            let words = trace::describe(&read::<Subject>(block, lane), Detail::ALL[detail as usize]);
            write(block, lane, &words);
        }
    }
);
