//! The geometry phase: runs chunks of draws, then culls and clips their primitives and sorts them into tiles.

mod clip;
mod entry;
mod lines;
mod points;
mod precise;
mod sort;
mod transform;
mod triangles;

use std::ops::Range;

use swrast_geometry::{Chunk, Primitives, VertexArena, Workspace};
use swrast_state::statistics::Statistic;
use swrast_state::vertex::PrimitiveKind;

use crate::bounds::Bounds;
use crate::framebuffer::{Framebuffer, Words, pack_clear};
use crate::pass::{Command, DrawNumber, Source};
use crate::plan::Plan;
use crate::{Clear, DrawCall};
pub(crate) use entry::{Corner, Entry, Form, Group, Projected, Shape, doubled_area};
pub(crate) use precise::PreciseCorner;
pub(crate) use sort::Bins;
use sort::Sorter;
use transform::Transform;

/// Consecutive commands of a pass, and the primitives that came of them. Threads fill neighbouring jobs at once, so
/// each has cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Job<'a> {
    arena: VertexArena,
    pub(crate) plans: Vec<Plan<'a>>,
    /// The target and value of each clear.
    pub(crate) clears: Vec<(usize, Words)>,
    pub(crate) output: Output,
}

/// The primitives of a job, in submission order.
#[derive(Default)]
pub(crate) struct Output {
    pub(crate) entries: Vec<Entry>,
    pub(crate) groups: Vec<Group>,
    pub(crate) projected: Vec<Projected>,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) precise: Vec<[PreciseCorner; 3]>,
    sorter: Sorter,
}

/// The part of the framebuffer that some entries may touch.
#[derive(Clone)]
pub(crate) struct Reach {
    /// Columns and rows.
    pub(crate) tiles: Bounds,
    pub(crate) layers: Range<u32>,
    /// A rough cost, in pixels.
    pub(crate) work: u64,
}

/// Turns the primitives of one chunk and view into entries.
struct Binner<'b> {
    output: &'b mut Output,
    framebuffer: &'b Framebuffer,
    plan: &'b Plan<'b>,
    plan_index: u32,
    view: u32,
    /// The transform of the viewport of the current primitive.
    transform: Transform,
    /// The line stipple counter.
    stipple: u32,
}

/// A primitive of the stream, for the paths that take them one at a time.
#[derive(Clone, Copy)]
struct Original {
    /// Its vertex records, the provoking one first.
    records: [*const u8; 3],
    /// An entry for it, less the bounds and the shape.
    entry: Entry,
}

