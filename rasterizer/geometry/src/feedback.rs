//! Transform feedback: appends captured vertices to buffers in submission order, whatever order chunks run in.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use smallvec::SmallVec;
use swrast_stages::pre_raster::{BufferCapture, StageInfo};
use swrast_state::statistics::{Statistics, StreamCounter};
use swrast_state::vertex::{MAX_FEEDBACK_BUFFERS, MAX_STREAMS};

use crate::list::{PrimitiveList, Records};

/// A bound transform feedback buffer. The default is an empty binding, which ignores what is written to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FeedbackBuffer {
    /// The host address of the first bound byte.
    pub address: usize,
    /// The bytes bound.
    pub size: u64,
    /// Where the next vertex goes: the value of the counter buffer.
    pub offset: u64,
}

/// One period of active transform feedback.
pub struct TransformFeedback {
    turns: AtomicU64,
    progress: Mutex<Progress>,
}

struct Progress {
    buffers: [FeedbackBuffer; MAX_FEEDBACK_BUFFERS],
    /// The turn that writes next.
    turn: u64,
    /// What finished chunks captured before their turn came.
    early: BTreeMap<u64, Captured>,
}

impl TransformFeedback {
    /// Begins transform feedback.
    pub fn new(buffers: [FeedbackBuffer; MAX_FEEDBACK_BUFFERS]) -> Self {
        Self { turns: AtomicU64::new(0), progress: Mutex::new(Progress { buffers, turn: 0, early: BTreeMap::new() }) }
    }

    /// The values for the counter buffers, once every chunk has run.
    pub fn offsets(&self) -> [u64; MAX_FEEDBACK_BUFFERS] {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).buffers.map(|buffer| buffer.offset)
    }

    pub(crate) fn take_turn(&self) -> u64 {
        self.turns.fetch_add(1, Relaxed)
    }

    /// Hands in what a chunk captured, and writes everything whose turn has come. No chunk ever waits for another.
    ///
    /// Queries begin and end between flushes, so all the chunks in flight have the same `statistics`.
    ///
    /// # Safety
    ///
    /// The buffers are writable.
    pub(crate) unsafe fn submit(&self, turn: u64, captured: Captured, statistics: Option<&Statistics>) {
        let progress = &mut *self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        progress.early.insert(turn, captured);
        while let Some(captured) = progress.early.remove(&progress.turn) {
            // SAFETY: the caller's promise.
            unsafe { captured.write(&mut progress.buffers, statistics) };
            progress.turn += 1;
        }
    }
}

/// The vertices that one chunk captured.
pub(crate) struct Captured {
    plans: [Option<BufferCapture>; MAX_FEEDBACK_BUFFERS],
    /// For each buffer, the captured spans of each vertex with no gaps.
    bytes: [Vec<u8>; MAX_FEEDBACK_BUFFERS],
    primitives: [u64; MAX_STREAMS],
    corner_count: u64,
}

impl Captured {
    pub(crate) fn new(stage: &StageInfo, corner_count: usize) -> Self {
        let (plans, corner_count) = (stage.captures.clone(), corner_count as u64);
        Self { plans, bytes: Default::default(), primitives: [0; MAX_STREAMS], corner_count }
    }

