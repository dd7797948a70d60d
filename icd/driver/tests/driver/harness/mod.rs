//! Opens the driver under test, and brings into scope what most tests need.

mod canvas;
mod newer;
mod process;
mod usage;

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

pub use canvas::{Canvas, SIZE, Vertex, assert_pixels, rectangle, vertex};
pub use newer::{ComputeInfo, NewerFeatures, Tagged, device_function, newer_options};
pub use process::{abort_after, own_process};
pub use swrast_client::vk::Format;
pub use swrast_client::*;
pub use usage::Resident;

/// The manifest of the driver under test. The disk cache is off unless `SWRAST_CACHE` is set.
pub fn manifest() -> &'static Path {
    static MANIFEST: OnceLock<PathBuf> = OnceLock::new();
    MANIFEST.get_or_init(|| {
        if env::var_os("SWRAST_CACHE").is_none() {
            // SAFETY: Rust code reads the environment under a lock, and no C library is loaded before this returns.
            unsafe { env::set_var("SWRAST_CACHE", "off") };
        }
        env::var_os("TEST_MANIFEST").map_or_else(write_manifest, PathBuf::from)
    })
}

/// The driver's shared library: where Cargo builds it, or beside `TEST_MANIFEST`.
pub fn library() -> PathBuf {
    env::var_os("TEST_MANIFEST").map_or_else(|| env::current_exe().unwrap(), PathBuf::from).with_file_name(format!(
        "{}vulkan_swrast{}",
        env::consts::DLL_PREFIX,
        env::consts::DLL_SUFFIX
    ))
}

fn write_manifest() -> PathBuf {
    let library = library();
    let text = format!(
        r#"{{"file_format_version": "1.0.1", "ICD": {{"library_path": {library:?}, "api_version": "1.4.0"}}}}"#
    );
    let (path, draft) = (library.with_extension("json"), library.with_extension(std::process::id().to_string()));
    // Windows refuses to replace a file while the loader of another process reads it.
    if !fs::read_to_string(&path).is_ok_and(|earlier| earlier == text) {
        fs::write(&draft, text).unwrap();
        fs::rename(&draft, &path).unwrap();
    }
    path
}

/// Where [`scratch_folder`] makes the folder of this name.
pub fn scratch_path(name: &str) -> PathBuf {
    // Under Wine this adds the drive.
    std::path::absolute(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)).unwrap()
}

/// An empty folder under `target`.
pub fn scratch_folder(name: &str) -> Result<PathBuf> {
    let folder = scratch_path(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Whether tests use the validation layer: unless `TEST_VALIDATION` is `off`. A missing layer then fails them.
pub fn validates() -> bool {
    env::var_os("TEST_VALIDATION").is_none_or(|setting| setting != "off")
}

/// The driver under test, under validation if the tests use it.
pub fn options() -> Options {
    let options = Options::new(Driver::Manifest(manifest().to_owned()));
    // Validation brings that extension along.
    if validates() { options.validation(true) } else { options.instance_extension(vk::EXT_DEBUG_UTILS_NAME) }
}

/// The driver's library alone, without the loader and its layers.
pub fn direct_options() -> Options {
    // This turns the disk cache off.
    manifest();
    Options::new(Driver::Library(library()))
}

/// A device with every core feature but robustness, under validation.
pub fn gpu() -> Result<Gpu> {
    options().open()
}

/// Runs a GLSL compute shader with `descriptors` in set 0.
pub fn dispatch(gpu: &Gpu, source: &str, descriptors: &[Descriptor], workgroups: [u32; 3]) -> Result<()> {
    let set = gpu.descriptors(descriptors)?;
    let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch(workgroups))
}

/// Submits one batch, with a primary command buffer for each of `secondaries` and no barrier, and waits for its fence.
pub fn run_batch(gpu: &Gpu, secondaries: &[&Commands]) -> Result<()> {
    let (device, fence) = (gpu.device(), gpu.fence(false)?);
    // SAFETY: the pool is new, and everything outlives the wait.
    unsafe {
        let pool = gpu.own(device.create_command_pool(&Default::default(), None)?);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle());
        let primaries = device.allocate_command_buffers(&info.command_buffer_count(secondaries.len() as u32))?;
        for (&primary, secondary) in primaries.iter().zip(secondaries) {
            device.begin_command_buffer(primary, &Default::default())?;
            device.cmd_execute_commands(primary, &[secondary.handle()]);
            device.end_command_buffer(primary)?;
        }
        device.queue_submit(*gpu.queue(), &[vk::SubmitInfo::default().command_buffers(&primaries)], fence.handle())?;
        fence.wait(u64::MAX)?;
    }
    gpu.check()
}

/// Asserts that element `i` of `values` is `expected(i)`.
#[track_caller]
pub fn assert_each<T: PartialEq + Debug>(values: &[T], expected: impl Fn(u32) -> T) {
    assert!(!values.is_empty());
    for (index, value) in (0..).zip(values) {
        assert_eq!(*value, expected(index), "element {index}");
    }
}
