//! Descriptor sets whose layout follows from their contents.

use anyhow::Result;
use ash::vk::{self, DescriptorType};

use crate::object::Keep;
use crate::{Buffer, Gpu, Image, Object, View};

/// The contents of one binding.
#[derive(Clone)]
pub struct Descriptor {
    kind: DescriptorType,
    buffers: Vec<vk::DescriptorBufferInfo>,
    images: Vec<vk::DescriptorImageInfo>,
    texel_buffers: Vec<vk::BufferView>,
    structures: Vec<vk::AccelerationStructureKHR>,
    objects: Vec<Keep>,
    /// What the set does not keep alive.
    stale: Vec<Keep>,
}

impl Descriptor {
    fn empty(kind: DescriptorType) -> Self {
        Self {
            kind,
            buffers: Vec::new(),
            images: Vec::new(),
            texel_buffers: Vec::new(),
            structures: Vec::new(),
            objects: Vec::new(),
            stale: Vec::new(),
        }
    }

    /// A uniform or storage buffer, dynamic or not, over `range` bytes from `offset`.
    pub fn buffer(kind: DescriptorType, buffer: &Buffer, offset: u64, range: u64) -> Self {
        let buffers = vec![vk::DescriptorBufferInfo { buffer: buffer.handle(), offset, range }];
        Self { buffers, objects: vec![buffer.object.keep()], ..Self::empty(kind) }
    }

    /// A sampled image, storage image or input attachment.
    pub fn image(kind: DescriptorType, view: &impl AsRef<View>) -> Self {
        let view = view.as_ref();
        let info = vk::DescriptorImageInfo::default().image_view(view.handle()).image_layout(vk::ImageLayout::GENERAL);
        Self { images: vec![info], objects: vec![view.object.keep()], ..Self::empty(kind) }
    }

    /// A combined image sampler.
    pub fn combined(view: &impl AsRef<View>, sampler: &Object<vk::Sampler>) -> Self {
        let mut descriptor = Self::image(DescriptorType::COMBINED_IMAGE_SAMPLER, view);
        descriptor.images[0].sampler = sampler.handle();
        descriptor.objects.push(sampler.keep());
        descriptor
    }

    /// A sampler on its own.
    pub fn sampler(sampler: &Object<vk::Sampler>) -> Self {
        let images = vec![vk::DescriptorImageInfo::default().sampler(sampler.handle())];
        Self { images, objects: vec![sampler.keep()], ..Self::empty(DescriptorType::SAMPLER) }
    }

    /// A uniform or storage texel buffer.
    pub fn texel_buffer(kind: DescriptorType, view: &Object<vk::BufferView>) -> Self {
        Self { texel_buffers: vec![view.handle()], objects: vec![view.keep()], ..Self::empty(kind) }
    }

    pub(crate) fn structure(handle: vk::AccelerationStructureKHR, owner: Keep) -> Self {
        Self {
            structures: vec![handle],
            objects: vec![owner],
            ..Self::empty(DescriptorType::ACCELERATION_STRUCTURE_KHR)
        }
    }

    /// Appends an array element of the same type.
    pub fn and(mut self, element: Self) -> Self {
        assert_eq!(self.kind, element.kind, "a binding has one descriptor type");
        self.buffers.extend(element.buffers);
        self.images.extend(element.images);
        self.texel_buffers.extend(element.texel_buffers);
        self.structures.extend(element.structures);
        self.objects.extend(element.objects);
        self.stale.extend(element.stale);
        self
    }

    /// The same, in a partially bound binding whose set goes on after these objects have been destroyed.
    pub fn stale(mut self) -> Self {
        self.stale.append(&mut self.objects);
        self
    }

    fn count(&self) -> u32 {
        (self.buffers.len() + self.images.len() + self.texel_buffers.len() + self.structures.len()) as u32
    }
}

impl Buffer {
    /// The whole buffer as a storage buffer.
    pub fn storage(&self) -> Descriptor {
        Descriptor::buffer(DescriptorType::STORAGE_BUFFER, self, 0, vk::WHOLE_SIZE)
    }

