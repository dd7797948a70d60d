//! Debug messengers. They get only the messages that the application submits itself.

use std::ffi::c_void;

use swrast_platform::{Mutex, sanitizer};

use crate::abi::*;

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
pub(super) struct Messengers(Mutex<Vec<Shared<Messenger>>>);

impl Messengers {
    pub fn add(&self, info: &vk::DebugUtilsMessengerCreateInfoEXT) -> vk::DebugUtilsMessengerEXT {
        let messenger = Shared::new(Messenger {
            severities: info.message_severity,
            types: info.message_type,
            callback: info.pfn_user_callback,
            user_data: info.p_user_data as usize,
        });
        let handle = messenger.handle();
        self.0.lock().push(messenger);
        handle
    }

    pub fn remove(&self, handle: vk::DebugUtilsMessengerEXT) {
        self.0.lock().retain(|messenger| messenger.handle() != handle);
    }

    /// Calls the messengers that have asked for such a message.
    ///
    /// # Safety
    /// `data` is valid, and each messenger's callback may be called with its user data.
    pub unsafe fn submit(
        &self,
        severity: vk::DebugUtilsMessageSeverityFlagsEXT,
        types: vk::DebugUtilsMessageTypeFlagsEXT,
        data: &vk::DebugUtilsMessengerCallbackDataEXT,
    ) {
        // The lock is not held while the application's code runs.
        let messengers = self.0.lock().clone();
        for messenger in messengers.iter().filter(|it| it.severities.contains(severity) && it.types.intersects(types)) {
            if let Some(callback) = messenger.callback {
                let _revealed = sanitizer::reveal();
                // SAFETY: the callback gets a valid message, and the very user data that it was registered with.
                unsafe { callback(severity, types, data, messenger.user_data as *mut c_void) };
            }
        }
    }
}
