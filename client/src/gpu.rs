//! Opens an instance, its first physical device and its queues.

use std::ffi::CStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use ash::vk;

use crate::Driver;
use crate::validation::{self, Messages};

/// A feature struct of any type, with its `sType` set.
trait FeatureStruct {
    fn header(&mut self) -> *mut vk::BaseOutStructure<'static>;
}

impl<T: vk::ExtendsPhysicalDeviceFeatures2> FeatureStruct for T {
    fn header(&mut self) -> *mut vk::BaseOutStructure<'static> {
        std::ptr::from_mut(self).cast()
    }
}

/// How to open a [`Gpu`]. The device gets every Vulkan 1.3 feature that it offers, except for robustness and
/// partially resident buffers, which change the code of shaders that have no use for them.
pub struct Options {
    driver: Driver,
    validation: bool,
    robust: bool,
    sparse: bool,
    all_queues: bool,
    instance_extensions: Vec<&'static CStr>,
    device_extensions: Vec<&'static CStr>,
    features: Vec<Box<dyn FeatureStruct>>,
}

impl Options {
    /// No validation, no robustness, no extensions.
    pub fn new(driver: Driver) -> Self {
        Self {
            driver,
            validation: false,
            robust: false,
            sparse: false,
            all_queues: false,
            instance_extensions: Vec::new(),
            device_extensions: Vec::new(),
            features: Vec::new(),
        }
    }

    /// Runs under the validation layer. Any message fails the next submission, or panics when the device goes.
    pub fn validation(self, validation: bool) -> Self {
        Self { validation, ..self }
    }

    /// Enables `robustBufferAccess` and `robustImageAccess`.
    pub fn robust(self, robust: bool) -> Self {
        Self { robust, ..self }
    }

    /// Enables `sparseResidencyBuffer`.
    pub fn sparse(self) -> Self {
        Self { sparse: true, ..self }
    }

    /// Creates every queue of every family, for [`Gpu::on_queue`], and not only the first.
    pub fn all_queues(self) -> Self {
        Self { all_queues: true, ..self }
    }

    /// Enables an instance extension.
    pub fn instance_extension(mut self, name: &'static CStr) -> Self {
        self.instance_extensions.push(name);
        self
    }

    /// Enables a device extension.
    pub fn extension(mut self, name: &'static CStr) -> Self {
        self.device_extensions.push(name);
        self
    }

    /// Enables all that the device offers of the extension feature struct `T`.
    pub fn features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default + 'static>(mut self) -> Self {
        self.features.push(Box::new(T::default()));
        self
    }

    /// Creates the instance and the device.
    pub fn open(mut self) -> Result<Gpu> {
        let instance = Instance::new(&self)?;
        // SAFETY: the instance is alive.
        let physical_devices = unsafe { instance.raw.enumerate_physical_devices() }?;
        let physical_device = *physical_devices.first().context("the driver offers no device")?;

        let mut vulkan11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut vulkan12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut vulkan13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default();
        let optional_robustness = &raw mut vulkan13;
        let core = [vulkan11.header(), vulkan12.header(), optional_robustness.cast()];
        for header in core.into_iter().chain(self.features.iter_mut().map(|features| features.header())) {
            // SAFETY: each struct starts with `sType` and `pNext`, and outlives the chain.
            unsafe { (*header).p_next = features.p_next.cast() };
            features.p_next = header.cast();
        }
        // SAFETY: the chain is valid, and nothing else refers to its structs.
        unsafe {
            instance.raw.get_physical_device_features2(physical_device, &mut features);
            (*optional_robustness).robust_image_access &= u32::from(self.robust);
        }
        // A mesh shader's shading rate may be enabled only with the primitive's.
        if !self.device_extensions.contains(&vk::KHR_FRAGMENT_SHADING_RATE_NAME) {
            for header in self.features.iter_mut().map(|features| features.header()) {
                let mesh = header.cast::<vk::PhysicalDeviceMeshShaderFeaturesEXT>();
                // SAFETY: the header says which struct it starts, and nothing else refers to that.
                unsafe {
                    if (*header).s_type == vk::StructureType::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT {
                        (*mesh).primitive_fragment_shading_rate_mesh_shader = vk::FALSE;
                    }
                }
            }
        }
        features.features.robust_buffer_access = self.robust.into();
        features.features.sparse_residency_buffer &= u32::from(self.sparse);

        // SAFETY: the physical device belongs to the instance.
        let families = unsafe { instance.raw.get_physical_device_queue_family_properties(physical_device) };
        let priorities: Vec<_> = match self.all_queues {
            true => families.iter().map(|family| vec![1.0; family.queue_count as usize]).collect(),
            false => vec![vec![1.0]],
        };
        let queues: Vec<_> = (0..)
            .zip(&priorities)
            .map(|(family, priorities)| {
                vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(priorities)
            })
            .collect();
        let extensions: Vec<_> = self.device_extensions.iter().map(|name| name.as_ptr()).collect();
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        info.p_next = (&raw const features).cast();
        // SAFETY: the create info and all that it points to are alive, and it asks for queues that the families have.
        unsafe {
            let device = instance.raw.create_device(physical_device, &info, None).context("vkCreateDevice")?;
            let family = |info: &vk::DeviceQueueCreateInfo<'_>| {
                (0..info.queue_count)
                    .map(|index| device.get_device_queue(info.queue_family_index, index).into())
                    .collect()
            };
            let device = Arc::new(Device {
                queues: queues.iter().map(family).collect(),
                properties: instance.raw.get_physical_device_properties(physical_device),
                memory: instance.raw.get_physical_device_memory_properties(physical_device),
                device_addresses: vulkan12.buffer_device_address == vk::TRUE,
                raw: device,
                physical_device,
                instance,
            });
            Ok(Gpu(device, [0, 0]))
        }
    }
}

