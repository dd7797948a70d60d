//! Command buffers and their submission.

use anyhow::{Context, Result};
use ash::vk;

use crate::object::Keep;
use crate::{Gpu, Object, Pass, Recorder};

/// A recorded command buffer, which keeps alive all that it uses.
pub struct Commands {
    pool: Object<vk::CommandPool>,
    handle: vk::CommandBuffer,
    fence: Object<vk::Fence>,
    objects: Vec<Keep>,
}

/// A submission that may still be running. Dropping it waits.
pub struct Pending<'a>(&'a mut Commands);

impl Gpu {
    /// Records commands, submits them and waits until the host can see what they wrote.
    pub fn run(&self, record: impl FnOnce(&mut Recorder) -> &mut Recorder) -> Result<()> {
        self.record(record)?.run()
    }

    /// Records a primary command buffer that ends with a full barrier.
    pub fn record(&self, record: impl FnOnce(&mut Recorder) -> &mut Recorder) -> Result<Commands> {
        let mut commands = Commands::allocate(self, vk::CommandBufferLevel::PRIMARY)?;
        commands.record(record)?;
        Ok(commands)
    }

    /// Records a secondary command buffer, for use outside a pass or `within` a subpass of a render pass object.
    pub fn record_secondary(
        &self,
        within: Option<(&Pass, u32)>,
        record: impl FnOnce(&mut Recorder) -> &mut Recorder,
    ) -> Result<Commands> {
        let mut inheritance = vk::CommandBufferInheritanceInfo::default();
        let mut flags = vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
        if let Some((pass, subpass)) = within {
            inheritance = inheritance.render_pass(pass.handle()).subpass(subpass);
            flags |= vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
        }
        let mut commands = Commands::allocate(self, vk::CommandBufferLevel::SECONDARY)?;
        commands.record_with(
            &vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inheritance),
            |cmd| {
                if let Some((pass, _)) = within {
                    cmd.cover(pass.area());
                }
                record(cmd)
            },
        )?;
        Ok(commands)
    }
}

impl Commands {
    fn allocate(gpu: &Gpu, level: vk::CommandBufferLevel) -> Result<Self> {
        let device = gpu.device();
        let pool_info = vk::CommandPoolCreateInfo::default()
            .queue_family_index(gpu.queue_family())
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        // SAFETY: the pool is new, and frees its command buffer.
        let (pool, handles) = unsafe {
            let pool = gpu.own(device.create_command_pool(&pool_info, None)?);
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool.handle())
                .level(level)
                .command_buffer_count(1);
            (pool, device.allocate_command_buffers(&info)?)
        };
        Ok(Self { pool, handle: handles[0], fence: gpu.fence(false)?, objects: Vec::new() })
    }

    fn record_with(
        &mut self,
        info: &vk::CommandBufferBeginInfo<'_>,
        record: impl FnOnce(&mut Recorder) -> &mut Recorder,
    ) -> Result<()> {
        let gpu = self.pool.gpu();
        // SAFETY: a pending submission borrows the command buffer, so there is none.
        unsafe { gpu.device().begin_command_buffer(self.handle, info) }?;
        let mut recorder = Recorder::new(gpu, self.handle);
        record(&mut recorder);
        self.objects = recorder.into_objects();
        // SAFETY: the command buffer is being recorded.
        unsafe { gpu.device().end_command_buffer(self.handle) }.context("vkEndCommandBuffer")?;
        gpu.check()
    }

    /// The raw handle.
    pub fn handle(&self) -> vk::CommandBuffer {
        self.handle
    }

    /// Replaces the commands of a primary command buffer.
    pub fn record(&mut self, record: impl FnOnce(&mut Recorder) -> &mut Recorder) -> Result<()> {
        self.record_with(&vk::CommandBufferBeginInfo::default(), |cmd| record(cmd).barrier())
    }

    /// Submits the commands and waits for them.
    pub fn run(&mut self) -> Result<()> {
        self.submit(&[], &[])?.wait()
    }

    /// Submits the commands between semaphore operations. The values matter only for timeline semaphores.
    pub fn submit<'a>(
        &'a mut self,
        waits: &[(&'a Object<vk::Semaphore>, u64)],
        signals: &[(&'a Object<vk::Semaphore>, u64)],
    ) -> Result<Pending<'a>> {
        let split = |operations: &[(&Object<vk::Semaphore>, u64)]| -> (Vec<_>, Vec<_>) {
            operations.iter().map(|&(semaphore, value)| (semaphore.handle(), value)).unzip()
        };
        let ((waits, wait_values), (signals, signal_values)) = (split(waits), split(signals));
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_values);
        let mut info = vk::SubmitInfo::default()
            .command_buffers(std::slice::from_ref(&self.handle))
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .signal_semaphores(&signals);
        if !(waits.is_empty() && signals.is_empty()) {
            info = info.push_next(&mut values);
        }
        let gpu = self.pool.gpu();
        // SAFETY: the last submission has finished, and the `Pending` borrows all that this one uses.
        unsafe {
            gpu.device().reset_fences(&[self.fence.handle()])?;
            gpu.device().queue_submit(*gpu.queue(), &[info], self.fence.handle()).context("vkQueueSubmit")?;
        }
        Ok(Pending(self))
    }
}

impl Recorder {
    /// Runs a secondary command buffer.
    pub fn execute(&mut self, secondary: &Commands) -> &mut Self {
        self.execute_handle(secondary.handle, &secondary.pool, &secondary.objects)
    }
}

impl Pending<'_> {
    /// The fence that the submission signals.
    pub fn fence(&self) -> &Object<vk::Fence> {
        &self.0.fence
    }

    /// Waits for the submission.
    pub fn wait(self) -> Result<()> {
        let this = std::mem::ManuallyDrop::new(self);
        this.fence().wait(u64::MAX)?;
        this.fence().gpu().check()
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        // Only a lost device fails here, and then nothing is running any more.
        let _ = self.fence().wait(u64::MAX);
    }
}
