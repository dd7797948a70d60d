//! Runs the fragment and blend routines over the quads of one draw.
//!
//! A routine takes two quads at a time, and reads a pair's pixels before it writes them. So two quads over the same
//! samples must not be a pair if the second depends on the first, as it does with blending, late tests or interlock.
//! A [`filler`] then goes between them.

use std::sync::atomic::Ordering::Relaxed;

use swrast_jit::Scratch;
use swrast_stages::fragment::{FragmentInfo, POOLED_BATCHES};
use swrast_state::fragment::{BlendArguments, Coverage, FIRST_PIXEL, FragmentArguments, Interpolated, Quad, TILE_SIZE};
use swrast_state::raster::MAX_SAMPLES;
use swrast_state::statistics::Statistic;

use super::Place;
use super::coarse::Coarse;
use super::interpolate::{Inputs, interpolate};
use super::late;
use super::planes::{Line, Planes};
use super::queue::Primitives;
use crate::FragmentRoutine;
use crate::framebuffer::Framebuffer;
use crate::plan::{Plan, color_targets};

/// The bytes of outputs that one call of a fragment routine may write: few enough to stay in the nearest cache.
pub(super) const OUTPUT_BYTES: usize = 8 * 1024;

/// The bytes of inputs and outputs together that one call aims for.
const CACHED_BYTES: usize = 12 * 1024;

/// The quads that have as many pixels as a line of a tile.
const QUADS_PER_LINE: usize = TILE_SIZE as usize / 4;

/// The working memory of shading.
pub(super) struct Shading {
    scratch: Scratch,
    inputs: Vec<Line>,
    outputs: Vec<Line>,
    /// The quads of one call, in pairs.
    batches: Vec<Quad>,
    coarse: Coarse,
}

/// One draw in one tile.
pub(super) struct Context<'c> {
    pub(super) framebuffer: &'c Framebuffer,
    pub(super) place: Place,
    pub(super) planes: &'c Planes<'c>,
    pub(super) plan: &'c Plan<'c>,
    pub(super) primitives: &'c Primitives,
}

impl Default for Shading {
    fn default() -> Self {
        Self {
            scratch: Scratch::default(),
            inputs: Vec::new(),
            outputs: vec![Line::ZERO; OUTPUT_BYTES / size_of::<Line>()],
            batches: Vec::new(),
            coarse: Coarse::default(),
        }
    }
}

/// Fills the second half of a batch. It is its partner with no live sample, so the fragment routine either skips it or
/// repeats the partner's work, and never runs at a place that was not drawn.
pub(super) fn filler(partner: Quad) -> Quad {
    Quad { coverage: 0, ..partner }
}

/// As many batches as keep their inputs and outputs in the nearest cache, in whole groups where there is room for one.
fn batches_per_call(info: &FragmentInfo) -> usize {
    const GROUP: usize = POOLED_BATCHES as usize;
    let outputs = usize::from(info.outputs.stride).max(size_of::<Line>());
    let cached = CACHED_BYTES / (outputs + info.inputs.locations().len() * Interpolated::BATCH_BYTES);
    (cached - cached % GROUP).clamp(GROUP, Interpolated::MOST_BATCHES).min(OUTPUT_BYTES / outputs)
}

impl Shading {
    /// Shades and blends quads, in order.
    ///
    /// # Safety
    /// The memory of the draw must be valid, and the planes that it uses must be resident. Each quad must lie in the
    /// tile, and name one of the context's primitives whose vertices are records of the draw.
    pub(super) unsafe fn shade(&mut self, context: &Context, quads: &mut [Quad]) {
        let plan = context.plan;
        let Some(shader) = plan.shader else { return };
        let info = shader.info();
        let input_lines = info.inputs.locations().len() * Interpolated::PITCH / size_of::<Line>();
        if self.inputs.len() < input_lines {
            self.inputs.resize(input_lines, Line::ZERO);
        }
        let arguments =
            context.fragment_arguments(self.inputs.as_mut_ptr() as usize, self.outputs.as_mut_ptr() as usize);
        if info.coarse {
            // SAFETY: this function's contract is the same, and the arguments have a buffer of the size that it asks for.
            return unsafe { self.coarse.shade(context, shader, &arguments, &mut self.scratch, quads) };
        }
        let capacity = 2 * batches_per_call(info);
        let split = info.per_sample && plan.samples.count > 1;
        let serial = plan.combines || plan.late.is_some() || info.interlock;
        let conflict = |first: &Quad, second: &Quad| {
            first.offset == second.offset && (info.interlock || first.coverage & second.coverage != 0)
        };
        let mut batches = std::mem::take(&mut self.batches);
        for part in quads.chunks_mut(capacity) {
            // The quads of one primitive never overlap.
            let overlapping = serial
                && part[0].primitive != part[part.len() - 1].primitive
                && part.as_chunks().0.iter().any(|[first, second]| conflict(first, second));
            batches.clear();
            if !split && !overlapping {
                // Mostly the quads are whole pairs already, and are shaded where they lie.
                if part.len() % 2 == 0 {
                    // SAFETY: these are pairs of the caller's quads, and no more than `capacity`.
                    unsafe { self.run(context, shader, &arguments, part) };
                    continue;
                }
                batches.extend_from_slice(part);
            } else {
                let mut push = |quad: Quad| {
                    if let Some(&last) =
                        batches.last().filter(|last| batches.len() % 2 == 1 && serial && conflict(last, &quad))
                    {
                        batches.push(filler(last));
                    }
                    batches.push(quad);
                };
                for &quad in &*part {
                    if split { split_samples(quad).for_each(&mut push) } else { push(quad) }
                }
            }
            if batches.len() % 2 == 1 {
                batches.push(filler(batches[batches.len() - 1]));
            }
            for call in batches.chunks_mut(capacity) {
                // SAFETY: these are pairs of the caller's quads or of copies with fewer samples, and no more than
                // `capacity`.
                unsafe { self.run(context, shader, &arguments, call) };
            }
        }
        self.batches = batches;
    }

