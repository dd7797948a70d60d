//! Finds the driver's library and makes a manifest that shows it to the Vulkan loader.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

const LIBRARY: &str = "libvulkan_swrast.so";
/// Where a build, the tarball and the Debian package have the library, from the folder of this program.
const LIBRARY_FOLDERS: [&str; 3] = [".", "../lib", "../lib/x86_64-linux-gnu"];
const MANIFEST: &str = include_str!("../../swrast_icd.json");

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
}

impl Choice {
    pub fn prepare(&self) -> Result<Driver> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("swrast-")
            .permissions(private)
            .tempdir_in(std::path::absolute(std::env::temp_dir())?);
        let folder = folder.context("cannot make a temporary folder; point TMPDIR at a writable one")?;
        let library = match &self.library {
            Some(path) => path.clone(),
            None if EMBEDDED.is_empty() => installed_library()?,
            None => {
                fs::write(folder.path().join(LIBRARY), EMBEDDED).context("cannot unpack the driver into TMPDIR")?;
                folder.path().join(LIBRARY)
            }
        };
        ensure!(library.is_file(), "there is no driver library at {}", library.display());
        let library = library.canonicalize()?;
        let mut json: serde_json::Value = serde_json::from_str(MANIFEST)?;
        json["ICD"]["library_path"] = serde_json::to_value(&library)?;
        let manifest = folder.path().join("swrast_icd.json");
        fs::write(&manifest, json.to_string()).context("cannot write the driver's manifest into TMPDIR")?;
        Ok(Driver { library, manifest, folder })
    }
}

fn installed_library() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    let found =
        LIBRARY_FOLDERS.iter().map(|folder| program.with_file_name(folder).join(LIBRARY)).find(|path| path.exists());
    found.with_context(|| {
        format!(
            "{LIBRARY} is not beside {} or in ../lib: keep the package together, or pass --library",
            program.display()
        )
    })
}

impl Driver {
    /// A folder that only this user can read, and that goes with the driver.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}
