//! Gathers the primitives of consecutive meshes, and hands them to the rasteriser together.
//!
//! A primitive with outputs of its own gets a copy of its provoking vertex that also holds those. To the rasteriser
//! they are then flat outputs like any others.

use swrast_simd::LANES;
use swrast_stages::pre_raster::MeshInfo;
use swrast_state::statistics::StreamCounter;
use swrast_state::vertex::{PrimitiveKind, ProvokingVertex, VertexLayout};

use crate::output::Output;
use crate::{GeometryState, Primitives, capacity_bytes};

/// The bytes of records that are handed over at once, unless one mesh needs more. They are still in the nearest cache.
const BATCH_BYTES: usize = 24 << 10;

/// What one workgroup has made, with its counts cut to those that it declares.
pub(crate) struct Mesh<'m> {
    pub(crate) info: &'m MeshInfo,
    pub(crate) vertex_count: u32,
    pub(crate) count: usize,
    pub(crate) columns: &'m [u32],
}

#[derive(Default)]
pub(crate) struct MeshBatch {
    /// The address of the arena's latest allocation, which has `capacity` records.
    start: usize,
    capacity: usize,
    used: usize,
    /// As in [`Primitives`].
    corners: [Vec<u32>; 3],
    ids: Vec<u32>,
    continues: Vec<bool>,
    /// The numbers of the current mesh's primitives that are drawn, unless all are.
    kept: Vec<u32>,
}

impl Mesh<'_> {
    fn column(&self, index: u32) -> &[u32] {
        &self.columns[(index * self.info.column_length()) as usize..][..self.count]
    }

    /// Lists the primitives that are neither culled nor name a vertex that the mesh lacks, unless all are such.
    fn select<'k>(&self, kept: &'k mut Vec<u32>) -> Option<&'k [u32]> {
        let last = self.info.output.vertices() as u32 - 1;
        let [first, second, third] = [0, 1, 2].map(|corner| self.column(last.min(corner)));
        let culled = self.info.cull.map(|column| self.column(column));
        let reaches = |column: &[u32], limit: u32| column.iter().fold(false, |any, &word| any | (word >= limit));
        let has_wild = [first, second, third].into_iter().any(|column| reaches(column, self.vertex_count));
        if !has_wild && !culled.is_some_and(|column| reaches(column, 1)) {
            return None;
        }
        kept.resize(self.count, 0);
        let mut length = 0;
        for number in 0..self.count {
            // About half are culled, at random, so each is written and only counted if it stays.
            kept[length] = number as u32;
            let is_whole = first[number].max(second[number]).max(third[number]) < self.vertex_count;
            length += usize::from(is_whole & culled.is_none_or(|column| column[number] == 0));
        }
        Some(&kept[..length])
    }
}

/// Appends the words of the kept primitives, each plus `base`.
fn append(list: &mut Vec<u32>, column: &[u32], kept: Option<&[u32]>, base: u32) {
    match kept {
        None => list.extend(column.iter().map(|word| word + base)),
        Some(kept) => list.extend(kept.iter().map(|&number| column[number as usize] + base)),
    }
}

impl MeshBatch {
    /// The memory that it holds.
    pub(crate) fn footprint(&self) -> usize {
        self.corners.iter().chain([&self.ids, &self.kept]).map(capacity_bytes).sum::<usize>()
            + self.continues.capacity()
    }

    /// Forgets its contents and its records.
    pub(crate) fn discard(&mut self) {
        (self.capacity, self.used) = (0, 0);
        self.corners.iter_mut().for_each(Vec::clear);
        self.ids.clear();
    }

    /// Gives the address of `records` free records. Nothing else may use the arena until the batch is handed over.
    pub(crate) fn make_room(&mut self, records: usize, output: &mut Output) -> *mut u8 {
        let layout = output.state.layout();
        if self.used + records > self.capacity {
            self.hand_over(output);
            self.capacity = records.max(BATCH_BYTES / layout.stride as usize);
            self.start = output.arena.allocate(self.capacity, layout).expose_provenance();
        }
        self.record(self.used, layout)
    }

