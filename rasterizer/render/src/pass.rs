//! Records the draws of a pass, and runs them in two parallel phases: geometry, then tiles.
//!
//! Memory is bounded. Geometry runs in waves, and each job of a wave has room in proportion to its cost. Work that does
//! not fit goes to a [`Backlog`], and the tiles run whenever the bins are full.

use std::ops::Range;

use swrast_geometry::{Captured, Chunk, Claim};
use swrast_state::cancellation::Cancellation;

use crate::backlog::Backlog;
use crate::binning::{Bins, Job, StippleCounters, ThreadMemory};
use crate::bounds::Bounds;
use crate::framebuffer::Framebuffer;
use crate::plan::Plan;
use crate::spares::{Borrowed, Spares, fitting};
use crate::strips::{Band, Strips};
use crate::tile::{Flush, TileMemory};
use crate::{Clear, DrawCall, PassInfo, SmallDraw};

// None of these depends on the number of threads, so neither does the way in which fragments are batched.

/// The cost of a command besides its primitives.
const COMMAND_COST: u32 = 16;
/// The cost at which a job takes no further command.
const JOB_COST: u32 = 1024;
/// The cost of the commands that are recorded before their geometry runs.
const WAVE_COST: u32 = 128 * 1024;
/// The memory of vertices and bins at which tiles run to free it.
const BIN_BYTES: usize = 6 << 20;
/// The jobs at which tiles run to free them, however little each holds.
const BIN_JOBS: usize = 512;
/// A job's room for each unit of its cost, in bytes. A triangle whose own vertices have five outputs fits.
const ROOM_PER_COST: usize = 384;
/// The captured bytes from which copying them to the feedback buffers is shared among threads.
const PARALLEL_CAPTURE: usize = 128 << 10;
/// The pixels of work below which waking other threads costs more than it gains.
const PARALLEL_WORK: u64 = 16 * 1024;

/// How much memory is kept for reuse, in bytes.
#[derive(Clone, Copy)]
struct Kept {
    jobs: usize,
    threads: usize,
}

const KEPT_IN_PASS: Kept = Kept { jobs: 64 << 20, threads: 16 << 20 };
const KEPT_AFTER_PASS: Kept = Kept { jobs: 32 << 20, threads: 8 << 20 };
/// A pass that bins less than this many bytes is not worth tidying up after.
const LIGHT_PASS: usize = 64 << 10;
/// A pass that bins more keeps nothing, since it took far longer than getting the memory again will.
const HEAVY_PASS: usize = 256 << 20;

/// Tells a draw from the others of its pass.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct DrawNumber(u32);

impl DrawNumber {
    fn advance(&mut self) -> Self {
        self.0 = self.0.wrapping_add(1);
        *self
    }
}

/// A piece of work for the geometry phase.
pub(crate) enum Command<'a> {
    /// A chunk of the draw at this index.
    Chunk(DrawNumber, u32, Chunk),
    /// All the chunks of a draw.
    Whole(DrawNumber, &'a DrawCall<'a>),
    Clear(Clear),
}

/// The commands of one job.
struct Group {
    commands: Range<usize>,
    cost: u32,
}

/// The memory that passes reuse. A queue keeps one.
pub struct Renderer(Box<Memory<'static>>);

impl Renderer {
    /// A renderer whose passes leave their draws unfinished once `cancellation` is requested.
    pub fn new(cancellation: Cancellation) -> Self {
        Self(Box::new(Memory { bins: Bins::new(cancellation.clone()), cancellation, ..Memory::default() }))
    }
}

#[derive(Default)]
struct Memory<'a> {
    draws: Vec<DrawCall<'a>>,
    commands: Vec<Command<'a>>,
    /// The jobs of the next wave.
    groups: Vec<Group>,
    /// Those that hold binned primitives, and then the spare ones. Spares are taken from the front and put back
    /// there, so that the same few have memory.
    jobs: Vec<Job<'a>>,
    bins: Bins,
    threads: Spares<ThreadMemory>,
    tiles: Spares<TileMemory>,
    cancellation: Cancellation,
}

// SAFETY: between passes the lists that hold references or addresses of other objects are empty.
unsafe impl Send for Renderer {}

