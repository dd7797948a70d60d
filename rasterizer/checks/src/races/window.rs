//! All that is known of the accesses since the last pipeline barrier, and the limits on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use swrast_ir::LANES;
use swrast_settings::finding::Check;
use swrast_state::cancellation::Cancellation;
use swrast_state::compute::Dispatch;
use swrast_state::descriptor::Resources;
use swrast_state::races::{Access, Barrier, Class, PerClass, Program, Scope, Watched};
use swrast_state::shader::Stage;

use super::deferred::DeferredLoad;
use super::order::{Order, SUBGROUPS};
use super::ranges::Written;
use super::record::{Epoch, LAST_EPOCH, MAX_SITES, Record};
use super::report;
use super::roster::{Launch, Roster};
use super::rounds::Round;
use super::sequences::Sequences;
use super::shadow::Shadow;
use super::tables::{self, Numbered};
use crate::{Row, findings};

/// The most memory that a window takes.
pub(super) const MAX_BYTES: usize = if cfg!(test) { 2 << 20 } else { 2 << 30 };

/// What is kept of workgroup memory, or of device memory.
#[derive(Default)]
pub(super) struct Memory {
    pub shadow: Shadow,
    pub sequences: Sequences,
}

/// What the accesses to a class have in common, as far as they have been met.
#[derive(Clone, Copy, Default)]
pub(super) struct Habits {
    /// Whether there is one that a barrier of the workgroup does not order.
    pub has_private: bool,
    /// Whether there is an atomic whose scope leaves out some who share the memory.
    pub has_narrow_atomics: bool,
}

#[derive(Default)]
pub(super) struct Window {
    /// Whether a limit has been met.
    pub is_stopped: bool,
    pub order: Order,
    pub workgroup_memory: Memory,
    pub device_memory: Memory,
    pub habits: PerClass<Habits>,
    pub accesses: Numbered<Access>,
    barriers: Numbered<Barrier>,
    /// The pairs of accesses that need no further judging, since they have been reported.
    pub reported: rustc_hash::FxHashSet<[usize; 2]>,
    pub roster: Roster,
    written: Written,
    /// The bytes that the shadow of device memory may reach before the limit is looked at again.
    pub room: usize,

    /// The number of the running command, and its grid if it is a dispatch.
    command: u64,
    dispatch: Dispatch,
    pub cancellation: Cancellation,
    /// The command's shaders that have started, with the addresses of their descriptions.
    launches: Vec<(u64, Arc<Launch>)>,
    /// That of the running workgroup.
    pub launch: Option<Arc<Launch>>,
    /// The lanes that each of its subgroups has.
    present: Vec<u32>,
    round: Round,
    /// Whether it has made no access yet.
    pub is_idle: bool,
    /// Its loads that the shadow has not seen.
    pub deferred: Vec<DeferredLoad>,
    /// The epoch of the last store or atomic in workgroup memory.
    pub last_local_write: Epoch,
}

impl Window {
    pub fn begin_command(&mut self, dispatch: Dispatch, cancellation: &Cancellation) {
        (self.command, self.dispatch, self.cancellation) = (self.command + 1, dispatch, cancellation.clone());
        self.present.resize(SUBGROUPS, 0);
    }

    pub fn end_command(&mut self) {
        if !self.is_stopped {
            self.end_round();
        }
        self.launches.clear();
        self.launch = None;
        self.workgroup_memory = Memory::default();
    }

