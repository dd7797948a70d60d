//! Takes an access of a subgroup through the shadow, and has what that cannot clear judged.

use swrast_ir::LANES;
use swrast_simd::{I32x8, Simd};
use swrast_state::races::{Class, Model, NOWHERE, Operation, Position, Scope};

use super::record::Record;
use super::report;
use super::shadow::{Role, Suspect, Touch};
use super::verdict::{Side, judge};
use super::window::{Memory, Window};
use crate::{Row, lanes};

const ALL_LANES: u32 = (1 << LANES) - 1;

/// An execution of an access by some lanes of a subgroup.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// The number of the access.
    pub site: usize,
    pub subgroup: usize,
    pub mask: u32,
    /// What the offsets count from.
    pub base: u64,
    /// The bytes that each lane reaches. Never 0.
    pub size: u32,
    /// The offsets, and up to three coordinates.
    pub rows: &'a [Row; 4],
}

impl Call<'_> {
    #[inline(always)]
    fn address(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.rows[0][lane].into())
    }

    /// The lanes that reach memory.
    #[inline(always)]
    fn reaching(&self) -> u32 {
        let mut reaching = 0;
        for lane in 0..LANES {
            reaching |= u32::from(self.rows[0][lane] != NOWHERE) << lane;
        }
        reaching & self.mask
    }

    /// Whether all lanes reach memory, each `stride` bytes after the one before.
    #[inline(always)]
    fn has_stride<S: Simd>(&self, stride: u32) -> bool {
        let offsets = &self.rows[0];
        let expected = I32x8::<S>::INDEX * stride as i32 + offsets[0] as i32;
        let is_regular = I32x8::<S>::from_array(offsets.map(|offset| offset as i32)).eq(expected).all();
        let end = u64::from(offsets[0]) + u64::from(stride) * LANES as u64;
        is_regular & (self.mask == ALL_LANES) & (end < NOWHERE.into())
    }
}

swrast_simd::dispatch! {
    /// Notes an access. The compiler turns its loops over lanes into the vector instructions of each form.
    pub(super) fn note<S>(window: &mut Window, call: &Call) {
        let access = &window.accesses[call.site];
        let (class, operation) = (access.class, access.operation);
        match operation {
            Operation::Load => window.access::<S>(call, class, Role::Read),
            Operation::Store => window.access::<S>(call, class, Role::Store),
            _ if window.may_synchronize(call.site) => window.synchronize(call),
            Operation::AtomicLoad => window.access::<S>(call, class, Role::Read),
            _ if window.atomic_role(class) == Role::AtomicWrite => window.access::<S>(call, class, Role::AtomicWrite),
            _ => window.synchronize(call),
        }
    }
}

impl Window {
    #[inline(always)]
    fn memory(&mut self, class: Class) -> &mut Memory {
        if class == Class::Workgroup { &mut self.workgroup_memory } else { &mut self.device_memory }
    }

    #[inline(always)]
    fn touch(&self, call: &Call, class: Class, role: Role) -> Touch {
        let horizon = self.order.horizon(class, call.subgroup, !self.habits[class as usize].has_private);
        let record = Record::new(self.order.now, call.subgroup * LANES, call.site);
        Touch { role, record, horizon, size: call.size.into() }
    }

    /// Notes an access that neither acquires nor releases.
    #[inline(always)]
    fn access<S: Simd>(&mut self, call: &Call, class: Class, role: Role) {
        let (touch, room) = (self.touch(call, class, role), self.room);
        let shadow = &mut self.memory(class).shadow;
        if call.has_stride::<S>(call.size) {
            shadow.touch_row(call.address(0), touch);
        } else if call.has_stride::<S>(0) {
            // A cell keeps two invocations, and any two are as good as all.
            shadow.touch(call.address(0), [0, LANES - 1], touch);
        } else {
            let mut left = call.reaching();
            while left != 0 {
                let lane = left.trailing_zeros() as usize % LANES;
                shadow.touch(call.address(lane), [lane], touch);
                left &= left - 1;
            }
        }
        if shadow.has_suspects() || shadow.bytes() >= room {
            self.examine_suspects(call, class);
            self.check_limits();
        }
        self.is_idle = false;
    }

    /// The role of an atomic write.
    #[inline(always)]
    fn atomic_role(&self, class: Class) -> Role {
        if self.habits[class as usize].has_narrow_atomics { Role::NarrowAtomicWrite } else { Role::AtomicWrite }
    }

