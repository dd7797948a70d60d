//! The names and tags that applications give to objects.

use std::ffi::c_char;

use crate::abi::*;
use crate::device::Device;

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
        // SAFETY: the handle is of none of the loader's types, so it is a live object of ours. The name is null or a C
        // string.
        let (header, name) = unsafe { (Header::from_raw(handle), string(name)) };
        crate::host::ensure_room(name.len())?;
        header.annotate(|annotations| annotations.name = (!name.is_empty()).then(|| name.into_owned()));
    }
    Ok(())
}

pub(crate) unsafe fn vk_set_debug_utils_object_name_ext(
    _: &Device,
    info: &vk::DebugUtilsObjectNameInfoEXT,
) -> Result<()> {
    // SAFETY: valid usage makes the handle a live object of that type, and the name null or a C string.
    unsafe { set_name(info.object_type, info.object_handle, info.p_object_name) }
}

pub(crate) unsafe fn vk_debug_marker_set_object_name_ext(
    _: &Device,
    info: &vk::DebugMarkerObjectNameInfoEXT,
) -> Result<()> {
    // The two enums agree on the types of Vulkan 1.0, and the driver shows the names of no others.
    if info.object_type.as_raw() <= vk::ObjectType::COMMAND_POOL.as_raw() {
        // SAFETY: valid usage makes the handle a live object of that type, and the name a C string.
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
