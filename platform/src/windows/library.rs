//! The driver's own PE file: keeps it loaded, and tells one build from another.

use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_DEBUG_DIRECTORY, IMAGE_DEBUG_TYPE_CODEVIEW, IMAGE_DIRECTORY_ENTRY_DEBUG, IMAGE_NT_HEADERS64,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::SystemServices::IMAGE_DOS_HEADER;

/// The C library calls the functions in this section when the file is loaded.
///
/// Vulkan's loader frees a driver with the last instance. What the driver keeps for the whole process, such as the count
/// of captured frames, has to outlive that.
#[used]
#[unsafe(link_section = ".CRT$XCU")]
static PIN_ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        pin();
    }
    on_load
};

/// Keeps the file that holds this function loaded until the process ends, and gives the address of its start.
fn pin() -> *const u8 {
    let (flags, mut file) =
        (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, Default::default());
    // SAFETY: with these flags the second argument is only looked up, and the call writes only to the local.
    unsafe { GetModuleHandleExW(flags, (pin as *const ()).cast(), &mut file) };
    file.cast()
}

/// The record by which debuggers match the file with its symbols, or the code if the linker left none.
pub fn identity() -> &'static [u8] {
    let file = pin();
    // SAFETY: the loader has checked the headers, and has mapped all that they name at those distances from the start.
    // Headers, debug records and code are readable and never change, and the file is pinned.
    unsafe {
        let bytes = |offset: u32, size: u32| std::slice::from_raw_parts(file.add(offset as usize), size as usize);
        let headers = file.add(file.cast::<IMAGE_DOS_HEADER>().read().e_lfanew as usize);
        let header = headers.cast::<IMAGE_NT_HEADERS64>().read_unaligned().OptionalHeader;
        let directory = header.DataDirectory[usize::from(IMAGE_DIRECTORY_ENTRY_DEBUG)];
        let entries = bytes(directory.VirtualAddress, directory.Size).chunks_exact(size_of::<IMAGE_DEBUG_DIRECTORY>());
        let record = entries
            .map(|entry| entry.as_ptr().cast::<IMAGE_DEBUG_DIRECTORY>().read_unaligned())
            // A record without an address is in the file but not in memory.
            .find(|entry| entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW && entry.AddressOfRawData != 0);
        match record {
            Some(record) => bytes(record.AddressOfRawData, record.SizeOfData),
            None => bytes(header.BaseOfCode, header.SizeOfCode),
        }
    }
}

#[test]
fn the_identity_is_a_debug_record_or_holds_this_code() {
    let identity = identity();
    assert!(identity.starts_with(b"RSDS") || identity.as_ptr_range().contains(&(pin as *const u8)));
}
