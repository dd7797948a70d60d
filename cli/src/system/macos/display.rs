//! Says whether programs can open windows.

use std::path::Path;

use libloading::Library;

use crate::system::Diagnosis;
pub use crate::system::desktop::Display;

/// Stands for the calling process's own login session.
const CALLER_SECURITY_SESSION: u32 = u32::MAX;
const SESSION_HAS_GRAPHIC_ACCESS: u32 = 0x10;
/// Loaded when it is needed, since linking to it would take Apple's SDK.
const SECURITY: &str = "/System/Library/Frameworks/Security.framework/Security";

type SessionGetInfo = unsafe extern "C" fn(session: u32, id: *mut u32, attributes: *mut u32) -> i32;

fn session_attributes() -> Option<u32> {
    let (mut id, mut attributes) = (0, 0);
    // SAFETY: the framework asks nothing of us when it is loaded, and the function's type is that of
    // `Security/AuthSession.h`. It writes only to the two locals.
    let status = unsafe {
        let framework = Library::new(SECURITY).ok()?;
        let get_info = framework.get::<SessionGetInfo>("SessionGetInfo").ok()?;
        get_info(CALLER_SECURITY_SESSION, &mut id, &mut attributes)
    };
    (status == 0).then_some(attributes)
}

pub fn diagnose_displays(_folder: Option<&Path>) -> Vec<Diagnosis> {
    vec![if session_attributes().is_some_and(|attributes| attributes & SESSION_HAS_GRAPHIC_ACCESS != 0) {
        Diagnosis::Works("windows open on this session's desktop".into())
    } else {
        Diagnosis::Note("this session has no desktop, as under ssh: use headless surfaces".into())
    }]
}
