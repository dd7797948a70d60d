//! `swrast register` and `swrast unregister`, since the registry is the only way into an elevated program on Windows.
//!
//! What is registered is a copy among the program files. Only administrators can change it, it outlives a virtual
//! environment or an unpacked archive, and its path is ASCII, as the loader needs a path in the registry to be.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::system::{LIBRARY, registry};
use crate::{driver, manifest};

/// The folder of the copy. The one above it may be where the user has unpacked swrast.
fn folder() -> Result<PathBuf> {
    let programs = env::var_os("ProgramFiles").context("the variable ProgramFiles is not set")?;
    Ok(Path::new(&programs).join(r"swrast\registered"))
}

/// Copies the driver, and makes the copy the only swrast in the registry.
pub fn register(choice: &driver::Choice) -> Result<ExitCode> {
    let driver = choice.prepare()?;
    let bytes = fs::read(&driver.library).with_context(|| format!("cannot read {}", driver.library.display()))?;
    let folder = folder()?;
    let path = folder.join(manifest::NAME);
    for (file, contents) in [(&folder.join(LIBRARY), bytes), (&path, manifest::text(&format!(r".\{LIBRARY}")).into())] {
        replace(file, &contents).with_context(|| cannot("write", file))?;
    }
    registry::add(&path).with_context(cannot_change_the_registry)?;
    print(&format!("registered {}", path.display()));
    remove_entries(Some(&path))?;
    Ok(ExitCode::SUCCESS)
}

/// Takes every swrast out of the registry, and deletes the copy.
pub fn unregister() -> Result<ExitCode> {
    if remove_entries(None)? == 0 {
        print("swrast is not registered");
    }
    let folder = folder()?;
    for file in [manifest::NAME, LIBRARY].map(|name| folder.join(name)) {
        match fs::remove_file(&file) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error).context(cannot("delete", &file)),
            _ => {}
        }
    }
    // A folder that holds anything else stays.
    folder.ancestors().take(2).for_each(|folder| _ = fs::remove_dir(folder));
    Ok(ExitCode::SUCCESS)
}

/// Removes the entries of swrast but `kept`, those whose files are gone included. Gives their number.
fn remove_entries(kept: Option<&Path>) -> Result<usize> {
    let is_swrast = |path: &Path| path.ends_with(manifest::NAME) || manifest::swrast_library(path).is_some();
    let is_kept = |path: &Path| kept.is_some_and(|kept| kept.as_os_str().eq_ignore_ascii_case(path));
    let entries: Vec<_> = registry::manifests().into_iter().filter(|path| is_swrast(path) && !is_kept(path)).collect();
    for path in &entries {
        registry::remove(path).with_context(cannot_change_the_registry)?;
        print(&format!("unregistered {}", path.display()));
    }
    Ok(entries.len())
}

/// Replaces a file in one step. One that has these contents already may be in use, and is left alone.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|present| present == contents) {
        return Ok(());
    }
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

fn cannot(action: &str, file: &Path) -> String {
    format!("cannot {action} {} (that takes an administrator, and no program may be using it)", file.display())
}

fn cannot_change_the_registry() -> String {
    format!(r"cannot change HKLM\{} (that takes an administrator)", registry::KEY)
}

/// The exit status still answers if nobody reads the lines.
fn print(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}
