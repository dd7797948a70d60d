//! The program that the tests run: this executable, which turns from the calling test to the steps in its arguments.
//!
//! The steps are simple enough to need no shell. A child's are joined by plus signs, as in `child=present=2+exit=1`.

use std::ffi::OsString;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use ash::{ext, khr};
use swrast_client::{Driver, Gpu, Options, Result, Shader, Stage, glsl, vk};

/// The test runner takes this and what follows for the names of further tests, of which there are none.
const START: &str = "steps:";

pub const INDEXING: &str = "#version 460
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    data[1] = data[data[0]];
}";

/// The program and its arguments.
pub fn line<'a>(steps: impl Iterator<Item = &'a str>) -> Vec<OsString> {
    let test = std::thread::current().name().unwrap().to_owned();
    let start = ["--exact", "--nocapture", "--", &test, START].map(OsString::from);
    [env::current_exe().unwrap().into()].into_iter().chain(start).chain(steps.map(OsString::from)).collect()
}

pub fn act_if_asked() {
    let mut steps = env::args().skip_while(|argument| argument != START);
    if steps.next().is_none() {
        return;
    }
    let mut children = Vec::new();
    while let Some(step) = steps.next() {
        let (verb, value) = step.split_once('=').unwrap_or((&step, ""));
        match verb {
            "exit" => std::process::exit(value.parse().unwrap()),
            "arguments" => println!("{:?}", steps.by_ref().collect::<Vec<_>>()),
            "variables" => {
                let values: Vec<_> = value.split(',').map(|name| env::var(name).unwrap_or_default()).collect();
                println!("[{}]", values.join(","));
            }
            "mkdir" => fs::create_dir(value).unwrap(),
            "device" => println!("the device is {}", options().open().unwrap().name()),
            "index" => dispatch_at(value.parse().unwrap(), &glsl(Stage::Compute, INDEXING).unwrap()).unwrap(),
            "index-by-file" => dispatch_at(value.parse().unwrap(), &load("build/a.spv")).unwrap(),
            "present" => present(value.parse().unwrap()).unwrap(),
            "child" => _ = start(value).wait().unwrap(),
            "background" => children.push(start(value)),
            "wait" => children.drain(..).for_each(|mut child| _ = child.wait().unwrap()),
            "await-file" => await_file(&env::var(value).unwrap_or(value.into())),
            #[cfg(windows)]
            _ => crate::windows::act(verb),
            #[cfg(not(windows))]
            _ => panic!("there is no step {verb}"),
        }
    }
    std::process::exit(0);
}

/// Starts a child whose output is swallowed, as a test runner's would be.
fn start(steps: &str) -> Child {
    let line = line(steps.split('+'));
    Command::new(&line[0]).args(&line[1..]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Waits until a file has something in it. A test that has failed leaves no process waiting for long.
fn await_file(path: &str) {
    for _ in 0..12_000 {
        if fs::metadata(path).is_ok_and(|file| file.len() > 0) {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("{path} has not been written");
}

fn options() -> Options {
    Options::new(Driver::Manifest(env::var_os("VK_DRIVER_FILES").unwrap().into()))
}

fn load(path: &str) -> Shader {
    Shader::new(Stage::Compute, fs::read(path).unwrap().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

/// Runs [`INDEXING`] so that it reads word `index` of a buffer that has two.
fn dispatch_at(index: u32, shader: &Shader) -> Result<()> {
    let gpu = options().open()?;
    let data = gpu.buffer(&[index, 0])?;
    let set = gpu.descriptors(&[data.storage()])?;
    let pipeline = gpu.compute(shader, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))
}

/// Presents frames to a headless surface, with whatever the swapchain's images hold.
fn present(frames: u32) -> Result<()> {
    let options = options().instance_extension(khr::surface::NAME).instance_extension(ext::headless_surface::NAME);
    let gpu: Gpu = options.extension(khr::swapchain::NAME).open()?;
    let swapchains = khr::swapchain::Device::new(gpu.instance(), gpu.device());
    // SAFETY: the extensions are enabled, and each image is presented once it has been acquired.
    unsafe {
        let surfaces = ext::headless_surface::Instance::new(gpu.entry(), gpu.instance());
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surfaces.create_headless_surface(&Default::default(), None)?)
            .min_image_count(3)
            .image_format(vk::Format::B8G8R8A8_UNORM)
            .image_extent(vk::Extent2D { width: 8, height: 8 })
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(vk::PresentModeKHR::FIFO);
        let chains = [swapchains.create_swapchain(&info, None)?];
        let acquired = [gpu.device().create_semaphore(&Default::default(), None)?];
        for _ in 0..frames {
            let images = [swapchains.acquire_next_image(chains[0], u64::MAX, acquired[0], vk::Fence::null())?.0];
            let info =
                vk::PresentInfoKHR::default().wait_semaphores(&acquired).swapchains(&chains).image_indices(&images);
            swapchains.queue_present(*gpu.queue(), &info)?;
            gpu.device().device_wait_idle()?;
        }
        swapchains.destroy_swapchain(chains[0], None);
    }
    Ok(())
}
