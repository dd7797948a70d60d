//! The tile phase: replays one tile's entries, in order, on a private copy of its pixels.
//!
//! Rasterisation and the early tests leave quads in a queue. Draining it drops those that later opaque ones hide,
//! shades the rest and blends them.
//!
//! So depth and stencil run ahead of colour. The queue is drained first wherever that could be seen: before a clear,
//! after a draw with late tests, and before a draw that reads its attachments.

mod coarse;
mod conservative;
mod depth_stencil;
mod dither;
mod hierarchy;
mod interpolate;
mod late;
mod local;
mod planes;
mod queue;
mod resolve;
mod rows;
mod scan;
mod setup;
mod shade;
mod small;
mod spans;
mod tiny;

use std::sync::atomic::Ordering::Relaxed;

use swrast_settings::Optimization;
use swrast_simd::{Simd, dispatch};
use swrast_state::fragment::{Linear, Primitive, Quad};
use swrast_state::raster::FrontFace;

use crate::binning::{Bins, Corner, Entry, Form, Job};
use crate::bounds::Bounds;
use crate::framebuffer::{DEPTH, Framebuffer, STENCIL, Words};
use crate::plan::Plan;
use crate::strips::Band;
use conservative::Hull;
pub(crate) use depth_stencil::DepthFormat;
use depth_stencil::DepthTest;
use hierarchy::{Blocks, Hierarchy};
use local::Local;
use planes::{PlaneMemory, Planes};
use queue::{Queue, QueueMemory};
use scan::Scan;
use setup::{Edges, Interpolants, Outline};
pub(crate) use setup::{depth_bias, gradients};
use shade::Shading;

/// The most entries whose memory is asked for at once.
const PREFETCHED_ENTRIES: usize = 16;

/// What one thread needs to render tiles.
#[derive(Default)]
pub(crate) struct TileMemory {
    planes: PlaneMemory,
    queue: QueueMemory,
    shading: Shading,
    merged: Vec<u32>,
    in_band: Vec<u32>,
}

/// The binned work of one flush.
pub(crate) struct Flush<'f, 'a> {
    pub(crate) framebuffer: &'f Framebuffer,
    pub(crate) jobs: &'f [Job<'a>],
    pub(crate) bins: &'f Bins,
    /// Whether the pass ends with it.
    pub(crate) last: bool,
}

/// Where a tile lies.
#[derive(Clone, Copy)]
struct Place {
    /// The framebuffer coordinates of its first pixel.
    origin: [u16; 2],
    /// Its pixels that are in the render area and in the band that is rendered, in framebuffer coordinates.
    area: Bounds,
    layer: u32,
}

/// A tile that is being rendered.
///
/// Only [`Flush::render_tile`] makes one, so its methods can rely on that function's contract.
struct Tile<'t> {
    framebuffer: &'t Framebuffer,
    place: Place,
    planes: Planes<'t>,
    queue: Queue<'t>,
    hierarchy: Hierarchy,
    shading: &'t mut Shading,
    /// The draw of the last entry.
    current: Option<&'t Plan<'t>>,
    /// Its samples that have passed the early tests and are not yet added to its query.
    passed: u64,
}

impl Flush<'_, '_> {
    /// Renders one band of the tile in a layer, column and row.
    ///
    /// # Safety
    /// The surfaces and the memory of the draws must be valid, and the bins must have been merged from the jobs. The
    /// tile must touch the render area, and no other thread may use its pixels.
    pub(crate) unsafe fn render_tile(&self, memory: &mut TileMemory, layer: u32, position: [u32; 2], band: Band) {
        let framebuffer = self.framebuffer;
        if !framebuffer.has_layer(layer) {
            return;
        }
        let pixels = Bounds::of_tile(position);
        let place = Place { origin: pixels.min, area: band.of(pixels).intersection(framebuffer.area), layer };
        if place.area.is_empty() {
            return;
        }
        let TileMemory { planes, queue, shading, merged, in_band } = memory;
        // SAFETY: the caller vouches for the surfaces and has left this tile to us. It touches the render area, in a
        // layer that the framebuffer has.
        let planes = unsafe { Planes::new(planes, framebuffer, place) };
        let (queue, hierarchy) = (Queue::new(queue), Hierarchy::default());
        let mut tile = Tile { framebuffer, place, planes, queue, hierarchy, shading, current: None, passed: 0 };
        let holes = tile.planes.holes();
        let tests_holes = holes.iter().any(|&(target, _)| target >= DEPTH);
        let key = (framebuffer.tile_number(layer, position), layer, position);
        self.bins.for_each_job(self.jobs, key, merged, |job, entries| {
            if !band.is_whole() {
                let touches =
                    |&&index: &&u32| !job.output().entries[index as usize].bounds.intersection(place.area).is_empty();
                in_band.clear();
                in_band.extend(entries.iter().filter(touches));
            }
            let entries = if band.is_whole() { entries } else { &in_band[..] };
            for entries in entries.chunks(if tests_holes { 1 } else { usize::MAX }) {
                tile.empty_holes(if tests_holes { &holes } else { &[] });
                // SAFETY: the bins list only entries that touch the tile, with the job that they are of.
                unsafe { tile.replay(job, entries) };
            }
        });
        tile.report_passed();
        tile.drain();
        tile.empty_holes(&holes);
        tile.planes.finish(self.last);
    }
}

