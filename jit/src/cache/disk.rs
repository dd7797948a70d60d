//! The disk cache: one file for each routine, in a directory that only its user can write.
//!
//! The cache holds code that will run, so nobody else may have been able to put anything there.
//!
//! It is only ever an aid. Whatever goes wrong, a read is a miss and a write does nothing.

use std::fs;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use swrast_platform::file::{
    create_private, create_private_folder, is_private, is_private_folder, open_without_following,
};

use super::Entry;
use crate::Key;

/// The size beyond which the least recently used files go.
const CAPACITY: u64 = 256 << 20;
/// The directory is measured about once for each this part of its capacity that is written, by any process.
const CHECKS: u64 = 32;
/// The unit in which a file is taken to use the disk.
const BLOCK: u64 = 4096;

pub(crate) struct Disk {
    directory: PathBuf,
    capacity: u64,
    usable: OnceLock<bool>,
}

/// Whether a file is an entry or a half-written one. Nothing else is ever removed.
fn is_own_name(name: &str) -> bool {
    name.split('.').next().is_some_and(|stem| blake3::Hash::from_hex(stem).is_ok())
}

impl Disk {
    pub fn new(root: PathBuf) -> Disk {
        let root = std::path::absolute(&root).unwrap_or(root);
        Disk { directory: root.join("code"), capacity: CAPACITY, usable: OnceLock::new() }
    }

    fn path(&self, key: &Key) -> Option<PathBuf> {
        let usable = self
            .usable
            .get_or_init(|| create_private_folder(&self.directory).is_ok() && is_private_folder(&self.directory));
        usable.then(|| self.directory.join(blake3::Hash::from(*key).to_hex().as_str()))
    }

    pub fn read(&self, key: &Key) -> Option<Entry> {
        let mut file = open_without_following(&self.path(key)?).ok()?;
        file.metadata()
            .ok()
            .filter(|metadata| metadata.is_file() && is_private(&file) && metadata.len() <= self.capacity)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        Entry::read_all(&bytes).next().filter(|entry| entry.key == *key)
    }

    pub fn write(&self, entry: &Entry) {
        // Relaxed: it only makes names differ.
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let Some(path) = self.path(&entry.key) else { return };
        let bytes = entry.to_bytes();
        let partial = path.with_extension(format!("{}.{}", std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed)));
        let file = create_private(&partial);
        let written = file.and_then(|mut file| swrast_platform::grow_file(|| file.write_all(&bytes)));
        if written.and_then(|()| fs::rename(&partial, path)).is_err() {
            let _ = fs::remove_file(partial);
        }
        // Keys are random, so they decide when to look without any count shared between processes.
        let draw = u64::from_le_bytes(std::array::from_fn(|n| entry.key[n]));
        if draw % (self.capacity / CHECKS) < (bytes.len() as u64).next_multiple_of(BLOCK) {
            let _ = self.trim();
        }
    }

    /// Leaves room for what may be written before the next look.
    fn trim(&self) -> io::Result<()> {
        let own =
            fs::read_dir(&self.directory)?.flatten().filter(|file| file.file_name().to_str().is_some_and(is_own_name));
        let mut files: Vec<_> = own.filter_map(|file| Some((file.metadata().ok()?, file.path()))).collect();
        files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.accessed().ok().max(metadata.modified().ok())));
        let mut total = 0;
        for (metadata, path) in files {
            total += metadata.len().next_multiple_of(BLOCK);
            if total > self.capacity / 4 * 3 {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::Image;

    fn entry(number: u32) -> Entry {
        let image = Image {
            bytes: vec![number as u8; 3000],
            entry: 0,
            table: vec![],
            scratch_bytes: 0,
            stack_bytes: 0,
            flushes: false,
        };
        Entry { key: blake3::hash(&number.to_le_bytes()).into(), image, info: vec![] }
    }

    #[test]
    fn the_directory_stays_within_its_capacity_and_spares_other_files() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk { capacity: 1 << 20, ..Disk::new(root.path().into()) };
        disk.write(&entry(0));
        fs::write(disk.directory.join("notes.txt"), "mine").unwrap();
        (1..1000).for_each(|number| disk.write(&entry(number)));
        let count = fs::read_dir(&disk.directory).unwrap().count();
        assert!((128..=256).contains(&count), "{count} files of 4 KiB");
        assert!(disk.directory.join("notes.txt").exists());
    }

    #[test]
    fn damaged_cut_and_misnamed_entries_are_misses() {
        let root = tempfile::tempdir().unwrap();
        let (disk, first, second) = (Disk::new(root.path().into()), entry(1), entry(2));
        disk.write(&first);
        assert_eq!(disk.read(&first.key).unwrap().image.bytes, [1; 3000]);
        let good = first.to_bytes();
        let mut flipped = good.clone();
        flipped[100] ^= 1;
        for bad in [flipped, good[..good.len() - 1].to_vec(), second.to_bytes(), vec![]] {
            fs::write(disk.path(&first.key).unwrap(), bad).unwrap();
            assert!(disk.read(&first.key).is_none());
        }
        disk.write(&first);
        assert!(disk.read(&first.key).is_some(), "a bad entry is replaced");
    }

    /// Some of Windows' file systems refuse to replace a file that is open. The old entry is as good as the new one.
    #[test]
    fn an_entry_that_is_being_read_stays_whole_when_it_is_written_again_and_can_be_removed() {
        let root = tempfile::tempdir().unwrap();
        let (disk, entry) = (Disk::new(root.path().into()), entry(1));
        let count_files = || fs::read_dir(&disk.directory).unwrap().count();
        let open = || open_without_following(&disk.path(&entry.key).unwrap()).unwrap();
        disk.write(&entry);
        let first_reader = open();
        disk.write(&entry);
        assert_eq!((disk.read(&entry.key).unwrap().image.bytes, count_files()), (vec![1; 3000], 1));

        let second_reader = open();
        Disk { capacity: 0, ..Disk::new(root.path().into()) }.trim().unwrap();
        drop((first_reader, second_reader));
        assert_eq!(count_files(), 0);
    }

    #[test]
    #[cfg(unix)]
    fn a_directory_that_others_can_write_is_not_used() {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::new(root.path().into());
        disk.write(&entry(1));
        assert_eq!(fs::metadata(&disk.directory).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&disk.directory, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Disk::new(root.path().into()).read(&entry(1).key).is_none());
    }
}
