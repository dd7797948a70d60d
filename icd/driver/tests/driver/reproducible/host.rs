//! What the host can learn from the driver: times, addresses, memory, and how far the queue has got.

use vk::{QueryPipelineStatisticFlags as Statistic, QueryType};

use super::one_result;
use crate::harness::*;
use crate::system::HOST_DOMAIN;

#[test]
fn timestamps_and_shader_clocks_count_work() -> Result<()> {
    one_result(&[1, 4], || {
        let options = options().extension(c"VK_KHR_shader_clock").extension(c"VK_EXT_calibrated_timestamps");
        let gpu = options.features::<vk::PhysicalDeviceShaderClockFeaturesKHR>().open()?;
        let (pool, readings) =
            (gpu.queries(QueryType::TIMESTAMP, 4, Statistic::empty())?, gpu.zeroed_buffer(4 * 4096)?);
        let set = gpu.descriptors(&[readings.storage()])?;
        let idle = gpu.compute(&glsl(Stage::Compute, "layout(local_size_x = 10) in; void main() {}")?, &[&set])?;
        let source = "#extension GL_EXT_shader_realtime_clock : require
            layout(binding = 0) buffer Readings { uint readings[]; };
            void main() { readings[gl_GlobalInvocationID.x] = clockRealtime2x32EXT().x; }";
        let reader = gpu.compute(&glsl(Stage::Compute, source)?, &[&set])?;
        gpu.run(|cmd| {
            cmd.bind(&idle).sets(&[&set]).timestamp(&pool, 0).dispatch([100, 1, 1]).timestamp(&pool, 1);
            cmd.dispatch([300, 1, 1]).timestamp(&pool, 2).bind(&reader).dispatch([4096, 1, 1]).timestamp(&pool, 3)
        })?;
        let [first, second, third, last] = [0, 1, 2, 3].map(|query| pool.result::<1>(query).unwrap().unwrap()[0]);
        assert_eq!((third - second) - (second - first), 2000, "an invocation is a tick");
        let readings = readings.read::<u32>();
        assert!(readings.is_sorted() && third < readings[0].into() && readings[0] < readings[4095]);

        let calibrator = ash::ext::calibrated_timestamps::Device::new(gpu.instance(), gpu.device());
        let domains = [vk::TimeDomainKHR::DEVICE, HOST_DOMAIN];
        let infos = domains.map(|domain| vk::CalibratedTimestampInfoKHR::default().time_domain(domain));
        // SAFETY: the extension is enabled, and the driver has both domains.
        let calibrated = unsafe { calibrator.get_calibrated_timestamps(&infos) }?;
        assert!(u64::from(readings[4095]) < last && last < calibrated.0[0]);
        println!("{first} {last} {calibrated:?} {:?}", &readings[4000..]);
        Ok(())
    })
    .map(drop)
}

#[test]
fn addresses_and_the_budget_are_the_same_and_submitted_work_is_done() -> Result<()> {
    one_result(&[1, 4], || {
        let gpu = options().extension(c"VK_EXT_memory_budget").open()?;
        let buffers = [100, 32 << 20, 70_000].map(|size| gpu.zeroed_buffer(size).unwrap());
        println!("{:x?}", buffers.each_ref().map(Buffer::address));

        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: the chain is valid.
        unsafe { gpu.instance().get_physical_device_memory_properties2(gpu.physical_device(), &mut properties) };
        assert_eq!(properties.memory_properties.memory_heaps[0].size, budget.heap_budget[0]);

        // The queue stalls until the host signals, and neither command leaves any work behind that could be done.
        let gate = gpu.timeline(0)?;
        let mut commands = gpu.record(|cmd| cmd.fill(&buffers[1], 0..32 << 20, 7))?;
        let pending = commands.submit(&[(&gate, 1)], &[])?;
        assert!(!pending.fence().wait(0)?);
        gate.signal(1)?;
        assert!(pending.fence().wait(0)?);
        pending.wait()?;
        assert!(commands.submit(&[], &[])?.fence().wait(0)?);
        Ok(())
    })
    .map(drop)
}
