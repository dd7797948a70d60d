//! Says whether programs' windows can be seen.

use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::System::StationsAndDesktops::{
    GetProcessWindowStation, GetUserObjectInformationW, UOI_FLAGS, USEROBJECTFLAGS,
};

use crate::system::Diagnosis;
pub use crate::system::desktop::Display;

pub fn diagnose_displays(_folder: Option<&Path>) -> Vec<Diagnosis> {
    const WSF_VISIBLE: u32 = 1;
    let mut flags = USEROBJECTFLAGS::default();
    // SAFETY: the buffer has the type that the index asks for, and the size that is passed. The handle needs no closing.
    let is_known = unsafe {
        let (buffer, size) = ((&raw mut flags).cast(), size_of::<USEROBJECTFLAGS>() as u32);
        GetUserObjectInformationW(GetProcessWindowStation(), UOI_FLAGS, buffer, size, null_mut()) != 0
    };
    vec![if is_known && flags.dwFlags & WSF_VISIBLE != 0 {
        Diagnosis::Works("windows open on this session's desktop".into())
    } else {
        Diagnosis::Note("this session has no visible desktop, as in a service: nobody sees the windows".into())
    }]
}
