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

/// The system's loader calls the functions in this section when the file is loaded.
///
/// Vulkan's loader closes a driver with the last instance. What the driver keeps for the whole process, and the
/// destructors that the standard library leaves with the application's threads, have to outlive that.
#[used]
#[unsafe(link_section = "__DATA,__mod_init_func")]
static PIN_ON_LOAD: extern "C" fn() = {
    extern "C" fn pin() {
        // SAFETY: the name is the loader's own string. With `RTLD_NOLOAD` the call loads and runs nothing.
        unsafe { libc::dlopen(own_file().dli_fname, libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
    }
    pin
};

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
