//! What follows from a draw's state: when its tests run, and what may be skipped or reordered.

use std::sync::atomic::AtomicU64;

use swrast_settings::Optimization;
use swrast_stages::fragment::FragmentInfo;
use swrast_state::depth_stencil::{CompareOp, DepthStencilState, StencilFace, StencilOp};
use swrast_state::descriptor::Resources;
use swrast_state::raster::{
    LineMode, MAX_SAMPLES, PolygonMode, RasterState, SAMPLE_LOCATION_BITS, SUBPIXEL_BITS, standard_sample_locations,
};
use swrast_state::statistics::Statistics;
use swrast_state::vertex::{PrimitiveKind, ProvokingVertex, VertexLayout};

use crate::framebuffer::{Framebuffer, STENCIL};
use crate::pass::DrawNumber;
use crate::{ColorTarget, DrawCall, FragmentRoutine, RenderState};

/// Subpixels in a pixel.
pub(crate) const PIXEL: i32 = 1 << SUBPIXEL_BITS;

/// The samples of a pixel.
#[derive(Clone, Copy)]
pub(crate) struct Samples {
    pub(crate) count: u8,
    /// The pipeline's sample mask.
    pub(crate) enabled: u8,
    /// Subpixels from the pixel's top left corner.
    pub(crate) positions: [[u8; 2]; MAX_SAMPLES],
    /// Pixels from its centre, in x and in y.
    pub(crate) offsets: [[f32; MAX_SAMPLES]; 2],
}

/// The tests that have an attachment to work on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tests<'a> {
    pub(crate) depth: Option<CompareOp>,
    pub(crate) depth_write: bool,
    pub(crate) bounds: Option<&'a [f32; 2]>,
    pub(crate) stencil: Option<&'a [StencilFace; 2]>,
}

/// One draw, as tiles see it.
pub(crate) struct Plan<'a> {
    pub(crate) number: DrawNumber,
    pub(crate) render: &'a RenderState<'a>,
    pub(crate) resources: &'a Resources,
    pub(crate) layout: &'a VertexLayout,
    pub(crate) occlusion: Option<&'a AtomicU64>,
    pub(crate) statistics: Option<&'a Statistics>,
    /// The fragment shader, if running it has any effect.
    pub(crate) shader: Option<&'a FragmentRoutine>,
    pub(crate) samples: Samples,
    /// The tests that run during rasterisation.
    pub(crate) early: Tests<'a>,
    /// The tests that run after shading. Samples are counted after them if there are any, and else after `early`.
    pub(crate) late: Option<Tests<'a>>,
    /// A bit for each target that it reads or writes.
    pub(crate) uses: u16,
    /// A bit for each target that it writes.
    pub(crate) writes: u16,
    /// Whether a sample that passes the early tests hides all earlier colours.
    pub(crate) opaque: bool,
    /// Whether shading may be skipped where its colours are hidden.
    pub(crate) removable: bool,
    /// Whether blending reads the destination.
    pub(crate) combines: bool,
    /// Whether it draws antialiased lines.
    pub(crate) smooth: bool,
    /// For each corner of an entry, which vertex of its primitive that is in the specification's order.
    pub(crate) vertex_order: [u8; 3],
}

impl Samples {
    fn new(raster: &RasterState, count: u32, centered: bool) -> Self {
        const GRID: u8 = 1 << SAMPLE_LOCATION_BITS;
        let count = count.clamp(1, MAX_SAMPLES as u32);
        let mut positions = [[(PIXEL / 2) as u8; 2]; MAX_SAMPLES];
        let mut offsets = [[0.0; MAX_SAMPLES]; 2];
        if count > 1 && !centered {
            for (index, standard) in standard_sample_locations(count).iter().enumerate() {
                let snap = |value: f32| ((value * f32::from(GRID) + 0.5) as u8).min(GRID - 1);
                let location = raster.sample_locations.map_or(*standard, |custom| custom[index].map(snap));
                positions[index] = location.map(|value| value << (SUBPIXEL_BITS - SAMPLE_LOCATION_BITS));
                [offsets[0][index], offsets[1][index]] = location.map(|value| f32::from(value) / f32::from(GRID) - 0.5);
            }
        }
        Self { count: count as u8, enabled: (raster.sample_mask & ((1 << count) - 1)) as u8, positions, offsets }
    }

    /// The smallest and the largest position along each axis.
    pub(crate) fn extent(&self) -> [[i32; 2]; 2] {
        let used = &self.positions[..self.count.into()];
        used.iter().fold([[PIXEL; 2], [0; 2]], |[min, max], &[x, y]| {
            [[min[0].min(x.into()), min[1].min(y.into())], [max[0].max(x.into()), max[1].max(y.into())]]
        })
    }

    /// Whether there is one sample, and the sample mask keeps it.
    #[inline(always)]
    pub(crate) fn is_single(&self) -> bool {
        (self.count, self.enabled) == (1, 1)
    }
}

impl<'a> Tests<'a> {
    fn new(state: &'a DepthStencilState, framebuffer: &Framebuffer) -> Self {
        let has_depth = framebuffer.depth_format.is_some();
        let tested = has_depth && state.depth_test;
        let depth_write = tested && state.depth_write;
        Self {
            depth: (depth_write || tested && state.depth_compare != CompareOp::Always).then_some(state.depth_compare),
            depth_write,
            bounds: state.depth_bounds.as_ref().filter(|_| has_depth),
            stencil: state.stencil.as_ref().filter(|_| framebuffer.targets[STENCIL].is_some()),
        }
    }

