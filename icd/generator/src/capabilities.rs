//! Reads the driver's list of extensions and absent features.

use std::path::Path;

/// What the driver offers.
#[derive(Default)]
pub struct Capabilities {
    pub extensions: Vec<String>,
    /// The features of the core versions and of `extensions` that the driver lacks.
    pub absent_features: Vec<String>,
}

impl Capabilities {
    pub fn read(path: &Path) -> Self {
        let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut capabilities = Self::default();
        for word in text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
            match word.strip_prefix('-') {
                Some(feature) => capabilities.absent_features.push(feature.to_owned()),
                None => capabilities.extensions.push(word.to_owned()),
            }
        }
        capabilities
    }
}
