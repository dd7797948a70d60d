//! Copies of structures, their serialised form, and the sizes of both.
//!
//! A structure has no gaps, so cloning and compacting are the same. What is not a structure is copied as a header of
//! zeros, which is not one either.

use std::ptr;

use bytemuck::{Pod, Zeroable};

use crate::layout::{HEADER_WORDS, Instance, Kind, Tail, Tree, TreeMut, join};
use crate::{Place, TooSmall};

/// The driver's UUID, and the one that says which structures it can read.
pub const IDENTITY_BYTES: usize = 32;

/// The start of a serialised structure, as the spec lays it out. The references follow, and then the structure.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Preamble {
    identity: [u8; IDENTITY_BYTES],
    serialized_size: u64,
    size: u64,
    references: u64,
}

/// What can be asked about a structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// The bytes that it uses, which are all that a copy needs.
    Size,
    /// The bytes of its serialised form.
    SerializedSize,
    /// The number of references to bottom levels in that form: one for each instance.
    References,
}

impl Property {
    /// Its value for a structure.
    ///
    /// # Safety
    /// The memory exists, and nothing writes to it.
    pub unsafe fn of(self, place: Place) -> u64 {
        // SAFETY: the caller vouches for the memory.
        let preamble = Preamble::new(used(unsafe { place.words() }), [0; IDENTITY_BYTES]);
        match self {
            Self::Size => preamble.size,
            Self::SerializedSize => preamble.serialized_size,
            Self::References => preamble.references,
        }
    }
}

impl Preamble {
    fn new(words: &[u32], identity: [u8; IDENTITY_BYTES]) -> Self {
        let references = top_level(words).map_or(0, |tree| tree.primitives()) as u64;
        let size = size_of_val(words) as u64;
        Self { identity, serialized_size: size_of::<Self>() as u64 + 8 * references + size, size, references }
    }
}

fn used(words: &[u32]) -> &[u32] {
    Tree::new(words).map_or(&[0; HEADER_WORDS], |tree| &words[..tree.words()])
}

fn top_level(words: &[u32]) -> Option<Tree<'_>> {
    Tree::new(words).filter(|tree| tree.kind == Kind::Instances)
}

/// The index of the instance in a record, and the words of its reference.
fn reference_in(record: &[u32]) -> (u64, std::ops::Range<usize>) {
    let start = std::mem::offset_of!(Instance, reference) / 4;
    (record[Tail::Primitive.index(Kind::Instances, 1, 0)].into(), start..start + 2)
}

/// # Safety
/// `size` bytes are readable at `source`, and nothing else uses the target. The two may overlap.
unsafe fn fill(target: Place, source: *const u8, size: u64) -> Result<(), TooSmall> {
    if size > target.size as u64 {
        return Err(TooSmall { needed: size, available: target.size as u64 });
    }
    if source.addr() != target.address {
        // SAFETY: the caller vouches for the source, and the target has that many bytes.
        unsafe { ptr::copy(source, target.address as *mut u8, size as usize) };
    }
    Ok(())
}

/// Clones or compacts a structure.
///
/// # Safety
/// Both places exist. Nothing else writes to `source` or uses `target`.
pub unsafe fn copy(source: Place, target: Place) -> Result<(), TooSmall> {
    // SAFETY: the caller vouches for both, and the slice is not used once the target is written.
    unsafe {
        let words = used(source.words());
        fill(target, words.as_ptr().cast(), size_of_val(words) as u64)
    }
}

/// Writes the serialised form of a structure.
///
/// # Safety
/// Nothing writes to `source`. [`Property::SerializedSize`] bytes, apart from it, are writable at `target`.
pub unsafe fn serialize(source: Place, target: *mut u8, identity: [u8; IDENTITY_BYTES]) {
    // SAFETY: the caller vouches for the source.
    let words = used(unsafe { source.words() });
    let preamble = Preamble::new(words, identity);
    // SAFETY: the caller vouches for this many bytes.
    let bytes = unsafe { std::slice::from_raw_parts_mut(target, preamble.serialized_size as usize) };
    let (start, rest) = bytes.split_at_mut(size_of::<Preamble>());
    let (references, body) = rest.split_at_mut(8 * preamble.references as usize);
    start.copy_from_slice(bytemuck::bytes_of(&preamble));
    body.copy_from_slice(bytemuck::cast_slice(words));

    // The references are listed in the application's order of the instances.
    references.fill(0);
    let records = top_level(words).map_or(&[][..], |tree| tree.records);
    for record in records.chunks_exact(Kind::Instances.record_words()) {
        let (index, words) = reference_in(record);
        if let Some(listed) = references.as_chunks_mut().0.get_mut(index as usize) {
            *listed = join([record[words.start], record[words.start + 1]]).to_ne_bytes();
        }
    }
}

/// Reads a serialised structure, whose list of references the application may have changed. One with another
/// identity, or whose sizes disagree, gives what is not a structure.
///
/// # Safety
/// A preamble is readable at `source`, and as many bytes as it says. Nothing else uses `target`, which lies apart.
pub unsafe fn deserialize(source: *const u8, target: Place, identity: [u8; IDENTITY_BYTES]) -> Result<(), TooSmall> {
    // SAFETY: the caller vouches for the preamble.
    let preamble = unsafe { source.cast::<Preamble>().read_unaligned() };
    let body_offset = preamble.references.saturating_mul(8).saturating_add(size_of::<Preamble>() as u64);
    if preamble.identity != identity || body_offset.checked_add(preamble.size) != Some(preamble.serialized_size) {
        // SAFETY: the array is readable, and the caller has the target to itself.
        return unsafe { fill(target, [0u32; HEADER_WORDS].as_ptr().cast(), 4 * HEADER_WORDS as u64) };
    }
    // SAFETY: the body lies within the serialised size, and the caller has the target to itself.
    let words = unsafe {
        fill(target, source.add(body_offset as usize), preamble.size)?;
        target.words_mut()
    };
    let Some(tree) = TreeMut::new(words).filter(|tree| tree.kind == Kind::Instances) else { return Ok(()) };
    for record in tree.records.chunks_exact_mut(Kind::Instances.record_words()) {
        let (index, words) = reference_in(record);
        if index < preamble.references {
            // SAFETY: the list has this entry.
            let name = unsafe { source.add(size_of::<Preamble>()).cast::<u64>().add(index as usize).read_unaligned() };
            record[words].copy_from_slice(&[name as u32, (name >> 32) as u32]);
        }
    }
    Ok(())
}
