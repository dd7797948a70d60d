//! Makes a folder ready for the driver to capture frames in.

use std::fs::{self, TryLockError};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use swrast_platform::FolderLock;
use swrast_settings::report;

/// Whether the driver gives such a name to a frame: `frame-000001.png`, `frame-2-000001.png`, or either unfinished.
fn is_frame(name: &str) -> bool {
    let is_number = |text: &str, digits| text.len() >= digits && text.bytes().all(|byte| byte.is_ascii_digit());
    let stem = name.strip_suffix(".png").or_else(|| name.strip_suffix(".part"));
    stem.and_then(|stem| stem.strip_prefix("frame-")).is_some_and(|numbers| match numbers.split_once('-') {
        Some((process, frame)) => is_number(process, 1) && is_number(frame, 6),
        None => is_number(numbers, 6),
    })
}

fn remove_frames(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        // Where case does not count, a name in capitals is in the driver's way too. Elsewhere it is another file's.
        let name = entry?.file_name().to_ascii_lowercase();
        if name.to_str().is_some_and(is_frame) {
            match fs::remove_file(folder.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
    Ok(())
}

/// Removes the frames of an earlier and perhaps longer run, and gives a shared lock on the folder. While anybody holds
/// one, the frames there are those of a job that is still running, and neither the driver nor this replaces them.
pub fn prepare(folder: &Path) -> Result<FolderLock> {
    let prepare = || {
        fs::create_dir_all(folder)?;
        tempfile::tempfile_in(folder)?;
        let mut lock = FolderLock::open(folder)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                report(format_args!("another job is capturing to {}, so the frames there stay", folder.display()));
            }
            Ok(()) | Err(TryLockError::Error(_)) => remove_frames(folder)?,
        }
        // On a file system without locks, the driver replaces no frame either.
        let _ = lock.lock_shared();
        io::Result::Ok(lock)
    };
    prepare().with_context(|| format!("cannot capture frames to {}", folder.display()))
}
