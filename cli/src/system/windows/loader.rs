//! The Vulkan loader, and the libraries above it.

use std::process::Command;

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Security::{
    GetSidSubAuthority, GetTokenInformation, SECURITY_MAX_SID_SIZE, TOKEN_MANDATORY_LABEL, TokenIntegrityLevel,
};

pub use super::registry::manifests as installed_manifests;

pub const LIBRARY: &str = "vulkan_swrast.dll";
pub const LOADER: &str = "vulkan-1.dll";
pub const HOW_TO_GET_THE_LOADER: &str = "install the Vulkan Runtime from vulkan.lunarg.com, which a machine without a \
                                         graphics driver lacks, or put the folder of its vulkan-1.dll on PATH";
pub const HOW_TO_REGISTER: &str = "`swrast register` registers it for all";
/// The switches of libraries that cannot use Vulkan on this system.
pub const UNSUPPORTED_SWITCHES: &[&str] = &[];
/// This system's reasons why a program opens no device.
pub const ADVICE: &[&str] = &[
    "if it uses Direct3D unless told otherwise, choose Vulkan; a 32-bit program cannot load this driver",
    "if it runs elevated, it needs `swrast register`, and also sees the machine's other drivers",
];

/// Lets the program find the loader, which is among the system's libraries or on `PATH` already.
pub fn show_loader(_: &mut Command) {}

/// Whether the loader would ignore its variables in a program that this process starts. It goes by the integrity level,
/// which a child inherits.
pub fn is_elevated() -> bool {
    /// What the inline function `GetCurrentProcessToken` gives. It needs no closing.
    const OWN_TOKEN: HANDLE = -4isize as HANDLE;
    const SECURITY_MANDATORY_HIGH_RID: u32 = 0x3000;
    #[repr(C)]
    #[derive(Clone, Copy)]
    struct Label(TOKEN_MANDATORY_LABEL, [u8; SECURITY_MAX_SID_SIZE as usize]);

    let (mut label, mut length) = (Label(Default::default(), [0; _]), 0);
    // SAFETY: the buffer has the size that is passed. On success it starts with a label that points to a SID further on,
    // and the SID of an integrity level has that level as its one subauthority.
    unsafe {
        let buffer = (&raw mut label).cast();
        GetTokenInformation(OWN_TOKEN, TokenIntegrityLevel, buffer, size_of::<Label>() as u32, &mut length) != 0
            && *GetSidSubAuthority(label.0.Label.Sid, 0) >= SECURITY_MANDATORY_HIGH_RID
    }
}
