//! The driver leaves its host process alone. Each test is a promise of `docs/guarantees.md`.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use swrast_client::{Driver, Gpu, Graphics, ImageInfo, Load, Options, PassInfo, Shader, Stage, glsl, vk};

use crate::harness::{library, options, own_process};

const THREE_THREADS: [(&str, &str); 1] = [("SWRAST_THREADS", "3")];

/// Runs `body` in a process of its own with these variables, and returns what it wrote to stderr.
fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    let mut process = own_process(|| {
        body();
        Ok(())
    });
    for (name, value) in variables {
        process.env(name, value);
    }
    process.run().unwrap().stderr
}

/// Without the validation layer, whose own memory and threads would be counted.
fn open() -> Gpu {
    options().validation(false).open().unwrap()
}

/// Draws and dispatches enough to wake the pool, with results that depend on the rounding mode and on denormals.
struct Workload {
    compute: Shader,
    vertex: Shader,
    fragment: Shader,
}

const INVOCATIONS: u32 = 1 << 18;

impl Workload {
    fn new() -> Self {
        let compute = "layout(local_size_x = 64) in; layout(binding = 0) buffer B { float b[]; };
                       void main() { uint i = gl_GlobalInvocationID.x; b[i] = b[i] / float(i); }";
        let vertex =
            "void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1); }";
        let fragment = "layout(location = 0) out vec4 c; void main() { c = vec4(0.2, 0.4, 0.6, 0.8); }";
        Self {
            compute: glsl(Stage::Compute, compute).unwrap(),
            vertex: glsl(Stage::Vertex, vertex).unwrap(),
            fragment: glsl(Stage::Fragment, fragment).unwrap(),
        }
    }

    /// Does no float arithmetic of its own, so it can run in any float environment.
    fn run(&self, gpu: &Gpu) -> (Vec<u32>, Vec<[u8; 4]>) {
        let quotients = gpu.buffer(&vec![1.0f32; INVOCATIONS as usize]).unwrap();
        let set = gpu.descriptors(&[quotients.storage()]).unwrap();
        let compute = gpu.compute(&self.compute, &[&set]).unwrap();
        let target = gpu.image(ImageInfo::new(vk::Format::R8G8B8A8_UNORM, 512, 512)).unwrap();
        let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4]))).unwrap();
        let graphics = Graphics::new(&pass, &[&self.vertex, &self.fragment]).build().unwrap();
        gpu.run(|cmd| {
            cmd.bind(&compute).sets(&[&set]).dispatch([INVOCATIONS / 64, 1, 1]);
            cmd.begin(&pass).bind(&graphics).draw(0..3).end()
        })
        .unwrap();
        (quotients.read(), target.read().unwrap())
    }

    fn verify((quotients, pixels): (Vec<u32>, Vec<[u8; 4]>)) {
        assert!(quotients.iter().zip(0u32..).all(|(&bits, index)| bits == (1.0 / index as f32).to_bits()));
        assert!(pixels.iter().all(|&pixel| pixel == [51, 102, 153, 204]));
    }

    fn check(&self, gpu: &Gpu) {
        Self::verify(self.run(gpu));
    }
}

fn read(path: impl AsRef<std::path::Path>) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// The value on the line of a `/proc` status file that starts with `key`.
fn field<'a>(status: &'a str, key: &str) -> &'a str {
    status.lines().find_map(|line| line.strip_prefix(key)).unwrap().split_whitespace().next().unwrap()
}

/// The status files of the driver's threads.
fn driver_threads() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    tasks.map(|task| read(task.unwrap().path().join("status"))).filter(|it| it.starts_with("Name:\tswrast")).collect()
}

/// Waits for something that the kernel or another thread does a moment later.
fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    (0..200).any(|_| {
        holds() || {
            std::thread::sleep(Duration::from_millis(50));
            false
        }
    })
}

fn binutils(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).arg(library()).output().unwrap();
    assert!(output.status.success(), "{program} failed");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_library_links_only_the_c_runtime() {
    let headers = binutils("objdump", &["-p"]);
    let needed: Vec<_> = headers.lines().filter_map(|line| line.trim().strip_prefix("NEEDED")).map(str::trim).collect();
    let runtime = ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "libgcc_s.", "ld-linux"];
    assert!(needed.contains(&"libc.so.6"));
    assert!(needed.iter().all(|name| runtime.iter().any(|prefix| name.starts_with(prefix))), "{needed:?}");
}

#[test]
fn the_library_exports_only_the_loaders_entry_points() {
    let symbols = binutils("nm", &["--dynamic", "--defined-only", "--format=just-symbols"]);
    let expected =
        ["vk_icdGetInstanceProcAddr", "vk_icdGetPhysicalDeviceProcAddr", "vk_icdNegotiateLoaderICDInterfaceVersion"];
    assert_eq!(symbols.lines().collect::<BTreeSet<_>>(), expected.into());
}

