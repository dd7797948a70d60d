//! The records that [raw descriptors](swrast_state::descriptor::raw) lead to, and the ranges of descriptor buffers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use swrast_checks::Lifeline;
use swrast_format::Format;
use swrast_platform::Mutex;
use swrast_platform::memory::Pages;
use swrast_state::descriptor::ImageDescriptor;
use swrast_state::descriptor::raw::{ENTRIES, Entry, Key, Kind};
use swrast_state::image::ViewRecord;
use swrast_state::lifeline::Fate;
use swrast_state::sampler::{SamplerRecord, SamplerState};

use crate::abi::*;
use crate::host::ensure_room;

/// So many entries are left alone after their records have gone, before one serves another under a new key.
const RESTING_ENTRIES: usize = 1 << 16;

/// The entries that shaders read. Relaxed: the lock orders the driver's changes, and a submission carries them over.
struct Table {
    pages: Pages,
    keys: Mutex<Keys>,
}

struct Keys {
    /// The first that has never been given out.
    next: Key,
    /// Those of the records that are gone, oldest first.
    released: VecDeque<Key>,
}

impl Table {
    fn entry(&self, key: Key) -> &Entry {
        // SAFETY: the pages have room for every index, and started as zeros, which are valid entries.
        unsafe { &*self.pages.address().cast::<Entry>().add(key.index()) }
    }

    fn fill(&self, key: Key, kind: Kind, reference: u64) {
        self.entry(key).reference.store(reference, Relaxed);
        self.entry(key).tag.store(key.tag(kind), Relaxed);
    }
}

/// A record's place in the catalogue, which it keeps until this is dropped.
pub(crate) struct Listing {
    pub key: Key,
    table: Arc<Table>,
}

impl Drop for Listing {
    fn drop(&mut self) {
        // Under the bounds check the entry holds a token, which stays harmless and says what has become of the object.
        if !swrast_checks::enabled().bounds {
            self.table.entry(self.key).tag.store(0, Relaxed);
        }
        self.table.keys.lock().released.push_back(self.key);
    }
}

/// A listed record that is no Vulkan object's.
pub(crate) struct Listed<R> {
    pub listing: Listing,
    _lifeline: Lifeline,
    _record: Box<R>,
}

/// The record of a view, and the one of its residency, to which that may point.
#[repr(C)]
pub(crate) struct ViewRecords(pub ViewRecord, pub Option<Box<ViewRecord>>);

/// What a device with descriptor buffers or heaps keeps for them.
pub(crate) struct Catalogue {
    table: Arc<Table>,
    /// The samplers of heaps, by their serialised state. Nothing says when one is no longer needed.
    samplers: Mutex<FxHashMap<Vec<u8>, Listed<SamplerRecord>>>,
    texel_formats: Mutex<FxHashMap<Format, Listed<ViewRecord>>>,
    /// The end of each descriptor buffer whose address was taken, by its start and the address of its object.
    buffers: Mutex<BTreeMap<(u64, usize), u64>>,
    /// The registered indices of custom border colours. Samplers hold the colour itself.
    pub border_colors: Mutex<BTreeSet<u32>>,
}

impl Catalogue {
    /// `null` is what a descriptor set holds for no view and no sampler.
    pub fn new(null: ImageDescriptor) -> Result<Self> {
        let pages = Pages::private(ENTRIES as usize * size_of::<Entry>()).map_err(|error| {
            Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format_args!("no memory for descriptors' keys: {error}"))
        })?;
        let next = Key(Kind::TexelFormat.null().0 + 1);
        let table = Table { pages, keys: Mutex::new(Keys { next, released: VecDeque::new() }) };
        for kind in Kind::ALL {
            table.fill(kind.null(), kind, if kind == Kind::Sampler { null.sampler } else { null.view });
        }
        Ok(Self {
            table: Arc::new(table),
            samplers: Mutex::default(),
            texel_formats: Mutex::default(),
            buffers: Mutex::default(),
            border_colors: Mutex::default(),
        })
    }

    /// The value for `Resources::catalogue`.
    pub fn address(&self) -> u64 {
        self.table.pages.address() as u64
    }

    /// Lists a record that stays in its place for longer than the result lives.
    pub fn list<R>(&self, kind: Kind, record: &R, lifeline: &Lifeline) -> Result<Listing> {
        let mut keys = self.table.keys.lock();
        let key = if keys.released.len() > RESTING_ENTRIES || keys.next.index() == 0 {
            let cause = || format!("descriptor buffers and heaps can refer to at most {ENTRIES} views and samplers");
            let oldest = keys.released.pop_front();
            Key(oldest
                .ok_or_else(|| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, cause()))?
                .0
                .wrapping_add(ENTRIES))
        } else {
            keys.next.0 += 1;
            Key(keys.next.0 - 1)
        };
        self.table.fill(key, kind, lifeline.reference(record));
        Ok(Listing { key, table: Arc::clone(&self.table) })
    }

    /// Lists a record, and keeps it in the result.
    pub fn keep<R>(&self, kind: Kind, record: R, lifeline: Lifeline) -> Result<Listed<R>> {
        ensure_room(size_of::<R>())?;
        let record = Box::new(record);
        Ok(Listed { listing: self.list(kind, &*record, &lifeline)?, _lifeline: lifeline, _record: record })
    }

    /// The key of a sampler that is no object. Equal states get the same one.
    pub fn sampler(&self, state: &SamplerState) -> Result<Key> {
        let bytes = postcard::to_stdvec(state).map_err(|error| Error::new(vk::Result::ERROR_UNKNOWN, error))?;
        let make = || self.keep(Kind::Sampler, SamplerRecord::new(state), Lifeline::new(Fate::SamplerDestroyed)?);
        key_in(&self.samplers, bytes, make)
    }

    /// The key of the record that all texel buffers of a format share.
    pub fn texel_format(&self, format: Format) -> Result<Key> {
        key_in(&self.texel_formats, format, || {
            let record = swrast_image::texel_buffer_view(std::ptr::null_mut(), format.block_size().into(), format);
            if record.levels == 0 {
                return Err(Error::new(vk::Result::ERROR_UNKNOWN, format_args!("a texel buffer cannot be {format:?}")));
            }
            self.keep(Kind::TexelFormat, record, Lifeline::new(Fate::ViewDestroyed)?)
        })
    }

    /// Notes where a descriptor buffer lies, until its `owner` is forgotten.
    pub fn add_buffer(&self, owner: usize, start: u64, size: u64) {
        self.buffers.lock().insert((start, owner), start + size);
    }

    pub fn forget_buffer(&self, owner: usize, start: u64) {
        self.buffers.lock().remove(&(start, owner));
    }

    /// The end of the descriptor buffer that has this address. Of several that overlap there, it is the farthest.
    pub fn buffer_end(&self, address: u64) -> Option<u64> {
        self.buffers.lock().range(..=(address, usize::MAX)).map(|(_, &end)| end).max().filter(|&end| end >= address)
    }
}

/// The key of the record that `description` has in `records`, where `make` puts it the first time.
pub(crate) fn key_in<D: Eq + std::hash::Hash, R>(
    records: &Mutex<FxHashMap<D, Listed<R>>>,
    description: D,
    make: impl FnOnce() -> Result<Listed<R>>,
) -> Result<Key> {
    let mut records = records.lock();
    if let Some(listed) = records.get(&description) {
        return Ok(listed.listing.key);
    }
    records.try_reserve(1)?;
    Ok(records.entry(description).or_insert(make()?).listing.key)
}
