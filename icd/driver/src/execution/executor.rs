//! Runs recorded commands, one after another. Only the draws of a pass are deferred, until it is flushed.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicU64;

use swrast_geometry::{FeedbackBuffer, GeometryState, TransformFeedback};
use swrast_pool::InOrder;
use swrast_render::{Clear, DrawCall, Pass, Renderer, SmallDraw};
use swrast_state::statistics::Statistics;
use swrast_state::vertex::{Draw, MAX_FEEDBACK_BUFFERS};

use super::arena::Arena;
use super::queries::Queries;
use crate::abi::*;
use crate::device::clock::COMMAND_TICKS;
use crate::device::{Device, QueueState};
use crate::diagnostics::trace::{self, Span, Text};
use crate::object::query::{QueryKind, QueryPool};
use crate::object::render_pass::instance::PassPlan;

/// The memory of generated commands at which the draws among them are finished, so that it can be used again.
const MAX_GENERATED_BYTES: usize = 8 << 20;

/// A recorded command.
pub(crate) enum Command<'a> {
    /// The one command that is frequent enough to go without a closure.
    SmallDraw(SmallDraw<'a>),
    Call(&'a dyn Fn(&mut Executor<'a>) -> Result<()>),
}

/// The state that passes between the command buffers of a batch, or that is known only when they run.
///
/// Draws that wait in the pass point into `queries`, `feedback` and `arena`. Those fields are private, so that only
/// the methods here decide when they change.
pub(crate) struct Executor<'a> {
    pub device: &'a Device,
    pub queue: &'a QueueState,
    /// It refers to the fields after it, so it is dropped first.
    pass: Option<Pass<'a>>,
    /// Whether conditional rendering is discarding commands.
    pub discarding: bool,
    occlusion: Option<&'a AtomicU64>,
    queries: Queries<'a>,
    /// Replaced only just after a flush.
    feedback: Option<Box<TransformFeedback>>,
    /// Holds the states of the pass's draws that have feedback or statistics added, and generated commands.
    arena: Arena,
    /// The last of those, after the recorded state that it was made from.
    observed_state: Option<[&'a GeometryState<'a>; 2]>,
    /// The span of the pass, which exists only while tracing.
    pass_span: Option<Span>,
    pub traced_pipeline: Option<&'a str>,
    /// Whether the run is to give the same bytes each time.
    reproducible: bool,
    /// In such a run, present while the pass holds a draw whose invocations could tell in which order they run.
    order: Option<InOrder>,
    /// Whether draws are looked at one by one, for a trace or for the race detector.
    inspects_draws: bool,
}

impl<'a> Executor<'a> {
    fn new(device: &'a Device, queue: &'a QueueState) -> Self {
        Self {
            device,
            queue,
            pass: None,
            discarding: false,
            occlusion: None,
            queries: Queries::default(),
            feedback: None,
            arena: Arena::default(),
            observed_state: None,
            pass_span: None,
            traced_pipeline: None,
            reproducible: swrast_settings::get().reproducible,
            order: None,
            inspects_draws: false,
        }
    }

