//! Mesh draws, for a device that was opened with [`Options::mesh_shaders`].
//!
//! A [`Graphics`](crate::Graphics) pipeline takes task and mesh shaders like any others. They need SPIR-V 1.4.

use ash::{ext, vk};

use crate::{Buffer, Options, Recorder};

const STRIDE: u32 = size_of::<vk::DrawMeshTasksIndirectCommandEXT>() as u32;

impl Options {
    /// Enables task and mesh shaders.
    pub fn mesh_shaders(self) -> Self {
        self.extension(ext::mesh_shader::NAME).features::<vk::PhysicalDeviceMeshShaderFeaturesEXT>()
    }
}

impl Recorder {
    fn mesh_command(&mut self, record: impl FnOnce(ext::mesh_shader::Device, vk::CommandBuffer)) -> &mut Self {
        let extension = ext::mesh_shader::Device::new(self.gpu().instance(), self.gpu().device());
        self.raw(|_, handle| record(extension, handle))
    }

    /// Draws workgroups of the task shader, or of the mesh shader if there is none.
    pub fn draw_mesh_tasks(&mut self, [x, y, z]: [u32; 3]) -> &mut Self {
        // SAFETY: the command buffer is being recorded.
        self.mesh_command(|extension, handle| unsafe { extension.cmd_draw_mesh_tasks(handle, x, y, z) })
    }

    /// Runs the first `count` tightly packed mesh draws of `buffer`.
    pub fn draw_mesh_tasks_indirect(&mut self, buffer: &Buffer, count: u32) -> &mut Self {
        // SAFETY: the command buffer is being recorded, and keeps the buffer alive.
        self.keep(&buffer.object).mesh_command(|extension, handle| unsafe {
            extension.cmd_draw_mesh_tasks_indirect(handle, buffer.handle(), 0, count, STRIDE);
        })
    }

    /// The same, for as many as the first word of `count` says, up to `most`.
    pub fn draw_mesh_tasks_indirect_count(&mut self, buffer: &Buffer, count: &Buffer, most: u32) -> &mut Self {
        // SAFETY: the command buffer is being recorded, and keeps both buffers alive.
        self.keep(&buffer.object).keep(&count.object).mesh_command(|extension, handle| unsafe {
            extension.cmd_draw_mesh_tasks_indirect_count(handle, buffer.handle(), 0, count.handle(), 0, most, STRIDE);
        })
    }
}
