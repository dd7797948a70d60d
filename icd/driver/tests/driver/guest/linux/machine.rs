//! Fitting in with the CPUs that the process is given.

use std::fs;

use super::*;

#[test]
fn the_thread_count_follows_the_affinity_mask() {
    isolated(&[("SWRAST_THREADS", "")], || {
        // SAFETY: all zeros is an empty set, and the call gets the set's size.
        unsafe {
            let mut one: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&one), &one), 0);
        }
        let gpu = open();
        Workload::new().check(&gpu);
        assert!(eventually(|| driver_threads().len() == 1), "only the queue's thread");
    });
}

/// The emulator shows the process a made-up `/proc/self/cgroup`, which leads out of the real hierarchy to a folder.
#[test]
fn the_thread_count_follows_the_cgroup_quota() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = direct_options().open()?;
        let buffer = gpu.zeroed_buffer(8 << 20)?;
        gpu.run(|cmd| cmd.fill(&buffer, 0..8 << 20, 1))?;
        // A thread has its creator's name until it has started.
        let unnamed = || threads().iter().filter(|it| field(it, "Name:").starts_with("guest")).count();
        assert!(eventually(|| unnamed() == 1));
        print!("{}", driver_threads().len());
        Ok(())
    });
    let root = scratch_folder("cgroup")?;
    fs::create_dir_all(root.join("proc/self"))?;
    fs::write(root.join("proc/self/cgroup"), format!("0::/../../..{}\n", root.display()))?;
    fs::write(root.join("cgroup.controllers"), "cpu\n")?;
    process.emulated(&["-L", root.to_str().unwrap()]).env("SWRAST_THREADS", "");
    for (quota, cpus) in [(100_000, 1), (250_000, 2)] {
        fs::write(root.join("cpu.max"), format!("{quota} 100000\n"))?;
        assert_eq!(process.run()?.stdout, cpus.min(allowed_cpus()).to_string());
    }
    Ok(())
}

fn allowed_cpus() -> i32 {
    // SAFETY: all zeros is an empty set, and the call gets the set's size.
    unsafe {
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        assert_eq!(libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed), 0);
        libc::CPU_COUNT(&allowed)
    }
}

/// Nothing fails and nothing is printed, so the loader simply goes on to the next driver.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_cpu_without_sse4_gets_an_instance_with_no_device() -> Result<()> {
    let mut process = own_process(|| {
        let entry = Driver::Library(library()).entry()?;
        // SAFETY: the create info is valid, and the instance is destroyed after its last use.
        unsafe {
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            print!(
                "{} {}",
                instance.enumerate_physical_devices()?.len(),
                instance.enumerate_physical_device_groups_len()?
            );
            instance.destroy_instance(None);
        }
        assert!(driver_threads().is_empty());
        Ok(())
    });
    assert_eq!(process.run()?.stdout, "1 1");
    let printed = process.emulated(&["-cpu", "qemu64"]).run()?;
    assert!(printed.stdout == "0 0" && !printed.stderr.contains("swrast"), "{}\n{}", printed.stdout, printed.stderr);
    Ok(())
}
