//! Shades fragments of several pixels.
//!
//! Coverage and the early tests know nothing of the shading rate. Here the quads of a primitive are gathered into
//! coarse quads of four fragments, the shader runs on those, and its outputs are spread out to the pixels again for the
//! late tests and blending. A fragment has at most 2x2 pixels, so it lies within one quad, and a coarse quad within one
//! texel of the rate attachment.

use swrast_jit::Scratch;
use swrast_simd::{I32x8, dispatch};
use swrast_stages::fragment::FragmentInfo;
use swrast_state::fragment::{
    CoarseCoverage, Coverage, FIRST_PIXEL, FragmentArguments, Primitive, QUAD_BYTES, QUAD_ROW_BYTES, Quad, ROW_BYTES,
    TILE_SIZE,
};
use swrast_state::raster::ShadingRate;

use super::planes::Line;
use super::shade::{Context, OUTPUT_BYTES, filler};
use crate::FragmentRoutine;
use crate::plan::Samples;

const TILE_QUADS: usize = (TILE_SIZE * TILE_SIZE / 4) as usize;
/// Stands for a quad that a coarse one lacks.
const ABSENT: u32 = u32::MAX;

/// The working memory of coarse shading.
#[derive(Default)]
pub(super) struct Coarse {
    quads: Vec<Quad>,
    /// For each coarse quad, the indices of the quads that it is made of, by their place in it.
    members: Vec<[u32; 4]>,
    /// For each quad of the tile, the index of the last coarse quad that began there.
    latest: Vec<u32>,
    coverage: Vec<CoarseCoverage>,
    outputs: Vec<Line>,
    /// The quads that go on to blending, in pairs, and where each has its outputs.
    spread: Vec<Quad>,
    sources: Vec<Source>,
}

/// The outputs of one quad, among those of a coarse one.
#[derive(Clone, Copy)]
struct Source {
    /// The offset of the coarse quad's part of the first row.
    offset: u32,
    place: Place,
}

/// Where a quad lies in a coarse one.
#[derive(Clone, Copy)]
struct Place {
    /// The binary logarithms of a fragment's width and height.
    shifts: [u32; 2],
    /// The quad's column in the low bit, and its row in the next.
    number: u32,
}

impl Place {
    fn of(coarse: &Quad, number: usize) -> Self {
        Self { shifts: ShadingRate::clamped(u32::from(coarse.sample) >> Quad::RATE).shifts(), number: number as u32 }
    }

    /// The bits of a pixel's number that tell apart the pixels of one fragment.
    #[inline(always)]
    fn within(self) -> u32 {
        self.shifts[0] | self.shifts[1] << 1
    }

    /// The fragment that has a pixel of the quad.
    #[inline(always)]
    fn fragment(self, pixel: u32) -> u32 {
        self.number | pixel & !self.within()
    }

    /// The fragments that have any of some pixels, each given as four bits.
    #[inline(always)]
    fn fragments(self, mut pixels: u32) -> u32 {
        if self.shifts[0] != 0 {
            pixels = (pixels | pixels >> 1) & 0b0101;
        }
        if self.shifts[1] != 0 {
            pixels = (pixels | pixels >> 2) & 0b0011;
        }
        pixels << self.number
    }

    /// Which group of a fragment's coverage mask a pixel has. The last pixel has the first ("Multisampling").
    #[inline(always)]
    fn mask_group(self, pixel: u32) -> u32 {
        let [across, down] = self.shifts;
        !pixel & across | (!pixel >> 1 & down) << across
    }
}

/// A bit for each pixel that has a sample.
#[inline(always)]
fn pixels(coverage: Coverage) -> u32 {
    let halves = coverage | coverage >> 16;
    let quarters = halves | halves >> 8;
    (quarters | quarters >> 4) & 0xf
}

