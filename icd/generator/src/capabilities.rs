//! Reads the driver's list of extensions and absent features.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The systems that a line can be limited to. In lower case, each is Rust's name for it.
const SYSTEMS: [&str; 3] = ["Linux", "Windows", "macOS"];

/// On the line of a system, a feature's name says that the others lack it.
fn is_feature(word: &&str) -> bool {
    word.starts_with(|first: char| first.is_ascii_lowercase())
}

/// What the driver offers on one system.
#[derive(Default)]
pub struct Capabilities {
    pub extensions: Vec<String>,
    /// The extensions of each file, by its name.
    pub topics: BTreeMap<String, Vec<String>>,
    /// The features of the core versions and of `extensions` that the driver lacks.
    pub absent_features: Vec<String>,
    /// Each extension or feature that only one system has, with that system, be it this one or another.
    pub system_extensions: Vec<(String, String)>,
}

impl Capabilities {
    /// `target_system` is Rust's name for the system that the driver is built for.
    pub fn read(files: &[PathBuf], target_system: &str) -> Self {
        let mut capabilities = Self::default();
        for path in files {
            let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            let earlier = capabilities.extensions.len();
            capabilities = capabilities.with(&text, target_system);
            let topic = path.file_stem().expect("a file has a name").to_string_lossy().into_owned();
            capabilities.topics.insert(topic, capabilities.extensions[earlier..].to_vec());
        }
        capabilities
    }

    fn with(self, text: &str, target_system: &str) -> Self {
        let mut capabilities = self;
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (system, words) = line.split_once(':').map_or((None, line), |(system, words)| (Some(system), words));
            if let Some(system) = system {
                assert!(SYSTEMS.contains(&system), "{system} is none of the systems {SYSTEMS:?}");
                let extensions = words.split_whitespace().map(|name| (name.to_owned(), system.to_owned()));
                capabilities.system_extensions.extend(extensions);
            }
            if system.is_none_or(|system| system.eq_ignore_ascii_case(target_system)) {
                words.split_whitespace().for_each(|word| capabilities.add(word));
            } else {
                capabilities.absent_features.extend(words.split_whitespace().filter(is_feature).map(str::to_owned));
            }
        }
        capabilities
    }

    fn add(&mut self, word: &str) {
        match word.strip_prefix('-') {
            Some(feature) => self.absent_features.push(feature.to_owned()),
            None if is_feature(&word) => {}
            None => self.extensions.push(word.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_a_system_holds_on_that_system_alone() {
        let text = "# Note: all\nVK_all -absent\nLinux: VK_xcb VK_fd sparse\nmacOS: VK_metal\n";
        let extensions = |system| Capabilities::default().with(text, system).extensions;
        assert_eq!(extensions("linux"), ["VK_all", "VK_xcb", "VK_fd"]);
        assert_eq!(extensions("macos"), ["VK_all", "VK_metal"]);
        assert_eq!(extensions("windows"), ["VK_all"]);
        let absent = |system| Capabilities::default().with(text, system).absent_features;
        assert_eq!(absent("linux"), ["absent"]);
        assert_eq!(absent("windows"), ["absent", "sparse"]);
    }
}
