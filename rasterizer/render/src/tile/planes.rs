//! A tile's copy of each attachment. It is loaded on first use and stored only if it has changed.
//!
//! A target has one plane for each word of a texel and each sample. Its pixels are in one of three places, which
//! [`Contents`] tells. Only the pixels in the render area are ever loaded or stored.

use std::cell::Cell;

use swrast_image::{Piece, Surface};
use swrast_state::fragment::{PLANE_BYTES, TILE_SIZE};

use super::depth_stencil::TestPlanes;
use super::resolve::resolve;
use super::{Place, rows};
use crate::bounds::Bounds;
use crate::framebuffer::{DEPTH, Framebuffer, STENCIL, TARGETS, Target, Words};

/// A cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line([u8; 64]);

impl Line {
    pub(super) const ZERO: Self = Self([0; 64]);
}

/// The memory behind the planes of a tile.
#[derive(Default)]
pub(super) struct PlaneMemory(Vec<Line>);

/// Where a target's pixels are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    /// Only in its surface.
    Surface,
    /// They all have this value.
    Uniform(Words),
    /// In its planes.
    Resident,
}

/// What is done with a window.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Read,
    Write,
}

/// The planes of every target of one tile.
pub(super) struct Planes<'p> {
    framebuffer: &'p Framebuffer,
    place: Place,
    samples: u32,
    addresses: [*mut u8; TARGETS],
    /// Room for one resolved texel in each pixel.
    resolved: *mut u8,
    contents: [Contents; TARGETS],
    /// A bit for each target that is resident.
    resident: u16,
    /// A bit for each target that may differ from its surface.
    changed: u16,
    /// The first line of the surfaces that has not been asked for.
    prefetched: Cell<usize>,
}

impl<'p> Planes<'p> {
    /// # Safety
    /// The framebuffer's surfaces must be valid and have the place's layer. Its area must be the part of the tile that
    /// lies in the render area, and not empty. No other thread may use that part of the surfaces.
    pub(super) unsafe fn new(memory: &'p mut PlaneMemory, framebuffer: &'p Framebuffer, place: Place) -> Self {
        let samples = framebuffer.samples.unwrap_or(1);
        let (mut offsets, mut contents) = ([0; TARGETS], [Contents::Surface; TARGETS]);
        let (mut end, mut resolved_words, mut changed) = (0, 0, 0);
        for (index, target) in framebuffer.targets() {
            let words = target.surface.format.words();
            offsets[index] = end;
            end += words * (samples * PLANE_BYTES) as usize;
            resolved_words = resolved_words.max(target.resolve.map_or(0, |_| words));
            if let Some(value) = target.clear {
                contents[index] = Contents::Uniform(value);
                changed |= 1 << index;
            }
        }
        let lines = (end + resolved_words * PLANE_BYTES as usize).div_ceil(size_of::<Line>());
        if memory.0.len() < lines {
            memory.0 = vec![Line::ZERO; lines];
        }
        let base = memory.0.as_mut_ptr().cast::<u8>();
        let addresses = offsets.map(|offset| base.wrapping_add(offset));
        Self {
            framebuffer,
            place,
            samples,
            addresses,
            resolved: base.wrapping_add(end),
            contents,
            resident: 0,
            changed,
            prefetched: Cell::new(0),
        }
    }

    /// Asks for a few more lines of the memory that the tile will be stored to, so that they arrive during shading.
    pub(super) fn prefetch_next_lines(&self, count: usize) {
        let first = self.prefetched.get();
        if first >= TILE_SIZE as usize {
            return;
        }
        self.prefetched.set(first + count);
        for (_, target) in self.framebuffer.targets().filter(|(index, _)| self.changed >> index & 1 != 0) {
            let stored = target.resolve.as_ref().or(Some(&target.surface).filter(|_| target.keep));
            if let Some(surface) = stored.filter(|surface| surface.tiles.is_none()) {
                self.window(surface, 0, self.place.area).prefetch(first..first + count);
            }
        }
    }

    /// The first plane of a target.
    pub(super) fn address(&self, target: usize) -> *mut u8 {
        self.addresses[target]
    }

    #[inline(always)]
    pub(super) fn depth_stencil(&self) -> TestPlanes {
        TestPlanes { depth: self.addresses[DEPTH], stencil: self.addresses[STENCIL] }
    }

    /// The part of some bounds that this tile may touch, if there is any.
    fn own(&self, bounds: Bounds) -> Option<Bounds> {
        Some(bounds.intersection(self.place.area)).filter(|bounds| !bounds.is_empty())
    }

