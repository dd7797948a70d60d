//! Finds the driver's own ELF file among the loaded ones.

use std::ffi::{c_int, c_void};

use libc::{Elf64_Phdr, PT_LOAD, PT_NOTE, dl_phdr_info};

/// The type and the owner's name of the note in which the linker leaves a hash of its output.
const BUILD_ID_NOTE: &[u8] = b"\x03\0\0\0GNU\0";

/// The linker's build id, or the code if there is none.
pub fn identity() -> &'static [u8] {
    let mut identity: &'static [u8] = &[];
    // SAFETY: the callback expects a pointer to such a slice, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(find_own_file), (&raw mut identity).cast()) };
    identity
}

/// Is called for each loaded file until it returns 1, which it does for the file that holds this very function.
unsafe extern "C" fn find_own_file(file: *mut dl_phdr_info, _: usize, identity: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid record, with that many program headers.
    let (file, segments) =
        unsafe { (&*file, std::slice::from_raw_parts((*file).dlpi_phdr, (*file).dlpi_phnum.into())) };
    let start = |segment: &Elf64_Phdr| (file.dlpi_addr + segment.p_vaddr) as usize;
    let own_address = find_own_file as *const () as usize;
    let holds_own_code = |segment: &&Elf64_Phdr| {
        segment.p_type == PT_LOAD && (start(segment)..start(segment) + segment.p_memsz as usize).contains(&own_address)
    };
    let Some(code) = segments.iter().find(holds_own_code) else { return 0 };

    // SAFETY: notes and code are mapped and readable, and never change. The library is never unmapped.
    let bytes = |segment: &Elf64_Phdr| unsafe {
        std::slice::from_raw_parts(start(segment) as *const u8, segment.p_filesz as usize)
    };
    let mut notes = segments.iter().filter(|segment| segment.p_type == PT_NOTE).map(bytes);
    let build_id = notes.find(|note| note.windows(BUILD_ID_NOTE.len()).any(|window| window == BUILD_ID_NOTE));
    // SAFETY: `identity` passes a pointer to its own slice.
    unsafe { identity.cast::<&'static [u8]>().write(build_id.unwrap_or_else(|| bytes(code))) };
    1
}
