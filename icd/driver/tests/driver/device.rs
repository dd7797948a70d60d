//! What a device offers, and the objects that need no queue.

use std::ffi::CStr;

use swrast_client::ash::ext::host_image_copy;
use swrast_client::{Driver, Gpu, ImageInfo, Options, vk};

use crate::harness::{gpu, library, options};

fn has_command(gpu: &Gpu, name: &CStr) -> bool {
    // SAFETY: the device is alive.
    unsafe { gpu.instance().get_device_proc_addr(gpu.device().handle(), name.as_ptr()) }.is_some()
}

/// The client asks for Vulkan 1.3.
fn without_loader() -> Options {
    Options::new(Driver::Library(library()))
}

#[test]
fn commands_exist_only_for_the_requested_version_and_enabled_extensions() {
    let names = [c"vkQueueSubmit2", c"vkMapMemory2", c"vkMapMemory2KHR", c"vkEnumeratePhysicalDevices", c"vkNothing"];
    let found = |options: Options| {
        let gpu = options.open().unwrap();
        names.map(|name| has_command(&gpu, name))
    };
    assert_eq!(found(without_loader()), [true, false, false, false, false]);
    assert_eq!(found(without_loader().extension(vk::KHR_MAP_MEMORY2_NAME)), [true, false, true, false, false]);
}

#[test]
fn absent_features_and_extensions_are_refused() {
    let gpu = without_loader().open().unwrap();
    // SAFETY: the create infos are valid.
    let create = |info| unsafe { gpu.instance().create_device(gpu.physical_device(), &info, None) }.err();
    let mut protected = vk::PhysicalDeviceVulkan11Features::default().protected_memory(true);
    assert_eq!(
        create(vk::DeviceCreateInfo::default().push_next(&mut protected)),
        Some(vk::Result::ERROR_FEATURE_NOT_PRESENT)
    );
    let instance_extension = [vk::KHR_SURFACE_NAME.as_ptr()];
    let info = vk::DeviceCreateInfo::default().enabled_extension_names(&instance_extension);
    assert_eq!(create(info), Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
}

#[test]
fn promoted_structures_agree_and_claim_no_conformance() {
    let gpu = gpu().unwrap();
    let mut vulkan11 = vk::PhysicalDeviceVulkan11Properties::default();
    let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default()
        .push_next(&mut vulkan11)
        .push_next(&mut subgroup)
        .push_next(&mut driver);
    // SAFETY: the chain is valid.
    unsafe { gpu.instance().get_physical_device_properties2(gpu.physical_device(), &mut all) };
    assert_eq!(all.properties.device_type, vk::PhysicalDeviceType::CPU);
    assert_eq!((vulkan11.subgroup_size, subgroup.subgroup_size), (8, 8));
    assert_eq!(vulkan11.subgroup_supported_operations, subgroup.supported_operations);
    assert_eq!((driver.driver_name_as_c_str(), driver.conformance_version.major), (Ok(c"swrast"), 0));
}

#[test]
fn private_data_ends_with_its_object() {
    let gpu = gpu().unwrap();
    // SAFETY: the slot and the events are alive while they are used.
    unsafe {
        let slot = gpu.device().create_private_data_slot(&Default::default(), None).unwrap();
        // The events are likely to get the same address.
        for value in 1..4 {
            let event = gpu.event().unwrap();
            assert_eq!(gpu.device().get_private_data(event.handle(), slot), 0);
            gpu.device().set_private_data(event.handle(), slot, value).unwrap();
            assert_eq!(gpu.device().get_private_data(event.handle(), slot), value);
        }
        gpu.device().destroy_private_data_slot(slot, None);
    }
}

#[test]
fn a_host_copy_writes_its_region_with_its_row_length() {
    let options = options().extension(host_image_copy::NAME).features::<vk::PhysicalDeviceHostImageCopyFeaturesEXT>();
    // Older validation layers do not know the extension.
    let gpu = options.validation(false).open().unwrap();
    let usage =
        vk::ImageUsageFlags::HOST_TRANSFER_EXT | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    let info = ImageInfo::new(vk::Format::R8_UINT, 4, 3).usage(usage | vk::ImageUsageFlags::SAMPLED);
    let (image, texels) = (gpu.texture(info, &[0u8; 12]).unwrap(), [1u8, 2, 9, 3, 4, 9]);
    let region = [vk::MemoryToImageCopyEXT::default()
        .host_pointer(texels.as_ptr().cast())
        .memory_row_length(3)
        .image_subresource(image.subresource(0))
        .image_offset(vk::Offset3D { x: 1, y: 1, z: 0 })
        .image_extent(vk::Extent3D { width: 2, height: 2, depth: 1 })];
    let copy =
        vk::CopyMemoryToImageInfoEXT::default().dst_image(image.handle()).dst_image_layout(vk::ImageLayout::GENERAL);
    // SAFETY: the image is idle, and the region lies in it and in the texels.
    unsafe { host_image_copy::Device::new(gpu.instance(), gpu.device()).copy_memory_to_image(&copy.regions(&region)) }
        .unwrap();
    assert_eq!(image.read::<u8>().unwrap(), [0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 0]);
}

#[test]
fn a_wait_does_not_run_into_later_work_that_is_blocked() {
    let gpu = gpu().unwrap();
    let (gate, word) = (gpu.timeline(0).unwrap(), gpu.buffer(&[0u32]).unwrap());
    let [mut first, mut second] = [1, 2].map(|value| gpu.record(|cmd| cmd.fill(&word, 0..4, value)).unwrap());
    let (first, second) = (first.submit(&[], &[]).unwrap(), second.submit(&[(&gate, 1)], &[]).unwrap());
    first.wait().unwrap();
    assert_eq!(word.read::<u32>(), [1]);
    gate.signal(1).unwrap();
    second.wait().unwrap();
    assert_eq!(word.read::<u32>(), [2]);
}

#[test]
fn commands_write_to_imported_host_memory() {
    /// Apple's CPUs have pages of this size.
    #[repr(align(16384))]
    struct Page([u32; 4096]);
    let (gpu, mut page) =
        (options().extension(vk::EXT_EXTERNAL_MEMORY_HOST_NAME).open().unwrap(), Box::new(Page([1; 4096])));
    let kind = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
    let mut import =
        vk::ImportMemoryHostPointerInfoEXT::default().handle_type(kind).host_pointer(page.0.as_mut_ptr().cast());
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(kind);
    // SAFETY: the infos are valid, and the page outlives the memory.
    unsafe {
        let info = vk::MemoryAllocateInfo::default().allocation_size(16384).push_next(&mut import);
        let memory = gpu.own(gpu.device().allocate_memory(&info, None).unwrap());
        let info =
            vk::BufferCreateInfo::default().size(8).usage(vk::BufferUsageFlags::TRANSFER_DST).push_next(&mut external);
        let buffer = gpu.own(gpu.device().create_buffer(&info, None).unwrap());
        gpu.device().bind_buffer_memory(buffer.handle(), memory.handle(), 64).unwrap();
        gpu.run(|cmd| cmd.raw(|device, cmd| device.cmd_fill_buffer(cmd, buffer.handle(), 0, 8, 7))).unwrap();
    }
    assert_eq!(page.0[15..19], [1, 7, 7, 1]);
}