/// Some entries of a job, and the tile to draw them in.
struct Work<'w, 't> {
    tile: &'w mut Tile<'t>,
    job: &'t Job<'t>,
    entries: &'w [u32],
}

impl Work<'_, '_> {
    /// Asks for the corners and vertex records of the first entries. Scattered primitives each miss the cache, and
    /// this way they do so together.
    #[inline(always)]
    fn prefetch(&self) {
        let output = self.job.output();
        for &index in self.entries.iter().take(PREFETCHED_ENTRIES) {
            output.prefetch_corners(&output.entries[index as usize]);
        }
    }
}

dispatch! {
    /// Rasterises entries of any shape and size, one at a time.
    ///
    /// # Safety
    /// As for [`Tile::replay`], and no entry is a clear.
    unsafe fn draw_each<S>(work: Work) {
        if work.entries.len() > 1 {
            work.prefetch();
        }
        for &index in work.entries {
            let entry = &work.job.output().entries[index as usize];
            // SAFETY: it is an entry of this job, and the caller vouches that it is a primitive that touches the tile.
            unsafe {
                match entry.form {
                    Form::Hull => draw_hull(Work { tile: work.tile, job: work.job, entries: &[index] }),
                    _ => work.tile.draw::<S, false>(work.job, entry),
                }
            }
        }
    }
}

dispatch! {
    /// Rasterises the first entry conservatively. It is a function of its own to keep its code out of the usual loop.
    ///
    /// # Safety
    /// As for [`Tile::replay`], and the entry is a hull.
    #[inline(never)]
    unsafe fn draw_hull<S>(work: Work) {
        // SAFETY: it is an entry of this job, and the caller vouches that it is a hull that touches the tile.
        unsafe { work.tile.draw::<S, true>(work.job, &work.job.output().entries[work.entries[0] as usize]) };
    }
}

impl<'t> Tile<'t> {
    /// Carries out some entries of a job, in order. It hands on as many at once as can take the same path.
    ///
    /// # Safety
    /// The bounds of each entry touch the tile.
    unsafe fn replay(&mut self, job: &'t Job<'t>, mut entries: &[u32]) {
        let entry = |index: u32| &job.output().entries[index as usize];
        while let Some(first) = entries.first().map(|&index| entry(index)) {
            let mut count = 1;
            if first.form == Form::Clear {
                self.clear(job.clears()[first.item as usize], first.bounds);
            } else if small::is_small(first)
                && small::suits(&job.plans()[job.output().groups[first.group as usize].plan as usize])
            {
                let alike = |&&index: &&u32| entry(index).group == first.group && small::is_small(entry(index));
                count += entries[1..].iter().take_while(alike).count();
                // SAFETY: these are small triangles of one group, and the caller vouches that they touch the tile.
                unsafe { small::draw(Work { tile: self, job, entries: &entries[..count] }) };
            } else {
                let large = |&&index: &&u32| entry(index).form != Form::Clear && !small::is_small(entry(index));
                count += entries[1..].iter().take_while(large).count();
                // SAFETY: none of these is a clear, and the caller vouches that they touch the tile.
                unsafe { draw_each(Work { tile: self, job, entries: &entries[..count] }) };
            }
            entries = &entries[count..];
        }
    }

