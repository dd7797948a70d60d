//! The symbols that the loader looks up, the table of commands, and what surrounds each call.

mod device;

use std::ffi::{CStr, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};

use swrast_platform::{FloatGuard, sanitizer};
use swrast_settings::report;

use crate::abi::*;
use crate::device::Device;
use crate::physical_device::capabilities::Extensions;

/// The newest version of the loader's interface that the driver knows.
const LOADER_INTERFACE: u32 = 7;

/// What a command's first parameter dispatches on.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Global,
    Instance,
    PhysicalDevice,
    Device,
}

struct Command {
    name: &'static str,
    level: Level,
    wrapper: *const c_void,
    /// Whether a minor version of Vulkan and a set of extensions include the command.
    enabled: fn(u32, &Extensions) -> bool,
}

// SAFETY: the pointer is to code.
unsafe impl Sync for Command {}

include!(concat!(env!("OUT_DIR"), "/commands.rs"));

/// What an entry point returns, as the C type `Raw`.
trait IntoAbi<Raw>: Sized {
    fn into_abi(self, command: &str) -> Raw;
    fn after_panic(code: vk::Result) -> Raw;
}

impl<T: Default> IntoAbi<T> for T {
    fn into_abi(self, _: &str) -> T {
        self
    }

    fn after_panic(_: vk::Result) -> T {
        T::default()
    }
}

impl IntoAbi<vk::Result> for Result<vk::Result> {
    fn into_abi(self, command: &str) -> vk::Result {
        self.unwrap_or_else(|error| {
            if let Some(cause) = error.cause {
                report(format_args!("{command}: {cause}"));
            }
            error.code
        })
    }

    fn after_panic(code: vk::Result) -> vk::Result {
        code
    }
}

impl IntoAbi<vk::Result> for Result<()> {
    fn into_abi(self, command: &str) -> vk::Result {
        self.map(|()| vk::Result::SUCCESS).into_abi(command)
    }

    fn after_panic(code: vk::Result) -> vk::Result {
        code
    }
}

/// Runs an entry point in the driver's float environment, and stops panics. There is one copy for each return type.
#[inline(never)]
fn guard<Raw, R: IntoAbi<Raw>>(command: &str, body: &mut dyn FnMut() -> R) -> Raw {
    let _hidden = sanitizer::hide();
    let _float = FloatGuard::enter();
    panic::catch_unwind(AssertUnwindSafe(|| body().into_abi(command))).unwrap_or_else(|payload| {
        let Error { code, cause } = Error::from_panic(payload);
        if let Some(cause) = cause {
            report(format_args!("{command}: {cause}"));
        }
        R::after_panic(code)
    })
}

/// # Safety
/// `name` is null or a C string.
unsafe fn look_up(name: *const c_char, wanted: impl Fn(&Command) -> bool) -> vk::PFN_vkVoidFunction {
    // SAFETY: the pointer is not null, so it is to a terminated string.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })?.to_bytes();
    let command = &COMMANDS[COMMANDS.binary_search_by(|command| command.name.as_bytes().cmp(name)).ok()?];
    // SAFETY: the pointer is to a function, which the application casts back to its own type.
    wanted(command)
        .then(|| unsafe { std::mem::transmute::<*const c_void, unsafe extern "system" fn()>(command.wrapper) })
}

pub(crate) unsafe fn vk_get_instance_proc_addr(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: valid usage makes the name a C string. The two addresses are of functions, which the loader casts back to
    // their own types.
    unsafe {
        match string(name).as_ref() {
            // From version 7 of its interface, the loader may ask for the exported symbols here.
            "vk_icdNegotiateLoaderICDInterfaceVersion" => std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(
                vk_icdNegotiateLoaderICDInterfaceVersion as *const (),
            ),
            "vk_icdGetPhysicalDeviceProcAddr" => {
                std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(vk_icdGetPhysicalDeviceProcAddr as *const ())
            }
            "vkGetInstanceProcAddr" => look_up(name, |_| true),
            _ => look_up(name, |command| command.level == Level::Global || !instance.is_null()),
        }
    }
}

pub(crate) unsafe fn vk_get_device_proc_addr(device: Option<&Device>, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let device = device?;
    let minor = vk::api_version_minor(device.api_version);
    // SAFETY: valid usage makes the name a C string.
    unsafe { look_up(name, |command| command.level == Level::Device && (command.enabled)(minor, &device.extensions)) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> vk::Result {
    // SAFETY: the loader passes its own version, and reads the agreed one.
    unsafe { *version = LOADER_INTERFACE.min(*version) };
    vk::Result::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a C string.
    unsafe { vk_get_instance_proc_addr(instance, name) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    _: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a C string.
    unsafe { look_up(name, |command| command.level == Level::PhysicalDevice) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_an_entry_point_becomes_an_error_code() {
        let code: vk::Result = guard("vkCreateBuffer", &mut || -> Result<()> { panic!("planted") });
        assert_eq!(code, vk::Result::ERROR_UNKNOWN);
    }
}
