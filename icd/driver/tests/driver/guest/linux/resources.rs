//! Leaks, and work while idle.

use super::*;

/// What the process holds, for finding leaks.
#[derive(Debug)]
struct Holdings {
    heap_bytes: usize,
    mappings: usize,
    files: usize,
    free_tls_key: libc::pthread_key_t,
}

impl Holdings {
    fn now() -> Self {
        let mut free_tls_key = 0;
        // SAFETY: the key is created into a local and deleted at once. The C library hands out the lowest free one.
        let heap = unsafe {
            libc::pthread_key_create(&mut free_tls_key, None);
            libc::pthread_key_delete(free_tls_key);
            libc::mallinfo2()
        };
        let (mappings, files) =
            (read("/proc/self/maps").lines().count(), std::fs::read_dir("/proc/self/fd").unwrap().count());
        Self { heap_bytes: heap.uordblks + heap.hblkhd, mappings, files, free_tls_key }
    }

    /// Runs `step` `count` times after a warm-up. The margins are for the caches of the C library's allocator.
    fn stay_flat(count: u32, mut step: impl FnMut(u32)) {
        (count..count + count / 10).for_each(&mut step);
        let before = Self::now();
        (0..count).for_each(step);
        let after = Self::now();
        let flat = after.heap_bytes < before.heap_bytes + (128 << 10) && after.mappings < before.mappings + 16;
        assert!(
            flat && after.files == before.files && after.free_tls_key == before.free_tls_key,
            "{before:?} {after:?}"
        );
    }
}

#[test]
fn two_hundred_devices_leak_nothing() {
    isolated(&THREE_THREADS, || {
        let workload = Workload::new();
        Holdings::stay_flat(200, |_| drop(workload.run(&open())));
        assert!(eventually(|| driver_threads().is_empty()));
    });
}

#[test]
fn two_thousand_pipelines_leak_nothing() {
    isolated(&[], || {
        let source = "layout(constant_id = 0) const uint K = 0; layout(binding = 0) buffer B { uint b; };
                      void main() { b = K * 3; }";
        let (gpu, shader) = (open(), glsl(Stage::Compute, source).unwrap());
        let result = gpu.buffer(&[0u32]).unwrap();
        let set = gpu.descriptors(&[result.storage()]).unwrap();
        Holdings::stay_flat(2000, |constant| {
            let pipeline = gpu.compute(&shader.clone().constant(0, constant), &[&set]).unwrap();
            gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1, 1, 1])).unwrap();
            assert_eq!(result.read::<u32>(), [constant * 3]);
        });
    });
}

#[test]
fn an_idle_device_does_not_run() {
    isolated(&THREE_THREADS, || {
        let gpu = open();
        Workload::new().check(&gpu);
        let activity = || {
            let of = |status: &String| ["State:", "voluntary_ctxt_switches:"].map(|key| field(status, key).to_owned());
            driver_threads().iter().map(of).collect::<Vec<_>>()
        };
        assert!(eventually(|| {
            let before = activity();
            std::thread::sleep(Duration::from_millis(1200));
            before.len() == 3 && before.iter().all(|[state, _]| state == "S") && activity() == before
        }));
    });
}
