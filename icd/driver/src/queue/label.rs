//! A queue's debug labels. They show in a trace, and have no other effect.

use super::Queue;
use crate::abi::*;
use crate::diagnostics::trace;

pub(crate) unsafe fn vk_queue_begin_debug_utils_label_ext(queue: &Queue, label: &vk::DebugUtilsLabelEXT) {
    if trace::enabled() {
        // SAFETY: valid usage makes a label's name a C string.
        queue.labels.begin(&unsafe { string(label.p_label_name) });
    }
}

pub(crate) fn vk_queue_end_debug_utils_label_ext(queue: &Queue) {
    queue.labels.end();
    trace::flush();
}

pub(crate) unsafe fn vk_queue_insert_debug_utils_label_ext(queue: &Queue, label: &vk::DebugUtilsLabelEXT) {
    if trace::enabled() {
        // SAFETY: valid usage makes a label's name a C string.
        queue.labels.insert(&unsafe { string(label.p_label_name) });
        trace::flush();
    }
}
