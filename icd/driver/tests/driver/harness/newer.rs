//! Reaches what the client does not wrap, and what is newer than ash's header.

use std::ffi::{CStr, c_void};

use super::*;

/// A structure that has a type and a chain, with `fields` after them.
#[repr(C)]
pub struct Tagged<T> {
    tag: i32,
    pub next: *const c_void,
    pub fields: T,
}

impl<T> Tagged<T> {
    pub fn new(tag: i32, fields: T) -> Self {
        Self { tag, next: std::ptr::null(), fields }
    }

    pub fn address(&self) -> *const c_void {
        std::ptr::from_ref(self).cast()
    }
}

/// The feature structure with this tag, which has at most two features.
#[repr(transparent)]
pub struct NewerFeatures<const TAG: i32>(Tagged<[vk::Bool32; 2]>);

impl<const TAG: i32> Default for NewerFeatures<TAG> {
    fn default() -> Self {
        Self(Tagged::new(TAG, [vk::FALSE; 2]))
    }
}

// SAFETY: it starts with its type and its chain, and is as long as any structure that it stands for.
unsafe impl<const TAG: i32> vk::ExtendsPhysicalDeviceFeatures2 for NewerFeatures<TAG> {}

/// A device with `VK_KHR_maintenance5` and these extensions. Old validation layers know none of them.
pub fn newer_options(extensions: &[&'static CStr]) -> Options {
    let options = options().validation(false).extension(vk::KHR_MAINTENANCE5_NAME);
    extensions.iter().copied().fold(options.features::<vk::PhysicalDeviceMaintenance5FeaturesKHR>(), Options::extension)
}

/// A command of the device.
///
/// # Safety
/// `F` is its type.
pub unsafe fn device_function<F>(gpu: &Gpu, name: &CStr) -> F {
    // SAFETY: the device is alive, and the pointer is to a function of that type.
    unsafe {
        let function = gpu.instance().get_device_proc_addr(gpu.device().handle(), name.as_ptr());
        std::mem::transmute_copy(&function.unwrap_or_else(|| panic!("the device has no {name:?}")))
    }
}

/// How to create a compute pipeline.
#[derive(Clone, Copy, Default)]
pub struct ComputeInfo<'a> {
    pub stage: vk::PipelineShaderStageCreateInfo<'a>,
    pub layout: vk::PipelineLayout,
    pub flags: vk::PipelineCreateFlags2KHR,
    pub cache: vk::PipelineCache,
}

impl ComputeInfo<'_> {
    /// # Safety
    /// The objects that it names are alive, and the stage's chain is valid.
    pub unsafe fn create(self, gpu: &Gpu) -> Result<Object<vk::Pipeline>, vk::Result> {
        let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(self.flags);
        let stage = self.stage.stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout).push_next(&mut flags);
        // SAFETY: the info is valid, and the pipeline is new.
        unsafe { Ok(gpu.own(gpu.device().create_compute_pipelines(self.cache, &[info], None).map_err(|it| it.1)?[0])) }
    }
}
