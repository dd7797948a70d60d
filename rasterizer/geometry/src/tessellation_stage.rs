//! Runs the control shader over a chunk's patches, then the tessellator and the evaluation shader patch by patch.

use std::ops::Range;
use std::sync::Arc;

use swrast_stages::pre_raster::TessellationModes;
use swrast_state::pre_raster::{EvaluationRun, PrimitiveRun, TessellationLevels};
use swrast_state::statistics::Statistic;
use swrast_state::vertex::{MAX_PATCH_SIZE, VertexLayout};

use crate::arena::{Block, SavedRecords, padded_size};
use crate::geometry_stage::GeometryStage;
use crate::list::{PrimitiveList, Records};
use crate::output::Output;
use crate::piece::Work;
use crate::tessellator::{PatchSize, Tessellator};
use crate::workspace::{Caller, Cancelled};
use crate::{Job, Piece, StageRoutine, capacity_bytes};

/// The evaluated vertices that are gathered before they go to the next stage.
const PART_VERTICES: usize = 1024;

/// The tessellation stages' reusable memory.
#[derive(Default)]
pub(crate) struct TessellationStage {
    patches: Block,
    sizes: Vec<PatchSize>,
    evaluator: Evaluator,
}

#[derive(Default)]
struct Evaluator {
    tessellator: Tessellator,
    evaluated: Block,
    list: PrimitiveList,
}

/// Records that the control shader wrote, with the `PrimitiveId` and the size of each.
struct Patches<'p> {
    start: *const u8,
    ids: &'p [u32],
    sizes: &'p [PatchSize],
}

/// Patches that had no room to be tessellated.
pub(crate) struct SavedPatches {
    records: SavedRecords,
    ids: Vec<u32>,
    pub(crate) sizes: Vec<PatchSize>,
}

impl SavedPatches {
    pub(crate) fn bytes(&self) -> usize {
        self.records.bytes() + capacity_bytes(&self.ids) + capacity_bytes(&self.sizes)
    }
}

/// The modes of both shaders together, and the vertices of an output patch.
fn merged_modes(control: &StageRoutine, evaluation: &StageRoutine) -> (TessellationModes, u32) {
    let modes = control.info().tessellation.merge(evaluation.info().tessellation);
    (modes, modes.output_vertices.unwrap_or(1).clamp(1, MAX_PATCH_SIZE))
}

impl TessellationStage {
    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        let Evaluator { tessellator, evaluated, list } = &self.evaluator;
        self.patches.size() + tessellator.footprint() + evaluated.size() + list.footprint()
    }

    /// Runs the control shader. The patches are tessellated if they have room, and otherwise left as a piece.
    ///
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run), and the corners of `input` are among `records`.
    pub(crate) unsafe fn run(
        &mut self,
        job: &Job,
        records: Records,
        input: &PrimitiveList,
        geometry: &mut GeometryStage,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        let Some([control, evaluation]) = job.state.shaders.tessellation else { return Ok(()) };
        let ((modes, patch_vertices), patch_layout) = (merged_modes(control, evaluation), control.info().patch);
        let size = input.len() * patch_layout.stride as usize;
        let patches = self.patches.reserve(size + VertexLayout::READABLE as usize);
        let run = PrimitiveRun {
            vertices: records.start,
            layout: *records.layout,
            corners: input.corners.as_ptr(),
            ids: input.ids.as_ptr(),
            output: patches,
            marks: std::ptr::null_mut(),
            emitted: std::ptr::null_mut(),
            corner_count: input.corner_count as u32,
            count: input.len() as u32,
            output_vertices: patch_vertices,
            view: job.view,
        };
        // SAFETY: `patches` has room for every patch, and the caller vouches for the inputs. Zeroing makes outputs that
        // the shader leaves unwritten the same on every run.
        unsafe {
            patches.write_bytes(0, size);
            caller.call(control, job, &run)?;
        }
        job.count(Statistic::TessellationControlShaderPatches, input.len());

        // The levels say how much each patch will become, and so whether there is room to go on.
        self.sizes.clear();
        self.sizes.extend((0..size).step_by(patch_layout.stride as usize).map(|offset| {
            // SAFETY: a patch record starts with its levels.
            PatchSize::new(modes, &unsafe { patches.add(offset).cast::<TessellationLevels>().read() })
        }));
        if output.has_room(self.sizes.iter().map(|&size| job.patch_room(size)).sum()) {
            let patches = Patches { start: patches, ids: &input.ids, sizes: &self.sizes };
            // SAFETY: the patches have just been written, and the caller vouches for the rest.
            return unsafe { self.evaluator.run(job, &patches, geometry, caller, output) };
        }
        // SAFETY: the patches take that many bytes.
        let records = unsafe { SavedRecords::new(patches, size) };
        let saved = SavedPatches { records, ids: input.ids.clone(), sizes: self.sizes.clone() };
        output.pieces.push(Piece(Work::Patches(Arc::new(saved), 0..input.len())));
        Ok(())
    }

    /// Tessellates some of the patches that [`Self::run`] left.
    ///
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run).
    pub(crate) unsafe fn resume(
        &mut self,
        job: &Job,
        saved: &SavedPatches,
        range: Range<usize>,
        geometry: &mut GeometryStage,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        let Some([control, _]) = job.state.shaders.tessellation else { return Ok(()) };
        let start = saved.records.start().wrapping_add(range.start * control.info().patch.stride as usize);
        let patches = Patches { start, ids: &saved.ids[range.clone()], sizes: &saved.sizes[range] };
        // SAFETY: the job's control shader wrote the patches, and the caller vouches for the rest.
        unsafe { self.evaluator.run(job, &patches, geometry, caller, output) }
    }
}

