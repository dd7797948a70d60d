//! Security descriptors: who owns a file, and who may write to it.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, DACL_SECURITY_INFORMATION, GetAce, GetTokenInformation, INHERIT_ONLY_ACE,
    OWNER_SECURITY_INFORMATION, PSECURITY_DESCRIPTOR, PSID, SECURITY_ATTRIBUTES, SECURITY_MAX_SID_SIZE, TOKEN_QUERY,
    TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_APPEND_DATA, FILE_DELETE_CHILD, FILE_WRITE_DATA, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::SystemServices::{ACCESS_ALLOWED_ACE_TYPE, ACCESS_DENIED_ACE_TYPE};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::BOOL;

/// The rights to change a file or what a folder holds, and the rights to get those.
const WRITING: u32 = FILE_WRITE_DATA
    | FILE_APPEND_DATA
    | FILE_DELETE_CHILD
    | DELETE
    | WRITE_DAC
    | WRITE_OWNER
    | GENERIC_WRITE
    | GENERIC_ALL;

/// The system and the administrators, who can write anywhere as it is, and the name that stands for a file's owner.
const TRUSTED: [&str; 3] = ["S-1-5-18", "S-1-5-32-544", "S-1-3-4"];

/// A security descriptor that the system has allocated.
pub struct Descriptor(PSECURITY_DESCRIPTOR);

impl Descriptor {
    /// Gives all rights to this user and the system, also in what is made inside, and inherits none from above.
    pub fn private() -> io::Result<Self> {
        Self::parse(&format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", user()?))
    }

    /// Reads the system's text form, SDDL.
    pub fn parse(text: &str) -> io::Result<Self> {
        let (text, mut descriptor) = (super::text::wide(text), null_mut());
        // SAFETY: the text ends in a zero, and the call writes only to the local.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                null_mut(),
            )
        })?;
        Ok(Self(descriptor))
    }

    /// The form in which a call that makes a file takes it. It points into `self`.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: self.0, bInheritHandle: 0 }
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the system allocated it for us to free this way.
        unsafe { LocalFree(self.0) };
    }
}

/// Whether nobody but this user and the trusted accounts owns a file or may write to it.
pub fn is_private(file: &File) -> io::Result<bool> {
    let user = user()?;
    Ok(writers(file)?.iter().all(|account| *account == user || TRUSTED.contains(&account.as_str())))
}

/// The owner, and each account that an entry of the access list lets write.
fn writers(file: &File) -> io::Result<Vec<String>> {
    let (mut owner, mut list, mut descriptor) = (null_mut(), null_mut(), Descriptor(null_mut()));
    let (handle, parts) = (file.as_raw_handle(), OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION);
    // SAFETY: the handle is open, and the call writes only to the locals.
    let error = unsafe {
        GetSecurityInfo(handle, SE_FILE_OBJECT, parts, &mut owner, null_mut(), &mut list, null_mut(), &mut descriptor.0)
    };
    if error != 0 {
        return Err(io::Error::from_raw_os_error(error as i32));
    }
    if owner.is_null() || list.is_null() {
        return Err(io::Error::other("the file system lets everybody write"));
    }
    // SAFETY: the owner, the list and its entries lie in the descriptor, which lives to the end of this function. Each
    // entry starts with a header, which gives its type.
    unsafe {
        let mut writers = vec![account_name(owner)?];
        for index in 0..(*list).AceCount {
            let mut entry = null_mut();
            check(GetAce(list, index.into(), &mut entry))?;
            let ACE_HEADER { AceType: kind, AceFlags: flags, .. } = *entry.cast();
            if u32::from(flags) & INHERIT_ONLY_ACE != 0 || u32::from(kind) == ACCESS_DENIED_ACE_TYPE {
                continue;
            }
            if u32::from(kind) != ACCESS_ALLOWED_ACE_TYPE {
                return Err(io::Error::other("the access list has conditions"));
            }
            let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
            if (*entry).Mask & WRITING != 0 {
                writers.push(account_name((&raw mut (*entry).SidStart).cast())?);
            }
        }
        Ok(writers)
    }
}

/// The account that the process runs as.
fn user() -> io::Result<String> {
    /// The record, with room for the identifier that it points to.
    #[repr(C)]
    struct Answer(TOKEN_USER, [u8; SECURITY_MAX_SID_SIZE as usize]);
    let (mut token, mut answer) = (null_mut(), Answer(TOKEN_USER::default(), [0; _]));
    // SAFETY: the calls write only to the locals, whose sizes they know. The token is new, so nobody else owns it.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let _closes = OwnedHandle::from_raw_handle(token);
        check(GetTokenInformation(token, TokenUser, (&raw mut answer).cast(), size_of::<Answer>() as u32, &mut 0))?;
        account_name(answer.0.User.Sid)
    }
}

/// An account's identifier as text, such as `S-1-5-18`.
///
/// # Safety
/// `account` points to a security identifier.
unsafe fn account_name(account: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the identifier is valid. On success the call leaves a string that is ours to free.
    unsafe {
        check(ConvertSidToStringSidW(account, &mut text))?;
        Ok(super::text::take(text))
    }
}

/// The result of a call that returns zero on failure, and leaves the cause as the thread's last error.
pub fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