    /// Notes that a subgroup starts. A compute shader says so only for the first of each workgroup, and has no `names`.
    /// For the first workgroup of a dispatch, gives the loads that are to be watched.
    ///
    /// # Safety
    /// `table` is the address of a [`Program`] in the running routine, whose descriptors are valid in `resources`.
    pub unsafe fn begin_subgroup(
        &mut self,
        table: u64,
        resources: &Resources,
        subgroup: usize,
        mask: u32,
        names: [Row; 2],
    ) -> Option<Watched> {
        let mut watched = None;
        if subgroup == 0 {
            self.end_round();
            let known = self.launches.iter().position(|&(address, _)| address == table);
            let index = known.unwrap_or_else(|| {
                // SAFETY: the caller vouches for the table and the descriptors.
                watched = unsafe { self.add_launch(table, resources) };
                self.launches.len() - 1
            });
            self.begin_workgroup(index);
        }
        if let Some(stage) = self.launch.as_ref().map(|it| it.program.stage).filter(|&it| it != Stage::Compute) {
            self.roster.name(stage, subgroup, names);
            self.present[subgroup] = mask;
        }
        self.check_limits();
        watched
    }

    /// # Safety
    /// As for [`Window::begin_subgroup`].
    #[cold]
    unsafe fn add_launch(&mut self, table: u64, resources: &Resources) -> Option<Watched> {
        // SAFETY: the caller vouches for the table, and the name is in the arena of the running command buffer.
        let (program, name): (Program, _) =
            unsafe { (tables::read(table), findings::text(resources.checks.pipeline_name)) };
        let watched = (program.stage == Stage::Compute).then(|| {
            let invocations = program.workgroup_size.iter().product::<u32>() as usize;
            for (subgroup, present) in self.present.iter_mut().enumerate() {
                *present = (1 << invocations.saturating_sub(subgroup * LANES).min(LANES)) - 1;
            }
            // SAFETY: the caller vouches for the descriptors.
            unsafe { self.written.add(&program, resources) }
        });
        let pipeline = findings::describe_pipeline(name);
        self.launches
            .push((table, Arc::new(Launch { program, command: self.command, dispatch: self.dispatch, pipeline })));
        watched
    }

    fn begin_workgroup(&mut self, launch: usize) {
        let launch = &self.launches[launch].1;
        if std::mem::replace(&mut self.is_idle, true) {
            self.roster.drop_last();
        }
        self.order.model = launch.program.model;
        self.order.set_subgroup_size(launch.program.subgroup_size.get() as usize);
        self.order.begin(self.roster.next());
        self.roster.add(launch, self.order.start());
        self.workgroup_memory.sequences.clear();
        self.deferred.clear();
        if !self.launch.as_ref().is_some_and(|running| Arc::ptr_eq(running, launch)) {
            self.launch = Some(launch.clone());
        }
    }

    /// The number of the access that a table describes, unless there are too many.
    ///
    /// # Safety
    /// `table` is the address of an [`Access`] in the running routine.
    #[cold]
    pub unsafe fn number_access(&mut self, table: u64) -> Option<usize> {
        // SAFETY: the caller vouches for the table.
        let site = unsafe { self.accesses.number(table) };
        if site >= MAX_SITES {
            self.stop(format_args!("more than {MAX_SITES} instructions access shared memory"));
            return None;
        }
        let access = &self.accesses[site];
        let is_local = access.class == Class::Workgroup;
        let sharers = if is_local { Scope::Workgroup } else { Scope::Device };
        // Buffers and images may be the same memory.
        let classes = if is_local { &mut self.habits[..1] } else { &mut self.habits[1..] };
        for habits in classes {
            habits.has_private |= access.coherence < Scope::Workgroup;
            habits.has_narrow_atomics |= access.operation.is_atomic() && access.atomicity < sharers;
        }
        Some(site)
    }