impl Coarse {
    /// Shades and blends quads, in order.
    ///
    /// # Safety
    /// As for [`Shading::shade`](super::shade::Shading::shade). The shader and the arguments are the context's, and the
    /// outputs of the arguments have [`OUTPUT_BYTES`].
    #[inline(never)]
    pub(super) unsafe fn shade(
        &mut self,
        context: &Context,
        shader: &FragmentRoutine,
        arguments: &FragmentArguments,
        scratch: &mut Scratch,
        quads: &[Quad],
    ) {
        let (plan, info) = (context.plan, shader.info());
        // SAFETY: the caller vouches for the quads and for the draw's memory.
        unsafe { self.gather(context, quads) };
        if self.quads.len() % 2 == 1 {
            self.quads.push(filler(self.quads[self.quads.len() - 1]));
            self.members.push([ABSENT; 4]);
        }
        self.outputs.resize(OUTPUT_BYTES / size_of::<Line>(), Line::ZERO);
        let (stride, outputs) = (usize::from(info.outputs.stride), self.outputs.as_mut_ptr() as usize);
        let capacity = 2 * (OUTPUT_BYTES / stride.max(size_of::<Line>()));
        let serial = plan.combines || plan.late.is_some();
        let Self { quads: coarse, members, coverage, spread, sources, .. } = self;
        for (coarse, members) in coarse.chunks(capacity).zip(members.chunks(capacity)) {
            if info.coarse_coverage {
                coverage.clear();
                let pairs = coarse.as_chunks().0.iter().zip(members.as_chunks().0);
                coverage.extend(pairs.map(|(pair, members)| describe(pair, members, quads, info, &plan.samples)));
            }
            let own = FragmentArguments { outputs, coarse_coverage: coverage.as_ptr() as usize, ..*arguments };
            // SAFETY: these are pairs of coarse quads in the tile, of the caller's primitives, and their outputs fit.
            unsafe { context.invoke(shader, &own, scratch, coarse) };

            spread.clear();
            sources.clear();
            for (index, (coarse, members)) in coarse.iter().zip(members).enumerate() {
                let offset = (index / 2 * stride + index % 2 * QUAD_BYTES as usize) as u32;
                for (number, &member) in members.iter().enumerate().filter(|&(_, &member)| member != ABSENT) {
                    let (quad, source) = (quads[member as usize], Source { offset, place: Place::of(coarse, number) });
                    // Two quads over the same samples must not be a pair if the second depends on the first.
                    if let (true, Some(&last)) = (serial && spread.len() % 2 == 1, spread.last())
                        && last.offset == quad.offset
                        && last.coverage & quad.coverage != 0
                    {
                        spread.push(filler(last));
                        sources.push(source);
                    }
                    spread.push(quad);
                    sources.push(source);
                }
            }
            if spread.len() % 2 == 1 {
                spread.push(filler(spread[spread.len() - 1]));
                sources.push(sources[sources.len() - 1]);
            }
            for (pairs, sources) in spread.chunks_mut(capacity).zip(sources.chunks(capacity)) {
                // SAFETY: the sources are outputs that have just been written, and those of `capacity` quads fit in the
                // arguments' buffer. The pairs are the caller's quads.
                unsafe {
                    spread_outputs(info, plan.samples.count.into(), [outputs, arguments.outputs], sources);
                    context.merge(info, arguments, scratch, pairs);
                }
            }
        }
    }

    /// Makes the coarse quads of some quads.
    ///
    /// # Safety
    /// As for [`Coarse::shade`].
    unsafe fn gather(&mut self, context: &Context, quads: &[Quad]) {
        let Context { plan, framebuffer, place: tile, .. } = context;
        let raster = plan.render.raster;
        // The device's limits say that custom locations set the rate to one pixel.
        let state = if raster.sample_locations.is_some() { Default::default() } else { raster.shading_rate };
        self.quads.clear();
        self.members.clear();
        self.latest.resize(TILE_QUADS, 0);
        let mut index = 0;
        for of_primitive in quads.chunk_by(|first, second| first.primitive == second.primitive) {
            let (first, number) = (self.quads.len(), of_primitive[0].primitive as usize / size_of::<Primitive>());
            let own_rate = match plan.layout.shading_rate as usize {
                0 => ShadingRate::default(),
                // SAFETY: the provoking vertex is a record of the draw, which has a word there.
                at => ShadingRate::clamped(unsafe {
                    *((context.primitives.records[number].vertices[0] + at) as *const u32)
                }),
            };
            for quad in of_primitive {
                let [column, row] =
                    [u32::from(quad.offset) % QUAD_ROW_BYTES / QUAD_BYTES, u32::from(quad.offset) / QUAD_ROW_BYTES];
                let pixel = [u32::from(tile.origin[0]) + 2 * column, u32::from(tile.origin[1]) + 2 * row];
                // SAFETY: the attachment is among the surfaces of the pass.
                let attached = framebuffer.rates.as_ref().map(|rates| unsafe { rates.rate(pixel, tile.layer) });
                let rate = state.combine(own_rate, attached.unwrap_or_default());
                let (shifts @ [across, down], sample) = (rate.shifts(), u16::from(rate.encoded()) << Quad::RATE);
                let place = Place { shifts, number: column & across | (row & down) << 1 };
                let offset = ((row & !down) * QUAD_ROW_BYTES + (column & !across) * QUAD_BYTES) as u16;

                // What the table says counts only if it names a coarse quad of this primitive that is really there.
                let latest = &mut self.latest[usize::from(offset) / QUAD_BYTES as usize % TILE_QUADS];
                let is_known = *latest as usize >= first
                    && self.quads.get(*latest as usize).is_some_and(|found| {
                        found.offset == offset && found.sample >> Quad::RATE == sample >> Quad::RATE
                    });
                if !is_known {
                    *latest = self.quads.len() as u32;
                    self.quads.push(Quad { offset, sample, primitive: quad.primitive, coverage: 0, rasterized: 0 });
                    self.members.push([ABSENT; 4]);
                }
                let coarse = &mut self.quads[*latest as usize];
                self.members[*latest as usize][place.number as usize] = index;
                coarse.coverage |= place.fragments(pixels(quad.coverage));
                if quad.sample != 0 {
                    // A fragment is fully covered if all its pixels are.
                    let partial = place.fragments(!u32::from(quad.sample) >> Quad::FULLY_COVERED & 0xf);
                    coarse.sample |= ((place.fragments(0xf) & !partial) << Quad::FULLY_COVERED) as u16;
                }
                index += 1;
            }
        }
    }
}

