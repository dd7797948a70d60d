//! The geometry phase: runs chunks of draws, then culls and clips their primitives and sorts them into tiles.
//!
//! Whatever is visible of a primitive becomes [`Entry`]s, in submission order. Most triangles need nothing more, since
//! their corners are projected vertices that neighbours share. Points, lines and clipped triangles also get a [`Shape`]
//! with corners of its own. The number of shapes is limited, so a [`Binner`] may stop and be resumed later.
//!
//! Tiles follow the indices in an entry without checking all of them. So only this module adds to an [`Output`], and
//! other code sees one only through a shared reference.

mod clip;
mod conservative;
mod entry;
mod job;
mod lines;
mod points;
mod precise;
mod records;
mod sort;
mod transform;
mod triangles;
mod unbinned;

use std::ops::Range;

use swrast_simd::{each, prefetch};
use swrast_state::vertex::PrimitiveKind;

use crate::bounds::Bounds;
use crate::framebuffer::Framebuffer;
use crate::plan::Plan;
pub(crate) use conservative::Reaches;
pub(crate) use entry::{Corner, Entry, Form, Group, Projected, Shape, doubled_area};
pub(crate) use job::{Job, Leftover, ThreadMemory};
pub(crate) use precise::PreciseCorner;
use records::{Distance, Record, Stream};
pub(crate) use sort::Bins;
use sort::Sorter;
use transform::Transform;
pub(crate) use unbinned::StippleCounters;

/// The memory of a shape with its entry.
const SHAPE_BYTES: usize = size_of::<Entry>() + size_of::<Shape>();
/// The dashes by which one stippled primitive may overrun a job's room.
const SPARE_DASHES: usize = 4096;

/// The primitives of a job, in submission order.
#[derive(Default)]
pub(crate) struct Output {
    pub(crate) entries: Vec<Entry>,
    pub(crate) groups: Vec<Group>,
    pub(crate) projected: Vec<Projected>,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) precise: Vec<[PreciseCorner; 3]>,
    /// By shape, for those of a [`Form::Hull`]: where `projected` has the polygon's corners, in clockwise order.
    pub(crate) hulls: Vec<Range<u32>>,
    sorter: Sorter,
}

impl Output {
    /// Asks for the start of the corners and of the vertex records of an entry.
    #[inline(always)]
    pub(crate) fn prefetch_corners(&self, entry: &Entry) {
        let Some(group) = self.groups.get(entry.group as usize) else { return };
        if entry.form == Form::Triangle {
            prefetch(self.projected.as_ptr().wrapping_add((group.projected + entry.corners[0]) as usize));
        } else {
            let shape = self.shapes.as_ptr().wrapping_add(entry.item as usize);
            prefetch(shape);
            prefetch(shape.wrapping_add(1).wrapping_byte_sub(1));
        }
        prefetch(group.records(entry)[0] as *const u8);
    }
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
    /// The number of shapes from which it takes no further primitive that could add some.
    most_shapes: usize,
    stop: Option<Stop>,
}

/// The first primitive that a binner had no room for, and its state before that.
#[derive(Clone, Copy)]
struct Stop {
    index: usize,
    entries: usize,
    stipple: u32,
}

/// A primitive of the stream, for the paths that take them one at a time.
#[derive(Clone, Copy)]
struct Original<'s> {
    /// Its vertex records, the provoking one first.
    records: [Record<'s>; 3],
    /// An entry for it, less the bounds and the shape.
    entry: Entry,
}