    /// Notes that the lanes in `mask` have passed a barrier. `wide_mask` counts only in a subgroup of several parts.
    ///
    /// # Safety
    /// `table` is the address of a [`Barrier`] in the running routine.
    #[inline]
    pub unsafe fn pass_barrier(&mut self, table: u64, subgroup: usize, mask: u32, wide_mask: u64) {
        // SAFETY: the caller vouches for the table.
        let number = self.barriers.recent(table).unwrap_or_else(|| unsafe { self.barriers.number(table) });
        let Barrier { execution, semantics, .. } = self.barriers[number];
        // A barrier of the workgroup is also one of each subgroup, which matters if its memory scope is no wider.
        let is_for_subgroup = execution == Scope::Subgroup
            || semantics.release.contains(&Scope::Subgroup)
            || semantics.acquire.contains(&Scope::Subgroup);
        if !self.deferred.is_empty() {
            let local = Class::Workgroup as usize;
            let orders_all = execution.min(semantics.release[local]).min(semantics.acquire[local]) >= Scope::Workgroup;
            if orders_all && self.round.ends_before(subgroup) {
                self.deferred.clear();
            } else if !orders_all || is_for_subgroup {
                self.note_deferred_loads();
                if self.is_stopped {
                    return;
                }
            }
        }
        if execution >= Scope::Workgroup {
            if self.round.ends_before(subgroup) {
                self.end_round();
                self.order.workgroup_barrier(semantics);
            }
            self.round.leave(number, subgroup, mask);
        }
        if execution == Scope::Invocation {
            self.order.memory_barrier(subgroup, mask, semantics);
        } else if is_for_subgroup {
            let parts = self.order.subgroup_size() / LANES;
            let (whole, mask) = (subgroup / parts, if parts == 1 { mask.into() } else { wide_mask });
            let present =
                self.present[whole * parts..][..parts].iter().rfold(0, |all, &it| all << LANES | u64::from(it));
            // Each part that has an active lane calls, with no access in between.
            if mask.trailing_zeros() as usize / LANES == subgroup % parts {
                self.order.subgroup_barrier(whole, mask, mask == present, semantics);
            }
        }
        if self.order.now >= LAST_EPOCH {
            self.check_limits();
        }
    }

    /// Reports the last barrier if only part of the workgroup has reached it. Patches that run together may differ.
    fn end_round(&mut self) {
        let Some(Launch { program, .. }) = self.launch.as_deref() else { return };
        let invocations = program.workgroup_size.iter().product();
        let Some((crowd, other)) = self.round.end(invocations) else { return };
        let is_new = self.reported.insert([MAX_SITES + crowd.barrier, other.map_or(usize::MAX, |it| it.barrier)]);
        // A cancelled routine stops wherever it is.
        if is_new && program.stage.has_workgroups() && !self.cancellation.is_requested() {
            let agent = self.roster.agent(Record::new(self.order.now, crowd.invocation, 0));
            let other = other.map(|other| &self.barriers[other.barrier].place);
            report::divergent_barrier(&self.barriers[crowd.barrier].place, agent, [crowd.count, invocations], other);
        }
    }

    /// Stops checking if the window has outgrown a limit.
    pub fn check_limits(&mut self) {
        let (local, device) = (&self.workgroup_memory, &self.device_memory);
        let others = local.shadow.bytes() + local.sequences.bytes() + device.sequences.bytes() + self.roster.bytes();
        self.room = MAX_BYTES.saturating_sub(others);
        if device.shadow.bytes() >= self.room {
            self.stop(format_args!("the record of accesses has reached {} MiB", MAX_BYTES >> 20));
        } else if self.order.now >= LAST_EPOCH {
            self.stop(format_args!("shaders have passed {LAST_EPOCH} barriers"));
        }
    }

    /// Frees everything, and ignores what comes until the next window.
    #[cold]
    fn stop(&mut self, reason: std::fmt::Arguments) {
        static HAS_SAID: AtomicBool = AtomicBool::new(false);
        if !HAS_SAID.swap(true, Ordering::Relaxed) {
            let pipeline = self.launch.as_ref().map_or("", |launch| &launch.pipeline);
            findings::stopped_checking(
                Check::Races,
                format_args!("{reason}, in {pipeline}; it goes on after the next pipeline barrier"),
            );
        }
        *self = Self { is_stopped: true, ..Self::default() };
    }
}