/// A render pass instance, or one subpass of it.
pub struct Pass<'a> {
    memory: Box<Memory<'a>>,
    framebuffer: Framebuffer,
    views: u32,
    last_draw: DrawNumber,
    /// How many of `memory.jobs` hold binned primitives.
    binned_jobs: usize,
    wave_cost: u32,
    /// About how many bytes it has binned so far.
    turnover: usize,
    stipple: StippleCounters,
}

impl<'a> Pass<'a> {
    /// Starts a pass.
    ///
    /// # Safety
    /// The surfaces must hold the render area and the layers, and be valid until the pass ends.
    pub unsafe fn begin(renderer: Renderer, info: &PassInfo) -> Self {
        let framebuffer = Framebuffer::new(info);
        // SAFETY: no list holds a reference, so the lifetime describes nothing yet.
        let memory = unsafe { std::mem::transmute::<Box<Memory<'static>>, Box<Memory<'a>>>(renderer.0) };
        let (views, last_draw) = (framebuffer.view_mask.count_ones().max(1), DrawNumber::default());
        let stipple = StippleCounters::default();
        Self { memory, framebuffer, views, last_draw, binned_jobs: 0, wave_cost: 0, turnover: 0, stipple }
    }

    /// Records a draw. It reads the index buffer at once if the topology needs that.
    ///
    /// # Safety
    /// The memory that the draw names must be valid until the pass is flushed or ends. Its routines must have been built
    /// for its state and for the formats of the attachments.
    pub unsafe fn draw(&mut self, call: &DrawCall<'a>) {
        let weight = self.views * call.primitive_weight();
        let mut index = None;
        // SAFETY: the index buffer is among the memory that the caller vouches for.
        for chunk in unsafe { call.geometry.chunks(&call.draw) } {
            let draws = &mut self.memory.draws;
            let (number, draw) = *index.get_or_insert_with(|| {
                draws.push(*call);
                (self.last_draw.advance(), draws.len() as u32 - 1)
            });
            let cost = chunk.cost().saturating_mul(weight);
            let cancelled = self.memory.cancellation.is_requested();
            // Without indices few vertices are shared, so a primitive takes much more of the wave's memory.
            if call.draw.indices.is_none() {
                self.wave_cost = self.wave_cost.saturating_add(2 * cost.min(WAVE_COST));
            }
            if self.record(Command::Chunk(number, draw, chunk), cost) {
                index = None;
            }
            if cancelled {
                // The chunk's routine returns at once, and so names the pipeline that was running.
                return self.run_geometry();
            }
        }
    }

    /// Records a draw that outlives the pass.
    ///
    /// # Safety
    /// As for [`Pass::draw`].
    #[inline]
    pub unsafe fn draw_small(&mut self, draw: SmallDraw<'a>) {
        let number = self.last_draw.advance();
        self.record(Command::Whole(number, draw.call), draw.cost * self.views);
    }

    /// Records a clear of part of an attachment.
    pub fn clear(&mut self, clear: &Clear) {
        self.record(Command::Clear(*clear), clear.layer_count.min(self.framebuffer.layers));
    }

    /// Finishes everything recorded so far, and brings the attachments' memory up to date.
    pub fn flush(&mut self) {
        self.run_geometry();
        self.run_tiles(false);
        if self.turnover > LIGHT_PASS {
            self.trim(KEPT_IN_PASS);
        }
    }

    /// Finishes the pass with its store and resolve operations.
    pub fn end(mut self) -> Renderer {
        self.run_geometry();
        self.run_tiles(true);
        if self.turnover > HEAVY_PASS {
            return Renderer::new(self.memory.cancellation.clone());
        } else if self.turnover > LIGHT_PASS {
            self.trim(KEPT_AFTER_PASS);
        }
        // SAFETY: both phases have emptied the lists that hold references.
        Renderer(unsafe { std::mem::transmute::<Box<Memory<'a>>, Box<Memory<'static>>>(self.memory) })
    }

