//! Builds structures in plain memory and traces rays through them.

mod builds;
mod damage;
mod scene;
mod searches;
mod watertight;
