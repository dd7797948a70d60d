//! Knows which names stand for live structures, so that a wild one is never followed.
//!
//! Each ray looks up each instance that it enters, so the table takes no lock. It is a fixed array of lists whose
//! entries are reused, but never freed or moved.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use crate::layout::Tree;

const BUCKET_BITS: u32 = 15;
/// The name of an entry that nobody has.
const FREE: u64 = 0;
/// The name of one that is being filled.
const CLAIMED: u64 = 1;

/// Entries are added with release and found with acquire.
static BUCKETS: [AtomicPtr<Entry>; 1 << BUCKET_BITS] = [const { AtomicPtr::new(ptr::null_mut()) }; 1 << BUCKET_BITS];

/// The memory of a structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The first byte, at a multiple of 4.
    pub address: usize,
    /// The number of bytes.
    pub size: usize,
}

impl Place {
    /// # Safety
    /// The memory exists, and nothing writes to it, for `'a`.
    #[inline]
    pub(crate) unsafe fn words<'a>(self) -> &'a [u32] {
        // SAFETY: the address is aligned and not null, the caller vouches for the memory, and any bits are words.
        if self.is_usable() { unsafe { std::slice::from_raw_parts(self.address as _, self.size / 4) } } else { &[] }
    }

    /// # Safety
    /// The memory exists, and nothing else uses it, for `'a`.
    pub(crate) unsafe fn words_mut<'a>(self) -> &'a mut [u32] {
        if !self.is_usable() {
            return &mut [];
        }
        // SAFETY: the address is aligned and not null, the caller has the memory to itself, and any bits are words.
        unsafe { std::slice::from_raw_parts_mut(self.address as _, self.size / 4) }
    }

    #[inline]
    fn is_usable(self) -> bool {
        self.address != 0 && self.address.is_multiple_of(4)
    }
}

/// The name is stored last and read first and last, each with release or acquire. A reader that finds it twice has
/// read a place that went with it.
struct Entry {
    name: AtomicU64,
    address: AtomicUsize,
    size: AtomicUsize,
    /// Relaxed: it is set before the entry is added, and never again.
    next: AtomicPtr<Entry>,
}

#[inline]
fn bucket(name: u64) -> &'static AtomicPtr<Entry> {
    &BUCKETS[(name.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKET_BITS)) as usize]
}

#[inline]
fn entries(name: u64) -> impl Iterator<Item = &'static Entry> {
    // SAFETY: a link is null, or to an entry that is never freed.
    let follow = |link: *mut Entry| unsafe { link.as_ref() };
    std::iter::successors(follow(bucket(name).load(Acquire)), move |entry| follow(entry.next.load(Relaxed)))
}

/// Makes a name stand for a structure until it is dropped. Several may have one name, if they have one address.
pub struct Registration(&'static Entry);

impl Registration {
    /// # Safety
    /// Whenever a ray or a build uses the name, the memory exists.
    pub unsafe fn new(name: u64, place: Place) -> Self {
        let claim = |entry: &&Entry| entry.name.compare_exchange(FREE, CLAIMED, Acquire, Relaxed).is_ok();
        let entry = entries(name).find(claim).unwrap_or_else(|| {
            let (address, size, next) = Default::default();
            let entry = &*Box::leak(Box::new(Entry { name: AtomicU64::new(CLAIMED), address, size, next }));
            let push = |head| {
                entry.next.store(head, Relaxed);
                Some(ptr::from_ref(entry).cast_mut())
            };
            bucket(name).fetch_update(AcqRel, Acquire, push).expect("pushing never gives up");
            entry
        });
        entry.address.store(place.address, Release);
        entry.size.store(place.size, Release);
        // The two reserved names are never looked up, and must not free the entry.
        entry.name.store(name.max(CLAIMED), Release);
        Self(entry)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.0.name.store(FREE, Release);
    }
}

/// The structure that a name stands for, if there is one and it has been built.
///
/// The result is for the length of one command, during which the application's barriers keep writers away.
#[inline]
pub fn find<'a>(name: u64) -> Option<Tree<'a>> {
    if name <= CLAIMED {
        return None;
    }
    for entry in entries(name).filter(|entry| entry.name.load(Acquire) == name) {
        let place = Place { address: entry.address.load(Acquire), size: entry.size.load(Acquire) };
        if entry.name.load(Acquire) == name {
            // SAFETY: whoever registered the name vouches for the memory while the name is used.
            let tree = Tree::new(unsafe { place.words() });
            if tree.is_some() {
                return tree;
            }
        }
    }
    None
}