    /// The whole buffer as a uniform buffer.
    pub fn uniform(&self) -> Descriptor {
        Descriptor::buffer(DescriptorType::UNIFORM_BUFFER, self, 0, vk::WHOLE_SIZE)
    }
}

impl Image {
    /// The whole image as a combined image sampler.
    pub fn sampled(&self, sampler: &Object<vk::Sampler>) -> Descriptor {
        Descriptor::combined(self, sampler)
    }

    /// The whole image as a storage image.
    pub fn storage(&self) -> Descriptor {
        Descriptor::image(DescriptorType::STORAGE_IMAGE, self)
    }

    /// The whole image as an input attachment.
    pub fn input(&self) -> Descriptor {
        Descriptor::image(DescriptorType::INPUT_ATTACHMENT, self)
    }
}

/// A written descriptor set. Sets with the same sequence of descriptor types fit the same pipelines.
#[derive(Clone)]
pub struct DescriptorSet {
    pub(crate) pool: Object<vk::DescriptorPool>,
    pub(crate) layout: Object<vk::DescriptorSetLayout>,
    handle: vk::DescriptorSet,
}

impl DescriptorSet {
    /// The raw handle.
    pub fn handle(&self) -> vk::DescriptorSet {
        self.handle
    }

    /// The set's layout.
    pub fn layout(&self) -> vk::DescriptorSetLayout {
        self.layout.handle()
    }
}

impl Gpu {
    /// A set that has `descriptors` at bindings 0, 1 and so on, for every stage that may use them.
    pub fn descriptors(&self, descriptors: &[Descriptor]) -> Result<DescriptorSet> {
        let mut bindings = Vec::new();
        let mut sizes = Vec::new();
        let mut flags = Vec::new();
        for (binding, descriptor) in (0..).zip(descriptors) {
            let stages = match descriptor.kind {
                DescriptorType::INPUT_ATTACHMENT => vk::ShaderStageFlags::FRAGMENT,
                _ => vk::ShaderStageFlags::ALL,
            };
            bindings.push(
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .descriptor_type(descriptor.kind)
                    .descriptor_count(descriptor.count())
                    .stage_flags(stages),
            );
            flags.push(match descriptor.stale.is_empty() {
                true => vk::DescriptorBindingFlags::empty(),
                false => vk::DescriptorBindingFlags::PARTIALLY_BOUND,
            });
            sizes.push(vk::DescriptorPoolSize { ty: descriptor.kind, descriptor_count: descriptor.count() });
        }
        let resources = descriptors.iter().flat_map(|descriptor| descriptor.objects.iter().cloned()).collect();
        let device = self.device();
        // SAFETY: the objects are new, the pool keeps the resources alive, and each write fits its binding.
        unsafe {
            let mut flags_info = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
            let layout_info =
                vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings).push_next(&mut flags_info);
            let layout = self.own(device.create_descriptor_set_layout(&layout_info, None)?);
            let pool_info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = self.own_with(device.create_descriptor_pool(&pool_info, None)?, resources);
            let layouts = [layout.handle()];
            let set_info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle()).set_layouts(&layouts);
            let handle = device.allocate_descriptor_sets(&set_info)?[0];
            for (binding, descriptor) in (0..).zip(descriptors) {
                let mut structures = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                    .acceleration_structures(&descriptor.structures);
                let mut write = vk::WriteDescriptorSet::default()
                    .dst_set(handle)
                    .dst_binding(binding)
                    .descriptor_type(descriptor.kind)
                    .buffer_info(&descriptor.buffers)
                    .image_info(&descriptor.images)
                    .texel_buffer_view(&descriptor.texel_buffers)
                    .descriptor_count(descriptor.count());
                if !descriptor.structures.is_empty() {
                    write = write.push_next(&mut structures);
                }
                device.update_descriptor_sets(&[write], &[]);
            }
            Ok(DescriptorSet { pool, layout, handle })
        }
    }
}
