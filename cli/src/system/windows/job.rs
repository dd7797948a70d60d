//! A job object, through which no process that this one starts outlives it.
//!
//! This process joins the job itself. So each child is in it from its first instruction, and so is whatever that starts.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_PROCESS_ID_LIST, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
    TerminateProcess, WaitForSingleObject,
};

/// How long a process may take to go once it has been terminated.
const PATIENCE_MILLISECONDS: u32 = 5000;
/// The most processes that are ended one by one. Any others go when this one does.
const MOST_LISTED: usize = 1024;

/// The handle is never closed, since that would end this process too. Windows closes it however this process ends.
pub struct Job(HANDLE);

impl Job {
    pub fn join() -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // A server that asks to be let go, such as a compiler's cache, would otherwise fail to start.
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        // SAFETY: a job needs no attributes or name. The limits have the type of their class, and the size that is passed.
        unsafe {
            let job = CreateJobObjectW(null(), null());
            let size = size_of_val(&limits) as u32;
            let joined = !job.is_null()
                && SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)
                    != 0
                && AssignProcessToJobObject(job, GetCurrentProcess()) != 0;
            if joined { Ok(Self(job)) } else { Err(io::Error::last_os_error()) }
        }
    }

    /// Ends the job's other processes, and waits until they have let go of their files.
    pub fn end_others(&self) {
        let others = self.process_ids().into_iter().filter(|&id| id != std::process::id());
        let others: Vec<_> = others.filter_map(|id| self.open(id)).collect();
        for process in &others {
            // SAFETY: the handle is open.
            unsafe { TerminateProcess(process.as_raw_handle(), 1) };
        }
        for process in &others {
            // SAFETY: the handle is open.
            unsafe { WaitForSingleObject(process.as_raw_handle(), PATIENCE_MILLISECONDS) };
        }
    }

    fn process_ids(&self) -> Vec<u32> {
        #[repr(C)]
        struct List(JOBOBJECT_BASIC_PROCESS_ID_LIST, [usize; MOST_LISTED - 1]);

        let mut list = List(Default::default(), [0; _]);
        // SAFETY: the buffer is the class's structure with a longer array, and has the size that is passed.
        unsafe {
            let (buffer, size) = ((&raw mut list).cast(), size_of::<List>() as u32);
            QueryInformationJobObject(self.0, JobObjectBasicProcessIdList, buffer, size, null_mut());
        }
        let ids = list.0.ProcessIdList.into_iter().chain(list.1);
        ids.take(list.0.NumberOfProcessIdsInList as usize).map(|id| id as u32).collect()
    }

    /// The process with this ID, unless it has ended and the ID is now that of one outside the job.
    fn open(&self, id: u32) -> Option<OwnedHandle> {
        let mut is_member = 0;
        // SAFETY: a handle that is not null is open, and nobody else has it.
        unsafe {
            let raw = OpenProcess(PROCESS_TERMINATE | PROCESS_SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, 0, id);
            let process = (!raw.is_null()).then(|| OwnedHandle::from_raw_handle(raw))?;
            (IsProcessInJob(raw, self.0, &mut is_member) != 0 && is_member != 0).then_some(process)
        }
    }
}
