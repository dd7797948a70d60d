//! Object names and debug messengers.

use std::ffi::{c_char, c_void};

use swrast_platform::Mutex;

use crate::abi::*;
use crate::device::Device;
use crate::instance::Instance;
use crate::queue::Queue;
use crate::trace;

/// A `VkDebugUtilsMessengerEXT`.
pub(crate) struct Messenger {
    severities: vk::DebugUtilsMessageSeverityFlagsEXT,
    types: vk::DebugUtilsMessageTypeFlagsEXT,
    callback: vk::PFN_vkDebugUtilsMessengerCallbackEXT,
    user_data: usize,
}
object!(Messenger, vk::DebugUtilsMessengerEXT);

/// An instance's messengers.
#[derive(Default)]
pub(crate) struct Messengers(Mutex<Vec<Shared<Messenger>>>);

pub(crate) fn vk_create_debug_utils_messenger_ext(
    instance: &Instance,
    info: &vk::DebugUtilsMessengerCreateInfoEXT,
    out: &mut vk::DebugUtilsMessengerEXT,
) -> Result<()> {
    let messenger = Shared::new(Messenger {
        severities: info.message_severity,
        types: info.message_type,
        callback: info.pfn_user_callback,
        user_data: info.p_user_data as usize,
    });
    *out = messenger.handle();
    instance.messengers.0.lock().push(messenger);
    Ok(())
}

pub(crate) fn vk_destroy_debug_utils_messenger_ext(instance: &Instance, handle: vk::DebugUtilsMessengerEXT) {
    instance.messengers.0.lock().retain(|messenger| messenger.handle() != handle);
}

pub(crate) unsafe fn vk_submit_debug_utils_message_ext(
    instance: &Instance,
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    types: vk::DebugUtilsMessageTypeFlagsEXT,
    data: &vk::DebugUtilsMessengerCallbackDataEXT,
) {
    let messengers = instance.messengers.0.lock().clone();
    for messenger in messengers.iter().filter(|it| it.severities.contains(severity) && it.types.intersects(types)) {
        if let Some(callback) = messenger.callback {
            // SAFETY: valid usage covers the callback.
            unsafe { callback(severity, types, data, messenger.user_data as *mut c_void) };
        }
    }
}

/// # Safety
/// `handle` is a live object of `object_type`, and `name` is null or a C string.
unsafe fn set_name(object_type: vk::ObjectType, handle: u64, name: *const c_char) -> Result<()> {
    // The handles of objects that do not belong to a device may be the loader's.
    let loaders = [
        vk::ObjectType::UNKNOWN,
        vk::ObjectType::INSTANCE,
        vk::ObjectType::PHYSICAL_DEVICE,
        vk::ObjectType::SURFACE_KHR,
        vk::ObjectType::DEBUG_REPORT_CALLBACK_EXT,
        vk::ObjectType::DEBUG_UTILS_MESSENGER_EXT,
    ];
    if handle != 0 && !loaders.contains(&object_type) {
        // SAFETY: the caller vouches for both.
        let (header, name) = unsafe { (Header::from_raw(handle), string(name)) };
        crate::memory::ensure_room(name.len())?;
        header.annotate(|annotations| annotations.name = (!name.is_empty()).then(|| name.into_owned()));
    }
    Ok(())
}

pub(crate) unsafe fn vk_set_debug_utils_object_name_ext(
    _: &Device,
    info: &vk::DebugUtilsObjectNameInfoEXT,
) -> Result<()> {
    // SAFETY: valid usage covers the handle and the name.
    unsafe { set_name(info.object_type, info.object_handle, info.p_object_name) }
}

pub(crate) unsafe fn vk_debug_marker_set_object_name_ext(
    _: &Device,
    info: &vk::DebugMarkerObjectNameInfoEXT,
) -> Result<()> {
    // The two enums agree on the types of Vulkan 1.0, and the driver shows the names of no others.
    if info.object_type.as_raw() <= vk::ObjectType::COMMAND_POOL.as_raw() {
        // SAFETY: valid usage covers the handle and the name.
        unsafe { set_name(vk::ObjectType::from_raw(info.object_type.as_raw()), info.object, info.p_object_name) }?;
    }
    Ok(())
}

// Tags are for the tools that sit above the driver.

pub(crate) fn vk_set_debug_utils_object_tag_ext(_: &Device, _: &vk::DebugUtilsObjectTagInfoEXT) -> Result<()> {
    Ok(())
}

pub(crate) fn vk_debug_marker_set_object_tag_ext(_: &Device, _: &vk::DebugMarkerObjectTagInfoEXT) -> Result<()> {
    Ok(())
}

pub(crate) unsafe fn vk_queue_begin_debug_utils_label_ext(queue: &Queue, label: &vk::DebugUtilsLabelEXT) {
    if trace::enabled() {
        // SAFETY: valid usage.
        queue.device.state.queue_labels.begin(&unsafe { string(label.p_label_name) });
    }
}

pub(crate) fn vk_queue_end_debug_utils_label_ext(queue: &Queue) {
    queue.device.state.queue_labels.end();
    trace::flush();
}

pub(crate) unsafe fn vk_queue_insert_debug_utils_label_ext(queue: &Queue, label: &vk::DebugUtilsLabelEXT) {
    if trace::enabled() {
        // SAFETY: valid usage.
        queue.device.state.queue_labels.insert(&unsafe { string(label.p_label_name) });
        trace::flush();
    }
}
