//! Memory, semaphores and fences that are shared with another instance or with the host.

use swrast_client::ash::khr::{external_fence_fd, external_memory_fd, external_semaphore_fd};
use swrast_client::{Gpu, vk};

use crate::harness::options;

fn open() -> Gpu {
    let names = [
        external_memory_fd::NAME,
        external_semaphore_fd::NAME,
        external_fence_fd::NAME,
        vk::EXT_EXTERNAL_MEMORY_HOST_NAME,
    ];
    names.into_iter().fold(options(), |options, name| options.extension(name)).open().unwrap()
}

#[test]
fn exported_memory_is_the_same_memory_after_its_exporter_is_gone() {
    let (first, second) = (open(), open());
    let kind = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    let info = vk::MemoryAllocateInfo::default().allocation_size(4096);
    // SAFETY: the infos are valid, and the mappings are used while their memory is alive.
    unsafe {
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(kind);
        let exported = first.own(first.device().allocate_memory(&info.push_next(&mut export), None).unwrap());
        let fd = external_memory_fd::Device::new(first.instance(), first.device())
            .get_memory_fd(&vk::MemoryGetFdInfoKHR::default().memory(exported.handle()).handle_type(kind));
        let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(kind).fd(fd.unwrap());
        let imported = second.own(second.device().allocate_memory(&info.push_next(&mut import), None).unwrap());
        let last_word =
            |gpu: &Gpu, memory| gpu.device().map_memory(memory, 4092, 4, Default::default()).unwrap().cast::<u32>();
        *last_word(&first, exported.handle()) = 0xC0FFEE;
        drop((exported, first));
        assert_eq!(*last_word(&second, imported.handle()), 0xC0FFEE);
    }
}

#[test]
fn commands_write_to_imported_host_memory() {
    #[repr(align(4096))]
    struct Page([u32; 1024]);
    let (gpu, mut page) = (open(), Box::new(Page([1; 1024])));
    let kind = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
    let mut import =
        vk::ImportMemoryHostPointerInfoEXT::default().handle_type(kind).host_pointer(page.0.as_mut_ptr().cast());
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(kind);
    // SAFETY: the infos are valid, and the page outlives the memory.
    unsafe {
        let info = vk::MemoryAllocateInfo::default().allocation_size(4096).push_next(&mut import);
        let memory = gpu.own(gpu.device().allocate_memory(&info, None).unwrap());
        let info =
            vk::BufferCreateInfo::default().size(8).usage(vk::BufferUsageFlags::TRANSFER_DST).push_next(&mut external);
        let buffer = gpu.own(gpu.device().create_buffer(&info, None).unwrap());
        gpu.device().bind_buffer_memory(buffer.handle(), memory.handle(), 64).unwrap();
        gpu.run(|cmd| cmd.raw(|device, cmd| device.cmd_fill_buffer(cmd, buffer.handle(), 0, 8, 7))).unwrap();
    }
    assert_eq!(page.0[15..19], [1, 7, 7, 1]);
}

#[test]
fn a_semaphore_orders_the_queues_of_two_instances() {
    let (first, second) = (open(), open());
    let kind = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
    let imported = second.timeline(0).unwrap();
    let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(kind);
    let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    // SAFETY: the infos are valid, and the extension is enabled.
    let exported = unsafe {
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export).push_next(&mut timeline);
        let exported = first.own(first.device().create_semaphore(&info, None).unwrap());
        let fd = external_semaphore_fd::Device::new(first.instance(), first.device())
            .get_semaphore_fd(&vk::SemaphoreGetFdInfoKHR::default().semaphore(exported.handle()).handle_type(kind));
        let import =
            vk::ImportSemaphoreFdInfoKHR::default().semaphore(imported.handle()).handle_type(kind).fd(fd.unwrap());
        external_semaphore_fd::Device::new(second.instance(), second.device()).import_semaphore_fd(&import).unwrap();
        exported
    };
    let mut waiting = second.record(|cmd| cmd).unwrap();
    let pending = waiting.submit(&[(&imported, 5)], &[]).unwrap();
    assert!(!pending.fence().wait(5_000_000).unwrap());
    first.record(|cmd| cmd).unwrap().submit(&[], &[(&exported, 5)]).unwrap().wait().unwrap();
    pending.wait().unwrap();
    assert_eq!(imported.value().unwrap(), 5);
}

#[test]
fn resetting_a_fence_ends_a_temporary_import() {
    let gpu = open();
    let (kind, fds) =
        (vk::ExternalFenceHandleTypeFlags::OPAQUE_FD, external_fence_fd::Device::new(gpu.instance(), gpu.device()));
    let importer = gpu.fence(false).unwrap();
    let mut export = vk::ExportFenceCreateInfo::default().handle_types(kind);
    // SAFETY: the infos are valid, and the extension is enabled.
    unsafe {
        let info = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED).push_next(&mut export);
        let exporter = gpu.own(gpu.device().create_fence(&info, None).unwrap());
        let fd =
            fds.get_fence_fd(&vk::FenceGetFdInfoKHR::default().fence(exporter.handle()).handle_type(kind)).unwrap();
        let import = vk::ImportFenceFdInfoKHR::default().fence(importer.handle()).handle_type(kind).fd(fd);
        fds.import_fence_fd(&import.flags(vk::FenceImportFlags::TEMPORARY)).unwrap();
        assert!(importer.wait(0).unwrap());
        gpu.device().reset_fences(&[importer.handle()]).unwrap();
        assert_eq!((importer.wait(0).unwrap(), exporter.wait(0).unwrap()), (false, true));
    }
}

#[test]
fn an_imported_sync_file_signals_its_fence_when_it_becomes_readable() {
    let gpu = open();
    let (fence, (reader, mut writer)) = (gpu.fence(false).unwrap(), std::io::pipe().unwrap());
    let import = vk::ImportFenceFdInfoKHR::default()
        .fence(fence.handle())
        .flags(vk::FenceImportFlags::TEMPORARY)
        .handle_type(vk::ExternalFenceHandleTypeFlags::SYNC_FD)
        .fd(std::os::fd::IntoRawFd::into_raw_fd(reader));
    // SAFETY: the extension is enabled, and the descriptor is given away.
    unsafe { external_fence_fd::Device::new(gpu.instance(), gpu.device()).import_fence_fd(&import) }.unwrap();
    assert!(!fence.wait(2_000_000).unwrap());
    std::io::Write::write_all(&mut writer, &[0]).unwrap();
    assert!(fence.wait(u64::MAX).unwrap());
}