    /// Adds a command, and says whether that made the recorded commands run.
    #[inline]
    fn record(&mut self, command: Command<'a>, cost: u32) -> bool {
        let Memory { commands, groups, .. } = &mut *self.memory;
        let cost = cost.saturating_add(COMMAND_COST);
        match groups.last_mut() {
            Some(group) if group.cost < JOB_COST => {
                group.commands.end += 1;
                group.cost = group.cost.saturating_add(cost);
            }
            _ => groups.push(Group { commands: commands.len()..commands.len() + 1, cost }),
        }
        commands.push(command);
        self.wave_cost = self.wave_cost.saturating_add(cost);
        let full = self.wave_cost >= WAVE_COST;
        if full {
            self.run_wave();
        }
        full
    }

    fn run_wave(&mut self) {
        self.run_geometry();
        self.empty_full_bins();
    }

    fn empty_full_bins(&mut self) {
        let jobs = &self.memory.jobs[..self.binned_jobs];
        let exceed = |bytes: fn(&Job<'a>) -> usize| jobs.iter().map(bytes).sum::<usize>() >= BIN_BYTES;
        if jobs.len() >= BIN_JOBS || exceed(Job::bytes) || exceed(Job::sorted_bytes) {
            self.run_tiles(false);
            self.trim(KEPT_IN_PASS);
        }
    }

    /// Frees the spare memory beyond what is to be kept.
    fn trim(&mut self, kept: Kept) {
        let Memory { jobs, threads, .. } = &mut *self.memory;
        jobs.truncate(fitting(jobs.iter().map(Job::footprint), kept.jobs).max(self.binned_jobs));
        threads.trim(kept.threads, ThreadMemory::footprint);
    }

    fn run_geometry(&mut self) {
        let Memory { draws, commands, groups, jobs, threads, cancellation, .. } = &mut *self.memory;
        let wave = self.binned_jobs..self.binned_jobs + groups.len();
        if jobs.len() < wave.end {
            jobs.resize_with(wave.end, Job::default);
        }
        let source = Source { framebuffer: &self.framebuffer, cancellation };
        swrast_pool::for_each_item(jobs[wave.clone()].iter_mut().zip(groups.iter()), |(job, group)| {
            let room = group.cost.max(JOB_COST) as usize * ROOM_PER_COST;
            // SAFETY: `draw` has recorded each chunk with its own draw, whose memory is valid until the next flush ends.
            unsafe { job.run(&source, draws, &commands[group.commands.clone()], room, &mut threads.borrow()) };
        });
        self.binned_jobs += jobs[wave.clone()].iter().take_while(|job| job.is_finished()).count();
        self.wave_cost = 0;
        draws.clear();
        commands.clear();
        groups.clear();
        if self.binned_jobs < wave.end {
            let rest = jobs.drain(self.binned_jobs..wave.end).collect();
            self.finish_wave(rest);
        }
    }

    /// Runs what the jobs of a wave have left undone, in rounds, and brings it all into the bins in order.
    #[inline(never)]
    fn finish_wave(&mut self, mut round: Vec<Job<'a>>) {
        let (mut backlog, mut claims) = (Backlog::default(), Vec::new());
        while !self.memory.cancellation.is_requested() {
            self.turnover += round.iter().filter(|job| job.is_empty()).map(Job::bytes).sum::<usize>();
            backlog.put_back(round, |spare| self.memory.jobs.insert(self.binned_jobs, spare));
            while let Some(mut job) = backlog.take_ready() {
                claims.extend(job.captured.drain(..).map(Captured::claim));
                self.add_to_bins(job);
            }
            // SAFETY: feedback buffers are among the memory of the draws, which is valid until the next flush ends.
            unsafe { write_claims(&mut claims) };
            self.memory.threads.trim(KEPT_IN_PASS.threads, ThreadMemory::footprint);
            if backlog.is_empty() {
                return;
            }
            self.empty_full_bins();

            let Memory { jobs, threads, cancellation, .. } = &mut *self.memory;
            let source = Source { framebuffer: &self.framebuffer, cancellation };
            let first = self.binned_jobs;
            let take_spare = || if first < jobs.len() { jobs.remove(first) } else { Job::default() };
            round = backlog.take_round(&source, take_spare);
            let busy: Vec<_> = round.iter_mut().filter(|job| job.has_leftovers()).collect();
            // SAFETY: jobs have left these pieces beside their own draws, whose memory is valid until the next flush ends.
            swrast_pool::for_each_item(busy, |job| unsafe { job.run_leftovers(&source, &mut threads.borrow()) });
        }
    }

    /// Puts the next job in order into the bins. If its binning has stopped, that goes on here, with the tiles running
    /// as often as it takes.
    fn add_to_bins(&mut self, mut job: Job<'a>) {
        loop {
            if job.has_unbinned() {
                self.empty_full_bins();
                job.resume_binning(&self.framebuffer, &mut self.stipple, &mut self.memory.threads.borrow());
            }
            let (place, stopped, jobs) = (self.binned_jobs, job.has_unbinned(), &mut self.memory.jobs);
            jobs.insert(place, job);
            self.binned_jobs += 1;
            if !stopped {
                return;
            }
            self.run_tiles(false);
            job = self.memory.jobs.remove(place);
            if self.memory.cancellation.is_requested() {
                return;
            }
        }
    }

    fn run_tiles(&mut self, last: bool) {
        let everywhere = self.framebuffer.begin_flush(last);
        let Memory { jobs, bins, tiles, cancellation, .. } = &mut *self.memory;
        let jobs = &mut jobs[..std::mem::take(&mut self.binned_jobs)];
        self.turnover += jobs.iter().map(Job::bytes).sum::<usize>();
        let mut reach = bins.merge(jobs);
        if everywhere {
            let Framebuffer { area, layers, .. } = self.framebuffer;
            reach.tiles = if area.is_empty() { Bounds::EMPTY } else { area.tiles() };
            reach.layers = 0..layers;
            reach.work += u64::from(area.area()) * u64::from(layers) / 8;
        }

        let flush = Flush { framebuffer: &self.framebuffer, jobs, bins, last };
        let grid = reach.tiles;
        let [columns, rows] = grid.size();
        let count = grid.area() as usize * reach.layers.len();
        let is_parallel = reach.work >= PARALLEL_WORK && count > 0;
        // Bands depend on the number of threads, and change which quads share a batch and in which order they run.
        let could_tell = |plan: &Plan| plan.shader.is_some_and(|it| it.info().subgroups || it.info().side_effects);
        let bands = Some(if is_parallel { Band::count_for(count, reach.work, swrast_pool::threads()) } else { 1 })
            .filter(|&bands| bands > 1 && !jobs.iter().flat_map(Job::plans).any(could_tell))
            .unwrap_or(1);
        let render = |memory: &mut TileMemory, index: usize| {
            if cancellation.is_requested() {
                return;
            }
            let (index, band) = (index / bands, Band { index: index % bands, count: bands });
            let (row, column) = (index as u32 / columns, index as u32 % columns);
            let position = [u32::from(grid.min[0]) + column, u32::from(grid.min[1]) + row % rows];
            // SAFETY: `begin` and `draw` were promised the surfaces and the memory of the draws. The bins have just been
            // merged from these jobs, whose reach is within the render area. Each index comes up once, and no two tiles
            // or bands overlap.
            unsafe { flush.render_tile(memory, reach.layers.start + row / rows, position, band) };
        };
        if is_parallel {
            let strips = Strips::new(count * bands, swrast_pool::threads());
            let render_strip =
                |memory: &mut Borrowed<_>, strip| strips.get(strip).for_each(|tile| render(memory, tile));
            swrast_pool::for_each_with(strips.count(), || tiles.borrow(), render_strip);
        } else if count > 0 {
            let mut memory = tiles.borrow();
            (0..count).for_each(|index| render(&mut memory, index));
        }
        jobs.iter_mut().for_each(Job::clear);
        self.framebuffer.end_flush();
    }
}

/// Copies captured vertices to their buffers.
///
/// # Safety
/// The buffers must be valid.
unsafe fn write_claims(claims: &mut Vec<Claim>) {
    let shares = claims.iter().map(Claim::bytes).sum::<usize>() / PARALLEL_CAPTURE + 1;
    swrast_pool::for_each_range(claims.len(), claims.len().div_ceil(shares), |share| {
        // SAFETY: the caller vouches for the buffers, and no two claims overlap.
        claims[share].iter().for_each(|claim| unsafe { claim.write() });
    });
    claims.clear();
}

/// What all the jobs of a pass refer to.
pub(crate) struct Source<'p> {
    pub(crate) framebuffer: &'p Framebuffer,
    pub(crate) cancellation: &'p Cancellation,
}
