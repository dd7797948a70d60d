//! Finds the driver's own Mach-O file among the loaded ones.

use std::mem::MaybeUninit;

/// `mach_header_64`, which the file's load commands follow.
#[repr(C)]
struct Header {
    _magic_cpu_and_kind: [u32; 4],
    _command_count: u32,
    command_bytes: u32,
    _flags: [u32; 2],
}

/// What the loader knows of the file that holds this very function.
fn own_file() -> libc::Dl_info {
    let mut file = MaybeUninit::zeroed();
    // SAFETY: the call only looks the address up, and fills the record. All zeros is a valid one too.
    let (found, file) = unsafe { (libc::dladdr(own_file as *const _, file.as_mut_ptr()), file.assume_init()) };
    assert_ne!(found, 0, "running code is in a loaded file");
    file
}

/// The file's load commands. Among them is `LC_UUID`, in which the linker leaves a hash of its output.
pub fn identity() -> &'static [u8] {
    let header = own_file().dli_fbase.cast::<Header>();
    // SAFETY: a file's base is its header, which is mapped with its commands and never changes. The library is never
    // unmapped.
    unsafe { std::slice::from_raw_parts(header.add(1).cast(), (*header).command_bytes as usize) }
}
