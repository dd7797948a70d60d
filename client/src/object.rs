//! Shared ownership of Vulkan handles.

use std::any::Any;
use std::sync::Arc;

use anyhow::{Context, Result};
use ash::vk;

use crate::Gpu;

/// A reference that keeps some object alive.
pub(crate) type Keep = Arc<dyn Any + Send + Sync>;

/// A handle that a device destroys.
pub trait Destroy: Copy + Send + Sync + 'static {
    /// Destroys the object.
    ///
    /// # Safety
    /// It belongs to `device`, and nothing uses it now or later.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroyed_by {
    ($($handle:ident => $function:ident,)*) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise.
                unsafe { device.$function(self, None) }
            }
        }
    )*};
}

destroyed_by! {
    Buffer => destroy_buffer,
    BufferView => destroy_buffer_view,
    CommandPool => destroy_command_pool,
    DescriptorPool => destroy_descriptor_pool,
    DescriptorSetLayout => destroy_descriptor_set_layout,
    DeviceMemory => free_memory,
    Event => destroy_event,
    Fence => destroy_fence,
    Framebuffer => destroy_framebuffer,
    Image => destroy_image,
    ImageView => destroy_image_view,
    Pipeline => destroy_pipeline,
    PipelineCache => destroy_pipeline_cache,
    PipelineLayout => destroy_pipeline_layout,
    QueryPool => destroy_query_pool,
    RenderPass => destroy_render_pass,
    Sampler => destroy_sampler,
    Semaphore => destroy_semaphore,
    ShaderModule => destroy_shader_module,
}

struct Owner<H: Destroy> {
    handle: H,
    _parents: Vec<Keep>,
    gpu: Gpu,
}

impl<H: Destroy> Drop for Owner<H> {
    fn drop(&mut self) {
        // SAFETY: commands and dependent objects hold references to this owner, so none is left.
        unsafe { self.handle.destroy(self.gpu.device()) }
    }
}

/// A Vulkan object that is destroyed with its last clone.
#[derive(Clone)]
pub struct Object<H: Destroy>(Arc<Owner<H>>);

impl<H: Destroy> Object<H> {
    /// The raw handle.
    pub fn handle(&self) -> H {
        self.0.handle
    }

    /// The device that the object belongs to.
    pub fn gpu(&self) -> &Gpu {
        &self.0.gpu
    }

    pub(crate) fn keep(&self) -> Keep {
        self.0.clone()
    }
}

impl Gpu {
    /// Takes over a handle made with raw calls.
    ///
    /// # Safety
    /// It belongs to this device, and nothing else destroys it or uses it after the last clone is dropped.
    pub unsafe fn own<H: Destroy>(&self, handle: H) -> Object<H> {
        // SAFETY: the caller's promise.
        unsafe { self.own_with(handle, Vec::new()) }
    }

    /// As [`Gpu::own`], with the same requirements, for an object that needs `parents`.
    pub(crate) unsafe fn own_with<H: Destroy>(&self, handle: H, parents: Vec<Keep>) -> Object<H> {
        Object(Arc::new(Owner { handle, _parents: parents, gpu: self.clone() }))
    }

    /// Allocates coherent host-visible memory.
    pub fn allocate(&self, requirements: vk::MemoryRequirements) -> Result<Object<vk::DeviceMemory>> {
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let (index, _) = (0..)
            .zip(self.memory_types())
            .find(|(index, kind)| {
                requirements.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(wanted)
            })
            .context("no coherent host-visible memory type")?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info = vk::MemoryAllocateInfo::default().allocation_size(requirements.size).memory_type_index(index);
        if self.has_device_addresses() {
            info = info.push_next(&mut flags);
        }
        // SAFETY: the memory is new and belongs to this device.
        Ok(unsafe { self.own(self.device().allocate_memory(&info, None).context("vkAllocateMemory")?) })
    }
}