#[test]
#[cfg(not(debug_assertions))]
fn the_stripped_library_is_at_most_15_mb() {
    let stripped = crate::harness::scratch_folder("stripped").unwrap().join("library");
    binutils("strip", &["-o", stripped.to_str().unwrap()]);
    assert!((1..=15_000_000).contains(&stripped.metadata().unwrap().len()));
}

#[test]
fn no_page_is_writable_and_executable() {
    isolated(&[], || {
        let (gpu, workload) = (open(), Workload::new());
        let set = gpu.descriptors(&[gpu.buffer(&[0.0f32]).unwrap().storage()]).unwrap();
        let _live_code = gpu.compute(&workload.compute, &[&set]).unwrap();
        workload.check(&gpu);
        assert_eq!(read("/proc/self/maps").lines().find(|line| line.contains(" rwx")), None);
    });
}

fn exchange_mxcsr(new: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both pointers are to locals, and the caller does no float arithmetic until it restores the register.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
    old
}

#[test]
fn the_callers_float_state_neither_matters_nor_changes() {
    isolated(&THREE_THREADS, || {
        let workload = Workload::new();
        // Round towards zero, flush denormals, and trap on invalid operations, division by zero and overflow.
        let hostile = 0x6000 | 0x8040 | (0x1F80 & !0x0680);
        let normal = exchange_mxcsr(hostile);
        let results = workload.run(&open());
        assert_eq!(exchange_mxcsr(normal), hostile);
        Workload::verify(results);
    });
}

#[test]
fn signal_handlers_and_the_callers_mask_do_not_change() {
    isolated(&THREE_THREADS, || {
        let state = || {
            let handlers = (1..libc::SIGSYS + 1).map(|signal| {
                // SAFETY: all zeros is a valid `sigaction`, and a null new action only reads the current one.
                unsafe {
                    let mut action: libc::sigaction = std::mem::zeroed();
                    libc::sigaction(signal, std::ptr::null(), &mut action);
                    action.sa_sigaction
                }
            });
            (handlers.collect::<Vec<_>>(), field(&read("/proc/thread-self/status"), "SigBlk:").to_owned())
        };
        let (workload, before, gpu) = (Workload::new(), state(), open());
        workload.check(&gpu);
        assert_eq!(state(), before);
    });
}

#[test]
fn driver_threads_block_asynchronous_signals() {
    isolated(&THREE_THREADS, || {
        let gpu = open();
        Workload::new().check(&gpu);
        assert!(eventually(|| driver_threads().len() == 3), "the queue's thread and two helpers");
        for status in driver_threads() {
            let blocked =
                |signal: i32| u64::from_str_radix(field(&status, "SigBlk:"), 16).unwrap() >> (signal - 1) & 1 == 1;
            assert!(
                [libc::SIGINT, libc::SIGTERM, libc::SIGALRM, libc::SIGCHLD, libc::SIGUSR1].into_iter().all(blocked)
            );
            assert!(!blocked(libc::SIGSEGV));
        }
    });
}

/// Submits a dispatch that loops for as long as its buffer says so, which is for ever, and calls `then`.
fn with_endless_work(gpu: &Gpu, then: impl FnOnce(&swrast_client::Pending, &swrast_client::Buffer)) {
    let source = "layout(binding = 0) buffer B { uint stop, started; };
                  void main() { atomicExchange(started, 1); while (atomicOr(stop, 0) == 0) {} }";
    let flags = gpu.buffer(&[0u32; 2]).unwrap();
    let set = gpu.descriptors(&[flags.storage()]).unwrap();
    let pipeline = gpu.compute(&glsl(Stage::Compute, source).unwrap(), &[&set]).unwrap();
    let name = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(pipeline.handle()).object_name(c"endless");
    let debug = swrast_client::ash::ext::debug_utils::Device::new(gpu.instance(), gpu.device());
    // SAFETY: the extension is enabled and the pipeline is alive.
    unsafe { debug.set_debug_utils_object_name(&name) }.unwrap();
    let mut commands = gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1, 1, 1])).unwrap();
    let pending = commands.submit(&[], &[]).unwrap();
    assert!(eventually(|| flags.read::<u32>()[1] == 1), "work starts without a wait");
    then(&pending, &flags);
}

fn open_with_names() -> Gpu {
    options().validation(false).instance_extension(vk::EXT_DEBUG_UTILS_NAME).open().unwrap()
}

#[test]
fn exit_works_with_work_in_flight() {
    isolated(&[], || with_endless_work(&open_with_names(), |_, _| std::process::exit(0)));
}

