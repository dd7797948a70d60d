//! Reaches a driver, through the system's loader or without one.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use ash::vk;
use libloading::Library;

/// The file name of the Vulkan loader.
const LOADER: &str = if cfg!(windows) {
    "vulkan-1.dll"
} else if cfg!(target_os = "macos") {
    "libvulkan.1.dylib"
} else {
    "libvulkan.so.1"
};
const LOADER_SOURCE: &str = if cfg!(target_os = "linux") { "Debian: libvulkan1" } else { "the Vulkan SDK has it" };

/// The way to a Vulkan driver.
#[derive(Clone, Debug)]
pub enum Driver {
    /// Through the Vulkan loader, which is shown this manifest alone. The loader takes it from the environment, so a
    /// process can use only one.
    Manifest(PathBuf),
    /// Straight into an ICD's shared library, with no loader and so with no layers.
    Library(PathBuf),
}

impl Driver {
    /// The global entry points. The library behind them stays loaded.
    pub fn entry(&self) -> Result<ash::Entry> {
        let get_instance_proc_addr = match self {
            Self::Manifest(manifest) => through_loader(manifest)?,
            Self::Library(library) => without_loader(library)?,
        };
        // SAFETY: the function is the `vkGetInstanceProcAddr` of a library that is never unloaded.
        Ok(unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) })
    }
}

fn through_loader(manifest: &Path) -> Result<vk::PFN_vkGetInstanceProcAddr> {
    static CHOSEN: OnceLock<PathBuf> = OnceLock::new();
    // A canonical path would start with `\\?\` on Windows, after which the manifest's relative path is not resolved.
    let manifest = std::path::absolute(manifest)?;
    manifest.metadata().with_context(|| format!("no manifest at {}", manifest.display()))?;
    let chosen = CHOSEN.get_or_init(|| {
        // SAFETY: Rust code reads the environment under a lock, and the C code that reads it without one (the loader,
        // layers and drivers) is not loaded until this one-time initialisation is over.
        unsafe {
            std::env::set_var("VK_ICD_FILENAMES", &manifest);
            std::env::set_var("VK_DRIVER_FILES", &manifest);
            std::env::set_var("VK_LOADER_LAYERS_DISABLE", "~implicit~");
        }
        manifest.clone()
    });
    ensure!(*chosen == manifest, "this process already uses {}", chosen.display());
    let loader = open(Path::new(LOADER)).with_context(|| format!("the Vulkan loader is missing ({LOADER_SOURCE})"))?;
    // SAFETY: the symbol has this type in every Vulkan loader.
    Ok(*unsafe { loader.get(b"vkGetInstanceProcAddr\0") }?)
}

fn without_loader(path: &Path) -> Result<vk::PFN_vkGetInstanceProcAddr> {
    type Negotiate = unsafe extern "system" fn(*mut u32) -> vk::Result;
    let library = open(path)?;
    let mut interface_version = 5;
    // SAFETY: the loader-driver interface gives both symbols these types.
    unsafe {
        library.get::<Negotiate>(b"vk_icdNegotiateLoaderICDInterfaceVersion\0")?(&mut interface_version).result()?;
        Ok(*library.get(b"vk_icdGetInstanceProcAddr\0")?)
    }
}

fn open(path: &Path) -> Result<&'static Library> {
    // SAFETY: the initialisers of a Vulkan loader or driver have no preconditions.
    let library = unsafe { Library::new(path) }.with_context(|| format!("cannot load {}", path.display()))?;
    Ok(Box::leak(Box::new(library)))
}
