//! The memory limits of the process's control group and its ancestors, in either version of the hierarchy.
//!
//! The kernel grants memory beyond them, and ends the process when it is written. Limits and membership can change,
//! so nothing is kept between looks.

use std::ffi::OsString;
use std::fs::{File, read_to_string};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::limits::Limits;

/// The names in one version of the hierarchy.
struct Version {
    /// The controller, as `/proc/self/cgroup` and the mount's options name it.
    controller: Option<&'static str>,
    file_system: &'static str,
    usual_mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The line of `memory.stat` with the lowest limit of all ancestors, which a container cannot see one by one.
    inherited_limit: Option<&'static str>,
    /// The lines of `memory.stat` with what the kernel takes back before it ends a process.
    reclaimable: &'static [&'static str],
}

const V1: Version = Version {
    controller: Some("memory"),
    file_system: "cgroup",
    usual_mount: "/sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    inherited_limit: Some("hierarchical_memory_limit"),
    reclaimable: &["total_active_file", "total_inactive_file"],
};

const V2: Version = Version {
    controller: None,
    file_system: "cgroup2",
    usual_mount: "/sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    inherited_limit: None,
    reclaimable: &["active_file", "inactive_file", "slab_reclaimable"],
};

/// Version 1 writes a number just below 2^63 where there is no limit.
const UNLIMITED: u64 = 1 << 62;

/// The tightest limits on the process's memory, apart from the host's own. `None` if there are none.
pub fn limits() -> Option<Limits> {
    limits_under(Path::new("/"))
}

fn limits_under(root: &Path) -> Option<Limits> {
    let membership = read_to_string(root.join("proc/self/cgroup")).ok()?;
    // Where both versions are mounted, the controller is in version 1 if it is listed there.
    let (version, group) = [V1, V2].into_iter().find_map(|it| it.group(&membership).map(|group| (it, group)))?;
    let (mount, group) = version.locate(root, group);
    let levels = group.ancestors().enumerate();
    let limited = levels.filter_map(|(height, level)| version.limits_of(&mount.join(level), height == 0));
    limited.reduce(|a, b| Limits { total: a.total.min(b.total), free: a.free.min(b.free) })
}

impl Version {
    /// The process's group, from lines of the form `id:controllers:path`.
    fn group<'a>(&self, membership: &'a str) -> Option<&'a Path> {
        membership.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let wanted = self.controller.unwrap_or_default();
            controllers.split(',').any(|name| name == wanted).then(|| Path::new(path))
        })
    }

    /// A mount of the hierarchy, and the group's path below it. A container's mount may start at the container's group.
    fn locate<'a>(&self, root: &Path, group: &'a Path) -> (PathBuf, &'a Path) {
        let usual = (root.join(relative(Path::new(self.usual_mount))), relative(group));
        if File::open(usual.0.join(usual.1)).is_ok() {
            return usual;
        }
        let mounts = std::fs::read(root.join("proc/self/mountinfo")).unwrap_or_default();
        let found = String::from_utf8_lossy(&mounts).lines().find_map(|line| {
            let (mount, file_system) = line.split_once(" - ")?;
            let (mut mount, mut file_system) = (mount.split(' '), file_system.split(' '));
            let (top, point) = (unescape(mount.nth(3)?), unescape(mount.next()?));
            let (kind, mut options) = (file_system.next()?, file_system.nth(1)?.split(','));
            let is_ours = kind == self.file_system && self.controller.is_none_or(|name| options.any(|it| it == name));
            is_ours.then_some((root.join(relative(&point)), group.strip_prefix(top).ok()?))
        });
        found.unwrap_or(usual)
    }

    fn limits_of(&self, folder: &Path, is_own: bool) -> Option<Limits> {
        let read = |name| read_to_string(folder.join(name)).unwrap_or_default();
        let own_limit = read(self.limit).trim().parse().ok().filter(|&limit| limit < UNLIMITED);
        let inherited_limit = self.inherited_limit.filter(|_| is_own);
        if own_limit.is_none() && inherited_limit.is_none() {
            return None;
        }
        let statistics = read("memory.stat");
        let statistic = |name: &str| -> Option<u64> {
            statistics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
        };
        let inherited_limit = inherited_limit.and_then(statistic).filter(|&limit| limit < UNLIMITED);
        let total = own_limit.into_iter().chain(inherited_limit).min()?;
        let reclaimable = self.reclaimable.iter().copied().filter_map(statistic).sum();
        let used = read(self.usage).trim().parse::<u64>().unwrap_or(0).saturating_sub(reclaimable);
        Some(Limits { total, free: total.saturating_sub(used) })
    }
}

fn relative(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}

/// `mountinfo` writes blanks and backslashes as a backslash and three octal digits.
fn unescape(field: &str) -> PathBuf {
    let mut parts = field.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(digits, 8).ok().into_iter().chain(rest.bytes()));
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits_with(files: &[(&str, &str)]) -> Option<(u64, u64)> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        limits_under(root.path()).map(|limits| (limits.total, limits.free))
    }

    #[test]
    fn the_tightest_ancestor_counts_and_cached_files_do_not() {
        let files = [
            ("proc/self/cgroup", "0::/a/b/c\n"),
            ("sys/fs/cgroup/a/b/c/memory.max", "max\n"),
            ("sys/fs/cgroup/a/b/memory.max", "1000\n"),
            ("sys/fs/cgroup/a/b/memory.current", "100\n"),
            ("sys/fs/cgroup/a/memory.max", "2000\n"),
            ("sys/fs/cgroup/a/memory.current", "1900\n"),
            ("sys/fs/cgroup/a/memory.stat", "anon 1600\ninactive_file 200\nactive_file 100\n"),
        ];
        assert_eq!(limits_with(&files), Some((1000, 400)));
        assert_eq!(limits_with(&files[..2]), None);
    }

    #[test]
    fn version_one_is_found_where_a_container_mounts_its_own_group() {
        let files = [
            ("proc/self/cgroup", "5:cpu:/\n4:blkio,memory:/docker/x/job\n0::/\n"),
            (
                "proc/self/mountinfo",
                "1 0 0:1 / /cpu rw - cgroup cgroup rw,cpu\n2 0 0:2 /docker/x /my\\040groups rw - cgroup none rw,memory\n",
            ),
            ("my groups/memory.limit_in_bytes", "9223372036854771712\n"),
            ("my groups/job/memory.limit_in_bytes", "800\n"),
            ("my groups/job/memory.usage_in_bytes", "300\n"),
            ("my groups/job/memory.stat", "hierarchical_memory_limit 700\ntotal_inactive_file 50\n"),
        ];
        assert_eq!(limits_with(&files), Some((700, 450)));
        assert_eq!(limits_with(&files[..5]), Some((800, 500)));
        assert_eq!(limits_with(&files[..3]), None);
    }
}
