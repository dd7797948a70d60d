//! Adds the driver's events to the file that `SWRAST_LOG` names.

use std::fmt::Display;

use swrast_settings::log::Event;

pub(crate) fn add(event: Event, text: impl Display) {
    if swrast_settings::get().log.is_some() {
        // The log reports its own errors.
        let _ = swrast_platform::grow_file(|| event.log(text));
    }
}