    /// # Safety
    ///
    /// The list's corners are records that the stage given to [`Self::new`] wrote.
    pub(crate) unsafe fn append(&mut self, stream: usize, records: Records, list: &PrimitiveList) {
        self.primitives[stream] += list.len() as u64;
        for (plan, bytes) in self.plans.iter().zip(&mut self.bytes) {
            let Some(plan) = plan.as_ref().filter(|plan| plan.stream as usize == stream) else { continue };
            for &corner in &list.corners {
                for span in &plan.spans {
                    let from = records.at(corner).wrapping_add(span.from as usize);
                    // SAFETY: spans lie within the words that the stage writes.
                    bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(from, span.size as usize) });
                }
            }
        }
    }

    /// A primitive is written only if it fits in every buffer of its stream.
    ///
    /// # Safety
    ///
    /// The buffers are writable.
    unsafe fn write(&self, buffers: &mut [FeedbackBuffer; MAX_FEEDBACK_BUFFERS], statistics: Option<&Statistics>) {
        for (stream, &needed) in self.primitives.iter().enumerate().filter(|&(_, &needed)| needed > 0) {
            let targets = self.plans.iter().zip(&self.bytes).zip(buffers.iter_mut());
            let targets = targets.filter_map(|((plan, bytes), buffer)| Some((plan.as_ref()?, bytes, buffer)));
            let targets: SmallVec<[_; MAX_FEEDBACK_BUFFERS]> =
                targets.filter(|(plan, _, buffer)| plan.stream as usize == stream && buffer.address != 0).collect();
            let room = targets.iter().map(|(plan, _, buffer)| {
                buffer.size.saturating_sub(buffer.offset) / (u64::from(plan.stride) * self.corner_count)
            });
            let written = room.fold(needed, u64::min);
            for (plan, bytes, buffer) in targets {
                let mut bytes = &bytes[..];
                for _ in 0..written * self.corner_count {
                    for span in &plan.spans {
                        let (data, rest) = bytes.split_at(span.size as usize);
                        let to = (buffer.address + buffer.offset as usize + span.to as usize) as *mut u8;
                        // SAFETY: a span ends within the stride, and the whole stride fits in the buffer.
                        unsafe { to.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
                        bytes = rest;
                    }
                    buffer.offset += u64::from(plan.stride);
                }
            }
            if let Some(statistics) = statistics {
                statistics.add_to_stream(stream, StreamCounter::Needed, needed);
                statistics.add_to_stream(stream, StreamCounter::Written, written);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use swrast_stages::pre_raster::CaptureSpan;
    use swrast_state::vertex::VertexLayout;

    use super::*;

    /// One line whose ends have `first` and `first + 1` as their y, captured with a gap before it.
    fn line(first: u32) -> Captured {
        let mut stage = StageInfo { layout: VertexLayout { stride: 16, ..Default::default() }, ..Default::default() };
        let spans = vec![CaptureSpan { from: 4, to: 4, size: 4 }];
        stage.captures[1] = Some(BufferCapture { stream: 0, stride: 8, spans });
        let words = [0, first, 0, 0, 0, first + 1, 0, 0];
        let records = Records { start: words.as_ptr().cast(), count: 2, layout: &stage.layout };
        let list = PrimitiveList { corner_count: 2, corners: vec![0, 1], ids: vec![0], continues: vec![] };
        let mut captured = Captured::new(&stage, 2);
        // SAFETY: `words` holds both records.
        unsafe { captured.append(0, records, &list) };
        captured
    }

    #[test]
    fn late_chunks_keep_their_place_and_overflow_drops_whole_primitives() {
        let mut memory = [9u32; 12];
        let mut buffers = [FeedbackBuffer::default(); MAX_FEEDBACK_BUFFERS];
        buffers[1] = FeedbackBuffer { address: memory.as_mut_ptr().expose_provenance(), size: 48, offset: 4 };
        let (feedback, statistics) = (TransformFeedback::new(buffers), Statistics::default());
        let turns = [(); 3].map(|()| feedback.take_turn());
        for chunk in [2, 0, 1] {
            // SAFETY: the buffer is `memory`.
            unsafe { feedback.submit(turns[chunk], line(100 * (chunk as u32 + 1)), Some(&statistics)) };
        }
        assert_eq!(memory, [9, 9, 100, 9, 101, 9, 200, 9, 201, 9, 9, 9]);
        assert_eq!(feedback.offsets(), [0, 36, 0, 0]);
        assert_eq!(statistics.stream(0, StreamCounter::Needed), 3);
        assert_eq!(statistics.stream(0, StreamCounter::Written), 2);
    }
}