    fn clear(&mut self, (target, value): (usize, Words), bounds: Bounds) {
        self.report_passed();
        self.drain();
        (self.current, self.hierarchy) = (None, Hierarchy::default());
        self.planes.clear(target, bounds.intersection(self.place.area), value);
    }

    /// Drops what has been written to the parts of attachments that have no memory, before a test or a resolve reads it.
    #[inline(always)]
    fn empty_holes(&mut self, holes: &[(usize, Bounds)]) {
        holes.iter().for_each(|&(target, bounds)| self.clear((target, Words::default()), bounds));
    }

    /// Makes a draw the current one, with room in the queue for a tile of quads and for eight primitives.
    #[inline(always)]
    fn enter(&mut self, plan: &'t Plan<'t>) {
        if !self.current.is_some_and(|current| std::ptr::eq(current, plan)) {
            self.switch_to(plan);
        }
        if self.queue.is_full(plan) {
            self.drain();
        }
    }

    /// Counts the samples of quads that have passed the early tests, if those decide the draw's query.
    #[inline(always)]
    fn count_passed(passed: &mut u64, plan: &Plan, quads: &[Quad]) {
        if plan.occlusion.is_some() && plan.late.is_none() {
            *passed += quads.iter().map(|quad| u64::from(quad.coverage.count_ones())).sum::<u64>();
        }
    }

    /// Prepares for the entries of another draw.
    #[inline(never)]
    fn switch_to(&mut self, plan: &'t Plan<'t>) {
        if let Some(current) = self.current {
            // A draw that is split among jobs has an equal plan in each.
            if current.number == plan.number {
                self.current = Some(plan);
                return;
            }
            self.report_passed();
            // Late tests change depth and stencil only when the queue drains.
            if current.late.is_some() {
                self.drain();
            }
        }
        // Input attachments are read from memory. Subgroup operations see which quads share a batch, and so where the
        // queue fills up, which must not depend on what was hidden before.
        if let Some(info) =
            plan.shader.map(|shader| shader.info()).filter(|info| info.input_attachments || info.subgroups)
        {
            self.drain();
            if info.input_attachments {
                self.planes.write_back(self.place.area);
            }
        }
        self.planes.make_resident(plan.uses & (1 << DEPTH | 1 << STENCIL));
        self.planes.mark_changed(plan.writes);
        self.hierarchy.prepare_for(plan);
        self.queue.begin_run(plan);
        self.current = Some(plan);
    }

    fn report_passed(&mut self) {
        if let Some(counter) = self.current.and_then(|plan| plan.occlusion).filter(|_| self.passed != 0) {
            // Relaxed: the end of the tiles' loop publishes the sum.
            counter.fetch_add(std::mem::take(&mut self.passed), Relaxed);
        }
    }

