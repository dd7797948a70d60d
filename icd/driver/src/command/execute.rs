//! Runs recorded commands, one after another. Only the draws of a pass are deferred, until it is flushed.

use std::ptr;
use std::sync::atomic::AtomicU64;

use swrast_geometry::{GeometryState, TransformFeedback};
use swrast_render::{DrawCall, Pass, Renderer, SmallDraw};
use swrast_state::vertex::Draw;

use super::CommandBuffer;
use super::arena::Arena;
use super::buffer::Command;
use super::query::Queries;
use crate::abi::*;
use crate::device::Device;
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
    /// Holds the states of the pass's draws that have feedback or statistics added.
    arena: Arena,
    /// The last of those, after the recorded state that it was made from.
    pub observed_state: Option<[&'static GeometryState<'static>; 2]>,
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
            arena: Arena::default(),
            observed_state: None,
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
        self.flush();
        Ok(())
    }

    pub fn run(&mut self, buffer: &CommandBuffer) -> Result<()> {
        for command in &buffer.commands {
            match command {
                Command::SmallDraw(draw) => self.draw_small(*draw),
                Command::Call(command) => command(self)?,
            }
            self.check_cancellation()?;
        }
        Ok(())
    }

    /// Fails if the batch is to be abandoned. Whoever asked for that reports why.
    #[inline]
    pub fn check_cancellation(&self) -> Result<()> {
        if self.device.state.cancellation.is_requested() { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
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
        let state = &self.device.state;
        let renderer = state.renderers.lock().pop().unwrap_or_else(|| Renderer::new(state.cancellation.clone()));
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
            self.observed_state = None;
            // SAFETY: only the draws of the pass referred to the arena.
            unsafe { self.arena.reset() };
        }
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

    /// The state with the active feedback and statistics. Draws share it, since an indirect command may make billions.
    fn observed(&mut self, recorded: &'static GeometryState<'static>) -> &'static GeometryState<'static> {
        let feedback = self.feedback.as_deref().map(ptr::from_ref);
        let statistics = self.queries.counters().map(ptr::from_ref);
        if feedback.is_none() && statistics.is_none() {
            return recorded;
        }
        if let Some([source, observed]) = self.observed_state
            && ptr::eq(source, recorded)
            && observed.feedback.map(ptr::from_ref) == feedback
            && observed.statistics.map(ptr::from_ref) == statistics
        {
            return observed;
        }
        // SAFETY: both are boxed, and outlive the draws that are waiting in the pass.
        let (feedback, statistics) = unsafe { (feedback.map(|boxed| &*boxed), statistics.map(|boxed| &*boxed)) };
        let observed = self.arena.value(GeometryState { feedback, statistics, ..*recorded });
        self.observed_state = Some([recorded, observed]);
        observed
    }

    /// Adds what is known only now to a recorded draw, and runs it.
    pub fn draw(&mut self, call: &DrawCall<'static>) {
        if self.discarding || call.draw.count == 0 || call.draw.instance_count == 0 {
            return;
        }
        let call = DrawCall { geometry: self.observed(call.geometry), occlusion: self.occlusion, ..*call };
        let Some(pass) = &mut self.pass else { return };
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
