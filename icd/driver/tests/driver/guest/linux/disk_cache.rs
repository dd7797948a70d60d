//! The disk cache under Linux's permissions, limits and signals.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use super::*;
use crate::guest::disk_cache::{PIPELINES, check, files, shader, with_cache};

#[test]
fn entries_are_private() {
    with_cache("cache-private", |folder| {
        // SAFETY: the call takes no pointer.
        unsafe { libc::umask(0) };
        check(&shader(), 0..PIPELINES);
        let cold = files(folder);
        assert_eq!(cold.len(), PIPELINES as usize);
        let paths = cold.keys().map(PathBuf::as_path).chain(folder.ancestors().take(2));
        paths.for_each(|path| assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{}", path.display()));
    });
}

#[test]
fn exposed_and_linked_entries_are_replaced() {
    with_cache("cache-exposed", |folder| {
        check(&shader(), 0..PIPELINES);
        let paths: Vec<_> = files(folder).into_keys().collect();
        let contents = || paths.iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>();
        let good = contents();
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
fn a_directory_that_cannot_be_written_is_no_error() {
    with_cache("cache-read-only", |folder| {
        let shader = shader();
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