impl Evaluator {
    /// # Safety
    ///
    /// As for [`Workspace::run`](crate::Workspace::run), and the job's control shader wrote the patches.
    unsafe fn run(
        &mut self,
        job: &Job,
        patches: &Patches,
        geometry: &mut GeometryStage,
        caller: &mut Caller,
        output: &mut Output,
    ) -> Result<(), Cancelled> {
        let Some([control, evaluation]) = job.state.shaders.tessellation else { return Ok(()) };
        let (modes, patch_vertices) = merged_modes(control, evaluation);
        let (patch_layout, layout) = (control.info().patch, &evaluation.info().layout);
        output.take_room(patches.sizes.iter().map(|&size| job.patch_bytes(size)).sum());

        let stride = layout.stride as usize;
        let most_points = patches.sizes.iter().map(|size| size.points).max().unwrap_or(0);
        let evaluated = self.evaluated.reserve(padded_size(PART_VERTICES + most_points as usize, layout));
        let mut count = 0;
        self.list.reset(modes.output_kind().vertices());
        for (number, &primitive_id) in patches.ids.iter().enumerate() {
            let patch = patches.start.wrapping_add(number * patch_layout.stride as usize);
            // SAFETY: a patch record starts with its levels.
            let levels = unsafe { patch.cast::<TessellationLevels>().read() };
            // A patch with an outer level that is not positive is discarded.
            if let Some(pattern) = self.tessellator.tessellate(modes, job.state.assembly.domain_origin, &levels) {
                assert!(pattern.points <= most_points, "a patch has more points than its size allows");
                let run = EvaluationRun {
                    patch,
                    vertices: patch.wrapping_add(patch_layout.vertices as usize),
                    layout: control.info().layout,
                    coordinates: pattern.coordinates.each_ref().map(|list| list.as_ptr()),
                    output: evaluated.wrapping_add(count * stride),
                    count: pattern.points,
                    patch_vertices,
                    primitive_id,
                    view: job.view,
                };
                // SAFETY: the coordinates are padded, and `evaluated` has room for one more of these patches.
                unsafe { caller.call(evaluation, job, &run) }?;
                self.list.corners.extend(pattern.corners.iter().map(|corner| corner + count as u32));
                self.list.ids.resize(self.list.corners.len() / self.list.corner_count, primitive_id);
                count += pattern.points as usize;
            }
            // Small patches are gathered, so that the next stage gets lists that are worth a call.
            if count >= PART_VERTICES || (count > 0 && number == patches.ids.len() - 1) {
                job.count(Statistic::TessellationEvaluationShaderInvocations, count);
                // SAFETY: the list's corners are among the `count` records evaluated.
                unsafe {
                    if job.state.shaders.geometry.is_some() {
                        geometry.run(job, Records { start: evaluated, count, layout }, &self.list, caller, output)?;
                    } else {
                        let start = output.arena.allocate(count, layout);
                        start.copy_from_nonoverlapping(evaluated, count * stride);
                        output.emit(0, Records { start, count, layout }, &mut self.list);
                    }
                }
                count = 0;
                self.list.reset(self.list.corner_count);
            }
        }
        Ok(())
    }
}