    fn record(&self, number: usize, layout: &VertexLayout) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.start + number * layout.stride as usize)
    }

    /// Adds a mesh, and gives the records and the primitives that it has taken.
    ///
    /// # Safety
    ///
    /// Its vertices are at the address that [`Self::make_room`] has last given, for the most that its shader can need.
    pub(crate) unsafe fn add(&mut self, state: &GeometryState, mesh: &Mesh) -> (usize, usize) {
        let (info, layout) = (mesh.info, state.layout());
        if let Some(statistics) = state.statistics {
            statistics.add_to_stream(0, StreamCounter::Meshed, mesh.count as u64);
        }
        let (base, before, first_record) = (self.used, self.ids.len(), self.record(0, layout));
        let kept = mesh.select(&mut self.kept);
        let count = kept.map_or(mesh.count, <[u32]>::len);
        if count == 0 {
            return (0, 0);
        }
        let number = |index: usize| kept.map_or(index, |kept| kept[index] as usize);

        let is_last = state.assembly.provoking_vertex == ProvokingVertex::Last;
        let provoking = if is_last { info.output.vertices() as u32 - 1 } else { 0 };
        let order = match info.output {
            PrimitiveKind::Point => [0; 3],
            PrimitiveKind::Line => [0, 1, provoking],
            PrimitiveKind::Triangle => [0, 1, 2].map(|corner| (provoking + corner) % 3),
        };
        self.used += mesh.vertex_count as usize;
        for (list, corner) in self.corners.iter_mut().zip(order) {
            if corner == provoking && !info.attributes.is_empty() {
                list.extend(self.used as u32..(self.used + count) as u32);
            } else {
                append(list, mesh.column(corner), kept, base as u32);
            }
        }
        match info.id {
            Some(column) => append(&mut self.ids, mesh.column(column), kept, 0),
            None => self.ids.extend((0..count).map(|index| number(index) as u32)),
        }

        let word =
            |record: usize, offset: u32| first_record.wrapping_add(record * layout.stride as usize + offset as usize);
        if layout.set_words != 0 {
            // The check for undefined values takes all outputs of a mesh as set.
            for record in base..self.used {
                // SAFETY: the record is one of the mesh's, and has these words.
                unsafe { word(record, layout.set_words).write_bytes(!0, 4 * VertexLayout::SET_WORDS as usize) };
            }
        }
        if !info.attributes.is_empty() {
            let originals = mesh.column(provoking);
            for index in 0..count {
                let original = base + originals[number(index)] as usize;
                // Records are short, so whole vectors are quicker than a call.
                for at in (0..layout.stride).step_by(size_of::<u128>()) {
                    // SAFETY: a kept primitive names only vertices of the mesh, and there is room for a record each.
                    unsafe {
                        word(self.used + index, at).cast::<u128>().write(word(original, at).cast::<u128>().read())
                    };
                }
            }
            for &(column, offset) in &info.attributes {
                let column = mesh.column(column);
                for index in 0..count {
                    // SAFETY: the record has just been made, and the offset is one of its layout.
                    unsafe { word(self.used + index, offset).cast::<u32>().write(column[number(index)]) };
                }
            }
            self.used += count;
        }
        (self.used - base, self.ids.len() - before)
    }

    /// Gives the rasteriser what has been gathered, and the arena the records that were not needed.
    pub(crate) fn hand_over(&mut self, output: &mut Output) {
        let (kind, layout, count) = (output.state.output_kind(), output.state.layout(), self.ids.len());
        output.arena.give_back(self.capacity - self.used, layout);
        if count > 0 {
            self.corners
                .iter_mut()
                .chain([&mut self.ids])
                .for_each(|list| list.resize(count.next_multiple_of(LANES), 0));
            self.continues.resize(if kind == PrimitiveKind::Line { count } else { 0 }, false);
            (output.sink)(&Primitives {
                kind,
                count,
                vertices: self.record(0, layout),
                vertex_count: self.used,
                layout,
                corners: self.corners.each_ref().map(Vec::as_slice),
                ids: &self.ids,
                continues: &self.continues,
            });
        }
        self.discard();
    }
}
