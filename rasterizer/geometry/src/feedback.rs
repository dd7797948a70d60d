//! Transform feedback: appends captured vertices to buffers in submission order, whatever order chunks run in.
//!
//! A chunk captures into memory of its own. Claiming space in the buffers is all that has to be done in order.

use std::sync::{Mutex, PoisonError};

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
pub struct TransformFeedback(Mutex<[FeedbackBuffer; MAX_FEEDBACK_BUFFERS]>);

impl TransformFeedback {
    /// Begins transform feedback.
    pub fn new(buffers: [FeedbackBuffer; MAX_FEEDBACK_BUFFERS]) -> Self {
        Self(Mutex::new(buffers))
    }

    /// The values for the counter buffers, once all that was captured has claimed its space.
    pub fn offsets(&self) -> [u64; MAX_FEEDBACK_BUFFERS] {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).map(|buffer| buffer.offset)
    }
}

/// The vertices that one piece of a draw captured.
pub struct Captured<'a> {
    feedback: &'a TransformFeedback,
    statistics: Option<&'a Statistics>,
    plans: &'a [Option<BufferCapture>; MAX_FEEDBACK_BUFFERS],
    /// For each buffer, the captured spans of each vertex with no gaps.
    bytes: [Vec<u8>; MAX_FEEDBACK_BUFFERS],
    primitives: [u64; MAX_STREAMS],
    corner_count: u64,
}

/// Captured vertices with their space in the buffers.
pub struct Claim<'a> {
    captured: Captured<'a>,
    spaces: [Space; MAX_FEEDBACK_BUFFERS],
}

#[derive(Clone, Copy, Default)]
struct Space {
    address: usize,
    vertices: u64,
}

impl<'a> Captured<'a> {
    pub(crate) fn new(
        feedback: &'a TransformFeedback,
        statistics: Option<&'a Statistics>,
        stage: &'a StageInfo,
        corner_count: usize,
    ) -> Self {
        let (plans, corner_count) = (&stage.captures, corner_count as u64);
        Self { feedback, statistics, plans, bytes: Default::default(), primitives: [0; MAX_STREAMS], corner_count }
    }

    /// Whether it has no primitive.
    pub fn is_empty(&self) -> bool {
        self.primitives == [0; MAX_STREAMS]
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.iter().map(Vec::len).sum::<usize>()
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

    /// Takes the next space in the buffers, so it is called in submission order. A primitive gets space only if it fits
    /// in every buffer of its stream.
    pub fn claim(self) -> Claim<'a> {
        let mut buffers = self.feedback.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut spaces = [Space::default(); MAX_FEEDBACK_BUFFERS];
        for (stream, &needed) in self.primitives.iter().enumerate().filter(|&(_, &needed)| needed > 0) {
            // The bytes of a primitive in each buffer that the stream feeds.
            let sizes: [Option<u64>; MAX_FEEDBACK_BUFFERS] = std::array::from_fn(|index| {
                let plan = self.plans[index].as_ref()?;
                let is_fed = plan.stream as usize == stream && buffers[index].address != 0;
                is_fed.then_some(u64::from(plan.stride) * self.corner_count)
            });
            let room = |(buffer, size): (&FeedbackBuffer, Option<u64>)| {
                Some(buffer.size.saturating_sub(buffer.offset) / size?)
            };
            let written = buffers.iter().zip(sizes).filter_map(room).fold(needed, u64::min);
            for ((buffer, space), size) in buffers.iter_mut().zip(&mut spaces).zip(sizes) {
                let Some(size) = size else { continue };
                *space =
                    Space { address: buffer.address + buffer.offset as usize, vertices: written * self.corner_count };
                buffer.offset += written * size;
            }
            if let Some(statistics) = self.statistics {
                statistics.add_to_stream(stream, StreamCounter::Needed, needed);
                statistics.add_to_stream(stream, StreamCounter::Written, written);
            }
        }
        Claim { captured: self, spaces }
    }
}

impl Claim<'_> {
    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.captured.bytes()
    }

    /// Copies the vertices into their space. Claims may be written in any order.
    ///
    /// # Safety
    ///
    /// The buffers are writable.
    pub unsafe fn write(&self) {
        for ((plan, bytes), space) in self.captured.plans.iter().zip(&self.captured.bytes).zip(self.spaces) {
            let Some(plan) = plan else { continue };
            let mut bytes = &bytes[..];
            for vertex in 0..space.vertices as usize {
                for span in &plan.spans {
                    let (data, rest) = bytes.split_at(span.size as usize);
                    let to = (space.address + vertex * plan.stride as usize + span.to as usize) as *mut u8;
                    // SAFETY: a span ends within the stride, and the whole stride fits in the claimed space.
                    unsafe { to.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
                    bytes = rest;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use swrast_stages::pre_raster::CaptureSpan;
    use swrast_state::vertex::VertexLayout;

    use super::*;

    #[test]
    fn claims_keep_their_place_and_overflow_drops_whole_primitives() {
        // Each vertex's y is captured, with a gap before it.
        let mut stage = StageInfo { layout: VertexLayout { stride: 16, ..Default::default() }, ..Default::default() };
        let spans = vec![CaptureSpan { from: 4, to: 4, size: 4 }];
        stage.captures[1] = Some(BufferCapture { stream: 0, stride: 8, spans });
        let mut memory = [9u32; 12];
        let mut buffers = [FeedbackBuffer::default(); MAX_FEEDBACK_BUFFERS];
        buffers[1] = FeedbackBuffer { address: memory.as_mut_ptr().expose_provenance(), size: 48, offset: 4 };
        let (feedback, statistics) = (TransformFeedback::new(buffers), Statistics::default());

        let claims = [100, 200, 300].map(|y: u32| {
            let words = [0, y, 0, 0, 0, y + 1, 0, 0];
            let records = Records { start: words.as_ptr().cast(), count: 2, layout: &stage.layout };
            let line = PrimitiveList { corner_count: 2, corners: vec![0, 1], ids: vec![0], continues: vec![] };
            let mut captured = Captured::new(&feedback, Some(&statistics), &stage, 2);
            // SAFETY: `words` holds both records.
            unsafe { captured.append(0, records, &line) };
            captured.claim()
        });
        for claim in claims.iter().rev() {
            // SAFETY: the buffer is `memory`.
            unsafe { claim.write() };
        }
        assert_eq!(memory, [9, 9, 100, 9, 101, 9, 200, 9, 201, 9, 9, 9]);
        assert_eq!(feedback.offsets(), [0, 36, 0, 0]);
        assert_eq!(statistics.stream(0, StreamCounter::Needed), 3);
        assert_eq!(statistics.stream(0, StreamCounter::Written), 2);
    }
}