    /// Takes pairs of quads from their shader to their attachments.
    ///
    /// # Safety
    /// As for [`Shading::shade`]. The quads are whole pairs whose outputs fit in the buffer, and the shader and the
    /// arguments are the context's.
    unsafe fn run(
        &mut self,
        context: &Context,
        shader: &FragmentRoutine,
        arguments: &FragmentArguments,
        quads: &mut [Quad],
    ) {
        // SAFETY: the caller vouches for the quads, and each step leaves in the buffers what the next one reads.
        unsafe {
            let (locations, per_sample) = (shader.info().inputs.locations(), shader.info().per_sample);
            if shader.info().inputs.are_wanted() {
                interpolate(Inputs { arguments, locations, per_sample }, quads.as_chunks().0);
            }
            context.invoke(shader, arguments, &mut self.scratch, quads);
            context.merge(shader.info(), arguments, &mut self.scratch, quads);
        }
    }
}

/// One quad for each sample that is alive in some pixel.
fn split_samples(quad: Quad) -> impl Iterator<Item = Quad> {
    let only = move |sample: u16| {
        let bits: Coverage = 0xf << (4 * sample);
        Quad {
            sample: quad.sample | sample,
            coverage: quad.coverage & bits,
            rasterized: quad.rasterized & bits,
            ..quad
        }
    };
    (0..MAX_SAMPLES as u16).map(only).filter(|quad| quad.coverage != 0)
}

impl Context<'_> {
    /// Runs the shader on pairs of quads.
    ///
    /// # Safety
    /// As for [`Shading::run`].
    #[inline(always)]
    pub(super) unsafe fn invoke(
        &self,
        shader: &FragmentRoutine,
        arguments: &FragmentArguments,
        scratch: &mut Scratch,
        quads: &[Quad],
    ) {
        if let Some(statistics) = self.plan.statistics {
            let pixels = |quad: &Quad| (0..4).filter(|pixel| quad.coverage & FIRST_PIXEL << pixel != 0).count() as u64;
            statistics.add(Statistic::FragmentShaderInvocations, quads.iter().map(pixels).sum());
        }
        self.planes.prefetch_next_lines(quads.len() / QUADS_PER_LINE);
        // SAFETY: these are the parameters that fragment routines are built for. The caller vouches for the draw's memory
        // and the quads, and that their outputs fit.
        unsafe { shader.call(scratch, Quad::parameters(quads, arguments)) };
    }

    /// Takes pairs of quads from their outputs to their attachments.
    ///
    /// # Safety
    /// As for [`Shading::run`], and the arguments' outputs hold the shader's results for the quads.
    #[inline(always)]
    pub(super) unsafe fn merge(
        &self,
        info: &FragmentInfo,
        arguments: &FragmentArguments,
        scratch: &mut Scratch,
        quads: &mut [Quad],
    ) {
        let plan = self.plan;
        if plan.late.is_some() || info.outputs.mask.is_some() || plan.render.raster.alpha_to_coverage || plan.smooth {
            // SAFETY: the routine has just written the outputs of these quads, and the caller vouches for the planes.
            let passed = unsafe { late::finish(self, info, arguments.outputs as *mut u8, quads) };
            if let Some(counter) = plan.occlusion.filter(|_| plan.late.is_some()) {
                // Relaxed: the end of the tiles' loop publishes the sum.
                counter.fetch_add(passed, Relaxed);
            }
        }

        for target in color_targets(plan.render, info, self.framebuffer) {
            let (Some(writer), Some(first)) =
                (&target.blender.writer, info.outputs.colors[usize::from(target.location)])
            else {
                continue;
            };
            let blend = BlendArguments {
                planes: self.planes.address(target.attachment.into()) as usize,
                sources: [first, info.outputs.second_source.unwrap_or(first)]
                    .map(|offset| arguments.outputs + usize::from(offset)),
                stride: info.outputs.stride.into(),
                samples: arguments.samples,
                constants: plan.render.blend_constants,
            };
            // SAFETY: the target's planes are resident, and the sources are outputs that have just been written.
            unsafe { writer.write(&blend, quads, scratch) };
        }
    }

    fn fragment_arguments(&self, inputs: usize, outputs: usize) -> FragmentArguments {
        let Self { plan, place, .. } = self;
        FragmentArguments {
            primitives: self.primitives.records.as_ptr() as usize,
            barycentrics: self.primitives.barycentrics.as_ptr() as usize,
            coarse_coverage: 0,
            inputs,
            outputs,
            resources: std::ptr::from_ref(plan.resources) as usize,
            tile: place.origin.map(u32::from),
            layer: place.layer,
            view: if self.framebuffer.view_mask == 0 { 0 } else { place.layer },
            samples: plan.samples.count.into(),
            sample_offsets: plan.samples.offsets,
            clip: plan.layout.clip,
            cull: plan.layout.cull,
            locations: plan.layout.locations,
            set_words: plan.layout.set_words,
        }
    }
}
