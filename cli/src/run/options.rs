//! The options of `swrast run`, and the variables that they become.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use swrast_settings::finding::Check;
use swrast_settings::{Reports, Settings};

use crate::driver;
use crate::system::{self, Screen};

pub type Variables = Vec<(&'static str, OsString)>;

/// What to run, and how.
#[derive(clap::Args)]
#[command(
    after_help = "Each option from --capture to --debug but --check and --report sets a variable of the same name, such as SWRAST_FRAMES, \
                        which also works without this command.\nThe exit status is the program's, but 0 becomes 1 if a \
                        check finds a fault, or if a check, a capture, a trace or a number of frames was asked for \
                        and did not come about."
)]
pub struct Options {
    /// Writes each presented frame to DIR as frame-000001.png and so on, replacing the frames that are there
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// Does not capture the first N frames. The others keep their numbers
    #[arg(long, value_name = "N")]
    skip_frames: Option<OsString>,
    /// Captures only these frames: numbers and ranges such as 1,10-12, or 100-/50 for every 50th from 100 on
    #[arg(long, value_name = "LIST")]
    keep_frames: Option<OsString>,
    /// Ends the program with status 0 once it has presented N frames, captured or not. Fewer are a failure
    #[arg(long, value_name = "N")]
    frames: Option<OsString>,
    /// Gives the same bytes on every run: orders atomics and racing stores, and makes the device's clocks count work
    #[arg(long)]
    reproducible: bool,
    /// Makes all three checks below. If one finds a fault, a status of 0 becomes 1
    #[arg(long)]
    check: bool,
    /// Reports shaders' accesses out of bounds or through invalid descriptors, and makes them harmless
    #[arg(long)]
    check_bounds: bool,
    /// Reports shaders' data races, and barriers that only part of a workgroup reaches
    #[arg(long)]
    check_races: bool,
    /// Reports shaders' uses of values that were never set
    #[arg(long)]
    check_undefined: bool,
    /// Writes the checks' findings as SARIF, for code scanning. Implies --check if no check is chosen
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Writes a trace of submits, passes, draws, dispatches and compiles, which ui.perfetto.dev opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Threads that work on one job [default: one for each CPU]
    #[arg(long, value_name = "N")]
    threads: Option<OsString>,
    #[arg(long, value_name = "DIR|off", help = system::CACHE_HELP)]
    cache: Option<OsString>,
    /// Loses the device when a submission runs longer than this [default: off]
    #[arg(long, value_name = "SECONDS|off")]
    timeout: Option<OsString>,
    /// The conformanceVersion to report. wgpu-py hides devices that report the default, 0.0.0.0
    #[arg(long, value_name = "A.B.C.D")]
    conformance_version: Option<OsString>,
    /// Whether to offer images of scaled formats, and stores to signed 10-10-10-2 integers [default: off]
    #[arg(long, value_name = "on|off")]
    all_formats: Option<OsString>,
    /// The subgroup size of shaders that ask for none [default: 8]
    #[arg(long, value_name = "8|16|32|64")]
    subgroup_size: Option<OsString>,
    /// Whether to use AVX2 where the CPU has it. The pixels are the same [default: on]
    #[arg(long, value_name = "on|off")]
    avx2: Option<OsString>,
    /// Whether to use the optimisations that reorder or leave out work. The results are the same [default: on]
    #[arg(long, value_name = "on|off")]
    optimize: Option<OsString>,
    /// What to dump: a list of ir, passes, clif, asm, perf, optimizations and loops
    #[arg(long, value_name = "LIST")]
    debug: Option<OsString>,
    /// The size of the private X server's screen, on Linux
    #[arg(long, value_name = "WxH", default_value = "1920x1080", value_parser = screen)]
    screen: Screen,
    /// Starts no X server, even if there is no display. Only Linux ever does
    #[arg(long)]
    no_xvfb: bool,
    #[command(flatten)]
    pub driver: driver::Choice,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub program: Vec<OsString>,
}

fn screen(text: &str) -> Result<Screen, &'static str> {
    let length = |text: &str| text.trim().parse().ok().filter(|length| (1..=i16::MAX as u16).contains(length));
    let size = text.split_once(['x', 'X']).and_then(|(width, height)| Some(Screen(length(width)?, length(height)?)));
    size.ok_or("expected a size such as 1280x720")
}

/// The option that sets a variable, without its dashes.
fn option_of(variable: &str) -> String {
    variable.trim_start_matches("SWRAST_").to_lowercase().replace('_', "-")
}

