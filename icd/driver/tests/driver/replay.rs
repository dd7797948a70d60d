//! Device addresses that are captured in one process and had again in another.

use crate::harness::*;

const SIZE: u64 = 1000;

/// A buffer that can hold an acceleration structure.
struct Captured {
    buffer: Object<vk::Buffer>,
    memory: Option<Object<vk::DeviceMemory>>,
}

impl Captured {
    /// `opaque` is what [`Self::opaque`] gave for the buffer and its memory, or zeros.
    fn new(gpu: &Gpu, flags: vk::BufferCreateFlags, opaque: [u64; 2]) -> Result<Self> {
        let device = gpu.device();
        let usage =
            vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS | vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR;
        let mut own = vk::BufferOpaqueCaptureAddressCreateInfo::default().opaque_capture_address(opaque[0]);
        let info = vk::BufferCreateInfo::default().flags(flags | vk::BufferCreateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY);
        let mut backing = vk::MemoryOpaqueCaptureAddressAllocateInfo::default().opaque_capture_address(opaque[1]);
        let both = vk::MemoryAllocateFlags::DEVICE_ADDRESS | vk::MemoryAllocateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY;
        let mut both = vk::MemoryAllocateFlagsInfo::default().flags(both);
        // SAFETY: the objects are new, and the memory has room for the buffer at that offset.
        unsafe {
            let buffer = gpu.own(device.create_buffer(&info.size(SIZE).usage(usage).push_next(&mut own), None)?);
            if !flags.is_empty() {
                return Ok(Self { buffer, memory: None });
            }
            let info =
                vk::MemoryAllocateInfo::default().allocation_size(4096).push_next(&mut both).push_next(&mut backing);
            let memory = gpu.own(device.allocate_memory(&info, None)?);
            device.bind_buffer_memory(buffer.handle(), memory.handle(), 512)?;
            Ok(Self { buffer, memory: Some(memory) })
        }
    }

    /// The opaque addresses of the buffer and its memory, and the buffer's device address.
    fn opaque(&self) -> [u64; 3] {
        let (device, info) =
            (self.buffer.gpu().device(), vk::BufferDeviceAddressInfo::default().buffer(self.buffer.handle()));
        let memory =
            self.memory.as_ref().map(|it| vk::DeviceMemoryOpaqueCaptureAddressInfo::default().memory(it.handle()));
        // SAFETY: both were made for capture.
        unsafe {
            let memory = memory.map_or(0, |info| device.get_device_memory_opaque_capture_address(&info));
            [device.get_buffer_opaque_capture_address(&info), memory, device.get_buffer_device_address(&info)]
        }
    }

    /// The address of a structure in the buffer, which is asked to be `wanted` unless that is zero.
    fn structure_address(&self, wanted: u64) -> Result<u64> {
        let gpu = self.buffer.gpu();
        let structures = ash::khr::acceleration_structure::Device::new(gpu.instance(), gpu.device());
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .create_flags(vk::AccelerationStructureCreateFlagsKHR::DEVICE_ADDRESS_CAPTURE_REPLAY)
            .buffer(self.buffer.handle())
            .offset(256)
            .size(512)
            .device_address(wanted);
        // SAFETY: the range is within the buffer, and nothing else uses the structure.
        unsafe {
            let handle = structures.create_acceleration_structure(&info, None)?;
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(handle);
            let address = structures.get_acceleration_structure_device_address(&info);
            structures.destroy_acceleration_structure(handle, None);
            Ok(address)
        }
    }
}

#[track_caller]
fn assert_refused<T>(result: Result<T>) {
    assert_eq!(result.err().unwrap().downcast_ref(), Some(&vk::Result::ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS));
}

/// Captures some buffers and prints their addresses, or replays those of `CAPTURED` from the last to the first.
fn capture_or_replay() -> Result<()> {
    let gpu = direct_options()
        .extension(ash::khr::deferred_host_operations::NAME)
        .extension(ash::khr::acceleration_structure::NAME)
        .features::<vk::PhysicalDeviceAccelerationStructureFeaturesKHR>()
        .open()?;
    let sparse = if cfg!(target_os = "linux") { vk::BufferCreateFlags::SPARSE_BINDING } else { Default::default() };
    let (kinds, mut alive) = ([Default::default(), sparse, Default::default(), sparse], Vec::new());
    let Ok(captured) = std::env::var("CAPTURED") else {
        for flags in kinds {
            let buffer = Captured::new(&gpu, flags, [0; 2])?;
            buffer.opaque().into_iter().chain([buffer.structure_address(0)?]).for_each(|it| print!("{it} "));
            alive.push(buffer);
        }
        return Ok(());
    };
    let numbers = captured.split_whitespace().map(str::parse).collect::<Result<Vec<u64>, _>>()?;
    assert_eq!(numbers.len(), 4 * kinds.len());
    for (flags, &[own, memory, address, structure]) in kinds.into_iter().zip(numbers.as_chunks().0).rev() {
        let buffer = Captured::new(&gpu, flags, [own, memory])?;
        assert_eq!((buffer.opaque()[2], buffer.structure_address(structure)?), (address, structure));
        assert_refused(buffer.structure_address(structure + 256));
        assert_refused(Captured::new(&gpu, flags, [own, memory]));
        alive.push(buffer);
    }
    Ok(())
}

#[test]
fn another_process_gets_the_same_addresses_in_any_order_and_only_once() -> Result<()> {
    let mut process = own_process(capture_or_replay);
    let captured = process.run()?.stdout;
    process.env("CAPTURED", captured).run().map(drop)
}
