//! Debug labels and markers. They have no effect on rendering.

use super::CommandBuffer;
use crate::abi::*;

pub(crate) fn vk_cmd_begin_debug_utils_label_ext(_: &mut CommandBuffer, _: &vk::DebugUtilsLabelEXT) {}

pub(crate) fn vk_cmd_end_debug_utils_label_ext(_: &mut CommandBuffer) {}

pub(crate) fn vk_cmd_insert_debug_utils_label_ext(_: &mut CommandBuffer, _: &vk::DebugUtilsLabelEXT) {}

pub(crate) fn vk_cmd_debug_marker_begin_ext(_: &mut CommandBuffer, _: &vk::DebugMarkerMarkerInfoEXT) {}

pub(crate) fn vk_cmd_debug_marker_end_ext(_: &mut CommandBuffer) {}

pub(crate) fn vk_cmd_debug_marker_insert_ext(_: &mut CommandBuffer, _: &vk::DebugMarkerMarkerInfoEXT) {}