impl<'a> Job<'a> {
    /// Runs commands and bins the results.
    ///
    /// # Safety
    /// The memory that the draws name must be valid.
    pub(crate) unsafe fn run(&mut self, source: &Source<'_, 'a>, commands: &[Command<'a>], workspace: &mut Workspace) {
        let framebuffer = source.framebuffer;
        for command in commands {
            match *command {
                Command::Clear(ref clear) => self.add_clear(framebuffer, clear),
                Command::Chunk(number, index, chunk) => {
                    // SAFETY: the caller's contract.
                    unsafe { self.add_chunk(source, (number, &source.draws[index as usize]), chunk, workspace) }
                }
                // SAFETY: the caller's contract; and the draw has no transform feedback.
                Command::Whole(number, call) => unsafe {
                    for chunk in call.geometry.chunks(&call.draw) {
                        self.add_chunk(source, (number, call), chunk, workspace);
                    }
                },
            }
            if source.cancellation.is_requested() {
                break;
            }
        }
        self.output.sorter.sort(&self.output.entries, framebuffer);
    }

    /// # Safety
    /// The memory that the draw names must be valid.
    unsafe fn add_chunk(
        &mut self,
        &Source { framebuffer, cancellation, .. }: &Source,
        (number, call): (DrawNumber, &DrawCall<'a>),
        chunk: Chunk,
        workspace: &mut Workspace,
    ) {
        if self.plans.last().is_none_or(|plan| plan.number != number) {
            self.plans.push(Plan::new(number, call, framebuffer));
        }
        for view in framebuffer.views() {
            let DrawCall { geometry: state, draw, resources, .. } = call;
            let job = swrast_geometry::Job { state, draw, resources, chunk, view, cancellation };
            let mut binner = Binner::new(&mut self.output, framebuffer, &self.plans, view);
            // SAFETY: the caller's contract.
            unsafe { workspace.run(&job, &mut self.arena, &mut |primitives| binner.add(primitives)) };
        }
    }

    fn add_clear(&mut self, framebuffer: &Framebuffer, clear: &Clear) {
        let index = clear.slot.index();
        let bounds = Bounds::from(clear.rect).intersection(framebuffer.area);
        let Some(target) = framebuffer.targets[index].as_ref().filter(|_| !bounds.is_empty()) else { return };
        let item = self.clears.len() as u32;
        self.clears.push((index, pack_clear(index, target.surface.format, clear.value)));
        let layers = match framebuffer.view_mask {
            0 => clear.base_layer..clear.base_layer.saturating_add(clear.layer_count).min(framebuffer.layers),
            _ => 0..framebuffer.layers,
        };
        for layer in layers.filter(|&layer| framebuffer.has_layer(layer)) {
            self.output.entries.push(Entry {
                form: Form::Clear,
                item,
                bounds,
                layer: layer as u16,
                ..Entry::default()
            });
        }
    }

    /// The memory that it holds for the tiles.
    pub(crate) fn bytes(&self) -> usize {
        let Output { entries, projected, shapes, precise, .. } = &self.output;
        let lists = size_of_val(&entries[..]) + size_of_val(&projected[..]) + size_of_val(&shapes[..]);
        let lists = lists + size_of_val(&precise[..]);
        self.arena.bytes() + size_of_val(&self.plans[..]) + size_of_val(&self.clears[..]) + lists
    }

    /// Forgets the primitives and keeps the memory.
    pub(crate) fn clear(&mut self) {
        self.arena.reset();
        self.plans.clear();
        self.clears.clear();
        self.output.entries.clear();
        self.output.groups.clear();
        self.output.projected.clear();
        self.output.shapes.clear();
        self.output.precise.clear();
    }
}

impl<'b> Binner<'b> {
    /// A binner for the last of `plans`.
    fn new(output: &'b mut Output, framebuffer: &'b Framebuffer, plans: &'b [Plan<'b>], view: u32) -> Self {
        let plan_index = plans.len() - 1;
        let plan = &plans[plan_index];
        let transform = Transform::new(plan, framebuffer, 0);
        Self { output, framebuffer, plan, plan_index: plan_index as u32, view, transform, stipple: 0 }
    }

    fn add(&mut self, primitives: &Primitives) {
        if self.plan.render.raster.discard {
            return;
        }
        if let Some(statistics) = self.plan.statistics {
            statistics.add(Statistic::ClippingInvocations, primitives.count as u64);
            statistics.add(Statistic::ClippingPrimitives, primitives.count as u64);
        }
        self.output.groups.push(Group {
            vertices: primitives.vertices as usize,
            stride: primitives.layout.stride,
            projected: self.output.projected.len() as u32,
            plan: self.plan_index,
        });
        match primitives.kind {
            PrimitiveKind::Triangle => triangles::add(self, primitives),
            PrimitiveKind::Line => lines::add(self, primitives),
            PrimitiveKind::Point => points::add(self, primitives),
        }
    }

    /// The layer of a primitive with this provoking vertex, if the pass has it.
    #[inline(always)]
    fn layer(&self, provoking: *const u8) -> Option<u16> {
        let layer = match self.plan.layout.layer {
            offset if offset != 0 && self.framebuffer.view_mask == 0 => read::<u32>(provoking, offset),
            _ => self.view,
        };
        (layer < self.framebuffer.layers).then_some(layer as u16)
    }

    /// Looks a primitive up and selects its viewport. Gives nothing if its layer or cull distances drop it.
    #[inline(always)]
    fn select(&mut self, primitives: &Primitives, index: usize, corners: [u32; 3]) -> Option<Original> {
        let layout = primitives.layout;
        let records = [record(primitives, corners[0]), record(primitives, corners[1]), record(primitives, corners[2])];
        let outside = |plane| records.iter().all(|&record| read::<f32>(record, layout.cull.offset + 4 * plane) < 0.0);
        if (0..layout.cull.count).any(outside) {
            return None;
        }
        if layout.viewport_index != 0 {
            let viewport = read::<u32>(records[0], layout.viewport_index) as usize;
            let viewport = if viewport < self.plan.render.viewports.len() { viewport } else { 0 };
            if viewport != self.transform.viewport {
                self.transform = Transform::new(self.plan, self.framebuffer, viewport);
            }
        }
        let entry = Entry {
            corners,
            item: primitives.ids[index],
            group: self.output.groups.len() as u32 - 1,
            layer: self.layer(records[0])?,
            viewport: self.transform.viewport as u8,
            ..Entry::default()
        };
        Some(Original { records, entry })
    }

    /// Adds a triangle or parallelogram that stands for all or part of a primitive, within `scissor`.
    #[inline(always)]
    fn add_shape(
        &mut self,
        original: &Original,
        corners: [Corner; 3],
        precise: Option<[PreciseCorner; 3]>,
        form: Form,
        scissor: Bounds,
    ) {
        let (first, second, third) = (corners[0].position, corners[1].position, corners[2].position);
        let last =
            if form.is_parallelogram() { [0, 1].map(|axis| second[axis] + third[axis] - first[axis]) } else { first };
        let bounds = self.transform.bounds(&[first, second, third, last]).intersection(scissor);
        if !bounds.is_empty() && doubled_area([first, second, third]) != 0 {
            self.output.entries.push(Entry { form, bounds, item: self.output.shapes.len() as u32, ..original.entry });
            let index = if precise.is_some() { self.output.precise.len() as u32 } else { Shape::PLAIN };
            self.output.shapes.push(Shape { corners, id: original.entry.item, precise: index });
            if let Some(precise) = precise {
                self.output.precise.push(precise);
            }
        }
    }
}

#[inline(always)]
fn record(primitives: &Primitives, corner: u32) -> *const u8 {
    primitives.vertices.wrapping_add(corner as usize * primitives.layout.stride as usize)
}

/// Reads the value at an offset, taken from the layout, of a vertex record of the stream.
#[inline(always)]
fn read<T: bytemuck::Pod>(record: *const u8, offset: u32) -> T {
    // SAFETY: records live in the job's arena, and the layout's offsets lie within them.
    unsafe { record.add(offset as usize).cast::<T>().read_unaligned() }
}
