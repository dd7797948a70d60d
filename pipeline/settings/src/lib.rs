//! The `SWRAST_*` environment variables, and the driver's one way to report an error.

#![forbid(unsafe_code)]

pub mod finding;
mod frames;
pub mod job;
pub mod log;
mod optimization;
mod parse;
mod subgroup_size;

use std::fmt::Display;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use once_cell::race::OnceBox;

use finding::Check;
pub use frames::FrameList;
pub use optimization::Optimization;
pub use subgroup_size::SubgroupSize;

/// Everything that the environment can change. `docs/settings.md` describes each variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// `SWRAST_THREADS`: the threads that work on one job. The default follows the affinity mask and the cgroup quota.
    pub threads: NonZeroUsize,
    /// `SWRAST_AVX2`: whether 256-bit code may be used where the CPU has it.
    pub avx2: bool,
    /// `SWRAST_OPTIMIZE`: whether the driver uses each [`Optimization`].
    pub optimize: bool,
    /// `SWRAST_SUBGROUP_SIZE`: the size of a subgroup where a shader asks for none.
    pub subgroup_size: SubgroupSize,
    /// `SWRAST_CACHE`: the directory of the code cache, if there is one.
    pub cache: Option<PathBuf>,
    /// `SWRAST_DEBUG`: what to dump for each compiled routine.
    pub debug: Dumps,
    /// `SWRAST_CONFORMANCE_VERSION`: the `conformanceVersion` to report.
    pub conformance_version: [u8; 4],
    /// `SWRAST_ALL_FORMATS`: whether to report the uses of formats that the conformance suite gets wrong.
    pub all_formats: bool,
    /// `SWRAST_TIMEOUT`: how long a submission may run before the device is lost.
    pub timeout: Option<Duration>,
    /// `SWRAST_CAPTURE`: the directory that receives each presented frame.
    pub capture: Option<PathBuf>,
    /// `SWRAST_SKIP_FRAMES`: how many frames at the start are not captured.
    pub skip_frames: u64,
    /// `SWRAST_KEEP_FRAMES`: the frames to capture, if not all.
    pub keep_frames: Option<FrameList>,
    /// `SWRAST_TRACE`: the file that trace events are added to.
    pub trace: Option<PathBuf>,
    /// `SWRAST_FRAMES`: the number of presented frames after which the program ends.
    pub frames: Option<NonZeroU64>,
    /// `SWRAST_CHECK_BOUNDS`: whether shaders report accesses out of bounds, and where.
    pub check_bounds: Reports,
    /// `SWRAST_CHECK_RACES`: whether shaders report races and divergent barriers, and where.
    pub check_races: Reports,
    /// `SWRAST_CHECK_UNDEFINED`: whether shaders report uses of undefined values, and where.
    pub check_undefined: Reports,
    /// `SWRAST_REPRODUCIBLE`: whether a program that races with itself or reads a clock gives the same bytes each run.
    pub reproducible: bool,
    /// `SWRAST_LOG`: the file that [events](log::Event) are added to.
    pub log: Option<PathBuf>,
}

impl Settings {
    /// Where the reports of a check go.
    #[inline]
    pub fn reports(&self, check: Check) -> &Reports {
        match check {
            Check::Bounds => &self.check_bounds,
            Check::Races => &self.check_races,
            Check::Undefined => &self.check_undefined,
        }
    }

    /// Whether a check is on.
    #[inline]
    pub fn is_checking(&self, check: Check) -> bool {
        !matches!(self.reports(check), Reports::Off)
    }
}

/// The values of the variable of a [`Check`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reports {
    /// Nothing is checked.
    Off,
    /// Reports go to stderr.
    On,
    /// Reports go to stderr, and to the end of this file.
    AlsoTo(PathBuf),
}

/// The words of `SWRAST_DEBUG`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dumps {
    /// `ir`: the optimised IR.
    pub ir: bool,
    /// `passes`: the IR as built and after each pass, verified each time.
    pub passes: bool,
    /// `clif`: the Cranelift IR.
    pub clif: bool,
    /// `asm`: the machine code.
    pub asm: bool,
    /// `perf`: a map of routine names for `perf`.
    pub perf: bool,
    /// `optimizations`: a line each time that an [`Optimization`] takes effect.
    pub optimizations: bool,
    /// `loops`: the time of each item of each parallel loop, all of which then run on one thread.
    pub loops: bool,
}

/// The settings, read from the environment on first use. An invalid value is reported once and ignored.
#[inline]
pub fn get() -> &'static Settings {
    SETTINGS.get().unwrap_or_else(read)
}

/// Nobody waits for it to be filled, because the thread that fills it is missing in a forked child.
static SETTINGS: OnceBox<Settings> = OnceBox::new();

/// Several threads may read the environment at once. The one whose settings are kept makes the complaints.
#[cold]
fn read() -> &'static Settings {
    let mut complaints = Vec::new();
    let settings = Settings::parse(job::lookup(), |line| complaints.push(line));
    if SETTINGS.set(Box::new(settings)).is_ok() {
        complaints.into_iter().for_each(report);
    }
    get()
}

/// Writes one line on stderr.
pub fn report(message: impl Display) {
    let line = format!("swrast: {message}").replace(char::is_control, " ") + "\n";
    // There is nobody to tell if stderr is closed.
    let _ = swrast_platform::process::write_to_stderr(line.as_bytes());
}
