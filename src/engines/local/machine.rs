//! How much memory this machine, or its container, has.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::base::Bytes;

/// Half of what the machine, or the tightest control group around this process, allows.
pub fn default_memory() -> Bytes {
    Bytes(memory_limit(Path::new("/")).map_or(2 << 30, |limit| limit / 2))
}

fn memory_limit(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let machine = read(Path::new("proc/meminfo"));
    let machine = machine.lines().find_map(|line| line.strip_prefix("MemTotal:")?.strip_suffix("kB"));
    let mut limits: Vec<u64> =
        machine.and_then(|size| size.trim().parse().ok()).map(|k: u64| k << 10).into_iter().collect();
    for line in read(Path::new("proc/self/cgroup")).lines() {
        // Above `memory.high` the kernel throttles the group, which stalls a run as surely as `memory.max` kills it.
        let (mount, files, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", &["memory.max", "memory.high"][..], group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", &["memory.limit_in_bytes"][..], group),
            _ => continue,
        };
        for (group, file) in Path::new(group.trim_start_matches('/')).ancestors().cartesian_product(files) {
            limits.extend(read(&Path::new(mount).join(group).join(file)).trim().parse::<u64>());
        }
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_control_group_sets_the_limit() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write("proc/meminfo", "MemTotal:       16000 kB\n");
        assert_eq!(memory_limit(root.path()), Some(16000 << 10));
        write("proc/self/cgroup", "0::/pod/task\n");
        write("sys/fs/cgroup/pod/task/memory.max", "max\n");
        write("sys/fs/cgroup/pod/memory.max", "5000\n");
        assert_eq!(memory_limit(root.path()), Some(5000));
        for (group, high, expected) in [("pod/task", "max", 5000), ("pod/task", "4800", 4800), ("pod", "4600", 4600)] {
            write(&format!("sys/fs/cgroup/{group}/memory.high"), high);
            assert_eq!(memory_limit(root.path()), Some(expected));
        }
        write("proc/self/cgroup", "4:memory:/docker/unmounted\n");
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");
        assert_eq!(memory_limit(root.path()), Some(4000));
    }
}
