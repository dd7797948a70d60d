//! Says whether programs can open windows.

use std::path::Path;

use crate::system::Diagnosis;
pub use crate::system::desktop::Display;

/// Stands for the calling process's own login session.
const CALLER_SECURITY_SESSION: u32 = u32::MAX;
const SESSION_HAS_GRAPHIC_ACCESS: u32 = 0x10;

#[link(name = "Security", kind = "framework")]
unsafe extern "C" {
    fn SessionGetInfo(session: u32, id: *mut u32, attributes: *mut u32) -> i32;
}

pub fn diagnose_displays(_folder: Option<&Path>) -> Vec<Diagnosis> {
    let (mut id, mut attributes) = (0, 0);
    // SAFETY: both pointers are to the 32-bit words that `Security/AuthSession.h` declares.
    let status = unsafe { SessionGetInfo(CALLER_SECURITY_SESSION, &mut id, &mut attributes) };
    vec![if status == 0 && attributes & SESSION_HAS_GRAPHIC_ACCESS != 0 {
        Diagnosis::Works("windows open on this session's desktop".into())
    } else {
        Diagnosis::Note("this session has no desktop, as under ssh: use headless surfaces".into())
    }]
}
