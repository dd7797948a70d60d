//! Compares pictures with golden ones, shows how they differ, and accepts new ones.
//!
//! [`compare`] judges two pictures in memory, and a [`Job`] does everything for two files or two folders. Nothing
//! here prints, reads the environment or knows of a command line.

#![forbid(unsafe_code)]

mod diff;
mod flip;
mod folders;
mod job;
mod page;
mod picture;
mod pixels;
mod png_file;
mod update;
mod verdict;

pub use flip::Flip;
pub use job::{Entry, Job, Outcome, Summary};
pub use page::Page;
pub use picture::Picture;
pub use pixels::Mismatch;
pub use verdict::{Measures, PixelLimit, Thresholds, Verdict, compare};
