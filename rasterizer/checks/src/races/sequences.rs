//! Release sequences: what the atomic writes to each location have published, for the atomics that read it.

use rustc_hash::FxHashMap;
use swrast_state::races::{Access, Class, Operation, PerClass};

use super::order::{Offer, Order};
use super::record::Epoch;

/// About how much memory a release keeps alive when it is published.
const BYTES_PER_RELEASE: usize = 192;

#[derive(Default)]
struct Sequence {
    offers: PerClass<Offer>,
    /// The first epoch of the workgroup that the near offers are for.
    workgroup: Epoch,
}

/// The locations of one memory that have a release sequence.
#[derive(Default)]
pub(super) struct Sequences {
    locations: FxHashMap<u64, Sequence>,
    releases: usize,
}

impl Sequence {
    fn offers(&mut self, order: &Order) -> &mut PerClass<Offer> {
        if std::mem::replace(&mut self.workgroup, order.start()) != order.start() {
            self.offers.iter_mut().for_each(Offer::end_workgroup);
        }
        &mut self.offers
    }
}

impl Sequences {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.locations.is_empty()
    }

    /// An estimate of the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.locations.len() * size_of::<(u64, Sequence)>() + self.releases * BYTES_PER_RELEASE
    }

    #[inline]
    pub fn clear(&mut self) {
        self.locations.clear();
        self.releases = 0;
    }

    /// What has been published at an address.
    pub fn read(&mut self, address: u64, order: &Order) -> Option<&PerClass<Offer>> {
        self.locations.get_mut(&address).map(|sequence| &*sequence.offers(order))
    }

    /// Notes an atomic write. It `publishes` the invocation's releases, or else only continues or ends the sequence.
    pub fn write(&mut self, address: u64, access: &Access, invocation: usize, publishes: bool, order: &Order) {
        // Only read-modify-writes continue a release sequence.
        if access.operation == Operation::AtomicStore {
            self.locations.remove(&address);
        }
        if publishes {
            let offers = self.locations.entry(address).or_default().offers(order);
            for (class, offer) in order.classes.iter().zip(offers) {
                self.releases += usize::from(class.publish(invocation, access.class != Class::Workgroup, offer));
            }
        }
    }
}
