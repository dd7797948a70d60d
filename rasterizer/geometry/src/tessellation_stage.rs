//! Runs the control shader over a chunk's patches, then the tessellator and the evaluation shader patch by patch.

use swrast_state::pre_raster::{EvaluationRun, PrimitiveRun, TessellationLevels};
use swrast_state::statistics::Statistic;
use swrast_state::vertex::{MAX_PATCH_SIZE, VertexLayout};

use crate::Job;
use crate::arena::{Block, padded_size};
use crate::geometry_stage::GeometryStage;
use crate::list::{PrimitiveList, Records};
use crate::output::Output;
use crate::tessellator::Tessellator;
use crate::workspace::{Caller, Cancelled};

/// The evaluated vertices that are gathered before they go to the next stage.
const PART_VERTICES: usize = 1024;

/// The tessellation stages' reusable memory.
#[derive(Default)]
pub(crate) struct TessellationStage {
    patches: Block,
    tessellator: Tessellator,
    evaluated: Block,
    list: PrimitiveList,
}

impl TessellationStage {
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
        let modes = control.info().tessellation.merge(evaluation.info().tessellation);
        let patch_vertices = modes.output_vertices.unwrap_or(1).clamp(1, MAX_PATCH_SIZE);
        let (patch_layout, layout) = (control.info().patch, &evaluation.info().layout);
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

        let stride = layout.stride as usize;
        let evaluated = self.evaluated.reserve(padded_size(PART_VERTICES + Tessellator::MAX_POINTS, layout));
        let mut count = 0;
        self.list.reset(modes.output_kind().vertices());
        for (number, &primitive_id) in input.ids.iter().enumerate() {
            let patch = patches.wrapping_add(number * patch_layout.stride as usize);
            // SAFETY: a patch record starts with its levels.
            let levels = unsafe { patch.cast::<TessellationLevels>().read() };
            if let Some(pattern) = self.tessellator.tessellate(modes, job.state.assembly.domain_origin, &levels) {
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
                // SAFETY: the coordinates are padded, and `evaluated` has room for one more patch of any size.
                unsafe { caller.call(evaluation, job, &run) }?;
                self.list.corners.extend(pattern.corners.iter().map(|corner| corner + count as u32));
                self.list.ids.resize(self.list.corners.len() / self.list.corner_count, primitive_id);
                count += pattern.points as usize;
            }
            if count >= PART_VERTICES || (count > 0 && number == input.len() - 1) {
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
