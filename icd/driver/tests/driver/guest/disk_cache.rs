//! Whatever happens to the disk cache, results are right and nothing is reported.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::*;

pub const PIPELINES: u32 = 8;

pub fn shader() -> Shader {
    let source = "layout(constant_id = 0) const uint K = 0; layout(binding = 0) buffer B { uint b; };
                  void main() { b = K * 3 + 1; }";
    glsl(Stage::Compute, source).unwrap()
}

/// Runs a pipeline for each constant, on a new device, and checks its result.
pub fn check(shader: &Shader, constants: std::ops::Range<u32>) {
    let gpu = direct_options().open().unwrap();
    let result = gpu.buffer(&[0u32]).unwrap();
    let set = gpu.descriptors(&[result.storage()]).unwrap();
    for constant in constants {
        let pipeline = gpu.compute(&shader.clone().constant(0, constant), &[&set]).unwrap();
        gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3])).unwrap();
        assert_eq!(result.read::<u32>(), [constant * 3 + 1]);
    }
}

/// Runs `body` in a process of its own, with the path of a cache's files. With one thread, the caller writes them.
pub fn with_cache(name: &str, body: impl FnOnce(&Path)) {
    let root = scratch_path(name).join("cache");
    let stderr = isolated(&[("SWRAST_CACHE", root.to_str().unwrap()), ("SWRAST_THREADS", "1")], || {
        scratch_folder(name).unwrap();
        // The harness writes its file before the body sets a limit or forks.
        manifest();
        body(&root.join("code"));
    });
    assert_eq!(stderr, "");
}

/// The number of each file in its file system. An entry that is compiled again gets another.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, u64> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), file_number(&entry.path())?))).collect()
}

#[cfg(unix)]
fn file_number(path: &Path) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::ino(&path.symlink_metadata().ok()?))
}

#[cfg(windows)]
fn file_number(path: &Path) -> Option<u64> {
    use std::os::windows::io::AsRawHandle;
    use windows_sys::Win32::Storage::FileSystem::GetFileInformationByHandle;

    let (file, mut information) = (fs::File::open(path).ok()?, Default::default());
    // SAFETY: the file is open, and the call writes only to the local.
    assert_ne!(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) }, 0);
    Some(u64::from(information.nFileIndexHigh) << 32 | u64::from(information.nFileIndexLow))
}

#[test]
fn a_warm_cache_compiles_nothing() {
    with_cache("cache déjà 暖", |folder| {
        check(&shader(), 0..PIPELINES);
        let cold = files(folder);
        assert_eq!(cold.len(), PIPELINES as usize);
        check(&shader(), 0..PIPELINES);
        assert_eq!(files(folder), cold);
    });
}

#[test]
fn damaged_and_misnamed_entries_are_replaced() {
    with_cache("cache-damaged", |folder| {
        check(&shader(), 0..PIPELINES);
        let paths: Vec<_> = files(folder).into_keys().collect();
        let contents = || paths.iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>();
        let good = contents();
        let mut flipped = good[0].clone();
        flipped[good[0].len() / 2] ^= 1;
        for (path, bad) in paths.iter().zip([&flipped, &good[1][..50], &[], &good[0], &[0xff; 4096]]) {
            fs::write(path, bad).unwrap();
        }
        check(&shader(), 0..PIPELINES);
        assert!(contents() == good);
    });
}

#[test]
fn a_directory_that_cannot_be_made_is_no_error() {
    with_cache("cache-blocked", |folder| {
        let root = folder.parent().unwrap();
        fs::write(root, "a file is in the way").unwrap();
        check(&shader(), 0..1);
        assert_eq!(fs::read(root).unwrap(), b"a file is in the way");
    });
}

#[test]
fn processes_that_fill_a_cache_at_once_leave_each_entry_once() -> Result<()> {
    let mut processes = [(); 3].map(|()| {
        own_process(|| {
            check(&shader(), 0..2 * PIPELINES);
            Ok(())
        })
    });
    let root = scratch_folder("cache-at-once")?.join("cache");
    std::thread::scope(|scope| {
        for process in &mut processes {
            process.env("SWRAST_CACHE", &root).env("SWRAST_THREADS", "1");
            scope.spawn(|| assert_eq!(process.run().unwrap().stderr, ""));
        }
    });
    assert_eq!(files(&root.join("code")).len(), 2 * PIPELINES as usize);
    Ok(())
}
