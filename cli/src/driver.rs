//! Finds the driver's library and makes a manifest that shows it to the Vulkan loader.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::manifest;
use crate::system::{self, LIBRARY, Library, Placed};

#[cfg(feature = "embedded-driver")]
static EMBEDDED: &[u8] = swrast_embed::shared_library!(vulkan_swrast);
#[cfg(not(feature = "embedded-driver"))]
static EMBEDDED: &[u8] = &[];

/// The variable that moves the temporary folder.
const TEMPORARY_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// Which build of the driver to use.
#[derive(clap::Args)]
pub struct Choice {
    #[arg(long, value_name = "FILE", help = format!("Uses this {LIBRARY} instead of the one that came with the command"))]
    library: Option<PathBuf>,
}

/// The driver, ready for the loader until this is dropped.
pub struct Driver {
    pub library: PathBuf,
    pub manifest: PathBuf,
    folder: TempDir,
    _placed: Placed,
}

impl Choice {
    pub fn of(library: PathBuf) -> Self {
        Self { library: Some(library) }
    }

    pub fn prepare(&self) -> Result<Driver> {
        let file = (self.library.is_some() || EMBEDDED.is_empty()).then(|| self.file()).transpose()?;
        let library = file.as_deref().map_or(Library::Embedded(EMBEDDED), Library::File);
        let parents = std::path::absolute(env::temp_dir()).into_iter().chain(system::spare_temporary_folders());
        let is_special = |byte: &u8| system::SPECIAL_IN_PATHS.contains(byte);
        let mut parents: Vec<_> =
            parents.filter(|path| !path.as_os_str().as_encoded_bytes().iter().any(is_special)).collect();
        // A library in memory is out of reach for a program that hides /proc, so that is the last resort.
        parents.sort_by_key(|parent| file.is_none() && !system::may_hold_code(parent));
        parents.iter().find_map(|parent| Driver::new(parent, library).ok()).with_context(|| {
            format!(
                "cannot write a temporary folder in any of {parents:?}; point {TEMPORARY_VARIABLE} at a writable one"
            )
        })
    }

    /// What to do when [`Driver::ensure_registered`] fails.
    pub fn how_to_register(&self) -> String {
        let option = self.library.as_ref().map(|path| format!(" --library {}", system::quote(&path.to_string_lossy())));
        format!("run `swrast register{}` once, or use a terminal that is not elevated", option.unwrap_or_default())
    }

    fn file(&self) -> Result<PathBuf> {
        let path = self.library.clone().map_or_else(installed_library, Ok)?;
        ensure!(path.is_file(), "there is no driver library at {}", path.display());
        ensure!(system::may_hold_code(&path), "{} is on a noexec file system: copy it to another", path.display());
        Ok(system::library_path(&path)?)
    }
}

fn installed_library() -> Result<PathBuf> {
    // Only Linux follows a link to the executable by itself. Some drives on Windows have no canonical paths.
    let program = env::current_exe()?;
    let program = if program.is_symlink() { program.canonicalize()? } else { program };
    // From the folder of this program: a build and the zip, then the tarball and the wheel, then the Debian package.
    let folders = [".", "../lib", &format!("../lib/{}-linux-gnu", env::consts::ARCH)];
    let found = folders.iter().map(|folder| program.with_file_name(folder).join(LIBRARY)).find(|path| path.exists());
    found.with_context(|| {
        format!(
            "{LIBRARY} is not beside {} or in ../lib: keep the package together, or pass --library",
            program.display()
        )
    })
}

impl Driver {
    /// Makes a folder in `parent` with a manifest for the library.
    fn new(parent: &Path, library: Library) -> io::Result<Self> {
        let folder = system::private_folder(parent)?;
        let placed = system::place_library(library, folder.path())?;
        let manifest = folder.path().join(manifest::NAME);
        fs::write(&manifest, manifest::text(&placed.name))?;
        let library = match library {
            Library::File(path) => path.to_owned(),
            Library::Embedded(_) => folder.path().join(LIBRARY),
        };
        Ok(Self { library, manifest, folder, _placed: placed })
    }

    /// A folder that only this user can read, and that goes with the driver.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Fails unless this very build is the swrast that an elevated program gets, whatever its environment says.
    pub fn ensure_registered(&self) -> Result<()> {
        const REASON: &str = "this process is elevated, so the Vulkan loader takes drivers from the registry alone";
        let own = fs::read(&self.library).with_context(|| format!("cannot read {}", self.library.display()))?;
        let manifests = system::installed_manifests();
        let libraries: Vec<_> = manifests.iter().filter_map(|path| manifest::swrast_library(path)).collect();
        ensure!(!libraries.is_empty(), "{REASON}, and swrast is not there");
        match libraries.iter().find(|library| !fs::read(library).is_ok_and(|bytes| bytes == own)) {
            Some(other) => bail!("{REASON}, and that names another build of swrast, {}", other.display()),
            None => Ok(()),
        }
    }
}
