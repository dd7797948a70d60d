//! The search for a ray's hits: one ray at a time, against eight boxes or triangles at once.
//!
//! A search commits opaque triangles itself, and pauses at anything that a shader has to decide. All that it needs to
//! go on is a [`Cursor`], so a caller can keep any number of paused rays, and resume them in any company.

mod ray;
mod triangle;
mod walk;

use std::ops::ControlFlow;

use swrast_simd::{Simd, dispatch};
use swrast_state::cancellation::Cancellation;
use swrast_state::ray_query::{Cursor, Detail, Hit, Location, RayFlags, Reply, Request, Subject};

use crate::layout::{Child, Instance, Kind, OPAQUE_GEOMETRY, Tail, Tree, join};
use crate::registry;
use ray::{Line, Slabs};
use triangle::Shear;
use walk::{NEW_STACK, Walk};

/// A search of the top level looks for a cancellation once in this many steps, at least.
const STEPS_PER_LOOK: u32 = 16;

dispatch! {
    /// Searches until the end or the next candidate. A cancellation ends the search.
    pub fn proceed<S>(request: &Request, cancellation: &Cancellation) -> Reply {
        proceed_in::<S>(request, cancellation)
    }
}

/// [`proceed`] for a caller that is compiled in a form already.
#[inline(always)]
pub fn proceed_in<S: Simd>(request: &Request, cancellation: &Cancellation) -> Reply {
    let Request { ray, cursor, t_max } = request;
    // Distances compare as integers, so none may have a sign.
    let t_min = if ray.t_min > 0.0 { ray.t_min } else { 0.0 };
    let mut search = Search { flags: ray.flags, t_min, t_max: t_max.abs(), reply: Reply::default() };
    if matches!(cursor.phase, Cursor::FRESH | Cursor::PAUSED) && t_min <= *t_max && !ray.t_min.is_nan() {
        search.top_level::<S>(request, cancellation);
    }
    search.reply
}

struct Search {
    flags: RayFlags,
    t_min: f32,
    t_max: f32,
    reply: Reply,
}

/// An instance that a ray is in.
struct Visit<'a> {
    instance: &'a Instance,
    /// What the hits in it have in common.
    hit: Hit,
}

impl Search {
    #[inline(always)]
    fn top_level<S: Simd>(&mut self, request: &Request, cancellation: &Cancellation) -> Option<()> {
        let Request { ray, cursor, .. } = request;
        let tree = registry::find(join(ray.structure)).filter(|tree| tree.kind == Kind::Instances)?;
        let (line, mut stack) = (Line::<S>::new(ray), NEW_STACK);
        let mut walk = Walk::new(&tree, Slabs::new(line, self.t_min)?, &mut stack);
        let mut paused = (cursor.phase == Cursor::PAUSED).then_some(cursor);
        if paused.is_some() {
            walk.skip_to(&tree, Kind::Instances, Child(cursor.location.instance), cursor.steps[0], self.t_max);
        }
        let mut next_look = walk.steps.saturating_sub(STEPS_PER_LOOK);
        loop {
            let resumed = paused.take();
            let leaf = if resumed.is_some() { Child(cursor.location.instance) } else { walk.next_leaf(self.t_max)? };
            // One bottom level takes no longer than its memory to read, but each instance may lead to it again.
            if walk.steps < next_look {
                next_look = walk.steps.saturating_sub(STEPS_PER_LOOK);
                if cancellation.is_requested() {
                    return None;
                }
            }
            let Some((instance, index)) = tree.instance(leaf) else { continue };
            if instance.index_and_mask >> 24 & ray.cull_mask == 0 {
                continue;
            }
            let location = Location { instance: leaf.0, ..Location::default() };
            let custom_index = instance.index_and_mask & Instance::NUMBER;
            let record_offset = instance.offset_and_flags & Instance::NUMBER;
            let hit = Hit { location, instance: index, custom_index, record_offset, ..Hit::default() };
            let visit = Visit { instance, hit };
            if self.bottom_level(&visit, line, resumed).is_break() {
                if self.reply.cursor.phase == Cursor::PAUSED {
                    self.reply.cursor.steps[0] = walk.steps;
                }
                return Some(());
            }
        }
    }

