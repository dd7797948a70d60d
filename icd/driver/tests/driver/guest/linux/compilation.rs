//! Compiling a deep or a huge shader.

use super::*;

const ONE_THREAD: [(&str, &str); 2] = [("SWRAST_THREADS", "1"), ("SWRAST_CACHE", "off")];

/// A small module that is `2^levels` copies of `leaf` once its calls are inlined.
fn doubling(levels: u32, leaf: &str) -> Shader {
    let functions: String =
        (1..=levels).map(|n| format!("uint f{n}(uint x) {{ return f{0}(f{0}(x)); }}\n", n - 1)).collect();
    let source = format!(
        "layout(local_size_x = 8) in; layout(binding = 0) buffer B {{ uint b[]; }};
        uint f0(uint x) {{ {leaf} }} {functions}
        void main() {{ b[gl_LocalInvocationIndex] = f{levels}(gl_LocalInvocationIndex); }}"
    );
    glsl(Stage::Compute, &source).unwrap()
}

#[test]
fn the_thread_that_compiles_a_deep_shader_blocks_signals() {
    isolated(&ONE_THREAD, || {
        let leaf = "if (b[x] == 0) { x++; ".repeat(30) + &"}".repeat(30) + "return x & 7;";
        let (shader, gpu) = (doubling(5, &leaf), open());
        let set = gpu.descriptors(&[gpu.zeroed_buffer(256).unwrap().storage()]).unwrap();
        // A thread that is ending counts no threads, and shows no mask.
        let takes_signals = |status: &String| {
            let blocked = || u64::from_str_radix(field(status, "SigBlk:"), 16).unwrap();
            !status.is_empty() && field(status, "Threads:") != "0" && blocked() >> (libc::SIGUSR1 - 1) & 1 == 0
        };
        let done = std::sync::atomic::AtomicBool::new(false);
        std::thread::scope(|scope| {
            let ours = threads().into_iter().filter(takes_signals).count() + 1;
            let done = &done;
            scope.spawn(move || {
                let mut saw_compiler = false;
                while !done.load(std::sync::atomic::Ordering::Relaxed) {
                    let threads = threads();
                    saw_compiler |= threads.iter().any(|status| status.starts_with("Name:\tswrast-compile"));
                    assert!(threads.into_iter().filter(takes_signals).count() <= ours);
                    std::thread::sleep(Duration::from_millis(1));
                }
                assert!(saw_compiler);
            });
            let pipeline = gpu.compute(&shader, &[&set]);
            let ran = pipeline.and_then(|pipeline| gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3])));
            done.store(true, std::sync::atomic::Ordering::Relaxed);
            ran.unwrap();
        });
    });
}

#[test]
fn a_shader_too_large_for_the_memory_left_gives_an_error_code_and_one_line() {
    let stderr = isolated(&ONE_THREAD, || {
        let (gpu, workload) = (open(), Workload::new());
        let set = gpu.descriptors(&[gpu.zeroed_buffer(256).unwrap().storage()]).unwrap();
        // The first is too large to translate. The second is translated, and its machine code is too large.
        let shaders = [doubling(14, "return uint(sin(x) + exp(x) + atan(x));"), doubling(12, "return b[b[b[b[x]]]];")];
        workload.check(&gpu);
        let mapped: u64 = field(&read("/proc/self/status"), "VmSize:").parse().unwrap();
        set_limit(libc::RLIMIT_AS, (mapped << 10) + (250 << 20));
        for shader in &shaders {
            let error = gpu.compute(shader, &[&set]).err().expect("there is no room");
            assert_eq!(error.downcast::<vk::Result>().unwrap(), vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        }
        workload.check(&gpu);
    });
    let is_clear = |line: &str| line.contains("vkCreateComputePipelines") && line.contains("no memory for");
    assert!(stderr.lines().count() == 2 && stderr.lines().all(is_clear), "{stderr}");
}
