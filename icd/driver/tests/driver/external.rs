//! Memory, semaphores and fences that are shared with another instance through file descriptors.

use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};

use swrast_client::ash::khr::{external_fence_fd, external_memory_fd, external_semaphore_fd};
use swrast_client::{Gpu, Object, Options, Result, vk};

use crate::harness::options;

fn open() -> Gpu {
    open_with(options())
}

fn open_with(options: Options) -> Gpu {
    let names = [external_memory_fd::NAME, external_semaphore_fd::NAME, external_fence_fd::NAME];
    names.into_iter().fold(options, |options, name| options.extension(name)).open().unwrap()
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
        .fd(reader.into_raw_fd());
    // SAFETY: the extension is enabled, and the descriptor is given away.
    unsafe { external_fence_fd::Device::new(gpu.instance(), gpu.device()).import_fence_fd(&import) }.unwrap();
    assert!(!fence.wait(2_000_000).unwrap());
    std::io::Write::write_all(&mut writer, &[0]).unwrap();
    assert!(fence.wait(u64::MAX).unwrap());
}

const FENCE_FILE: vk::ExternalFenceHandleTypeFlags = vk::ExternalFenceHandleTypeFlags::SYNC_FD;
const SEMAPHORE_FILE: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD;
/// In milliseconds.
const LONG: i32 = 20_000;

fn becomes_readable(file: &OwnedFd, milliseconds: i32) -> bool {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one local request.
    unsafe { libc::poll(&mut request, 1, milliseconds) == 1 && request.revents == libc::POLLIN }
}

/// `None` stands for a file that is already signalled.
fn owned(fd: i32) -> Option<OwnedFd> {
    // SAFETY: an export transfers the descriptor.
    (fd != -1).then(|| unsafe { OwnedFd::from_raw_fd(fd) })
}

fn export_fence(fence: &Object<vk::Fence>) -> Result<Option<OwnedFd>> {
    let info = vk::FenceGetFdInfoKHR::default().fence(fence.handle()).handle_type(FENCE_FILE);
    let functions = external_fence_fd::Device::new(fence.gpu().instance(), fence.gpu().device());
    // SAFETY: the extension is enabled, and the fence is signalled or has a signal pending.
    Ok(owned(unsafe { functions.get_fence_fd(&info) }?))
}

/// Submits an empty batch that waits until `gate` reaches `value`.
fn submit_behind(gate: &Object<vk::Semaphore>, value: u64, signals: &[vk::Semaphore], fence: vk::Fence) -> Result<()> {
    let (gpu, waits, values, stages) = (gate.gpu(), [gate.handle()], [value], [vk::PipelineStageFlags::ALL_COMMANDS]);
    let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&values);
    let info = vk::SubmitInfo::default().wait_semaphores(&waits).wait_dst_stage_mask(&stages);
    // SAFETY: the tests keep the objects until the queue is idle.
    Ok(unsafe {
        gpu.device().queue_submit(*gpu.queue(), &[info.signal_semaphores(signals).push_next(&mut values)], fence)
    }?)
}

#[test]
fn exporting_a_pending_fence_does_not_wait_and_leaves_it_free_for_another_submission() -> Result<()> {
    for kinds in [FENCE_FILE, FENCE_FILE | vk::ExternalFenceHandleTypeFlags::OPAQUE_FD] {
        let gpu = open_with(options().validation(false));
        let mut export = vk::ExportFenceCreateInfo::default().handle_types(kinds);
        // SAFETY: the fence is new.
        let fence = unsafe {
            gpu.own(gpu.device().create_fence(&vk::FenceCreateInfo::default().push_next(&mut export), None)?)
        };
        let gate = gpu.timeline(0)?;
        let files = [1, 2].map(|value| {
            submit_behind(&gate, value, &[], fence.handle()).unwrap();
            export_fence(&fence).unwrap().expect("the work is pending")
        });
        submit_behind(&gate, 3, &[], fence.handle())?;
        assert!(!becomes_readable(&files[0], 5));
        gate.signal(1)?;
        assert!(becomes_readable(&files[0], LONG) && !becomes_readable(&files[1], 5));
        gate.signal(2)?;
        assert!(becomes_readable(&files[1], LONG) && !fence.wait(5_000_000)?);
        gate.signal(3)?;
        assert!(fence.wait(u64::MAX)?);
        assert!(export_fence(&fence)?.is_none() && !fence.wait(0)?);
    }
    Ok(())
}

#[test]
fn a_pending_semaphore_is_passed_on_through_sync_files_without_waiting() -> Result<()> {
    let [first, second] = [(); 2].map(|()| open_with(options().validation(false)));
    let functions = |gpu: &Gpu| external_semaphore_fd::Device::new(gpu.instance(), gpu.device());
    let exportable = |gpu: &Gpu| {
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_FILE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        // SAFETY: the semaphore is new.
        unsafe { gpu.own(gpu.device().create_semaphore(&info, None).unwrap()) }
    };
    let pass_on = |from: &Object<vk::Semaphore>, to: &Object<vk::Semaphore>| {
        let export = vk::SemaphoreGetFdInfoKHR::default().semaphore(from.handle()).handle_type(SEMAPHORE_FILE);
        let import = vk::ImportSemaphoreFdInfoKHR::default().semaphore(to.handle()).handle_type(SEMAPHORE_FILE);
        // SAFETY: the extension is enabled, the source has a signal pending, and the descriptor is given away.
        unsafe {
            let fd = functions(from.gpu()).get_semaphore_fd(&export)?;
            functions(to.gpu()).import_semaphore_fd(&import.flags(vk::SemaphoreImportFlags::TEMPORARY).fd(fd))
        }
    };
    let (gate, source, relay, target) =
        (first.timeline(0)?, exportable(&first), exportable(&second), exportable(&second));
    submit_behind(&gate, 1, &[source.handle()], vk::Fence::null())?;
    pass_on(&source, &relay)?;
    pass_on(&relay, &target)?;
    let mut waiting = second.record(|cmd| cmd)?;
    let pending = waiting.submit(&[(&target, 0)], &[])?;
    let ran_early = pending.fence().wait(10_000_000)?;
    gate.signal(1)?;
    assert!(!ran_early);
    pending.wait()
}