    /// Breaks if the search ends or pauses in this instance.
    #[inline(always)]
    fn bottom_level<S: Simd>(&mut self, visit: &Visit, world: Line<S>, resumed: Option<&Cursor>) -> ControlFlow<()> {
        let is_wanted = |tree: &Tree| match tree.kind {
            Kind::Triangles => !self.flags.contains(RayFlags::SKIP_TRIANGLES),
            Kind::Boxes => !self.flags.contains(RayFlags::SKIP_AABBS),
            Kind::Instances => false,
        };
        let (tree, line) = (registry::find(join(visit.instance.reference)), world.within(visit.instance));
        let (Some(tree), Some(slabs)) = (tree.filter(is_wanted), Slabs::new(line, self.t_min)) else {
            return ControlFlow::Continue(());
        };
        let (shear, mut stack) = (Shear::new(line), NEW_STACK);
        let mut walk = Walk::new(&tree, slabs, &mut stack);

        // A leaf, and a bit for each of its primitives that has not had its turn.
        let mut unfinished = None;
        if let Some(&Cursor { location, steps, .. }) = resumed {
            walk.skip_to(&tree, tree.kind, Child(location.leaf), steps[1], self.t_max);
            unfinished = Some((Child(location.leaf), (!1u32).checked_shl(location.position).unwrap_or(0)));
        }
        loop {
            let (leaf, waiting) = match unfinished.take() {
                Some(rest) => rest,
                None => match walk.next_leaf(self.t_max) {
                    Some(leaf) => (leaf, !0),
                    None => return ControlFlow::Continue(()),
                },
            };
            let flow = match tree.kind {
                Kind::Triangles => self.triangles::<S>(visit, &tree, leaf, waiting, &shear),
                _ => self.aabb(visit, &tree, leaf, waiting),
            };
            if flow.is_break() {
                if self.reply.candidate.kind != Hit::NONE {
                    let location = self.reply.candidate.location;
                    self.reply.cursor = Cursor { phase: Cursor::PAUSED, location, steps: [0, walk.steps] };
                }
                return flow;
            }
        }
    }

