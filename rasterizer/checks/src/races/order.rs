//! Happens-before: what barriers, fences and atomics have ordered before each invocation of the running workgroup.
//!
//! Each storage class has an order of its own, since semantics name classes. A barrier that a whole workgroup or
//! subgroup passes costs one epoch. Only what single invocations release and acquire needs [`Clock`]s.

use rustc_hash::FxHashMap;
use swrast_ir::LANES;
use swrast_state::compute::MAX_WORKGROUP_INVOCATIONS;
use swrast_state::races::{Class, Model, PerClass, Scope, Semantics};

use super::clock::Clock;
use super::record::{Epoch, Horizon, Record};
use crate::lanes;

const INVOCATIONS: usize = MAX_WORKGROUP_INVOCATIONS as usize;
pub(super) const SUBGROUPS: usize = INVOCATIONS / LANES;

/// Who made accesses, within a workgroup.
#[derive(Clone, Copy)]
enum Party {
    Invocation(usize),
    Subgroup(usize),
    Workgroup,
}

impl Party {
    /// Its key in a clock.
    fn key(self, workgroup: usize) -> u64 {
        let within = match self {
            Self::Invocation(invocation) => invocation,
            Self::Subgroup(subgroup) => INVOCATIONS + subgroup,
            Self::Workgroup => INVOCATIONS + SUBGROUPS,
        };
        workgroup as u64 * 2 * INVOCATIONS as u64 + within as u64
    }
}

/// The past of an invocation at a release. Most releases reach nobody, so it becomes a clock only when needed.
#[derive(Clone)]
struct Release {
    own: Epoch,
    subgroup: Epoch,
    workgroup: Epoch,
    /// What the invocation and its workgroup had acquired.
    acquired: [Clock; 2],
}

/// Releases by whom they are for.
#[derive(Clone, Default)]
pub(super) struct Offer {
    /// Those for the workgroup that made them.
    near: Clock,
    /// Those for the device.
    far: Clock,
}

#[derive(Clone, Default)]
struct Invocation {
    acquired: Clock,
    /// What its atomics have read, and a later acquire barrier will acquire.
    pending: Offer,
    /// Its latest release with at least the scope of the subgroup, of the workgroup, and of the device.
    releases: [Option<Release>; 3],
}

impl Invocation {
    fn release(&mut self, scope: Scope) -> &mut Option<Release> {
        &mut self.releases[scope as usize - Scope::Subgroup as usize]
    }
}

/// The order of the accesses of one storage class.
pub(super) struct ClassOrder {
    /// The workgroup's number and first epoch.
    number: usize,
    start: Epoch,
    /// The invocations in each of its subgroups.
    width: usize,
    /// The epoch of its last barrier for the class, and that of each subgroup. Stale ones are before `start`.
    barrier: Epoch,
    subgroup_barriers: [Epoch; SUBGROUPS],
    /// What all its invocations have acquired.
    acquired: Clock,
    /// What has been released before a control barrier, for those that acquire after it.
    pending: Clock,
    /// What has been released for the device before a control barrier, for any atomic write after it to publish.
    released: Clock,
    /// The invocations that have fenced or acquired by themselves.
    invocations: FxHashMap<usize, Invocation>,
}

impl Default for ClassOrder {
    fn default() -> Self {
        Self {
            number: 0,
            start: 0,
            width: LANES,
            barrier: 0,
            subgroup_barriers: [0; _],
            acquired: Clock::default(),
            pending: Clock::default(),
            released: Clock::default(),
            invocations: FxHashMap::default(),
        }
    }
}

/// The scopes of a barrier for one class.
#[derive(Clone, Copy)]
struct Fence {
    release: Scope,
    acquire: Scope,
}

impl ClassOrder {
    #[inline]
    fn begin(&mut self, number: usize, start: Epoch) {
        (self.number, self.start, self.barrier) = (number, start, start);
        (self.acquired, self.pending, self.released) = Default::default();
        self.invocations.clear();
    }

