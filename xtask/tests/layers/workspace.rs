//! The workspace's crates, as Cargo describes them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// One crate of the workspace. All paths are from the workspace's root.
pub struct Crate {
    pub folder: PathBuf,
    /// The first source file of its library and of each of its programs.
    pub roots: Vec<PathBuf>,
    /// The folders of the workspace's crates that it is built from. Those that only its tests use are left out.
    pub dependencies: Vec<PathBuf>,
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is inside the workspace")
}

pub fn crates() -> Vec<Crate> {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().expect("cargo runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).expect("cargo prints JSON");
    items(&metadata["packages"]).map(describe).collect()
}

fn describe(package: &Value) -> Crate {
    let is_product =
        |target: &&Value| !matches!(target["kind"][0].as_str(), Some("test" | "bench" | "example" | "custom-build"));
    let is_ours = |dependency: &&Value| dependency["path"].is_string() && dependency["kind"] != "dev";
    Crate {
        folder: relative(&package["manifest_path"]).parent().expect("a manifest is in a folder").into(),
        roots: items(&package["targets"]).filter(is_product).map(|target| relative(&target["src_path"])).collect(),
        dependencies: items(&package["dependencies"]).filter(is_ours).map(|it| relative(&it["path"])).collect(),
    }
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().expect("the field is an array").iter()
}

fn relative(path: &Value) -> PathBuf {
    let path = Path::new(path.as_str().expect("the field is a path"));
    path.strip_prefix(root()).expect("the path is inside the workspace").into()
}