impl Options {
    /// The variables for the program, and the settings that they add up to with those of the `environment`.
    pub fn resolve(&self, environment: impl Fn(&str) -> Option<OsString>) -> Result<(Variables, Settings)> {
        let variables = [self.variables()?, self.checks(&Settings::parse(&environment, drop))?].concat();
        let chosen = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.clone());
        let asked = Settings::parse(|name| chosen(name).or_else(|| environment(name)), drop);
        let chooses_frames = self.skip_frames.is_some() || self.keep_frames.is_some();
        ensure!(!chooses_frames || asked.capture.is_some(), "--skip-frames and --keep-frames need --capture DIR");
        if asked.capture.is_some() {
            let Some(needed) = asked.frames_to_capture() else {
                bail!("--skip-frames leaves no frame to capture; --keep-frames counts the skipped ones too");
            };
            if let Some(limit) = asked.frames.filter(|limit| limit.get() < needed) {
                bail!(
                    "frame {needed} is to be captured, but --frames ends the program after {limit}: it counts every frame"
                );
            }
        }
        Ok((variables, asked))
    }

    /// The screen of a private display, if the program may get one.
    pub fn private_screen(&self) -> Option<Screen> {
        (!self.no_xvfb).then_some(self.screen)
    }

    fn asks_for(&self, check: Check) -> bool {
        match check {
            Check::Bounds => self.check_bounds,
            Check::Races => self.check_races,
            Check::Undefined => self.check_undefined,
        }
    }

    fn frame_options(&self) -> [(&'static str, &Option<OsString>); 3] {
        [
            ("SWRAST_FRAMES", &self.frames),
            ("SWRAST_SKIP_FRAMES", &self.skip_frames),
            ("SWRAST_KEEP_FRAMES", &self.keep_frames),
        ]
    }

    /// The variables that the options set. An invalid value is an error here, where the driver would only warn.
    fn variables(&self) -> Result<Variables> {
        // An empty variable counts as unset, but `--frames "$UNSET"` must not turn into a run without end or check.
        for (name, value) in self.frame_options() {
            let blank = value.as_ref().is_some_and(|text| text.to_string_lossy().trim().is_empty());
            ensure!(!blank, "invalid --{} \"\": expected a number", option_of(name));
        }
        let others = [
            ("SWRAST_THREADS", &self.threads),
            ("SWRAST_CACHE", &self.cache),
            ("SWRAST_TIMEOUT", &self.timeout),
            ("SWRAST_CONFORMANCE_VERSION", &self.conformance_version),
            ("SWRAST_ALL_FORMATS", &self.all_formats),
            ("SWRAST_SUBGROUP_SIZE", &self.subgroup_size),
            ("SWRAST_AVX2", &self.avx2),
            ("SWRAST_OPTIMIZE", &self.optimize),
            ("SWRAST_DEBUG", &self.debug),
        ];
        let all = self.frame_options().into_iter().chain(others);
        let mut variables: Vec<_> = all.filter_map(|(name, value)| Some((name, value.clone()?))).collect();
        for (name, value) in &mut variables {
            let mut complaint = None;
            let settings =
                Settings::parse(|asked| (asked == *name).then(|| value.clone()), |line| complaint = Some(line));
            if let Some(line) = complaint {
                let option = option_of(name);
                bail!(
                    "invalid --{option} {value:?}: {}",
                    line.rsplit_once(": ").map_or(line.as_str(), |(_, hint)| hint)
                );
            }
            // The program, or one that it starts, may change directory.
            if let Some(folder) = settings.cache.filter(|_| *name == "SWRAST_CACHE") {
                *value = std::path::absolute(folder)?.into();
            }
        }
        Ok(variables)
    }

    /// The variables of the checks and outputs that an option or the `inherited` settings ask for. Their paths are
    /// absolute, since the program may change directory.
    fn checks(&self, inherited: &Settings) -> Result<Variables> {
        let mut variables = Variables::new();
        let mut paths = vec![
            ("SWRAST_CAPTURE", self.capture.as_ref().or(inherited.capture.as_ref())),
            ("SWRAST_TRACE", self.trace.as_ref().or(inherited.trace.as_ref())),
        ];
        let is_chosen = |check| self.asks_for(check) || inherited.is_checking(check);
        // A report with no check behind it would pass for a clean one.
        let all = self.check || self.report.is_some() && !Check::ALL.into_iter().any(is_chosen);
        for check in Check::ALL.into_iter().filter(|&check| all || is_chosen(check)) {
            match inherited.reports(check) {
                Reports::AlsoTo(path) => paths.push((check.variable(), Some(path))),
                Reports::On | Reports::Off => variables.push((check.variable(), "on".into())),
            }
        }
        if self.reproducible || inherited.reproducible {
            variables.push(("SWRAST_REPRODUCIBLE", "on".into()));
        }
        for ((name, option), value) in self.frame_options().into_iter().zip([
            inherited.frames.map(|count| count.to_string()),
            (inherited.skip_frames > 0).then(|| inherited.skip_frames.to_string()),
            inherited.keep_frames.as_ref().map(ToString::to_string),
        ]) {
            variables.extend(value.filter(|_| option.is_none()).map(|value| (name, value.into())));
        }
        for (name, path) in paths {
            if let Some(path) = path {
                variables.push((name, std::path::absolute(path)?.into()));
            }
        }
        Ok(variables)
    }
}
