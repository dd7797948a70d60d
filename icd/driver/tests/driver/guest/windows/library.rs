//! What the DLL imports, exports and maps, and that it is the one under test.

use std::collections::BTreeSet;
use std::ffi::{OsString, c_void};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;

use object_file::Object as _;
use object_file::read::pe::PeFile64;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW,
    GetModuleHandleExW, GetModuleHandleW,
};
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_EXECUTE_READWRITE, VirtualQuery};
use windows_sys::w;

use super::*;

/// The loaded file that holds an address.
fn module_at(address: *const c_void) -> Option<PathBuf> {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    let (mut module, mut name) = (Default::default(), [0; 1024]);
    // SAFETY: the address is only looked up, and the calls write only to the locals.
    unsafe {
        (GetModuleHandleExW(flags, address.cast(), &mut module) != 0).then(|| {
            let length = GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32);
            OsString::from_wide(&name[..length as usize]).into()
        })
    }
}

/// With no layer, the loader hands out the driver's own function for a command that it need not see.
fn draw_function(gpu: &Gpu) -> *const c_void {
    gpu.device().fp_v1_0().cmd_draw as _
}

/// Wine's own Vulkan would pass the calls on to a driver for Linux.
#[test]
fn the_tests_reach_this_dll_through_the_loader_and_not_through_wine() -> Result<()> {
    let gpu = open();
    let driver = module_at(draw_function(&gpu)).unwrap();
    assert_eq!(driver.file_name(), library().file_name());
    assert!(std::fs::read(&driver)? == std::fs::read(library())?, "{} is another build", driver.display());
    assert!(module_at(gpu.entry().static_fn().get_instance_proc_addr as _).unwrap().ends_with("vulkan-1.dll"));
    // SAFETY: the name is terminated.
    assert!(unsafe { GetModuleHandleW(w!("winevulkan.dll")) }.is_null());
    Ok(())
}

#[test]
fn the_library_imports_only_what_windows_brings() -> Result<()> {
    let bytes = std::fs::read(library())?;
    let imports = PeFile64::parse(&bytes[..])?.imports()?;
    let names: BTreeSet<_> = imports.iter().map(|it| String::from_utf8_lossy(it.library()).to_lowercase()).collect();
    let system =
        ["advapi32", "bcryptprimitives", "gdi32", "kernel32", "msvcrt", "ntdll", "user32", "userenv", "ws2_32"];
    let is_system = |name: &str| name.starts_with("api-ms-win-") || system.contains(&name.trim_end_matches(".dll"));
    assert!(names.contains("kernel32.dll") && names.iter().all(|name| is_system(name)), "{names:?}");
    Ok(())
}

#[test]
fn the_library_exports_only_the_loaders_entry_points() -> Result<()> {
    let bytes = std::fs::read(library())?;
    let exports = PeFile64::parse(&bytes[..])?.exports()?;
    let names: Vec<_> = exports.iter().map(|it| String::from_utf8_lossy(it.name())).collect();
    let expected =
        ["vk_icdGetInstanceProcAddr", "vk_icdGetPhysicalDeviceProcAddr", "vk_icdNegotiateLoaderICDInterfaceVersion"];
    assert_eq!(names, expected);
    Ok(())
}

#[test]
fn the_code_stays_mapped_when_the_loader_frees_the_library() {
    isolated(&THREE_THREADS, || {
        let gpu = open();
        Workload::new().check(&gpu);
        let function = draw_function(&gpu);
        drop(gpu);
        assert_eq!(module_at(function).unwrap().file_name(), library().file_name());
    });
}

fn writable_code_bytes() -> usize {
    let (mut region, mut address, mut bytes) = (MEMORY_BASIC_INFORMATION::default(), 0, 0);
    // SAFETY: the address is only looked up, and the call writes only to the local, whose size it is told.
    while unsafe { VirtualQuery(std::ptr::without_provenance(address), &mut region, size_of_val(&region)) } != 0 {
        if region.State == MEM_COMMIT && region.Protect == PAGE_EXECUTE_READWRITE {
            bytes += region.RegionSize;
        }
        address = region.BaseAddress.addr() + region.RegionSize;
    }
    assert_ne!(address, 0);
    bytes
}

/// The system may have such pages of its own.
#[test]
fn no_page_becomes_writable_and_executable() {
    isolated(&[], || {
        let (workload, before) = (Workload::new(), writable_code_bytes());
        let gpu = direct_options().open().unwrap();
        let set = gpu.descriptors(&[gpu.buffer(&[0.0f32]).unwrap().storage()]).unwrap();
        let _live_code = gpu.compute(&workload.compute, &[&set]).unwrap();
        workload.check(&gpu);
        assert_eq!(writable_code_bytes(), before);
    });
}