struct Instance {
    entry: ash::Entry,
    raw: ash::Instance,
    messenger: Option<(ash::ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    messages: Arc<Messages>,
}

impl Instance {
    fn new(options: &Options) -> Result<Self> {
        let entry = options.driver.entry()?;
        let messages = Arc::new(Messages::default());
        let mut extensions: Vec<_> = options.instance_extensions.iter().map(|name| name.as_ptr()).collect();
        let mut layers = Vec::new();
        if options.validation {
            extensions.push(ash::ext::debug_utils::NAME.as_ptr());
            layers.push(validation::LAYER.as_ptr());
        }
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&extensions)
            .enabled_layer_names(&layers);
        // SAFETY: the create info and all that it points to are alive.
        let raw = unsafe { entry.create_instance(&info, None) }.context("vkCreateInstance")?;
        let mut instance = Self { entry, raw, messenger: None, messages };
        if options.validation {
            let debug = ash::ext::debug_utils::Instance::new(&instance.entry, &instance.raw);
            // SAFETY: the messages are dropped after the messenger is destroyed.
            let messenger = unsafe { debug.create_debug_utils_messenger(&instance.messages.messenger_info(), None) }?;
            instance.messenger = Some((debug, messenger));
        }
        Ok(instance)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, which owns this instance, has been destroyed.
        unsafe {
            if let Some((debug, messenger)) = &self.messenger {
                debug.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
        let messages = self.messages.take();
        assert!(messages.is_empty() || std::thread::panicking(), "validation failed:\n{}", messages.join("\n"));
    }
}

struct Device {
    raw: ash::Device,
    /// By family and index.
    queues: Vec<Vec<Mutex<vk::Queue>>>,
    physical_device: vk::PhysicalDevice,
    properties: vk::PhysicalDeviceProperties,
    memory: vk::PhysicalDeviceMemoryProperties,
    device_addresses: bool,
    instance: Instance,
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: every object holds a reference to the device, so all are gone. A lost device may be destroyed too.
        unsafe {
            let _ = self.raw.device_wait_idle();
            self.raw.destroy_device(None);
        }
    }
}

/// An open device, and the family and index of the queue that it submits to. Clones share it, and it closes with the last clone or object.
#[derive(Clone)]
pub struct Gpu(Arc<Device>, [u32; 2]);

impl Gpu {
    /// The global entry points.
    pub fn entry(&self) -> &ash::Entry {
        &self.0.instance.entry
    }

    /// The instance.
    pub fn instance(&self) -> &ash::Instance {
        &self.0.instance.raw
    }

    /// The physical device.
    pub fn physical_device(&self) -> vk::PhysicalDevice {
        self.0.physical_device
    }

    /// The logical device.
    pub fn device(&self) -> &ash::Device {
        &self.0.raw
    }

    /// The queue, for the caller alone while the guard lives.
    pub fn queue(&self) -> MutexGuard<'_, vk::Queue> {
        let [family, index] = self.1;
        self.0.queues[family as usize][index as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The family of the queue.
    pub fn queue_family(&self) -> u32 {
        self.1[0]
    }

    /// The same device with another of its queues. It needs [`Options::all_queues`].
    pub fn on_queue(&self, family: u32, index: u32) -> Self {
        Self(self.0.clone(), [family, index])
    }

    /// The Vulkan 1.0 properties and limits.
    pub fn properties(&self) -> &vk::PhysicalDeviceProperties {
        &self.0.properties
    }

    /// The device's name.
    pub fn name(&self) -> String {
        self.properties().device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// What an optimally tiled image of `format` can do.
    pub fn format_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        // SAFETY: the physical device belongs to the instance.
        unsafe { self.instance().get_physical_device_format_properties(self.physical_device(), format) }
            .optimal_tiling_features
    }

    /// Fails if the validation layer has said anything since the last call.
    pub fn check(&self) -> Result<()> {
        let messages = self.0.instance.messages.take();
        ensure!(messages.is_empty(), "validation failed:\n{}", messages.join("\n"));
        Ok(())
    }

    pub(crate) fn has_device_addresses(&self) -> bool {
        self.0.device_addresses
    }

    pub(crate) fn memory_types(&self) -> &[vk::MemoryType] {
        self.0.memory.memory_types_as_slice()
    }
}