/// The sample masks and centroids of a pair of coarse quads.
fn describe(
    pair: &[Quad; 2],
    members: &[[u32; 4]; 2],
    quads: &[Quad],
    info: &FragmentInfo,
    samples: &Samples,
) -> CoarseCoverage {
    let (mut described, count) = (CoarseCoverage::default(), u32::from(samples.count));
    // A filler repeats the work of its partner.
    for (first_lane, half) in [(0, 0), (4, usize::from(pair[1].coverage != 0))] {
        for (number, &member) in members[half].iter().enumerate().filter(|&(_, &member)| member != ABSENT) {
            let (quad, place) = (&quads[member as usize], Place::of(&pair[half], number));
            let reported = if info.post_depth_coverage { quad.coverage } else { quad.rasterized };
            for pixel in 0..4 {
                let (lane, own) = (first_lane + place.fragment(pixel) as usize, reported >> pixel & FIRST_PIXEL);
                let mask = (0..count).fold(0, |mask, sample| mask | (own >> (4 * sample) & 1) << sample);
                if mask != 0 && described.masks[lane] == 0 {
                    for (axis, shift) in place.shifts.into_iter().enumerate() {
                        let center = (pixel >> axis & shift) as f32 - 0.5 * shift as f32;
                        described.centroids[axis][lane] =
                            center + samples.offsets[axis][mask.trailing_zeros() as usize];
                    }
                }
                described.masks[lane] |= mask << (count * place.mask_group(pixel));
                // The centroid is the first covered sample, unless all are covered.
                if described.masks[lane].count_ones() == count << (place.shifts[0] + place.shifts[1]) {
                    (described.centroids[0][lane], described.centroids[1][lane]) = (0.0, 0.0);
                }
            }
        }
    }
    described
}

dispatch! {
    /// Gives each pixel of some pairs of quads the outputs of its fragment.
    ///
    /// # Safety
    /// The sources are within the outputs at the first address, and there is room for the pairs' at the second.
    unsafe fn spread_outputs<S>(info: &FragmentInfo, samples: u32, buffers: [usize; 2], sources: &[Source]) {
        let (stride, [from, mut to]) = (usize::from(info.outputs.stride), buffers.map(|address| address as *mut u8));
        for [low, high] in sources.as_chunks().0 {
            // As in `Place::fragment`, and each half of the lanes takes from its own half.
            let halves = |low: u32, high: u32| I32x8::<S>::splat(low as i32).low_halves(I32x8::splat(high as i32));
            let lanes = I32x8::INDEX & halves(!low.place.within(), !high.place.within()) | halves(low.place.number, high.place.number);
            // SAFETY: the caller vouches for every row of both buffers.
            unsafe {
                for row in (0..stride).step_by(ROW_BYTES as usize) {
                    let words = I32x8::<S>::load_halves(from.add(low.offset as usize + row), from.add(high.offset as usize + row));
                    words.permute(lanes).store(to.add(row));
                }
                if let Some(row) = info.outputs.mask {
                    let masks = &mut *to.add(row.into()).cast::<[[u32; 4]; 2]>();
                    for (masks, source) in masks.iter_mut().zip([low, high]) {
                        (0..).zip(masks).for_each(|(pixel, mask)| *mask >>= samples * source.place.mask_group(pixel));
                    }
                }
                to = to.add(stride);
            }
        }
    }
}