    /// Whether an atomic write hands on the releases before it. Nothing is kept for a sum that no invocation reads.
    #[inline(always)]
    fn publishes(&self, site: usize) -> bool {
        let access = &self.accesses[site];
        let is_far = access.class != Class::Workgroup;
        let may_be_read = || {
            access.operation == Operation::AtomicStore
                || self.launch.as_ref().is_some_and(|it| it.program.reads_atomics)
        };
        access.semantics.release != [Scope::Invocation; _]
            || (self.order.classes.iter().any(|class| class.has_releases(is_far)) && may_be_read())
    }

    /// Whether an atomic has to be taken through [`Window::synchronize`].
    #[inline(always)]
    fn may_synchronize(&mut self, site: usize) -> bool {
        !self.memory(self.accesses[site].class).sequences.is_empty() || self.publishes(site)
    }

    /// Notes an atomic that may acquire or release. Its lanes have taken their turns in order.
    #[inline(never)]
    fn synchronize(&mut self, call: &Call) {
        let (class, operation) = (self.accesses[call.site].class, self.accesses[call.site].operation);
        let role = if operation.writes() { self.atomic_role(class) } else { Role::Read };
        for lane in lanes(call.reaching()) {
            // The atomic itself is ordered after what it acquires, and is part of what it releases.
            if operation != Operation::AtomicStore {
                self.acquire(call, lane);
            }
            let touch = self.touch(call, class, role);
            self.memory(class).shadow.touch(call.address(lane), [lane], touch);
            self.examine_suspects(call, class);
            if operation.writes() {
                self.release(call, lane);
            }
        }
        self.is_idle = false;
        self.check_limits();
    }

    fn acquire(&mut self, call: &Call, lane: usize) {
        let access = &self.accesses[call.site];
        // No program can rely on what it does not look at. To count it would only hide races that another order shows.
        if !access.is_observed && access.semantics.acquire == [Scope::Invocation; _] {
            return;
        }
        let memory =
            if access.class == Class::Workgroup { &mut self.workgroup_memory } else { &mut self.device_memory };
        let Some(offers) = memory.sequences.read(call.address(lane), &self.order) else { return };
        let is_glsl = self.order.model == Model::Glsl;
        let scopes = if is_glsl { [Scope::Device; _] } else { access.semantics.acquire };
        // In GLSL's model it is enough to follow the atomic, which other lanes do if they are told its result.
        let tells_others = is_glsl && self.launch.as_ref().is_some_and(|it| it.program.subgroup_operations);
        let told = if tells_others { self.order.subgroup_size() } else { 1 };
        let first = (call.subgroup * LANES + lane) / told * told;
        for invocation in first..first + told {
            for ((class, offer), scope) in self.order.classes.iter_mut().zip(offers).zip(scopes) {
                class.receive(invocation, offer, scope);
            }
        }
    }

    fn release(&mut self, call: &Call, lane: usize) {
        let (access, invocation) = (&self.accesses[call.site], call.subgroup * LANES + lane);
        let publishes = self.publishes(call.site);
        let memory =
            if access.class == Class::Workgroup { &mut self.workgroup_memory } else { &mut self.device_memory };
        if access.semantics.release != [Scope::Invocation; _] {
            let now = self.order.tick();
            for (class, scope) in self.order.classes.iter_mut().zip(access.semantics.release) {
                class.release(invocation, scope, now);
            }
        }
        memory.sequences.write(call.address(lane), access, invocation, publishes, &self.order);
    }

    #[inline(never)]
    fn examine_suspects(&mut self, call: &Call, class: Class) {
        for Suspect { earlier, later } in self.memory(class).shadow.take_suspects() {
            let pair = [earlier.site(), later.site()];
            if self.reported.contains(&pair) {
                continue;
            }
            let side = |record: Record| Side {
                record,
                access: &self.accesses[record.site()],
                agent: self.roster.agent(record),
            };
            let (earlier, later) = (side(earlier), side(later));
            // A cancelled routine leaves out barriers.
            if let Some(cause) = judge(earlier, later, &self.order).filter(|_| !self.cancellation.is_requested()) {
                let position = describe_position(call, later.access.position, later.record.invocation() % LANES);
                report::race(earlier, later, &position, cause);
                self.reported.insert(pair);
            }
        }
    }
}

fn describe_position(call: &Call, position: Position, lane: usize) -> String {
    match position {
        Position::Offset => format!("offset {}, size {}", call.rows[0][lane], call.size),
        Position::Address => format!("address {:#x}, size {}", call.address(lane), call.size),
        Position::Texel(0) => "a texel".into(),
        Position::Texel(1) => format!("texel {}", call.rows[1][lane]),
        Position::Texel(count) => {
            let rows = call.rows[1..].iter().take(count.into());
            format!("texel ({})", rows.map(|row| row[lane].to_string()).collect::<Vec<_>>().join(", "))
        }
    }
}
