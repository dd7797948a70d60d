//! Private data slots. The values live with their objects, and end with them.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::abi::*;
use crate::device::Device;

/// A `VkPrivateDataSlot`. Unlike its address, its serial number is never used again.
pub(crate) struct PrivateDataSlot {
    serial: u64,
}
object!(PrivateDataSlot, vk::PrivateDataSlot);

pub(crate) fn vk_create_private_data_slot(
    _: &Device,
    _: &vk::PrivateDataSlotCreateInfo,
    out: &mut vk::PrivateDataSlot,
) -> Result<()> {
    // Relaxed: it only makes numbers differ.
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    *out = PrivateDataSlot { serial: SERIAL.fetch_add(1, Ordering::Relaxed) }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_private_data_slot(_: &Device, _: Destroyed<PrivateDataSlot>) {}

pub(crate) unsafe fn vk_set_private_data(
    _: &Device,
    _: vk::ObjectType,
    handle: u64,
    slot: &PrivateDataSlot,
    data: u64,
) -> Result<()> {
    // SAFETY: valid usage makes the handle the device or one of its objects.
    unsafe { Header::from_raw(handle) }.annotate(|annotations| {
        let values = &mut annotations.private_data;
        if values.len() == values.capacity() && !values.contains_key(&slot.serial) {
            // The table doubles, and is up to half empty.
            crate::host::ensure_room(4 * (values.len() + 2) * size_of::<(u64, u64)>())?;
        }
        values.insert(slot.serial, data);
        Ok(())
    })
}

pub(crate) unsafe fn vk_get_private_data(
    _: &Device,
    _: vk::ObjectType,
    handle: u64,
    slot: &PrivateDataSlot,
    out: &mut u64,
) {
    // SAFETY: valid usage makes the handle the device or one of its objects.
    *out = unsafe { Header::from_raw(handle) }.private_data(slot.serial).unwrap_or(0);
}
