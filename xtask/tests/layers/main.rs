//! Dependencies point down, and only a few places know the target. `docs/architecture.md` describes the layers.

mod modules;
mod source;
mod workspace;

use std::path::Path;

use modules::{Graph, Module, Modules, cycles, reachable};

/// The workspace's folders, from the bottom up. A crate may use those of its own folder and of lower rows.
const FOLDERS: &[&[&str]] = &[
    &["platform"],
    &["pipeline"],
    &["jit"],
    &["rasterizer"],
    &["icd"],
    &["client"],
    &["cli", "cts-runner", "bench"],
    &["xtask"],
];

/// The crates that users get.
const SHIPPED: [&str; 2] = ["icd/driver", "cli"];

/// The modules of the driver's crate, from the bottom up.
const DRIVER_LAYERS: [&str; 10] =
    ["abi", "host", "diagnostics", "physical_device", "device", "object", "execution", "recording", "queue", "entry"];

/// The crates whose top-level modules may use each other in a circle. Take a crate off the list once it is untangled.
const TANGLED: &[&str] = &["rasterizer/geometry", "rasterizer/render", "rasterizer/simd"];

/// Where code may know the CPU.
const KNOW_THE_CPU: &[&str] = &["platform", "jit/src/vector/target", "jit/src/widen", "rasterizer/simd"];

/// Where the driver's code may know the operating system. Each has window systems of its own.
const KNOW_THE_SYSTEM: &[&str] = &["platform", "icd/wsi"];

fn load(root: &Path) -> Modules {
    Modules::load(root, &|file| std::fs::read_to_string(workspace::root().join(file)).ok())
}

fn top_folder(path: &Path) -> &str {
    path.iter().next().and_then(|name| name.to_str()).expect("a crate is in a folder")
}

fn crate_graph() -> Graph {
    let name = |path: &Path| path.display().to_string();
    let crates = workspace::crates();
    crates.iter().map(|it| (name(&it.folder), it.dependencies.iter().map(|path| name(path)).collect())).collect()
}

#[track_caller]
fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn no_folder_imports_from_one_above_it() {
    let row = |folder| {
        let row = FOLDERS.iter().position(|row| row.contains(&folder));
        row.unwrap_or_else(|| panic!("{folder} has no place among the layers"))
    };
    let (crates, mut faults) = (workspace::crates(), Vec::new());
    for user in &crates {
        let own = top_folder(&user.folder);
        let own_row = row(own);
        let upward = user.dependencies.iter().filter(|it| top_folder(it) != own && row(top_folder(it)) >= own_row);
        faults.extend(upward.map(|used| format!("{} depends on {}", user.folder.display(), used.display())));
    }
    assert_none(faults);
}

#[test]
fn what_ships_does_not_depend_on_the_benchmark() {
    let graph = crate_graph();
    let used = SHIPPED.iter().flat_map(|shipped| reachable(&graph, shipped));
    assert_none(used.filter(|folder| top_folder(Path::new(folder)) == "bench").map(str::to_owned).collect());
}

#[test]
fn each_layer_of_the_driver_uses_only_those_below_it() {
    let mut graph = load(Path::new("icd/driver/src/lib.rs")).graph(1);
    // The root only declares the layers.
    graph.remove("");
    let height = |layer: &str| {
        let height = DRIVER_LAYERS.iter().position(|&known| known == layer);
        height.unwrap_or_else(|| panic!("`{layer}` has no place among the layers"))
    };
    assert_eq!(graph.len(), DRIVER_LAYERS.len(), "the driver has the modules {:?}", graph.keys());
    let edges = graph.iter().flat_map(|(user, used)| used.iter().map(move |used| (user, used)));
    let upward = edges.filter(|(user, used)| height(used) > height(user));
    assert_none(upward.map(|(user, used)| format!("{user} uses {used}")).collect());
}

#[test]
fn no_files_of_the_driver_import_each_other_in_a_circle() {
    let graph = load(Path::new("icd/driver/src/lib.rs")).graph(usize::MAX);
    assert_none(cycles(&graph).iter().map(|group| group.join(", ")).collect());
}

#[test]
fn no_top_level_modules_of_a_crate_import_each_other_in_a_circle() {
    let mut faults = Vec::new();
    let is_checked = |it: &&workspace::Crate| !TANGLED.iter().any(|folder| it.folder == Path::new(folder));
    for root in workspace::crates().iter().filter(is_checked).flat_map(|it| &it.roots) {
        let mut graph = load(root).graph(1);
        // A crate's root may both define the types that its modules share and call them.
        graph.insert(String::new(), Default::default());
        faults.extend(cycles(&graph).iter().map(|group| format!("{}: {}", root.display(), group.join(", "))));
    }
    assert_none(faults);
}

/// The paths in a file that have one of `signs` in them, as whole segments.
fn mentions(module: &Module, signs: &[&str]) -> Vec<String> {
    let paths = module.source.paths.iter().map(|path| format!("::{}::", path.join("::")));
    let has_sign = |path: &String| signs.iter().any(|sign| path.contains(&format!("::{sign}::")));
    paths.filter(has_sign).map(|path| path.trim_matches(':').to_owned()).collect()
}

/// Fails if `find` finds anything in the crates that `is_checked` accepts, outside the `allowed` places.
#[track_caller]
fn assert_only_in(allowed: &[&str], is_checked: impl Fn(&Path) -> bool, find: impl Fn(&Module) -> Vec<String>) {
    let crates = workspace::crates();
    let modules = crates.iter().filter(|it| is_checked(&it.folder)).flat_map(|it| &it.roots).flat_map(|it| load(it).0);
    let elsewhere = modules.filter(|module| !allowed.iter().any(|place| module.file.starts_with(place)));
    let fault = |module: Module| Some(format!("{} has {}", module.file.display(), find(&module).first()?));
    assert_none(elsewhere.filter_map(fault).collect());
}

#[test]
fn only_the_platform_and_the_vector_code_know_the_cpu() {
    let signs = ["std::arch", "core::arch", "target_arch", "target_feature", "is_x86_feature_detected"];
    assert_only_in(KNOW_THE_CPU, |_| true, |module| mentions(module, &signs));
}

#[test]
fn the_driver_reaches_the_system_through_the_platform() {
    let graph = crate_graph();
    let mut in_driver = reachable(&graph, "icd/driver");
    in_driver.insert("icd/driver");
    let is_in_driver = |folder: &Path| in_driver.iter().any(|it| Path::new(it) == folder);
    assert_only_in(KNOW_THE_SYSTEM, is_in_driver, |module| {
        let is_kernel_file = |literal: &&String| literal.contains("\"/proc/") || literal.contains("\"/sys/");
        let files = module.source.literals.iter().filter(is_kernel_file).cloned();
        mentions(module, &["libc", "rustix", "std::os", "target_os", "target_family"])
            .into_iter()
            .chain(files)
            .collect()
    });
}
