//! What the library links, exports and maps.

use std::collections::BTreeSet;
use std::process::Command;

use super::*;

fn binutils(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).arg(library()).output().unwrap();
    assert!(output.status.success(), "{program} failed");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_library_links_only_the_c_runtime() {
    let headers = binutils("objdump", &["-p"]);
    let needed: Vec<_> = headers.lines().filter_map(|line| line.trim().strip_prefix("NEEDED")).map(str::trim).collect();
    let runtime = ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "libgcc_s.", "ld-linux"];
    assert!(needed.contains(&"libc.so.6"));
    assert!(needed.iter().all(|name| runtime.iter().any(|prefix| name.starts_with(prefix))), "{needed:?}");
}

#[test]
fn the_library_exports_only_the_loaders_entry_points() {
    let symbols = binutils("nm", &["--dynamic", "--defined-only", "--format=just-symbols"]);
    let expected =
        ["vk_icdGetInstanceProcAddr", "vk_icdGetPhysicalDeviceProcAddr", "vk_icdNegotiateLoaderICDInterfaceVersion"];
    assert_eq!(symbols.lines().collect::<BTreeSet<_>>(), expected.into());
}

#[test]
fn no_page_is_writable_and_executable() {
    isolated(&[], || {
        let (gpu, workload) = (open(), Workload::new());
        let set = gpu.descriptors(&[gpu.buffer(&[0.0f32]).unwrap().storage()]).unwrap();
        let _live_code = gpu.compute(&workload.compute, &[&set]).unwrap();
        workload.check(&gpu);
        assert_eq!(read("/proc/self/maps").lines().find(|line| line.contains(" rwx")), None);
    });
}