    /// Rasterises one entry, which is a hull if `HULL` holds.
    ///
    /// # Safety
    /// The entry is one of the job's and not a clear, and its bounds touch the tile.
    #[inline(always)]
    unsafe fn draw<S: Simd, const HULL: bool>(&mut self, job: &'t Job<'t>, entry: &Entry) {
        let group = &job.output().groups[entry.group as usize];
        let plan = &job.plans()[group.plan as usize];
        let outline = Outline::new(job.output(), group, entry);
        let bounds = entry.bounds.intersection(self.place.area);
        let edges = if HULL { Some(Edges::blank(0)) } else { Edges::new::<S>(&outline, bounds, &plan.samples) };
        let Some(edges) = edges else { return };
        self.enter(plan);

        // Set up the planes that are interpolated. Draining is safe here, since nothing of the entry is queued yet.
        let raster = plan.render.raster;
        let local;
        let (local, Interpolants { mut origin, ddx, ddy, anchor }) = match outline.precise {
            None => (None, outline.interpolants(self.place.origin)),
            Some(precise) => {
                if !self.queue.has_room_for_local_records(plan.layout) {
                    self.drain();
                }
                local = Local::new(&outline, precise, self.place.origin, &plan.samples);
                (Some(&local), local.interpolants())
            }
        };
        // Only polygons are biased ("Depth Bias"). Their edges and points have had it added by the clipper.
        if let (Some(bias), Some(format), false) =
            (&raster.depth_bias, self.framebuffer.depth_format, outline.parallelogram)
        {
            origin[Linear::Depth as usize] += depth_bias(bias, format, outline.corners.map(Corner::depth), [ddx, ddy]);
        }
        // Points and lines always face the front.
        let front = match entry.form {
            Form::Parallelogram => true,
            Form::BackParallelogram => false,
            _ => (outline.area > 0) == (raster.front_face == FrontFace::Clockwise),
        };

        let primitive = Primitive {
            origin,
            ddx,
            ddy,
            anchor,
            id: outline.id,
            front_facing: front.into(),
            vertices: group.records(entry),
            layer: entry.layer.into(),
            viewport: entry.viewport.into(),
        };

        let depth_test = DepthTest::<S>::early(plan, self.framebuffer.depth_format, entry.viewport);
        let (within_tile, planes) = (bounds.relative_to(self.place.origin), self.planes.depth_stencil());
        // SAFETY: `enter` has made the planes that the plan tests resident.
        let visible =
            unsafe { self.hierarchy.visible_blocks(plan, (&depth_test, planes.depth), &primitive, within_tile) };
        if visible == Blocks::NONE {
            return;
        }
        let number = self.queue.next_primitive();
        let scan = Scan { plan, edges: &edges, primitive: &primitive, bounds: within_tile, number, planes, visible };
        // A primitive that replaces every colour of the tile makes loading them, and what waits to be shaded, pointless.
        let hides_tile = plan.opaque && plan.shader.is_some() && scan.is_solid() && bounds == self.place.area;
        if hides_tile && Optimization::Hiding.is_enabled() {
            self.planes.forget_colors();
            self.queue.forget_removable();
        }
        let start = self.queue.end();
        // SAFETY: the bounds are part of the tile. `enter` has made room in the queue for a whole tile and a burst, and
        // has made the planes that the plan tests resident. The scan writes every quad before the end that it gives.
        let quads = unsafe {
            let end = if HULL {
                let corners = &job.output().hulls[entry.item as usize];
                let corners = &job.output().projected[corners.start as usize..corners.end as usize];
                scan.conservatively(Hull { corners, origin: self.place.origin }, &depth_test, start)
            } else {
                scan.run(&depth_test, start)
            };
            std::slice::from_raw_parts(start, end.offset_from_unsigned(start))
        };
        Self::count_passed(&mut self.passed, plan, quads);
        let count = quads.len();
        self.hierarchy.note(bounds, count != 0);
        // Without a shader the early tests were all that there was to do.
        if let Some(shader) = plan.shader.filter(|_| count != 0) {
            if plan.smooth {
                let first = outline.first_corner(self.place.origin);
                self.queue.keep_rectangle(&outline, [first[0] - anchor[0], first[1] - anchor[1]]);
            }
            let mut vertices = primitive.vertices;
            if shader.info().barycentrics {
                // SAFETY: these are records of the draw.
                unsafe { self.queue.keep_barycentrics(plan, vertices, local) };
            }
            if let Some(local) = local {
                // SAFETY: these are records of the draw, which live until its tiles are done.
                vertices = unsafe { self.queue.keep_local_records(local, vertices, plan.layout, shader.info()) };
            }
            self.queue.keep_primitive(&Primitive { vertices, ..primitive });
            // SAFETY: the scan has written that many at the end, for the primitive that has just been kept. Its records
            // are the job's or the queue's own.
            unsafe { self.queue.keep_quads(count) };
        }
        if plan.render.ordered_access {
            self.publish(plan, bounds);
        }
    }

    /// Lets the next primitive's input attachments see what was just drawn within `bounds`.
    #[inline(never)]
    fn publish(&mut self, plan: &Plan, bounds: Bounds) {
        if plan.shader.is_some_and(|shader| shader.info().input_attachments) {
            self.drain();
            self.planes.write_back(bounds);
            self.planes.mark_changed(plan.writes);
        }
    }

    /// Shades and blends everything in the queue.
    #[inline(never)]
    fn drain(&mut self) {
        let (framebuffer, place) = (self.framebuffer, self.place);
        self.queue.drain(|plan, quads, primitives| {
            self.planes.make_resident(plan.uses);
            // SAFETY: `render_tile` was promised the draw's memory, and the planes that it uses have just been made
            // resident. The queue holds only quads of the tile that name primitives of their draw.
            unsafe {
                self.shading
                    .shade(&shade::Context { framebuffer, place, planes: &self.planes, plan, primitives }, quads)
            };
        });
    }
}
