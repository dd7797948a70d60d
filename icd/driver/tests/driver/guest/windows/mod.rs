//! The promises that take Windows's own calls to show.

mod library;
mod resources;

use super::*;