    fn sample_planes(&self, index: usize, target: &Target, sample: u32) -> *mut u8 {
        self.addresses[index].wrapping_add(target.surface.format.words() * (sample * PLANE_BYTES) as usize)
    }

    fn window(&self, surface: &Surface, sample: u32, bounds: Bounds) -> rows::Window {
        let [x, y] = self.place.origin.map(u32::from);
        rows::Window {
            origin: surface.block(x, y, self.place.layer, sample.min(surface.samples - 1)),
            row_pitch: surface.row_pitch,
            texel_size: surface.format.block_size() as usize,
            bounds: bounds.relative_to(self.place.origin),
        }
    }

    /// Calls `visit` with windows that together have the texels within `bounds`, which are part of the tile's area. For
    /// `Use::Write`, it leaves out those that have no memory.
    #[inline(always)]
    fn for_each_window(
        &self,
        surface: &Surface,
        sample: u32,
        bounds: Bounds,
        purpose: Use,
        visit: impl Fn(&rows::Window),
    ) {
        if surface.tiles.is_none() {
            return visit(&self.window(surface, sample, bounds));
        }
        self.for_each_piece(surface, sample, bounds, &mut |window, is_resident| {
            if is_resident || purpose == Use::Read {
                visit(window);
            }
        });
    }

    /// Calls `visit` with the window of each tile of a partially resident surface, and whether it has memory.
    #[cold]
    fn for_each_piece(
        &self,
        surface: &Surface,
        sample: u32,
        bounds: Bounds,
        visit: &mut dyn FnMut(&rows::Window, bool),
    ) {
        let ([x, y], [right, bottom]) = (bounds.min.map(u32::from), bounds.max.map(u32::from));
        // SAFETY: `new` was promised valid surfaces that have the area and the layer.
        let pieces = unsafe { surface.part([x, y, self.place.layer], [right - x, bottom - y, 1]).pieces() };
        for Piece { surface, origin, is_resident } in
            pieces.iter().flat_map(|it| (0..it.count()).map(|index| it.get(index)))
        {
            let min = [x + origin[0], y + origin[1]].map(|pixel| pixel as i32);
            let bounds = Bounds::new(min, [min[0] + surface.width as i32, min[1] + surface.height as i32])
                .relative_to(self.place.origin);
            let (row_pitch, texel_size) = (surface.row_pitch, surface.format.block_size() as usize);
            // A window counts from the tile's first pixel, which may lie before the piece.
            let before = usize::from(bounds.min[1]) * row_pitch + usize::from(bounds.min[0]) * texel_size;
            let origin = surface.row(0, 0, sample.min(surface.samples - 1)).wrapping_sub(before);
            visit(&rows::Window { origin, row_pitch, texel_size, bounds }, is_resident);
        }
    }

    /// The parts of the targets that have no memory, each with its target.
    pub(super) fn holes(&self) -> Vec<(usize, Bounds)> {
        let (mut holes, origin) = (Vec::new(), self.place.origin);
        for (index, target) in self.framebuffer.targets().filter(|(_, target)| target.surface.tiles.is_some()) {
            self.for_each_piece(&target.surface, 0, self.place.area, &mut |window, is_resident| {
                let [min, max] = [window.bounds.min, window.bounds.max].map(|[x, y]| [x + origin[0], y + origin[1]]);
                holes.extend((!is_resident).then_some((index, Bounds { min, max })));
            });
        }
        holes
    }

    pub(super) fn mark_changed(&mut self, targets: u16) {
        self.changed |= targets;
    }

    /// Brings the targets with these bits into their planes.
    #[inline]
    pub(super) fn make_resident(&mut self, targets: u16) {
        while targets & !self.resident != 0 {
            self.load((targets & !self.resident).trailing_zeros() as usize);
        }
    }

    fn load(&mut self, index: usize) {
        let contents = std::mem::replace(&mut self.contents[index], Contents::Resident);
        self.resident |= 1 << index;
        let Some(target) = &self.framebuffer.targets[index] else { return };
        if let Contents::Uniform(value) = contents {
            return self.fill(index, target, self.place.area, value);
        }
        // Bits beside a 24-bit depth would upset comparisons.
        let kept = self.framebuffer.depth_format.and_then(|format| format.largest).filter(|_| index == DEPTH);
        for sample in 0..self.samples {
            let (planes, kept) = (self.sample_planes(index, target, sample), kept.map_or(u32::MAX, |bits| bits as u32));
            // SAFETY: the window is within the area that `new` was promised, and `new` has made planes for this sample.
            let load = |window: &_| unsafe { rows::load(window, planes, kept) };
            self.for_each_window(&target.surface, sample, self.place.area, Use::Read, load);
        }
    }