    #[inline(always)]
    fn triangles<S: Simd>(
        &mut self,
        visit: &Visit,
        tree: &Tree,
        leaf: Child,
        waiting: u32,
        shear: &Shear,
    ) -> ControlFlow<()> {
        let Some(rows) = tree.rows(Kind::Triangles, leaf) else { return ControlFlow::Continue(()) };
        let Some(crossings) = shear.test::<S>(rows, leaf.count(), self.t_min, self.t_max) else {
            return ControlFlow::Continue(());
        };
        let mut possible = crossings.possible & waiting;
        while possible != 0 {
            let position = possible.trailing_zeros() as usize;
            possible &= possible - 1;
            let Some(crossing) = shear.crossing::<S>(&crossings, rows, leaf.count(), position) else { continue };
            let instance_flags = visit.instance.offset_and_flags;
            let is_front = crossing.is_front != (instance_flags & Instance::FLIP_FACING != 0);
            let culling = if is_front { RayFlags::CULL_FRONT_FACING } else { RayFlags::CULL_BACK_FACING };
            let is_culled = self.flags.contains(culling) && instance_flags & Instance::FACING_CULL_DISABLE == 0;
            if is_culled || !(self.t_min < crossing.t && crossing.t < self.t_max) {
                continue;
            }
            let Some((hit, is_opaque)) = self.identify(visit, Kind::Triangles, rows, leaf, position) else { continue };
            let (t, barycentrics) = (crossing.t, crossing.barycentrics);
            let hit = Hit { kind: Hit::TRIANGLE, t, barycentrics, is_front_or_opaque: is_front.into(), ..hit };
            if !is_opaque {
                self.reply.candidate = hit;
                return ControlFlow::Break(());
            }
            (self.reply.committed, self.t_max) = (hit, t);
            if self.flags.contains(RayFlags::TERMINATE_ON_FIRST_HIT) {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    /// The walk has tested the box, since it is alone in its leaf.
    #[inline(always)]
    fn aabb(&mut self, visit: &Visit, tree: &Tree, leaf: Child, waiting: u32) -> ControlFlow<()> {
        let rows = tree.rows(Kind::Boxes, leaf).filter(|_| waiting & 1 != 0);
        let Some((hit, is_opaque)) = rows.and_then(|rows| self.identify(visit, Kind::Boxes, rows, leaf, 0)) else {
            return ControlFlow::Continue(());
        };
        self.reply.candidate = Hit { kind: Hit::BOX, is_front_or_opaque: is_opaque.into(), ..hit };
        ControlFlow::Break(())
    }

    /// The indices of a primitive and whether it is opaque, unless it is culled for its opacity.
    #[inline(always)]
    fn identify(&self, visit: &Visit, kind: Kind, rows: &[u32], leaf: Child, position: usize) -> Option<(Hit, bool)> {
        let geometry = rows[Tail::Geometry.index(kind, leaf.count(), position)];
        // The ray overrides the instance, which overrides the geometry.
        let instance_flags = visit.instance.offset_and_flags;
        let is_opaque = if self.flags.intersects(RayFlags::OPAQUE | RayFlags::NO_OPAQUE) {
            self.flags.contains(RayFlags::OPAQUE)
        } else if instance_flags & (Instance::FORCE_OPAQUE | Instance::FORCE_NO_OPAQUE) != 0 {
            instance_flags & Instance::FORCE_OPAQUE != 0
        } else {
            geometry & OPAQUE_GEOMETRY != 0
        };
        if self.flags.contains(if is_opaque { RayFlags::CULL_OPAQUE } else { RayFlags::CULL_NO_OPAQUE }) {
            return None;
        }
        let location = Location { leaf: leaf.0, position: position as u32, ..visit.hit.location };
        let primitive = rows[Tail::Primitive.index(kind, leaf.count(), position)];
        Some((Hit { location, primitive, geometry: geometry & !OPAQUE_GEOMETRY, ..visit.hit }, is_opaque))
    }
}

dispatch! {
    /// The words of a detail of a hit, followed by zeros. All are zeros if there is no such hit.
    pub fn describe<S>(subject: &Subject, detail: Detail) -> [u32; Detail::MAX_WORDS] {
        let mut words = [0; Detail::MAX_WORDS];
        let top = registry::find(join(subject.ray.structure)).filter(|tree| tree.kind == Kind::Instances);
        let Some((instance, _)) = top.and_then(|tree| tree.instance(Child(subject.location.instance))) else {
            return words;
        };
        match detail {
            Detail::ObjectOrigin | Detail::ObjectDirection => {
                let line = Line::<S>::new(&subject.ray).within(instance).0.with_plain_nans().to_array();
                let first = if detail == Detail::ObjectOrigin { 0 } else { 4 };
                words[..3].copy_from_slice(bytemuck::cast_slice(&line[first..][..3]));
            }
            Detail::ObjectToWorld => words = bytemuck::cast(instance.object_to_world),
            Detail::WorldToObject => words = bytemuck::cast(instance.world_to_object),
            Detail::Positions => words[..9].copy_from_slice(&positions(instance, subject.location).unwrap_or_default()),
        }
        words
    }
}

fn positions(instance: &Instance, location: Location) -> Option<[u32; 9]> {
    let (leaf, position) = (Child(location.leaf), location.position as usize);
    let tree = registry::find(join(instance.reference)).filter(|tree| tree.kind == Kind::Triangles)?;
    let rows = tree.rows(Kind::Triangles, leaf).filter(|_| position < leaf.count())?;
    Some(std::array::from_fn(|row| rows[row * leaf.count() + position]))
}
