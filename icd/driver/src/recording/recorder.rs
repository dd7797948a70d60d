//! What commands are recorded into.

use std::rc::Rc;

use swrast_state::vertex::{IndexBuffer, MAX_FEEDBACK_BUFFERS};

use super::bake::{Baker, DrawState, Graphics, KnownBlenders};
use super::bindings::Bindings;
use crate::abi::*;
use crate::device::Device;
use crate::execution::{Arena, Command, Executor};
use crate::object::pattern::Discard;
use crate::object::pipeline::program::ComputeRoutine;
use crate::object::pipeline::ray_tracing::RayPipeline;
use crate::object::render_pass::instance::Instance;
use crate::physical_device::properties::shaders::RAY_STAGES;

/// What has been bound and set so far. Only generated commands need it when they run.
#[derive(Clone, Default)]
pub(super) struct Recording<'a> {
    pub graphics: Graphics<'a>,
    pub graphics_bindings: Bindings<'a>,
    pub compute_bindings: Bindings<'a>,
    pub compute: Option<&'a ComputeRoutine>,
    pub ray_bindings: Bindings<'a>,
    pub rays: Option<&'a RayPipeline>,
    /// The addresses from the binding of each descriptor buffer to its end.
    pub descriptor_buffers: Vec<std::ops::Range<u64>>,
    pub index_buffer: IndexBuffer,
    /// The address and size of each bound buffer.
    pub feedback_buffers: [(usize, u64); MAX_FEEDBACK_BUFFERS],
    /// The view mask of the render pass instance that is being recorded, if there is one.
    pub view_mask: Option<u32>,
    /// That instance, unless it is dynamic.
    pub instance: Option<Instance<'a>>,
    /// Whether its pass outlasts it, to be resumed.
    pub pass_stays_open: bool,
    /// What a dynamic one leaves undefined when it ends, if that gets the pattern.
    pub discards: &'a [Discard],
    /// The first failure, which ending the command buffer reports.
    error: Option<Error>,
}

impl<'a> Recording<'a> {
    fn new(device: &Device) -> Self {
        let mut recording = Self::default();
        for bindings in recording.bindings(vk::ShaderStageFlags::ALL) {
            bindings.change().catalogue = device.state.catalogue.get().map_or(0, |catalogue| catalogue.address());
            bindings.change().timing = device.state.clock.address();
            bindings.change().checks = swrast_checks::hooks(&device.state.races);
            bindings.change().cancellation = std::ptr::from_ref(&device.state.cancellation) as u64;
        }
        recording
    }

    /// The bind points that any of these stages belongs to.
    pub fn bindings(&mut self, stages: vk::ShaderStageFlags) -> impl Iterator<Item = &mut Bindings<'a>> {
        let graphics = stages.intersects(GRAPHICS_STAGES).then_some(&mut self.graphics_bindings);
        let compute = stages.contains(vk::ShaderStageFlags::COMPUTE).then_some(&mut self.compute_bindings);
        graphics.into_iter().chain(compute).chain(stages.intersects(RAY_STAGES).then_some(&mut self.ray_bindings))
    }
}

/// The stages of the graphics bind point. `ALL_GRAPHICS` leaves out those of extensions.
pub(super) const GRAPHICS_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::ALL_GRAPHICS.as_raw()
        | vk::ShaderStageFlags::TASK_EXT.as_raw()
        | vk::ShaderStageFlags::MESH_EXT.as_raw(),
);

/// The contents of a command buffer. [The module](super#lifetimes) explains `'a`.
pub(crate) struct Recorder<'a> {
    pub(super) device: &'a Device,
    pub(super) arena: &'a Arena,
    pub(super) commands: Vec<Command<'a>>,
    pub(super) recording: Recording<'a>,
    blenders: KnownBlenders<'a>,
    /// The states that generated commands start from. The arena cannot hold them, since it drops nothing.
    snapshots: Vec<Rc<Recording<'a>>>,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(device: &'a Device, arena: &'a Arena) -> Self {
        Self::starting_with(device, arena, Recording::new(device))
    }

    /// A recorder that goes on from a [snapshot](Self::snapshot) of another.
    pub(super) fn resume(device: &'a Device, arena: &'a Arena, snapshot: &Recording<'a>) -> Self {
        Self::starting_with(device, arena, Recording { error: None, ..snapshot.clone() })
    }

    fn starting_with(device: &'a Device, arena: &'a Arena, recording: Recording<'a>) -> Self {
        let blenders = KnownBlenders::default();
        Self { device, arena, commands: Vec::new(), recording, blenders, snapshots: Vec::new() }
    }

    /// A copy of what is bound and set now, which recorded commands may refer to.
    pub(super) fn snapshot(&mut self) -> &'a Recording<'a> {
        self.arena.ensure_room(2 * size_of::<Recording>());
        let snapshot = Rc::new(self.recording.clone());
        // SAFETY: it stays in its place, unchanged, until `clear` forgets it together with the commands.
        let reference = unsafe { &*Rc::as_ptr(&snapshot) };
        self.snapshots.push(snapshot);
        reference
    }

    /// Forgets all that refers to the arena's values or to the application's objects, and keeps the memory.
    pub(super) fn clear(&mut self) {
        self.commands.clear();
        self.snapshots.clear();
        self.recording = Recording::new(self.device);
    }

    /// Gives the first failure of the recording.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.arena.check()?;
        self.recording.error.take().map_or(Ok(()), Err)
    }

    /// The state for a draw that is recorded now. `None` if a shader is missing or could not be compiled.
    #[inline]
    pub(super) fn draw_state(&mut self) -> Option<DrawState<'a>> {
        if self.recording.graphics.needs_baking()
            && let Err(error) = self.bake()
        {
            self.fail(error);
            return None;
        }
        let resources = self.recording.graphics_bindings.resources(self.arena);
        self.recording.graphics.draw_state(resources)
    }

    fn bake(&mut self) -> Result<()> {
        let Recording { graphics, graphics_bindings, .. } = &mut self.recording;
        if graphics_bindings.has_checks() {
            graphics_bindings.change().checks.used_outputs = graphics.used_outputs();
        }
        let baker = Baker { graphics, device: self.device, arena: self.arena, blenders: &mut self.blenders };
        baker.bake(graphics_bindings.pipeline_name)
    }

    #[inline]
    pub(super) fn push(&mut self, command: Command<'a>) {
        // The list doubles when it is full, and the application decides how often.
        if self.commands.len() == self.commands.capacity() {
            self.arena.ensure_room(2 * size_of_val(&*self.commands));
        }
        self.commands.push(command);
    }

    /// Records a command that needs the state of the execution.
    pub(super) fn record(&mut self, command: impl Fn(&mut Executor<'a>) -> Result<()> + Copy + 'a) {
        self.push(Command::Call(self.arena.value(command)));
    }

    /// Records a command that needs nothing and cannot fail.
    pub(super) fn run(&mut self, command: impl Fn() + Copy + 'a) {
        self.record(move |_| {
            command();
            Ok(())
        });
    }

    /// A copy of an array that recorded commands may refer to.
    pub(super) fn keep<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.copy(items)
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.recording.error.get_or_insert(error);
    }
}
