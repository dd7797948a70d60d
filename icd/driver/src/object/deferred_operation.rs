//! `VkDeferredOperationKHR`. No command is ever deferred: each shares its work out over the driver's own threads.

use crate::abi::*;
use crate::device::Device;

pub(crate) struct DeferredOperation;
object!(DeferredOperation, vk::DeferredOperationKHR);

/// What a command returns when it has succeeded at once.
pub(crate) fn not_deferred(operation: Option<&DeferredOperation>) -> vk::Result {
    if operation.is_some() { vk::Result::OPERATION_NOT_DEFERRED_KHR } else { vk::Result::SUCCESS }
}

pub(crate) fn vk_create_deferred_operation_khr(_: &Device, out: &mut vk::DeferredOperationKHR) -> Result<()> {
    *out = DeferredOperation.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_deferred_operation_khr(_: &Device, _: Destroyed<DeferredOperation>) {}

/// Zero says that the operation is complete.
pub(crate) fn vk_get_deferred_operation_max_concurrency_khr(_: &Device, _: &DeferredOperation) -> u32 {
    0
}

/// That is the result of an operation on which no command has been deferred.
pub(crate) fn vk_get_deferred_operation_result_khr(_: &Device, _: &DeferredOperation) -> Result<()> {
    Ok(())
}

pub(crate) fn vk_deferred_operation_join_khr(_: &Device, _: &DeferredOperation) -> Result<()> {
    Ok(())
}
