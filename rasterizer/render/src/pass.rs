//! Records the draws of a pass, and runs them in two parallel phases: geometry, then tiles.

use std::ops::Range;

use swrast_geometry::{Chunk, Workspace};
use swrast_state::cancellation::Cancellation;

use crate::binning::{Bins, Job};
use crate::bounds::Bounds;
use crate::framebuffer::Framebuffer;
use crate::spares::{Borrowed, Spares};
use crate::strips::Strips;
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
const BIN_BYTES: usize = 8 << 20;
/// The pixels of work below which waking other threads costs more than it gains.
const PARALLEL_WORK: u64 = 16 * 1024;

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
    /// The commands of each job of the next wave.
    groups: Vec<Range<usize>>,
    jobs: Vec<Job<'a>>,
    bins: Bins,
    workspaces: Spares<Workspace>,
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
    job_cost: u32,
    wave_cost: u32,
}

impl<'a> Pass<'a> {
    /// Starts a pass.
    ///
    /// # Safety
    /// The surfaces must be valid until the pass ends. So must the memory that its draws name, and their routines
    /// must have been built for their state and for the formats of the attachments.
    pub unsafe fn begin(renderer: Renderer, info: &PassInfo) -> Self {
        let framebuffer = Framebuffer::new(info);
        // SAFETY: no list holds a reference, so the lifetime describes nothing yet.
        let memory = unsafe { std::mem::transmute::<Box<Memory<'static>>, Box<Memory<'a>>>(renderer.0) };
        let (views, last_draw) = (framebuffer.view_mask.count_ones().max(1), DrawNumber::default());
        Self { memory, framebuffer, views, last_draw, binned_jobs: 0, job_cost: JOB_COST, wave_cost: 0 }
    }

    /// Records a draw. It reads the index buffer at once if the topology needs that.
    pub fn draw(&mut self, call: &DrawCall<'a>) {
        let weight = self.views * call.primitive_weight();
        let mut index = None;
        // SAFETY: the contract of `begin`.
        for chunk in unsafe { call.geometry.chunks(&call.draw) } {
            let draws = &mut self.memory.draws;
            let (number, draw) = *index.get_or_insert_with(|| {
                draws.push(*call);
                (self.last_draw.advance(), draws.len() as u32 - 1)
            });
            let cost = chunk.cost().saturating_mul(weight);
            let cancelled = self.memory.cancellation.is_requested();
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
    #[inline]
    pub fn draw_small(&mut self, draw: SmallDraw<'a>) {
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
    }

    /// Finishes the pass with its store and resolve operations.
    pub fn end(mut self) -> Renderer {
        self.run_geometry();
        self.run_tiles(true);
        // SAFETY: both phases have emptied the lists that hold references.
        Renderer(unsafe { std::mem::transmute::<Box<Memory<'a>>, Box<Memory<'static>>>(self.memory) })
    }

    /// Adds a command, and says whether that made the recorded commands run.
    #[inline]
    fn record(&mut self, command: Command<'a>, cost: u32) -> bool {
        let Memory { commands, groups, .. } = &mut *self.memory;
        let cost = cost.saturating_add(COMMAND_COST);
        match groups.last_mut() {
            Some(group) if self.job_cost < JOB_COST => group.end += 1,
            _ => {
                groups.push(commands.len()..commands.len() + 1);
                self.job_cost = 0;
            }
        }
        commands.push(command);
        self.job_cost = self.job_cost.saturating_add(cost);
        self.wave_cost = self.wave_cost.saturating_add(cost);
        let full = self.wave_cost >= WAVE_COST;
        if full {
            self.run_wave();
        }
        full
    }

    fn run_wave(&mut self) {
        self.run_geometry();
        if self.memory.jobs[..self.binned_jobs].iter().map(Job::bytes).sum::<usize>() >= BIN_BYTES {
            self.run_tiles(false);
        }
    }

    fn run_geometry(&mut self) {
        let Memory { draws, commands, groups, jobs, workspaces, cancellation, .. } = &mut *self.memory;
        let wave = self.binned_jobs..self.binned_jobs + groups.len();
        if jobs.len() < wave.end {
            jobs.resize_with(wave.end, Job::default);
        }
        let source = Source { framebuffer: &self.framebuffer, draws, cancellation };
        swrast_pool::for_each_item(jobs[wave.clone()].iter_mut().zip(groups.iter()), |(job, group)| {
            // SAFETY: the contract of `begin`.
            unsafe { job.run(&source, &commands[group.clone()], &mut workspaces.borrow()) };
        });
        self.binned_jobs = wave.end;
        self.wave_cost = 0;
        draws.clear();
        commands.clear();
        groups.clear();
    }

    fn run_tiles(&mut self, last: bool) {
        let everywhere = self.framebuffer.begin_flush(last);
        let Memory { jobs, bins, tiles, cancellation, .. } = &mut *self.memory;
        let jobs = &mut jobs[..std::mem::take(&mut self.binned_jobs)];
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
        let render = |memory: &mut TileMemory, index: usize| {
            if cancellation.is_requested() {
                return;
            }
            let (row, column) = (index as u32 / columns, index as u32 % columns);
            let position = [u32::from(grid.min[0]) + column, u32::from(grid.min[1]) + row % rows];
            // SAFETY: the contract of `begin`; and tiles do not overlap.
            unsafe { flush.render_tile(memory, reach.layers.start + row / rows, position) };
        };
        if reach.work >= PARALLEL_WORK {
            let strips = Strips::new(count, swrast_pool::threads());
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

/// What the commands of a wave refer to.
pub(crate) struct Source<'p, 'a> {
    pub(crate) framebuffer: &'p Framebuffer,
    pub(crate) draws: &'p [DrawCall<'a>],
    pub(crate) cancellation: &'p Cancellation,
}
