//! The driver leaves its host process alone. Each test is a promise of `docs/guarantees.md`.

mod amplification;
mod disk_cache;
mod lifetime;
#[cfg(target_os = "linux")]
mod linux;
mod memory;
mod thread_state;
mod timeouts;
#[cfg(windows)]
mod windows;

use std::time::Duration;

use crate::harness::*;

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

/// Waits for something that the kernel or another thread does a moment later.
fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    (0..200).any(|_| {
        holds() || {
            std::thread::sleep(Duration::from_millis(50));
            false
        }
    })
}

/// Submits a dispatch that loops for as long as its buffer says so, which is for ever, and calls `then`.
fn with_endless_work(gpu: &Gpu, then: impl FnOnce(&Pending, &Buffer)) {
    let source = "layout(binding = 0) buffer B { uint stop, started; };
                  void main() { atomicExchange(started, 1); while (atomicOr(stop, 0) == 0) {} }";
    let flags = gpu.buffer(&[0u32; 2]).unwrap();
    let set = gpu.descriptors(&[flags.storage()]).unwrap();
    let pipeline = gpu.compute(&glsl(Stage::Compute, source).unwrap(), &[&set]).unwrap();
    let name = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(pipeline.handle()).object_name(c"endless");
    let debug = ash::ext::debug_utils::Device::new(gpu.instance(), gpu.device());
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
