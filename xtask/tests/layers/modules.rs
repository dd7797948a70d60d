//! The modules of a crate, and which of them uses which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::source::{Segments, Source};

/// For each user, what it uses.
pub type Graph = BTreeMap<String, BTreeSet<String>>;

/// A file of a crate. A module with one file for each target has several.
pub struct Module {
    /// Its path from the crate's root, which itself has an empty one.
    pub path: Segments,
    pub file: PathBuf,
    pub source: Source,
}

pub struct Modules(pub Vec<Module>);

impl Modules {
    /// Follows the `mod` declarations from a crate's first file. `read` gives a file's text, if it exists.
    pub fn load(root: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Self {
        let (mut modules, mut pending) = (Vec::new(), vec![(Segments::new(), root.to_owned())]);
        while let Some((path, file)) = pending.pop() {
            let source = Source::parse(&read(&file).unwrap_or_else(|| panic!("cannot read {}", file.display())));
            let owns_its_folder = path.is_empty() || file.ends_with("mod.rs");
            let folder = if owns_its_folder { file.with_file_name("") } else { file.with_extension("") };
            for (name, given) in &source.modules {
                let mut files: Vec<_> = given.iter().map(|given| file.with_file_name(given)).collect();
                if files.is_empty() {
                    let plain = folder.join(format!("{name}.rs"));
                    files.push(if read(&plain).is_some() { plain } else { folder.join(name).join("mod.rs") });
                }
                pending.extend(files.into_iter().map(|file| ([&path[..], std::slice::from_ref(name)].concat(), file)));
            }
            modules.push(Module { path, file, source });
        }
        Self(modules)
    }

    /// Which module uses which. Modules more than `depth` deep count as their ancestor at that depth.
    ///
    /// Passing a name on with `use` counts as using it, and whoever takes it from there uses the module that defines it.
    pub fn graph(&self, depth: usize) -> Graph {
        let name = |path: &[String]| path[..path.len().min(depth)].join("::");
        let mut graph = Graph::new();
        for module in &self.0 {
            // A lone name is local or was imported, and the import is a path of its own.
            let paths = module.source.paths.iter().filter(|path| path.len() > 1 || path[..] == ["super"]);
            let used = paths.filter_map(|path| self.resolve(&module.path, path)).map(|path| name(&path));
            let user = name(&module.path);
            graph.entry(user.clone()).or_default().extend(used.filter(|used| *used != user));
        }
        graph
    }

    fn find(&self, path: &[String]) -> Option<&Module> {
        self.0.iter().find(|module| module.path == path)
    }

    /// The module that defines what `path` means in the module `from`. `None` if that is in another crate.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<Segments> {
        let mut here = from.to_vec();
        for (index, segment) in path.iter().enumerate() {
            let child = [&here[..], std::slice::from_ref(segment)].concat();
            match segment.as_str() {
                "crate" => here.clear(),
                "super" => _ = here.pop(),
                "self" => {}
                _ if self.find(&child).is_some() => here = child,
                // It is another crate, or a name whose import has been counted by itself.
                _ if index == 0 => return None,
                _ => {
                    let imports = &self.find(&here)?.source.imports;
                    return match imports.iter().find(|(name, _)| name == segment) {
                        Some((_, original)) => self.resolve(&here, &[original, &path[index + 1..]].concat()),
                        None => Some(here),
                    };
                }
            }
        }
        Some(here)
    }
}

/// Each group of nodes that can all reach each other.
pub fn cycles(graph: &Graph) -> BTreeSet<Vec<&str>> {
    let reached: BTreeMap<_, _> = graph.keys().map(|node| (node.as_str(), reachable(graph, node))).collect();
    let group = |node| reached[node].iter().copied().filter(|other| reached[other].contains(node)).collect::<Vec<_>>();
    reached.keys().copied().map(group).filter(|group| !group.is_empty()).collect()
}

/// All that `start` uses, directly or not.
pub fn reachable<'a>(graph: &'a Graph, start: &'a str) -> BTreeSet<&'a str> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(node) = pending.pop() {
        pending.extend(graph[node].iter().map(String::as_str).filter(|&next| reached.insert(next)));
    }
    reached
}

#[test]
fn a_cycle_is_found_through_a_reexport_and_between_nested_files() {
    let files = BTreeMap::from([
        ("lib.rs", "mod a; mod b; mod c; pub use a::A;"),
        ("a/mod.rs", "mod inner; pub use inner::A;"),
        ("a/inner.rs", "pub struct A(crate::b::B, super::super::c::C);"),
        ("b.rs", "use crate::A; pub struct B(Box<A>);"),
        ("c.rs", "pub struct C(std::fs::File);"),
    ]);
    let modules = Modules::load(Path::new("lib.rs"), &|file| files.get(file.to_str()?).map(|text| text.to_string()));
    assert_eq!(cycles(&modules.graph(1)), [vec!["a", "b"]].into());
    assert_eq!(cycles(&modules.graph(usize::MAX)), [vec!["a::inner", "b"]].into());
}
