//! Tuned native libraries to measure against. They are loaded when a case asks for them.

pub(crate) mod blas;
pub(crate) mod embree;

use anyhow::Result;
use libloading::Library;

use crate::Unsupported;

/// The library is never unloaded, since it has threads of its own.
fn load(name: &str) -> Result<&'static Library> {
    // SAFETY: these libraries do nothing harmful when they are loaded.
    let library = unsafe { Library::new(name) }.map_err(|_| Unsupported(name.to_owned()))?;
    Ok(Box::leak(Box::new(library)))
}
