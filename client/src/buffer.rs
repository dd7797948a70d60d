//! Mapped buffers.

use anyhow::{Context, Result};
use ash::vk;
use bytemuck::{NoUninit, Pod};

use crate::{Gpu, Object};

/// A buffer that is good for every core usage, in memory of its own.
#[derive(Clone)]
pub struct Buffer {
    pub(crate) object: Object<vk::Buffer>,
    mapping: *mut u8,
    size: usize,
}

impl Gpu {
    fn core_usage(&self) -> vk::BufferUsageFlags {
        type Usage = vk::BufferUsageFlags;
        let mut usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        usage |=
            Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        usage |= Usage::INDEX_BUFFER | Usage::VERTEX_BUFFER | Usage::INDIRECT_BUFFER;
        if self.has_device_addresses() {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        usage
    }

    /// A partially resident buffer with nothing bound. It has no mapping, so only the device can read and write it.
    pub fn sparse_buffer(&self, size: usize) -> Result<Buffer> {
        type Flags = vk::BufferCreateFlags;
        let flags = Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED;
        let info = vk::BufferCreateInfo::default().flags(flags).size(size as u64).usage(self.core_usage());
        // SAFETY: the buffer is new.
        let object = unsafe { self.own(self.device().create_buffer(&info, None).context("vkCreateBuffer")?) };
        Ok(Buffer { object, mapping: std::ptr::null_mut(), size })
    }

    /// A buffer that holds `data`.
    pub fn buffer<T: NoUninit>(&self, data: &[T]) -> Result<Buffer> {
        let buffer = self.buffer_with(size_of_val(data), vk::BufferUsageFlags::empty())?;
        buffer.write(0, data);
        Ok(buffer)
    }

    /// A buffer of `size` zero bytes.
    pub fn zeroed_buffer(&self, size: usize) -> Result<Buffer> {
        self.buffer_with(size, vk::BufferUsageFlags::empty())
    }

    /// A buffer of `size` zero bytes that also has an extension's `extra_usage`.
    pub fn buffer_with(&self, size: usize, extra_usage: vk::BufferUsageFlags) -> Result<Buffer> {
        let usage = extra_usage | self.core_usage();
        let device = self.device();
        // SAFETY: the objects are new, and the mapping covers at least `size` bytes.
        unsafe {
            let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
            let handle = device.create_buffer(&info, None).context("vkCreateBuffer")?;
            let memory = self.allocate(device.get_buffer_memory_requirements(handle));
            let object = self.own_with(handle, memory.iter().map(Object::keep).collect());
            let memory = memory?.handle();
            device.bind_buffer_memory(handle, memory, 0)?;
            let mapping = device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast::<u8>();
            mapping.write_bytes(0, size);
            Ok(Buffer { object, mapping, size })
        }
    }
}

impl Buffer {
    /// The raw handle.
    pub fn handle(&self) -> vk::Buffer {
        self.object.handle()
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The device address.
    pub fn address(&self) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.handle());
        // SAFETY: the buffer is bound to memory.
        unsafe { self.object.gpu().device().get_buffer_device_address(&info) }
    }

    /// Copies `data` to the byte `offset`.
    pub fn write<T: NoUninit>(&self, offset: usize, data: &[T]) {
        assert!(!self.mapping.is_null(), "a sparse buffer has no mapping");
        let bytes: &[u8] = bytemuck::cast_slice(data);
        assert!(offset <= self.size && bytes.len() <= self.size - offset, "write past the end of a buffer");
        // SAFETY: the range is inside the mapping, and no reference into the mapping is ever handed out.
        unsafe { self.mapping.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// The whole contents.
    pub fn read<T: Pod>(&self) -> Vec<T> {
        self.read_range(0..self.size / size_of::<T>())
    }

    /// Some `elements` of the contents.
    pub fn read_range<T: Pod>(&self, elements: std::ops::Range<usize>) -> Vec<T> {
        assert!(!self.mapping.is_null(), "a sparse buffer has no mapping");
        assert!(elements.start <= elements.end && elements.end <= self.size / size_of::<T>(), "read past the end");
        // SAFETY: the range is inside the mapping, which was initialised at creation.
        let bytes = unsafe {
            std::slice::from_raw_parts(
                self.mapping.add(elements.start * size_of::<T>()),
                elements.len() * size_of::<T>(),
            )
        };
        bytemuck::pod_collect_to_vec(bytes)
    }

    /// A view of the whole buffer as texels of `format`.
    pub fn view(&self, format: vk::Format) -> Result<Object<vk::BufferView>> {
        let gpu = self.object.gpu();
        let info = vk::BufferViewCreateInfo::default().buffer(self.handle()).format(format).range(vk::WHOLE_SIZE);
        // SAFETY: the view is new and keeps the buffer alive.
        Ok(unsafe { gpu.own_with(gpu.device().create_buffer_view(&info, None)?, vec![self.object.keep()]) })
    }
}
