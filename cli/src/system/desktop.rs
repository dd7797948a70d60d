//! The display of a system that has one window system, and no private one to offer.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::{Screen, Supervisor};

/// Where a program's windows go: to the desktop of the session that it is in.
pub struct Display;

impl Display {
    pub fn provide(_private: Option<Screen>, _folder: &Path, _: &Supervisor) -> Result<Self> {
        Ok(Self)
    }

    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        Vec::new()
    }

    pub fn hint(&self) -> &'static str {
        ""
    }
}