#[test]
fn fence_timeouts_are_kept_while_the_device_is_busy() {
    isolated(&[], || {
        with_endless_work(&open_with_names(), |pending, flags| {
            assert!(!pending.fence().wait(0).unwrap());
            assert!(!pending.fence().wait(20_000_000).unwrap());
            flags.write(0, &[1u32]);
            assert!(pending.fence().wait(u64::MAX).unwrap());
        });
    });
}

#[test]
fn the_timeout_setting_turns_a_runaway_shader_into_a_lost_device() {
    let stderr = isolated(&[("SWRAST_TIMEOUT", "1")], || {
        with_endless_work(&open_with_names(), |pending, _| {
            let error = pending.fence().wait(u64::MAX).unwrap_err();
            assert_eq!(error.downcast_ref(), Some(&vk::Result::ERROR_DEVICE_LOST));
        });
        Workload::new().check(&open());
    });
    let lines: Vec<_> = stderr.lines().filter(|line| line.starts_with("swrast:")).collect();
    assert!(matches!(lines[..], [line] if line.contains("SWRAST_TIMEOUT") && line.contains("endless")), "{stderr}");
}

#[test]
fn a_device_can_be_used_and_destroyed_in_an_atexit_handler() {
    static HELD: Mutex<Option<(Gpu, Workload)>> = Mutex::new(None);
    extern "C" fn handler() {
        let (gpu, workload) = HELD.lock().unwrap().take().unwrap();
        workload.check(&gpu);
        drop(gpu);
        workload.check(&open());
        // SAFETY: ending the process at once is always allowed.
        unsafe { libc::_exit(0) }
    }
    isolated(&THREE_THREADS, || {
        // SAFETY: the handler is a plain function. Registered first, it runs after any that the driver registers.
        unsafe { libc::atexit(handler) };
        let (gpu, workload) = (open(), Workload::new());
        workload.check(&gpu);
        *HELD.lock().unwrap() = Some((gpu, workload));
        std::process::exit(1);
    });
}

#[test]
fn a_forked_child_can_open_its_own_device() {
    isolated(&THREE_THREADS, || {
        let (gpu, workload) = (open(), Workload::new());
        workload.check(&gpu);
        let mut status = -1;
        // SAFETY: the child uses nothing that another thread of the test may hold, and never returns.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let own = open();
                workload.check(&own);
                let has_own_threads = eventually(|| driver_threads().len() == 3);
                drop(own);
                libc::_exit(i32::from(!has_own_threads));
            }
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
        }
        assert_eq!(status, 0);
        workload.check(&gpu);
    });
}

#[test]
fn a_thread_outlives_the_unloading_and_reloading_of_the_driver() {
    // The loader unloads the driver with its last instance.
    isolated(&THREE_THREADS, || {
        let workload = Workload::new();
        std::thread::spawn(move || (0..3).for_each(|_| workload.check(&open()))).join().unwrap();
    });
}

#[test]
fn threads_share_a_device_and_have_their_own_at_once() {
    isolated(&THREE_THREADS, || {
        let (shared, workload) = (open(), Workload::new());
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| (0..3).for_each(|_| workload.check(&shared)));
                scope.spawn(|| (0..3).for_each(|_| workload.check(&open())));
            }
        });
    });
}

#[test]
fn a_thread_with_a_small_stack_can_do_everything() {
    isolated(&[], || {
        let workload = Workload::new();
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        thread.spawn(move || workload.check(&open())).unwrap().join().unwrap();
    });
}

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

fn allocate(gpu: &Gpu, size: u64) -> swrast_client::Result<swrast_client::Object<vk::DeviceMemory>> {
    gpu.allocate(vk::MemoryRequirements { size, alignment: 1, memory_type_bits: 1 })
}

fn resident_kilobytes() -> u64 {
    field(&read("/proc/self/status"), "VmRSS:").parse().unwrap()
}

#[test]
fn untouched_memory_costs_nothing() {
    isolated(&[], || {
        let (gpu, before) = (open(), resident_kilobytes());
        let _memory = allocate(&gpu, 512 << 20).unwrap();
        assert!(resident_kilobytes() < before + (32 << 10));
    });
}

#[test]
fn absurd_and_failed_allocations_give_an_error_code_and_one_line() {
    let stderr = isolated(&[], || {
        let (gpu, workload) = (Options::new(Driver::Library(library())).open().unwrap(), Workload::new());
        let code = |size| allocate(&gpu, size).err().and_then(|error| error.downcast_ref().copied());
        assert_eq!(code(u64::MAX), Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
        let mapped: u64 = field(&read("/proc/self/status"), "VmSize:").parse().unwrap();
        let limit = (mapped << 10) + (2 << 30);
        // SAFETY: the pointer is to a temporary that outlives the call.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) }, 0);
        assert_eq!(code(3 << 30), Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
        workload.check(&gpu);
    });
    assert_eq!(stderr.lines().filter(|line| line.starts_with("swrast: vkAllocateMemory")).count(), 2, "{stderr}");
}