    /// Whether an access of the workgroup `number` happens before what `invocation` does now.
    pub fn has_seen(&self, invocation: usize, number: usize, earlier: Record) -> bool {
        let (epoch, other) = (earlier.epoch(), earlier.invocation());
        let is_of_subgroup = other / self.width == invocation / self.width;
        let is_behind_barrier =
            epoch < self.barrier || (is_of_subgroup && epoch < self.subgroup_barriers[other / self.width]);
        let parties = [Party::Invocation(other), Party::Subgroup(other / self.width), Party::Workgroup];
        let knows = |clock: &Clock| parties.iter().any(|party| epoch < clock.get(party.key(number)));
        (epoch >= self.start && is_behind_barrier)
            || knows(&self.acquired)
            || self.invocations.get(&invocation).is_some_and(|own| knows(&own.acquired))
    }

    /// Notes a release of all that happens before `now` for an invocation.
    pub fn release(&mut self, invocation: usize, scope: Scope, now: Epoch) {
        if scope == Scope::Invocation {
            return;
        }
        let own = self.invocations.entry(invocation).or_default();
        let release = Release {
            own: now,
            subgroup: self.subgroup_barriers[invocation / self.width],
            workgroup: self.barrier,
            acquired: [own.acquired.clone(), self.acquired.clone()],
        };
        own.releases[..scope as usize].fill(Some(release));
    }

    /// An acquire barrier.
    fn acquire(&mut self, invocation: usize, scope: Scope) {
        let has_pending = !self.pending.is_empty() || self.invocations.contains_key(&invocation);
        if scope == Scope::Invocation || !has_pending {
            return;
        }
        let own = self.invocations.entry(invocation).or_default();
        own.acquired.merge(&std::mem::take(&mut own.pending.near));
        if scope >= Scope::Workgroup {
            own.acquired.merge(&self.pending);
        }
        if scope == Scope::Device {
            own.acquired.merge(&std::mem::take(&mut own.pending.far));
        }
    }

    /// An atomic read of a location to which `offer` has been published. What its own `scope` does not acquire is left
    /// for a later barrier.
    pub fn receive(&mut self, invocation: usize, offer: &Offer, scope: Scope) {
        if offer.near.is_empty() && offer.far.is_empty() {
            return;
        }
        let Invocation { acquired, pending, .. } = self.invocations.entry(invocation).or_default();
        if scope >= Scope::Subgroup { &mut *acquired } else { &mut pending.near }.merge(&offer.near);
        if scope == Scope::Device { acquired } else { &mut pending.far }.merge(&offer.far);
    }

    /// Whether an atomic write by some invocation would publish anything, to the device if `is_far`.
    #[inline]
    pub fn has_releases(&self, is_far: bool) -> bool {
        !self.invocations.is_empty() || (is_far && !self.released.is_empty())
    }

    /// Adds what an atomic write by an invocation publishes to `offer`, and says whether that has grown.
    pub fn publish(&self, invocation: usize, is_far: bool, offer: &mut Offer) -> bool {
        let mut has_grown = is_far && offer.far.merge(&self.released);
        let Some([near, _, far]) = self.invocations.get(&invocation).map(|own| &own.releases) else { return has_grown };
        // The near part goes when the workgroup ends, so its growth does not count.
        near.iter().for_each(|release| _ = self.add_release(&mut offer.near, invocation, release));
        if let Some(release) = far.as_ref().filter(|_| is_far) {
            has_grown |= self.add_release(&mut offer.far, invocation, release);
        }
        has_grown
    }

    /// Adds a release to a clock, and says whether it is news there.
    fn add_release(&self, clock: &mut Clock, invocation: usize, release: &Release) -> bool {
        let own = Party::Invocation(invocation).key(self.number);
        // An invocation's past only grows, so whoever has a release of it has all that the release includes.
        if clock.get(own) >= release.own {
            return false;
        }
        release.acquired.iter().for_each(|acquired| _ = clock.merge(acquired));
        for (party, epoch) in
            [(Party::Workgroup, release.workgroup), (Party::Subgroup(invocation / self.width), release.subgroup)]
        {
            if epoch > self.start {
                clock.raise(party.key(self.number), epoch);
            }
        }
        clock.raise(own, release.own);
        true
    }