    #[inline(always)]
    pub(crate) fn reads_depth(&self) -> bool {
        self.depth.is_some() || self.bounds.is_some()
    }

    /// Whether there is no test but, perhaps, the depth test.
    #[inline(always)]
    pub(crate) fn is_depth_only(&self) -> bool {
        self.stencil.is_none() && self.bounds.is_none()
    }

    fn writes_stencil(&self) -> bool {
        let changes = |face: &StencilFace| {
            face.write_mask != 0 && [face.fail_op, face.pass_op, face.depth_fail_op] != [StencilOp::Keep; 3]
        };
        self.stencil.is_some_and(|faces| faces.iter().any(changes))
    }

    /// The part of these tests that can reject a sample before the writes of earlier samples of the same draw.
    fn conservative(&self) -> Self {
        let monotonic = !self.depth_write || self.depth != Some(CompareOp::NotEqual);
        Self { depth: self.depth.filter(|_| monotonic && !self.writes_stencil()), ..Self::default() }
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn new(number: DrawNumber, call: &DrawCall<'a>, framebuffer: &Framebuffer) -> Self {
        let DrawCall { geometry, render, resources, occlusion, .. } = *call;
        let raster = render.raster;
        let info = render.fragment.map_or(FragmentInfo::default(), |routine| *routine.info());
        let (kind, is_last) = (geometry.output_kind(), geometry.assembly.provoking_vertex == ProvokingVertex::Last);
        let lines = match kind {
            PrimitiveKind::Triangle => raster.polygon_mode == PolygonMode::Line,
            kind => kind == PrimitiveKind::Line,
        };

        let (mut written, mut overwritten, mut combines) = (0, 0, false);
        for target in color_targets(render, &info, framebuffer) {
            written |= 1 << target.attachment;
            overwritten |= u32::from(target.blender.overwrites) << target.attachment;
            combines |= target.blender.combines;
        }

        let tests = Tests::new(render.depth_stencil, framebuffer);
        let kills = info.outputs.mask.is_some() || raster.alpha_to_coverage && info.outputs.float_color(0).is_some();
        let replaces = info.outputs.depth.is_some() && tests.depth.is_some()
            || info.outputs.stencil.is_some() && tests.stencil.is_some();
        let observed = tests.depth_write || tests.writes_stencil() || occlusion.is_some();
        let (early, late) = if info.early_tests {
            (tests, None)
        } else if info.side_effects || replaces {
            (Tests::default(), Some(tests))
        } else if kills && observed {
            (tests.conservative(), Some(tests))
        } else {
            (tests, None)
        };

        let counted = geometry.statistics.is_some();
        let needed = written != 0 || info.side_effects || late.is_some() || counted;
        let depth_stencil = |depth: bool, stencil: bool| (u16::from(depth) | u16::from(stencil) << 1) << (STENCIL - 1);
        // Hiding part of a quad turns its pixels into helpers, which some shaders would notice.
        let only_colors = !info.side_effects && !info.sees_coverage && late.is_none() && !counted;
        let centered = lines && raster.line_mode != LineMode::Rectangular;
        Self {
            number,
            render,
            resources,
            layout: geometry.layout(),
            occlusion,
            statistics: geometry.statistics,
            shader: render.fragment.filter(|_| needed),
            samples: Samples::new(raster, framebuffer.samples.unwrap_or(raster.samples), centered),
            early,
            late,
            uses: written | depth_stencil(tests.reads_depth(), tests.stencil.is_some()),
            writes: written | depth_stencil(tests.depth_write, tests.writes_stencil()),
            opaque: overwritten == framebuffer.colors && !kills && late.is_none(),
            removable: only_colors && Optimization::Hiding.is_enabled(),
            combines,
            smooth: lines && raster.line_mode == LineMode::RectangularSmooth,
            vertex_order: match kind {
                PrimitiveKind::Point => [0; 3],
                PrimitiveKind::Line => [is_last, !is_last, is_last].map(u8::from),
                PrimitiveKind::Triangle if is_last => [2, 0, 1],
                PrimitiveKind::Triangle => [0, 1, 2],
            },
        }
    }

    /// The range that depth is clamped to before it is tested.
    #[inline(always)]
    pub(crate) fn depth_range(&self, viewport: usize, floating: bool) -> [f32; 2] {
        let raster = self.render.raster;
        let [low, high] = if floating && raster.unrestricted_depth { [f32::MIN, f32::MAX] } else { [0.0, 1.0] };
        match self.render.viewports.get(viewport) {
            Some(view) if raster.depth_clamp => {
                // Between zeros of both signs, `min` and `max` would pick one that depends on the CPU.
                let (first, second) = (view.min_depth, view.max_depth);
                let (near, far) =
                    if first == second { (first, second) } else { (first.min(second), first.max(second)) };
                [near.clamp(low, high), far.clamp(low, high)]
            }
            _ => [low, high],
        }
    }
}

/// The colour targets that have an attachment, an output and something to write.
pub(crate) fn color_targets<'a>(
    render: &'a RenderState<'a>,
    info: &'a FragmentInfo,
    framebuffer: &'a Framebuffer,
) -> impl Iterator<Item = &'a ColorTarget<'a>> {
    render.colors.iter().filter(|target| {
        framebuffer.colors.unbounded_shr(target.attachment.into()) & 1 != 0
            && info.outputs.colors.get(usize::from(target.location)).is_some_and(Option::is_some)
            && target.blender.writer.is_some()
    })
}
