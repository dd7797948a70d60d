//! Finds the driver's library and makes a manifest that shows it to the Vulkan loader.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{MemfdFlags, StatVfsMountFlags, memfd_create, statvfs};
use tempfile::TempDir;

const LIBRARY: &str = "libvulkan_swrast.so";
const MANIFEST: &str = include_str!("../../swrast_icd.json");
/// Where the temporary folder goes if `TMPDIR` will not do.
const SYSTEM_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
/// The loader splits lists of manifests at colons, and `dlopen` expands words that start with a dollar sign.
const SPECIAL_IN_PATHS: &[u8] = b":$";

#[cfg(feature = "embedded-driver")]
static EMBEDDED: &[u8] = swrast_embed::shared_library!(vulkan_swrast);
#[cfg(not(feature = "embedded-driver"))]
static EMBEDDED: &[u8] = &[];

/// Which build of the driver to use.
#[derive(clap::Args)]
pub struct Choice {
    /// Uses this libvulkan_swrast.so instead of the one that came with the command
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
}

/// The driver, ready for the loader until this is dropped.
pub struct Driver {
    pub library: PathBuf,
    pub manifest: PathBuf,
    folder: TempDir,
    /// The library, if it is kept in memory.
    _memory: Option<File>,
}

impl Choice {
    pub fn prepare(&self) -> Result<Driver> {
        let installed = match &self.library {
            None if !EMBEDDED.is_empty() => None,
            given => {
                let path = given.clone().map_or_else(installed_library, Ok)?;
                ensure!(path.is_file(), "there is no driver library at {}", path.display());
                ensure!(may_hold_code(&path), "{} is on a noexec file system: copy it to another", path.display());
                Some(path.canonicalize()?)
            }
        };
        let given = std::path::absolute(std::env::temp_dir()).ok();
        let parents = given.into_iter().chain(SYSTEM_FOLDERS.map(PathBuf::from));
        let mut parents: Vec<_> = parents
            .filter(|path| !path.as_os_str().as_bytes().iter().any(|it| SPECIAL_IN_PATHS.contains(it)))
            .collect();
        // A library in memory is out of reach for a program that hides /proc, so that is the last resort.
        parents.sort_by_key(|parent| installed.is_none() && !may_hold_code(parent));
        let attempts = parents.iter().map(|parent| Driver::new(parent, installed.as_deref()));
        attempts.flatten().next().with_context(|| {
            format!("cannot write a temporary folder in any of {parents:?}; point TMPDIR at a writable one")
        })
    }
}

fn installed_library() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    // Where a build, the tarball and the Debian package have the library, from the folder of this program.
    let folders = [".", "../lib", &format!("../lib/{}-linux-gnu", std::env::consts::ARCH)];
    let found = folders.iter().map(|folder| program.with_file_name(folder).join(LIBRARY)).find(|path| path.exists());
    found.with_context(|| {
        format!(
            "{LIBRARY} is not beside {} or in ../lib: keep the package together, or pass --library",
            program.display()
        )
    })
}

/// Whether a library on the file system of `path` can be loaded.
fn may_hold_code(path: &Path) -> bool {
    !statvfs(path).is_ok_and(|system| system.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

impl Driver {
    /// Makes a folder in `parent` with a manifest for the `installed` library, or else for the embedded one.
    fn new(parent: &Path, installed: Option<&Path>) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("swrast-").permissions(private).tempdir_in(parent)?;
        let (entry, mut memory) = (folder.path().join(LIBRARY), None);
        match installed {
            Some(library) => symlink(library, &entry)?,
            None if may_hold_code(parent) => fs::write(&entry, EMBEDDED)?,
            None => {
                let file = memory.insert(File::from(memfd_create(LIBRARY, MemfdFlags::CLOEXEC)?));
                file.write_all(EMBEDDED)?;
                symlink(format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()), &entry)?;
            }
        }
        // A relative path keeps the user's folder names out of the JSON, whose escapes some loaders do not undo.
        let mut json: serde_json::Value = serde_json::from_str(MANIFEST)?;
        json["ICD"]["library_path"] = format!("./{LIBRARY}").into();
        let manifest = folder.path().join("swrast_icd.json");
        fs::write(&manifest, json.to_string())?;
        Ok(Self { library: installed.map_or(entry, Path::to_owned), manifest, folder, _memory: memory })
    }

    /// A folder that only this user can read, and that goes with the driver.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}