    /// A control barrier between the lanes of a subgroup in `mask`. `is_whole` says that it has no others.
    fn subgroup_barrier(&mut self, subgroup: usize, mask: u64, is_whole: bool, fence: Fence, model: Model, now: Epoch) {
        let (releases, acquires) = (fence.release > Scope::Invocation, fence.acquire > Scope::Invocation);
        let width = self.width;
        let invocations = || (0..width).filter(|lane| mask >> lane & 1 != 0).map(|lane| subgroup * width + lane);
        // One epoch then stands for the releases of all lanes.
        let is_full = is_whole && releases && acquires;
        if is_full {
            self.subgroup_barriers[subgroup] = now;
        }
        let has_own_releases = fence.release > if is_full { Scope::Subgroup } else { Scope::Invocation };
        if !has_own_releases && self.invocations.is_empty() && self.pending.is_empty() {
            return;
        }
        let mut offer = Offer::default();
        for invocation in invocations() {
            self.acquire(invocation, fence.acquire);
            if !is_full {
                self.release(invocation, fence.release, now);
            }
            let Some(own) = self.invocations.get(&invocation) else { continue };
            if let Some(release) = own.releases[0].as_ref().filter(|_| !is_full) {
                self.add_release(&mut offer.near, invocation, release);
            }
            if is_full || model == Model::Glsl {
                offer.near.merge(&own.acquired);
            }
        }
        let scope = if model == Model::Glsl { Scope::Subgroup } else { fence.acquire };
        for invocation in invocations() {
            self.receive(invocation, &offer, scope);
            // A wider release passes on what the other lanes have just brought.
            if fence.release > Scope::Subgroup {
                self.release(invocation, fence.release, now);
            }
        }
    }

    /// A control barrier of the workgroup.
    #[inline]
    fn workgroup_barrier(&mut self, fence: Fence, model: Model, now: Epoch) {
        let (releases, acquires) = (fence.release >= Scope::Workgroup, fence.acquire >= Scope::Workgroup);
        // In GLSL's model what has been fenced needs no acquire, so waiting is enough to pass it on.
        let passes_on = model == Model::Glsl;
        if !self.invocations.is_empty() {
            self.gather(fence, releases || passes_on);
        }
        let workgroup = Party::Workgroup.key(self.number);
        if releases && (acquires || passes_on) {
            self.barrier = now;
        } else if releases {
            self.pending.raise(workgroup, now);
        }
        if fence.release == Scope::Device {
            self.released.merge(&self.acquired);
            self.released.merge(&self.pending);
            self.released.raise(workgroup, now);
        }
        if acquires || passes_on {
            self.acquired.merge(&std::mem::take(&mut self.pending));
        }
    }

    /// Collects what single invocations bring to a control barrier of the workgroup.
    fn gather(&mut self, fence: Fence, takes_acquired: bool) {
        let mut invocations = std::mem::take(&mut self.invocations);
        let (mut pending, mut released) = (std::mem::take(&mut self.pending), std::mem::take(&mut self.released));
        invocations.retain(|&invocation, own| {
            if fence.acquire > Scope::Invocation {
                own.acquired.merge(&std::mem::take(&mut own.pending.near));
            }
            if fence.acquire == Scope::Device {
                own.acquired.merge(&std::mem::take(&mut own.pending.far));
            }
            if takes_acquired {
                pending.merge(&own.acquired);
            }
            for (scope, clock) in [(Scope::Workgroup, &mut pending), (Scope::Device, &mut released)] {
                own.release(scope).take().inspect(|release| _ = self.add_release(clock, invocation, release));
            }
            // After a full barrier the workgroup has all that the invocation had, but for what is still pending.
            let is_absorbed = takes_acquired && fence.acquire >= Scope::Workgroup;
            !(is_absorbed && own.pending.near.is_empty() && own.pending.far.is_empty())
        });
        (self.invocations, self.pending, self.released) = (invocations, pending, released);
    }
}

