//! `VkCommandBuffer`: its contents and its life cycle.

use swrast_render::SmallDraw;
use swrast_state::vertex::IndexBuffer;

use super::arena::Arena;
use super::bake::{Graphics, KnownBlenders};
use super::descriptors::Bindings;
use super::execute::Executor;
use super::feedback::FeedbackBindings;
use crate::abi::*;
use crate::device::Device;
use crate::pipeline::program::ComputeRoutine;
use crate::render_pass::instance::Instance;

pub(super) enum Command {
    /// The one command that is frequent enough to go without a closure.
    SmallDraw(SmallDraw<'static>),
    Call(&'static dyn Fn(&mut Executor) -> Result<()>),
}

/// What has been bound and set so far. Execution needs none of it.
#[derive(Default)]
pub(super) struct Recording {
    pub graphics: Graphics,
    pub graphics_bindings: Bindings,
    pub compute_bindings: Bindings,
    pub compute: Option<&'static ComputeRoutine>,
    pub index_buffer: IndexBuffer,
    pub feedback_buffers: FeedbackBindings,
    /// The view mask of the render pass instance that is being recorded, if there is one.
    pub view_mask: Option<u32>,
    /// That instance, unless it is dynamic.
    pub instance: Option<Instance<'static>>,
    /// Whether its pass outlasts it, to be resumed.
    pub pass_stays_open: bool,
    /// The first failure, which ending the command buffer reports.
    error: Option<Error>,
}

pub(crate) struct CommandBuffer {
    pub(super) device: &'static Device,
    level: vk::CommandBufferLevel,
    pub(super) commands: Vec<Command>,
    pub(super) recording: Recording,
    pub(super) blenders: KnownBlenders,
    pub(super) arena: Arena,
}

object!(CommandBuffer, vk::CommandBuffer);

// SAFETY: recording is externally synchronised, and execution only reads the commands. The addresses in them are the
// application's memory, whose use it synchronises.
unsafe impl Send for CommandBuffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for CommandBuffer {}

impl CommandBuffer {
    pub(super) fn new(device: &'static Device, level: vk::CommandBufferLevel) -> Self {
        let (recording, blenders, arena) = Default::default();
        Self { device, level, commands: Vec::new(), recording, blenders, arena }
    }

    pub(super) fn reset(&mut self, release_memory: bool) {
        if release_memory {
            *self = Self::new(self.device, self.level);
            return;
        }
        self.commands.clear();
        self.recording = Recording::default();
        // SAFETY: the commands and the recording state were all that referred to the arena.
        unsafe { self.arena.reset() };
    }

    #[inline]
    pub(super) fn push(&mut self, command: Command) {
        if self.commands.len() == self.commands.capacity() {
            self.arena.ensure_room(2 * size_of_val(&*self.commands));
        }
        self.commands.push(command);
    }

    /// Records a command that needs the state of the execution.
    pub(super) fn record(&mut self, command: impl Fn(&mut Executor) -> Result<()> + Copy + 'static) {
        self.push(Command::Call(self.arena.value(command)));
    }

    /// Records a command that needs nothing and cannot fail.
    pub(super) fn run(&mut self, command: impl Fn() + Copy + 'static) {
        self.record(move |_| {
            command();
            Ok(())
        });
    }

    /// A copy of an array that recorded commands may refer to.
    pub(super) fn keep<T: Copy>(&self, items: &[T]) -> &'static [T] {
        self.arena.copy(items)
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.recording.error.get_or_insert(error);
    }
}

pub(crate) unsafe fn vk_begin_command_buffer(cb: &mut CommandBuffer, info: &vk::CommandBufferBeginInfo) -> Result<()> {
    cb.reset(false);
    if cb.level == vk::CommandBufferLevel::SECONDARY
        && info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
    {
        // SAFETY: a secondary command buffer has a valid inheritance info.
        unsafe { cb.inherit_pass(&*info.p_inheritance_info) };
    }
    Ok(())
}

pub(crate) fn vk_end_command_buffer(cb: &mut CommandBuffer) -> Result<()> {
    cb.arena.check()?;
    cb.recording.error.take().map_or(Ok(()), Err)
}

pub(crate) fn vk_reset_command_buffer(cb: &mut CommandBuffer, flags: vk::CommandBufferResetFlags) -> Result<()> {
    cb.reset(flags.contains(vk::CommandBufferResetFlags::RELEASE_RESOURCES));
    Ok(())
}

pub(crate) unsafe fn vk_cmd_execute_commands(cb: &mut CommandBuffer, secondaries: &[vk::CommandBuffer]) {
    for &secondary in secondaries {
        // SAFETY: the secondary stays executable for as long as this command buffer does.
        let secondary = unsafe { CommandBuffer::get(secondary) };
        cb.record(move |executor| executor.run(secondary));
    }
}

/// There is one physical device, so the only valid mask is the initial one.
pub(crate) fn vk_cmd_set_device_mask(_: &mut CommandBuffer, _: u32) {}
