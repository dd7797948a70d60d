//! Runs recorded commands, one after another. Only the draws of a pass are deferred, until it is flushed.

use std::sync::atomic::AtomicU64;

use swrast_geometry::{GeometryState, TransformFeedback};
use swrast_render::{DrawCall, Pass, SmallDraw};
use swrast_state::vertex::Draw;

use super::CommandBuffer;
use super::arena::Arena;
use super::buffer::Command;
use super::query::Queries;
use crate::abi::*;
use crate::device::Device;
use crate::image::block_view::BlockView;
use crate::render_pass::instance::PassPlan;
use crate::trace::{self, Span, Text};

/// The state that passes between the command buffers of a batch, or that is known only when they run.
pub(super) struct Executor<'a> {
    pub device: &'a Device,
    /// It refers to the fields after it, so it is dropped first.
    pub pass: Option<Pass<'static>>,
    /// Whether conditional rendering is discarding commands.
    pub discarding: bool,
    pub occlusion: Option<&'static AtomicU64>,
    pub queries: Queries,
    /// Replaced only just after a flush.
    pub feedback: Option<Box<TransformFeedback>>,
    /// The block views among the attachments of the pass.
    pub rendered_blocks: Vec<&'static BlockView>,
    arena: Arena,
    /// The span of the pass, which exists only while tracing.
    pass_span: Option<Span>,
    pub traced_pipeline: Option<&'static str>,
}

impl<'a> Executor<'a> {
    fn new(device: &'a Device) -> Self {
        Self {
            device,
            pass: None,
            discarding: false,
            occlusion: None,
            queries: Queries::default(),
            feedback: None,
            rendered_blocks: Vec::new(),
            arena: Arena::default(),
            pass_span: None,
            traced_pipeline: None,
        }
    }

    fn run_batch(&mut self, buffers: &[Shared<CommandBuffer>]) -> Result<()> {
        buffers.iter().try_for_each(|buffer| self.run(buffer))?;
        // Only a program that never resumes a suspended pass leaves one open.
        if self.pass.is_some() {
            self.end_pass()?;
        }
        self.barrier();
        Ok(())
    }

    pub fn run(&mut self, buffer: &CommandBuffer) -> Result<()> {
        for command in &buffer.commands {
            match command {
                Command::SmallDraw(draw) => self.draw_small(*draw),
                Command::Call(command) => command(self)?,
            }
        }
        Ok(())
    }

    pub fn begin_pass(&mut self, plan: &PassPlan) -> Result<()> {
        if self.pass.is_some() {
            if plan.resumes {
                return Ok(());
            }
            self.end_pass()?;
        }
        let area = plan.info.area;
        self.pass_span = Span::new("pass", || format!(r#""width":{},"height":{}"#, area.width, area.height));
        let renderer = self.device.state.renderers.lock().pop().unwrap_or_default();
        // SAFETY: the attachments are bound to memory that the application keeps for the submission.
        let pass = self.pass.insert(unsafe { Pass::begin(renderer, &plan.info) });
        if plan.reads_cleared {
            pass.flush();
        }
        Ok(())
    }

    pub fn end_pass(&mut self) -> Result<()> {
        if let Some(pass) = self.pass.take() {
            let renderer = pass.end();
            self.device.state.renderers.lock().push(renderer);
        }
        self.rendered_blocks.drain(..).for_each(BlockView::note_write);
        self.pass_span = None;
        self.queries.finish_pending();
        self.device.check()
    }

    /// Completes all earlier commands.
    pub fn flush(&mut self) {
        if let Some(pass) = &mut self.pass {
            pass.flush();
        }
        self.queries.finish_pending();
    }

    /// Completes all earlier commands, and makes what they wrote visible to every kind of read.
    pub fn barrier(&mut self) {
        self.flush();
        // SAFETY: each batch ends here, so the writes are this batch's, and they have just been completed.
        unsafe { self.device.state.block_views.decode_written() };
    }

    #[inline]
    fn draw_small(&mut self, draw: SmallDraw<'static>) {
        let observed = self.occlusion.is_some()
            || self.feedback.is_some()
            || self.queries.counters().is_some()
            || self.pass_span.is_some();
        match &mut self.pass {
            Some(pass) if !observed && !self.discarding => pass.draw_small(draw),
            _ => self.draw(draw.call()),
        }
    }

    /// Adds what is known only now to a recorded draw, and runs it.
    pub fn draw(&mut self, call: &DrawCall<'static>) {
        let DrawCall { mut geometry, draw, .. } = *call;
        let Some(pass) = &mut self.pass else { return };
        if self.discarding || draw.count == 0 || draw.instance_count == 0 {
            return;
        }
        let (feedback, statistics) = (self.feedback.as_deref(), self.queries.counters());
        if feedback.is_some() || statistics.is_some() {
            // SAFETY: both are boxed, and outlive the draws that are waiting in the pass.
            let (feedback, statistics) = unsafe {
                (feedback.map(|boxed| &*std::ptr::from_ref(boxed)), statistics.map(|boxed| &*std::ptr::from_ref(boxed)))
            };
            geometry = self.arena.value(GeometryState { feedback, statistics, ..*geometry });
        }
        let call = DrawCall { geometry, occlusion: self.occlusion, ..*call };
        if self.pass_span.is_some() { traced_draw(pass, &call, self.traced_pipeline) } else { pass.draw(&call) }
    }
}

/// Finishes a draw on its own, so that its span holds its work.
#[cold]
fn traced_draw<'a>(pass: &mut Pass<'a>, call: &DrawCall<'a>, pipeline: Option<&str>) {
    let (pipeline, Draw { count, instance_count, .. }) = (Text(pipeline.unwrap_or_default()), call.draw);
    let _span =
        Span::new("draw", || format!(r#""pipeline":{pipeline},"vertices":{count},"instances":{instance_count}"#));
    pass.draw(call);
    pass.flush();
}

/// Runs the command buffers of a batch to their end.
pub(crate) fn execute(device: &Device, buffers: &[Shared<CommandBuffer>]) -> Result<()> {
    let commands = || buffers.iter().map(|buffer| buffer.commands.len()).sum::<usize>();
    let span = Span::new("submit", || format!(r#""commands":{}"#, commands()));
    let result = Executor::new(device).run_batch(buffers);
    drop(span);
    trace::flush();
    result
}