impl<'b> Binner<'b> {
    /// A binner for the last of `plans`, which lets the shapes of `output` grow to about `room` bytes.
    fn new(
        output: &'b mut Output,
        framebuffer: &'b Framebuffer,
        plans: &'b [Plan<'b>],
        view: u32,
        room: usize,
    ) -> Self {
        let (plan_index, plan) = (plans.len() as u32 - 1, &plans[plans.len() - 1]);
        let transform = Transform::new(plan, framebuffer, 0);
        let mut most_shapes = room / SHAPE_BYTES;
        if plan.render.raster.line_stipple.is_some() {
            // A primitive is binned whole, and the outline of a polygon may have a dash for every other pixel.
            let [width, height] = framebuffer.area.size();
            most_shapes = most_shapes.saturating_sub(((width + height) as usize).saturating_sub(SPARE_DASHES)).max(1);
        }
        Self { output, framebuffer, plan, plan_index, view, transform, stipple: 0, most_shapes, stop: None }
    }

    /// Bins primitives, and says where it stopped if it ran out of room.
    fn add(&mut self, primitives: Stream) -> Option<Stop> {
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
        // Whole triangles need no room, so some that follow the stop may have been added.
        self.stop.take().inspect(|stop| self.output.entries.truncate(stop.entries))
    }

    /// The layer of a primitive with this provoking vertex, if the pass has it.
    #[inline(always)]
    fn layer(&self, primitives: Stream, provoking: u32) -> Option<u16> {
        // With multiview each view has its own layer, and a shader must not write one.
        let is_layered = primitives.layout.layer != 0 && self.framebuffer.view_mask == 0;
        let layer = if is_layered { primitives.record(provoking).layer()? } else { self.view };
        (layer < self.framebuffer.layers).then_some(layer as u16)
    }

    /// Looks a primitive up and selects its viewport. Gives nothing if its layer or cull distances drop it, or if it has
    /// no room.
    #[inline(always)]
    fn select<'s>(&mut self, primitives: Stream<'s>, index: usize, corners: [u32; 3]) -> Option<Original<'s>> {
        // Corners in double precision take about as much as another shape.
        if self.output.shapes.len() + self.output.precise.len() >= self.most_shapes {
            self.stop.get_or_insert(Stop { index, entries: self.output.entries.len(), stipple: self.stipple });
            return None;
        }
        let records = each!(corner in 3 => primitives.record(corners[corner]));
        // A primitive is dropped if one cull distance is negative at all its vertices ("Primitive Clipping").
        let is_outside = |plane| records.iter().all(|record| record.distance(Distance::Cull, plane) < 0.0);
        if (0..primitives.layout.cull.count).any(is_outside) {
            return None;
        }
        if let Some(viewport) = records[0].viewport_index() {
            // The spec leaves an index out of range undefined.
            let viewport = if (viewport as usize) < self.plan.render.viewports.len() { viewport as usize } else { 0 };
            if viewport != self.transform.viewport {
                self.transform = Transform::new(self.plan, self.framebuffer, viewport);
            }
        }
        let entry = Entry {
            corners,
            item: primitives.ids[index],
            group: self.output.groups.len() as u32 - 1,
            layer: self.layer(primitives, corners[0])?,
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
        // The fourth corner of a parallelogram lies opposite the first.
        let last =
            if form.is_parallelogram() { [0, 1].map(|axis| second[axis] + third[axis] - first[axis]) } else { first };
        let bounds = self.transform.bounds(&[first, second, third, last]).intersection(scissor);
        // Snapping may have left it without an area, and then it has no planes to interpolate.
        if !bounds.is_empty() && doubled_area([first, second, third]) != 0 {
            self.push_shape(Entry { form, bounds, ..original.entry }, corners, precise);
        }
    }

    /// Adds an entry, which has its `PrimitiveId` for an item, with a shape that has an area.
    #[inline(always)]
    fn push_shape(&mut self, entry: Entry, corners: [Corner; 3], precise: Option<[PreciseCorner; 3]>) {
        self.output.entries.push(Entry { item: self.output.shapes.len() as u32, ..entry });
        let index = if precise.is_some() { self.output.precise.len() as u32 } else { Shape::PLAIN };
        self.output.shapes.push(Shape { corners, id: entry.item, precise: index });
        if let Some(precise) = precise {
            self.output.precise.push(precise);
        }
    }
}
