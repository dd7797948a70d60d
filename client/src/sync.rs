//! Fences, semaphores, events and query pools, from the host's side.

use anyhow::{Context, Result};
use ash::vk;

use crate::{Gpu, Object};

/// A pool of queries.
pub type QueryPool = Object<vk::QueryPool>;

impl Gpu {
    /// A fence.
    pub fn fence(&self, signaled: bool) -> Result<Object<vk::Fence>> {
        let flags = if signaled { vk::FenceCreateFlags::SIGNALED } else { vk::FenceCreateFlags::empty() };
        // SAFETY: the fence is new.
        Ok(unsafe { self.own(self.device().create_fence(&vk::FenceCreateInfo::default().flags(flags), None)?) })
    }

    /// A binary semaphore.
    pub fn semaphore(&self) -> Result<Object<vk::Semaphore>> {
        // SAFETY: the semaphore is new.
        Ok(unsafe { self.own(self.device().create_semaphore(&vk::SemaphoreCreateInfo::default(), None)?) })
    }

    /// A timeline semaphore.
    pub fn timeline(&self, value: u64) -> Result<Object<vk::Semaphore>> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE).initial_value(value);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the semaphore is new.
        Ok(unsafe { self.own(self.device().create_semaphore(&info, None)?) })
    }

    /// An event.
    pub fn event(&self) -> Result<Object<vk::Event>> {
        // SAFETY: the event is new.
        Ok(unsafe { self.own(self.device().create_event(&vk::EventCreateInfo::default(), None)?) })
    }

    /// A pool of `count` queries that have been reset. Only pipeline statistics queries look at `statistics`.
    pub fn queries(
        &self,
        kind: vk::QueryType,
        count: u32,
        statistics: vk::QueryPipelineStatisticFlags,
    ) -> Result<QueryPool> {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(kind).query_count(count).pipeline_statistics(statistics);
        // SAFETY: the pool is new, so no query is in use.
        unsafe {
            let pool = self.own(self.device().create_query_pool(&info, None)?);
            self.device().reset_query_pool(pool.handle(), 0, count);
            Ok(pool)
        }
    }
}

fn reached(result: ash::prelude::VkResult<()>) -> Result<bool> {
    match result {
        Err(vk::Result::TIMEOUT) => Ok(false),
        other => other.map(|()| true).context("waiting failed"),
    }
}

impl Object<vk::Fence> {
    /// Whether the fence is signalled within `nanoseconds`.
    pub fn wait(&self, nanoseconds: u64) -> Result<bool> {
        // SAFETY: the fence is alive.
        reached(unsafe { self.gpu().device().wait_for_fences(&[self.handle()], true, nanoseconds) })
    }
}

impl Object<vk::Semaphore> {
    /// The value of a timeline semaphore.
    pub fn value(&self) -> Result<u64> {
        // SAFETY: the semaphore is alive.
        Ok(unsafe { self.gpu().device().get_semaphore_counter_value(self.handle()) }?)
    }

    /// Raises a timeline semaphore to `value`.
    pub fn signal(&self, value: u64) -> Result<()> {
        let info = vk::SemaphoreSignalInfo::default().semaphore(self.handle()).value(value);
        // SAFETY: the semaphore is alive.
        Ok(unsafe { self.gpu().device().signal_semaphore(&info) }?)
    }

    /// Whether a timeline semaphore reaches `value` within `nanoseconds`.
    pub fn wait(&self, value: u64, nanoseconds: u64) -> Result<bool> {
        let (semaphores, values) = ([self.handle()], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is alive.
        reached(unsafe { self.gpu().device().wait_semaphores(&info, nanoseconds) })
    }
}

impl Object<vk::Event> {
    /// Whether the event is set.
    pub fn is_set(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        Ok(unsafe { self.gpu().device().get_event_status(self.handle()) }?)
    }

    /// Sets or resets the event.
    pub fn set(&self, set: bool) -> Result<()> {
        let device = self.gpu().device();
        // SAFETY: the event is alive.
        Ok(unsafe { if set { device.set_event(self.handle()) } else { device.reset_event(self.handle()) } }?)
    }
}

impl QueryPool {
    /// The `N` values of a query, or `None` while it is not available.
    pub fn result<const N: usize>(&self, query: u32) -> Result<Option<[u64; N]>> {
        let mut values = [[0; N]];
        let flags = vk::QueryResultFlags::TYPE_64;
        // SAFETY: the pool is alive, and the driver is told how much room there is.
        match unsafe { self.gpu().device().get_query_pool_results(self.handle(), query, &mut values, flags) } {
            Err(vk::Result::NOT_READY) => Ok(None),
            other => Ok(other.map(|()| Some(values[0]))?),
        }
    }
}
