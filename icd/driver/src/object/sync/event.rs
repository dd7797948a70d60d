//! Events.

use crate::abi::*;
use crate::device::{Device, QueueId};
use crate::host::Point;

/// A `VkEvent`.
pub(crate) struct Event(Point);
object!(Event, vk::Event);

impl Event {
    pub fn set(&self) {
        self.0.signal();
    }

    pub fn reset(&self) {
        self.0.reset();
    }

    fn is_set(&self) -> bool {
        self.0.is_reached()
    }

    /// Holds up a queue until the event is set or the device's work is cancelled.
    pub fn wait(&self, device: &Device, queue: QueueId) -> Result<()> {
        device.stall_until(queue, &self.0)
    }
}

pub(crate) fn vk_create_event(_: &Device, _: &vk::EventCreateInfo, out: &mut vk::Event) -> Result<()> {
    *out = Event(Point::unreached()).into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_event(_: &Device, _: Destroyed<Event>) {}

pub(crate) fn vk_get_event_status(device: &Device, event: &Event) -> Result<vk::Result> {
    device.check()?;
    Ok(if event.is_set() { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
}

pub(crate) fn vk_set_event(device: &Device, event: &Event) -> Result<()> {
    event.set();
    device.settle();
    Ok(())
}

pub(crate) fn vk_reset_event(_: &Device, event: &Event) -> Result<()> {
    event.reset();
    Ok(())
}
