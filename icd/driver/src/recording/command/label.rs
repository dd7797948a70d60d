//! Debug labels and markers. They show in a trace, and have no other effect.

use std::ffi::c_char;

use crate::abi::*;
use crate::diagnostics::trace::{self, Labels};
use crate::recording::recorder::Recorder;

impl<'a> Recorder<'a> {
    /// # Safety
    /// `name` is null or a C string.
    unsafe fn label(&mut self, name: *const c_char, event: fn(&Labels, &str)) {
        if trace::enabled() {
            // SAFETY: the name is null or a C string, and the arena gets a copy.
            let name = self.arena.text(&unsafe { string(name) });
            self.record(move |executor| {
                event(&executor.queue.labels, name);
                Ok(())
            });
        }
    }

    fn end_label(&mut self) {
        if trace::enabled() {
            self.record(|executor| {
                executor.queue.labels.end();
                Ok(())
            });
        }
    }
}

pub(crate) unsafe fn vk_cmd_begin_debug_utils_label_ext(cb: &mut Recorder, info: &vk::DebugUtilsLabelEXT) {
    // SAFETY: valid usage makes the name a C string, which is copied.
    unsafe { cb.label(info.p_label_name, Labels::begin) }
}

pub(crate) fn vk_cmd_end_debug_utils_label_ext(cb: &mut Recorder) {
    cb.end_label();
}

pub(crate) unsafe fn vk_cmd_insert_debug_utils_label_ext(cb: &mut Recorder, info: &vk::DebugUtilsLabelEXT) {
    // SAFETY: valid usage makes the name a C string, which is copied.
    unsafe { cb.label(info.p_label_name, Labels::insert) }
}

pub(crate) unsafe fn vk_cmd_debug_marker_begin_ext(cb: &mut Recorder, info: &vk::DebugMarkerMarkerInfoEXT) {
    // SAFETY: valid usage makes the name a C string, which is copied.
    unsafe { cb.label(info.p_marker_name, Labels::begin) }
}

pub(crate) fn vk_cmd_debug_marker_end_ext(cb: &mut Recorder) {
    cb.end_label();
}

pub(crate) unsafe fn vk_cmd_debug_marker_insert_ext(cb: &mut Recorder, info: &vk::DebugMarkerMarkerInfoEXT) {
    // SAFETY: valid usage makes the name a C string, which is copied.
    unsafe { cb.label(info.p_marker_name, Labels::insert) }
}