    fn run_batch(&mut self, mut buffers: impl Iterator<Item = &'a [Command<'a>]>) -> Result<()> {
        buffers.try_for_each(|commands| self.run(commands))?;
        // Only a program that never resumes a suspended pass leaves one open.
        if self.pass.is_some() {
            self.end_pass()?;
        }
        self.flush();
        Ok(())
    }

    /// Runs the commands of one command buffer.
    pub fn run(&mut self, commands: &[Command<'a>]) -> Result<()> {
        if self.reproducible {
            return self.run_reproducibly(commands);
        }
        for command in commands {
            match command {
                Command::SmallDraw(draw) => self.draw_small(*draw),
                Command::Call(command) => command(self)?,
            }
            self.check_cancellation()?;
        }
        Ok(())
    }

    /// Runs the commands that `generate` records into the arena. They must neither end the pass nor generate more.
    ///
    /// # Safety
    /// `generate` keeps no reference to the arena, and none to its values but in the commands.
    pub unsafe fn run_generated(&mut self, generate: impl FnOnce(&'a Arena) -> Result<Vec<Command<'a>>>) -> Result<()> {
        if self.arena.used_bytes() > MAX_GENERATED_BYTES {
            self.flush();
            self.observed_state = None;
            self.arena.reset();
        }
        // SAFETY: the arena is reset only here and at the end of a pass. Both come after a flush, before which these
        // commands have run and their draws have ended.
        let commands = generate(unsafe { &*ptr::from_ref(&self.arena) })?;
        let traced_pipeline = self.traced_pipeline;
        let outcome = self.run(&commands);
        self.traced_pipeline = traced_pipeline;
        outcome
    }

    /// Counts each command on the device's clock, and looks at each draw.
    #[cold]
    fn run_reproducibly(&mut self, commands: &[Command<'a>]) -> Result<()> {
        for command in commands {
            self.device.state.clock.count(COMMAND_TICKS);
            match command {
                Command::SmallDraw(draw) => self.draw(draw.call()),
                Command::Call(command) => command(self)?,
            }
            self.check_cancellation()?;
        }
        Ok(())
    }

    /// In a reproducible run, counts as many invocations or vertices on the device's clock as the factors make.
    #[inline]
    pub fn count_work(&self, factors: impl IntoIterator<Item = u32>) {
        if self.reproducible {
            self.device.state.clock.count(factors.into_iter().map(u64::from).fold(1, u64::wrapping_mul));
        }
    }

    /// Makes the pass run on one thread until its next flush, if the draw's shaders write to memory. Its geometry jobs
    /// and then its tiles come in an order that depends on the commands alone.
    #[cold]
    fn keep_order(&mut self, call: &DrawCall) {
        let fragment_writes = call.render.fragment.is_some_and(|routine| routine.info().side_effects);
        if fragment_writes || call.geometry.shaders.have_side_effects() {
            self.order.get_or_insert_with(InOrder::begin);
        }
    }

    /// Fails if the batch is to be abandoned. Whoever asked for that reports why.
    #[inline]
    pub fn check_cancellation(&self) -> Result<()> {
        if self.device.state.cancellation.is_requested() { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
    }

    /// # Safety
    /// The plan's attachments are bound to memory that nothing else uses until the pass ends.
    pub unsafe fn begin_pass(&mut self, plan: &PassPlan) -> Result<()> {
        // A pass is still open only if it was suspended with samples that exist nowhere else.
        if self.pass.is_some() {
            if plan.resumes {
                return Ok(());
            }
            self.end_pass()?;
        }
        let area = plan.info.area;
        self.pass_span = Span::new("pass", || format!(r#""width":{},"height":{}"#, area.width, area.height));
        let state = &self.device.state;
        self.inspects_draws = self.pass_span.is_some() || state.races.is_enabled();
        // The dependencies of a render pass count as a barrier at either end, whatever they are.
        state.races.barrier();
        let renderer = state.renderers.lock().pop().unwrap_or_else(|| Renderer::new(state.cancellation.clone()));
        // SAFETY: the caller keeps the attachments' memory for the pass.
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
            // Only that and the draws of the pass referred to the arena.
            self.arena.reset();
        }
        self.pass_span = None;
        self.device.state.races.barrier();
        self.order = None;
        self.queries.finish_pending(&self.device.state.clock);
        self.device.check()
    }

    /// Completes all earlier commands.
    pub fn flush(&mut self) {
        if let Some(pass) = &mut self.pass {
            pass.flush();
        }
        self.order = None;
        self.queries.finish_pending(&self.device.state.clock);
    }

    /// Orders all earlier commands before all later ones.
    pub fn barrier(&mut self) {
        self.flush();
        self.device.state.races.barrier();
    }

    /// Clears parts of the pass's attachments, in order with its draws. Conditional rendering applies.
    pub fn clear(&mut self, clears: impl Iterator<Item = Clear>) {
        if let Some(pass) = self.pass.as_mut().filter(|_| !self.discarding) {
            clears.for_each(|clear| pass.clear(&clear));
        }
    }

    /// Where work has to be counted, if anywhere.
    pub fn statistics(&self) -> Option<&Statistics> {
        self.queries.counters()
    }

    pub fn begin_query(&mut self, pool: &'a QueryPool, query: u32, stream: usize) {
        if matches!(pool.kind, QueryKind::Occlusion) {
            self.occlusion = pool.values(query).first();
            return;
        }
        // Draws that are waiting count only if another query is active.
        if self.queries.counters().is_some() {
            self.flush();
        }
        self.queries.start_counting(pool, query, stream);
    }

    /// With multiview a query takes one index for each view. The first gets the whole result, and the others zero.
    pub fn end_query(&mut self, pool: &'a QueryPool, queries: Range<u32>, stream: usize) {
        match pool.kind {
            QueryKind::Occlusion => self.occlusion = None,
            QueryKind::Timestamp | QueryKind::Structure => {}
            QueryKind::Statistics(_) | QueryKind::Stream(_) => {
                self.flush();
                self.queries.stop_counting(pool, queries.start, stream);
            }
        }
        let too_many = self.queries.add_pending(pool, queries);
        // Outside a pass all earlier commands are complete, and no later flush need come.
        // A clock that counts work is read at once, before later draws are counted.
        if self.pass.is_none() || too_many || self.reproducible && matches!(pool.kind, QueryKind::Timestamp) {
            self.flush();
        }
    }

    /// Makes the draws that follow capture their vertices. Feedback that is active goes on as it is.
    pub fn begin_feedback(&mut self, buffers: [FeedbackBuffer; MAX_FEEDBACK_BUFFERS]) {
        self.feedback.get_or_insert_with(|| Box::new(TransformFeedback::new(buffers)));
    }

    /// Ends the feedback, if it is active, and gives the offset that each buffer has reached.
    pub fn end_feedback(&mut self) -> Option<[u64; MAX_FEEDBACK_BUFFERS]> {
        // Afterwards, nothing points to the feedback.
        self.flush();
        self.observed_state = None;
        self.feedback.take().map(|feedback| feedback.offsets())
    }

    #[inline]
    fn draw_small(&mut self, draw: SmallDraw<'a>) {
        let observed = self.occlusion.is_some()
            || self.feedback.is_some()
            || self.queries.counters().is_some()
            || self.inspects_draws;
        match &mut self.pass {
            // SAFETY: the draw was recorded for this pass, and Vulkan keeps what it uses alive while its buffer is pending.
            Some(pass) if !observed && !self.discarding => unsafe { pass.draw_small(draw) },
            _ => self.draw(draw.call()),
        }
    }

    /// The state with the active feedback and statistics. Draws share it, since an indirect command may make billions.
    fn observed(&mut self, recorded: &'a GeometryState<'a>) -> &'a GeometryState<'a> {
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
        // SAFETY: both are boxed. The counters are dropped after the pass, and the feedback after that or a flush.
        let (feedback, statistics) = unsafe { (feedback.map(|boxed| &*boxed), statistics.map(|boxed| &*boxed)) };
        let observed = ptr::from_ref(self.arena.value(GeometryState { feedback, statistics, ..*recorded }));
        // SAFETY: only `observed_state` and the pass get the reference, and both are gone before the arena is reset
        // or dropped.
        let observed = unsafe { &*observed };
        self.observed_state = Some([recorded, observed]);
        observed
    }

    /// Adds what is known only now to a recorded draw, and runs it.
    pub fn draw(&mut self, call: &DrawCall<'a>) {
        if self.discarding || call.draw.count == 0 || call.draw.instance_count == 0 {
            return;
        }
        if self.reproducible {
            self.count_work([call.draw.count, call.draw.instance_count]);
            self.keep_order(call);
        }
        let call = DrawCall { geometry: self.observed(call.geometry), occlusion: self.occlusion, ..*call };
        let Some(pass) = &mut self.pass else { return };
        let run = |pass: &mut Pass<'a>| {
            // SAFETY: the draw was recorded for this pass, and Vulkan keeps what it uses alive while its buffer is
            // pending. What has been added to it changes only after a flush.
            unsafe {
                if self.pass_span.is_some() { traced_draw(pass, &call, self.traced_pipeline) } else { pass.draw(&call) }
            }
        };
        let is_checked = self.device.state.races.is_enabled() && call.writes_memory();
        if is_checked { checked_draw(self.device, pass, run) } else { run(pass) }
    }
}

/// Finishes a draw on its own and on this thread, under the race detector.
#[cold]
fn checked_draw<'a>(device: &Device, pass: &mut Pass<'a>, draw: impl FnOnce(&mut Pass<'a>)) {
    pass.flush();
    let _order = InOrder::begin();
    let run = || {
        draw(pass);
        pass.flush();
    };
    // SAFETY: the earlier draws have ended, this one ends within the call, and other queues wait for their turn.
    unsafe { device.state.races.check(None, &device.state.cancellation, run) }
}

/// Finishes a draw on its own, so that its span holds its work.
///
/// # Safety
/// As for [`Pass::draw`].
#[cold]
unsafe fn traced_draw<'a>(pass: &mut Pass<'a>, call: &DrawCall<'a>, pipeline: Option<&str>) {
    let (pipeline, Draw { count, instance_count, .. }) = (Text(pipeline.unwrap_or_default()), call.draw);
    let _span =
        Span::new("draw", || format!(r#""pipeline":{pipeline},"vertices":{count},"instances":{instance_count}"#));
    // SAFETY: the caller vouches for the draw, just as the pass asks.
    unsafe { pass.draw(call) };
    pass.flush();
}

/// Runs the command buffers of a batch to their end.
///
/// # Safety
/// The commands were recorded with valid usage, so the addresses in them lie inside their buffers and images. Those
/// are still bound to their memory, and the application's barriers and semaphores order all other accesses to it, on any
/// queue. The queue has its turn.
pub(crate) unsafe fn execute<'a>(
    device: &'a Device,
    queue: &'a QueueState,
    buffers: impl Iterator<Item = &'a [Command<'a>]> + Clone,
) -> Result<()> {
    let commands = || buffers.clone().map(<[_]>::len).sum::<usize>();
    let span = Span::new("submit", || format!(r#""commands":{}"#, commands()));
    let result = Executor::new(device, queue).run_batch(buffers);
    // What orders one batch after another is not followed.
    device.state.races.barrier();
    drop(span);
    trace::flush();
    result
}