impl Offer {
    /// Drops what was only for a workgroup that has ended.
    pub fn end_workgroup(&mut self) {
        self.near = Clock::default();
    }
}

/// The order of all classes.
#[derive(Default)]
pub(super) struct Order {
    pub now: Epoch,
    pub model: Model,
    pub classes: PerClass<ClassOrder>,
}

impl Order {
    /// Starts a new epoch, which all accesses so far are before.
    #[inline]
    pub fn tick(&mut self) -> Epoch {
        self.now += 1;
        self.now
    }

    /// The first epoch of the running workgroup.
    #[inline]
    pub fn start(&self) -> Epoch {
        self.classes[0].start
    }

    /// Whether an epoch is before the running workgroup, or before its last barrier for a class.
    #[inline(always)]
    pub fn is_behind_barrier(&self, class: Class, epoch: Epoch) -> bool {
        epoch < self.classes[class as usize].barrier
    }

    /// The invocations in a subgroup of the running workgroup.
    pub fn subgroup_size(&self) -> usize {
        self.classes[0].width
    }

    pub fn set_subgroup_size(&mut self, size: usize) {
        self.classes.iter_mut().for_each(|class| class.width = size);
    }

    /// Begins a workgroup, which knows of nothing.
    #[inline]
    pub fn begin(&mut self, number: usize) {
        let start = self.tick();
        self.classes.iter_mut().for_each(|class| class.begin(number, start));
    }

    /// The horizon of a subgroup. Unless `trusts_barriers`, it hides only each invocation's own accesses.
    #[inline(always)]
    pub fn horizon(&self, class: Class, subgroup: usize, trusts_barriers: bool) -> Horizon {
        let order = &self.classes[class as usize];
        // What earlier workgroups did in workgroup memory was in memory of their own.
        let shared_since = if class == Class::Workgroup { 0 } else { order.start };
        if trusts_barriers {
            Horizon::new(
                shared_since,
                order.barrier,
                order.subgroup_barriers[((subgroup * LANES) >> order.width.trailing_zeros()) % SUBGROUPS],
            )
        } else {
            Horizon::new(shared_since, order.start, 0)
        }
    }

    fn fences(&mut self, semantics: Semantics) -> impl Iterator<Item = (&mut ClassOrder, Fence)> {
        let fences =
            semantics.release.into_iter().zip(semantics.acquire).map(|(release, acquire)| Fence { release, acquire });
        self.classes.iter_mut().zip(fences)
    }

    /// A memory barrier in some lanes of a subgroup.
    pub fn memory_barrier(&mut self, subgroup: usize, mask: u32, semantics: Semantics) {
        let now = self.tick();
        for (class, fence) in self.fences(semantics) {
            for invocation in lanes(mask).map(|lane| subgroup * LANES + lane) {
                class.acquire(invocation, fence.acquire);
                class.release(invocation, fence.release, now);
            }
        }
    }

    /// A control barrier between the lanes in `mask` of a subgroup of the full width. `is_whole` says that it has no others.
    pub fn subgroup_barrier(&mut self, subgroup: usize, mask: u64, is_whole: bool, semantics: Semantics) {
        let (now, model) = (self.tick(), self.model);
        for (class, fence) in self.fences(semantics) {
            class.subgroup_barrier(subgroup, mask, is_whole, fence, model, now);
        }
    }

    /// A control barrier that all subgroups have reached, and none has left.
    #[inline]
    pub fn workgroup_barrier(&mut self, semantics: Semantics) {
        let (now, model) = (self.tick(), self.model);
        for (class, fence) in self.fences(semantics) {
            class.workgroup_barrier(fence, model, now);
        }
    }
}