    fn fill(&self, index: usize, target: &Target, bounds: Bounds, value: Words) {
        let Some(bounds) = self.own(bounds) else { return };
        let words = target.surface.format.words();
        for plane in 0..self.samples as usize * words {
            let address = self.addresses[index].wrapping_add(plane * PLANE_BYTES as usize);
            // SAFETY: that is one of the target's planes, and `own` keeps the bounds within the tile.
            unsafe { rows::fill_plane(address, bounds.relative_to(self.place.origin), value[plane % words]) };
        }
    }

    /// Skips loading the colour targets, because every sample of them is about to be overwritten.
    pub(super) fn forget_colors(&mut self) {
        self.contents[..DEPTH].fill(Contents::Resident);
        self.resident |= (1 << DEPTH) - 1;
    }

    /// Sets every sample of a target within `bounds`.
    pub(super) fn clear(&mut self, index: usize, bounds: Bounds, value: Words) {
        let Some(target) = &self.framebuffer.targets[index] else { return };
        self.changed |= 1 << index;
        if bounds == self.place.area {
            self.contents[index] = Contents::Uniform(value);
            self.resident &= !(1 << index);
        } else {
            self.make_resident(1 << index);
            self.fill(index, target, bounds, value);
        }
    }

    /// Updates the attachments' memory, given that nothing has changed outside `bounds`.
    pub(super) fn write_back(&mut self, bounds: Bounds) {
        for (index, target) in self.framebuffer.targets().filter(|(index, _)| self.changed >> index & 1 != 0) {
            if target.implicit {
                self.resolve(index, target, bounds);
            } else {
                self.store(index, target, &target.surface, bounds);
            }
        }
        // An implicit target's samples are still to be stored.
        let implicit = self.framebuffer.targets().filter(|(_, target)| target.implicit);
        self.changed &= implicit.fold(0, |bits, (index, _)| bits | 1 << index);
    }

    /// Ends the tile. If the pass ends too, its store and resolve operations apply.
    pub(super) fn finish(&mut self, last: bool) {
        let area = self.place.area;
        for (index, target) in self.framebuffer.targets() {
            let changed = self.changed >> index & 1 != 0;
            // Before the pass ends, the next flush will load what is stored here, whatever the store operation says.
            let needed = changed && (target.keep || !last);
            if target.implicit {
                if let Some(store) =
                    target.samples.as_ref().filter(|store| !last && (changed || store.surface != target.surface))
                {
                    self.make_resident(1 << index);
                    self.store(index, target, &store.surface, area);
                }
            } else if needed {
                self.store(index, target, &target.surface, area);
            }
            if target.implicit && needed {
                self.resolve(index, target, area);
            } else if !target.implicit && last && target.resolve.is_some() {
                if self.contents[index] == Contents::Surface {
                    self.load(index);
                }
                self.resolve(index, target, area);
            }
        }
    }

    fn store(&self, index: usize, target: &Target, surface: &Surface, bounds: Bounds) {
        let Some(bounds) = self.own(bounds) else { return };
        for sample in 0..self.samples {
            // SAFETY: the surface is one of the target's, the window is within the area that `new` was promised, and
            // `new` has made planes for this sample.
            let store = |window: &_| unsafe {
                match self.contents[index] {
                    Contents::Surface => {}
                    Contents::Uniform(value) => rows::fill_surface(window, value),
                    Contents::Resident => rows::store(window, self.sample_planes(index, target, sample)),
                }
            };
            self.for_each_window(surface, sample, bounds, Use::Write, store);
        }
    }

    fn resolve(&self, index: usize, target: &Target, bounds: Bounds) {
        let (Some(surface), Some(bounds)) = (&target.resolve, self.own(bounds)) else { return };
        // SAFETY: the window is within the area that `new` was promised, and `new` has made the target's planes and room
        // for the resolved ones.
        let store = |window: &rows::Window| unsafe {
            match self.contents[index] {
                Contents::Surface => {}
                Contents::Uniform(value) => rows::fill_surface(window, value),
                Contents::Resident => {
                    let format = target.surface.format;
                    resolve(
                        self.addresses[index],
                        format,
                        self.samples,
                        target.resolve_mode,
                        window.bounds,
                        self.resolved,
                    );
                    rows::store(window, self.resolved);
                }
            }
        };
        self.for_each_window(surface, 0, bounds, Use::Write, store);
    }
}
