//! Whatever happens to the disk cache, results are right and nothing is reported.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::*;

const PIPELINES: u32 = 8;

fn shader() -> Shader {
    let source = "layout(constant_id = 0) const uint K = 0; layout(binding = 0) buffer B { uint b; };
                  void main() { b = K * 3 + 1; }";
    glsl(Stage::Compute, source).unwrap()
}

/// Runs a pipeline for each constant, on a new device, and checks its result.
fn check(shader: &Shader, constants: std::ops::Range<u32>) {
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
fn with_cache(name: &str, body: impl FnOnce(&Path)) {
    let root = scratch_path(name).join("cache");
    let stderr = isolated(&[("SWRAST_CACHE", root.to_str().unwrap()), ("SWRAST_THREADS", "1")], || {
        scratch_folder(name).unwrap();
        // The harness writes its file before the body sets a limit or forks.
        manifest();
        body(&root.join("code"));
    });
    assert_eq!(stderr, "");
}

/// The inode of each file. An entry that is compiled again gets another.
fn files(folder: &Path) -> BTreeMap<PathBuf, u64> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.ino()))).collect()
}

#[test]
fn entries_are_private_and_a_warm_cache_compiles_nothing() {
    with_cache("cache-warm", |folder| {
        // SAFETY: the call takes no pointer.
        unsafe { libc::umask(0) };
        check(&shader(), 0..PIPELINES);
        let cold = files(folder);
        assert_eq!(cold.len(), PIPELINES as usize);
        let paths = cold.keys().map(PathBuf::as_path).chain(folder.ancestors().take(2));
        paths.for_each(|path| assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{}", path.display()));
        check(&shader(), 0..PIPELINES);
        assert_eq!(files(folder), cold);
    });
}

#[test]
fn damaged_misnamed_and_exposed_entries_are_replaced() {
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
        fs::set_permissions(&paths[5], fs::Permissions::from_mode(0o666)).unwrap();
        fs::rename(&paths[6], folder.with_file_name("elsewhere")).unwrap();
        std::os::unix::fs::symlink("../elsewhere", &paths[6]).unwrap();
        check(&shader(), 0..PIPELINES);
        assert!(contents() == good);
        assert!(paths.iter().all(|path| path.symlink_metadata().unwrap().mode() == libc::S_IFREG | 0o600));
    });
}

#[test]
fn entries_for_another_kind_of_cpu_are_not_used() {
    with_cache("cache-foreign", |folder| {
        let shader = shader();
        let fill = |avx2| {
            let child = Forked::run(|| {
                // SAFETY: a forked child has one thread.
                unsafe { std::env::set_var("SWRAST_AVX2", avx2) };
                check(&shader, 0..1);
            });
            assert_eq!(child.wait(), 0);
            files(folder).len()
        };
        let has_avx2 = swrast_platform::InstructionSet::detect() == Some(swrast_platform::InstructionSet::Avx2);
        assert_eq!([fill("off"), fill("on")], [1, 1 + usize::from(has_avx2)]);
    });
}

#[test]
fn a_disk_that_takes_no_more_is_left_without_partial_files() {
    with_cache("cache-full", |folder| {
        let shader = shader();
        set_limit(libc::RLIMIT_FSIZE, 64);
        check(&shader, 0..PIPELINES);
        assert!(folder.is_dir() && files(folder).is_empty());
    });
}

#[test]
fn a_directory_that_cannot_be_made_or_written_is_no_error() {
    with_cache("cache-read-only", |folder| {
        let (shader, root) = (shader(), folder.parent().unwrap());
        fs::write(root, "a file is in the way").unwrap();
        check(&shader, 0..1);
        fs::remove_file(root).unwrap();
        check(&shader, 0..1);
        let set_mode = |mode| fs::set_permissions(folder, fs::Permissions::from_mode(mode)).unwrap();
        set_mode(0o500);
        // The superuser ignores permissions, unless this thread gives up its capabilities. They come in two sets of
        // three words, after a header with the version of that layout.
        let (mut header, mut sets) = ([0x2008_0522u32, 0], [0u32; 6]);
        // SAFETY: the pointers are to arrays of the sizes that the call expects.
        assert_eq!(unsafe { libc::syscall(libc::SYS_capset, &raw mut header, &raw mut sets) }, 0);
        check(&shader, 0..PIPELINES);
        set_mode(0o700);
        assert_eq!(files(folder).len(), 1);
    });
}

#[test]
fn processes_share_a_cache_while_others_are_killed_writing_to_it() {
    with_cache("cache-shared", |folder| {
        let shader = shader();
        let steady: Vec<_> = (0..6).map(|_| Forked::run(|| check(&shader, 0..4 * PIPELINES))).collect();
        let doomed: Vec<_> = (0..2).map(|_| Forked::run(|| check(&shader, 0..u32::MAX))).collect();
        assert!(eventually(|| files(folder).len() > 4 * PIPELINES as usize));
        for child in doomed {
            // SAFETY: the child has not been reaped, so the ID is still its own.
            unsafe { libc::kill(child.0, libc::SIGKILL) };
            assert_eq!(child.wait(), libc::SIGKILL);
        }
        steady.into_iter().for_each(|child| assert_eq!(child.wait(), 0));

        // A kill seldom falls inside a write, so this leaves behind what one would, under this process's own ID.
        let written = files(folder);
        for path in written.keys().filter(|path| path.extension().is_none()).step_by(2) {
            let partial = path.with_extension(format!("{}.0", std::process::id()));
            fs::rename(path, &partial).unwrap();
            fs::File::options().write(true).open(partial).unwrap().set_len(50).unwrap();
        }
        check(&shader, 0..written.len() as u32);
    });
}
