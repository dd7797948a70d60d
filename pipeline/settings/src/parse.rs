//! Turns the text of the variables into [`Settings`].

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::finding::Check;
use crate::{Dumps, FrameList, Reports, Settings, SubgroupSize};

const MAX_THREADS: usize = 1024;

struct Reader<L, C> {
    lookup: L,
    complain: C,
}

impl<L: Fn(&str) -> Option<OsString>, C: FnMut(String)> Reader<L, C> {
    fn path(&self, name: &str) -> Option<PathBuf> {
        (self.lookup)(name).filter(|text| !text.to_string_lossy().trim().is_empty()).map(PathBuf::from)
    }

    /// Letter case and surrounding spaces do not matter, and an empty value counts as unset.
    fn value<T>(&mut self, name: &str, accepted: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.path(name)?.to_string_lossy().into_owned();
        let value = parse(&text.trim().to_lowercase());
        if value.is_none() {
            (self.complain)(format!("ignoring {name}={text:?}: expected {accepted}"));
        }
        value
    }

    fn reports(&self, check: Check) -> Reports {
        let Some(path) = self.path(check.variable()) else { return Reports::Off };
        match switch(&path.to_string_lossy().trim().to_lowercase()) {
            Some(false) => Reports::Off,
            Some(true) => Reports::On,
            None => Reports::AlsoTo(path),
        }
    }

    fn cache(&self) -> Option<PathBuf> {
        let chosen = self.path("SWRAST_CACHE");
        match chosen.as_ref().map(|path| switch(&path.to_string_lossy().trim().to_lowercase())) {
            Some(Some(false)) => None,
            Some(None) => chosen,
            Some(Some(true)) | None => {
                Some(swrast_platform::file::user_cache_folder(|name| self.path(name))?.join("swrast"))
            }
        }
    }
}

impl Settings {
    /// Reads the variables that `lookup` gives, and passes `complain` one line for each invalid value.
    pub fn parse(lookup: impl Fn(&str) -> Option<OsString>, complain: impl FnMut(String)) -> Settings {
        let mut reader = Reader { lookup, complain };
        let threads = reader.value("SWRAST_THREADS", &format!("a number from 1 to {MAX_THREADS}"), |text| {
            text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MAX_THREADS)
        });
        Settings {
            threads: threads.unwrap_or_else(swrast_platform::thread::allowed_cpus),
            avx2: reader.value("SWRAST_AVX2", "on or off", switch).unwrap_or(true),
            optimize: reader.value("SWRAST_OPTIMIZE", "on or off", switch).unwrap_or(true),
            subgroup_size: reader
                .value("SWRAST_SUBGROUP_SIZE", "8, 16, 32 or 64", |text| SubgroupSize::new(text.parse().ok()?))
                .unwrap_or_default(),
            cache: reader.cache(),
            check_bounds: reader.reports(Check::Bounds),
            check_races: reader.reports(Check::Races),
            check_undefined: reader.reports(Check::Undefined),
            reproducible: reader.value("SWRAST_REPRODUCIBLE", "on or off", switch).unwrap_or(false),
            debug: reader
                .value("SWRAST_DEBUG", "a list of ir, passes, clif, asm, perf, optimizations and loops", dumps)
                .unwrap_or_default(),
            conformance_version: reader
                .value("SWRAST_CONFORMANCE_VERSION", "four numbers from 0 to 255, such as 1.4.0.0", version)
                .unwrap_or_default(),
            all_formats: reader.value("SWRAST_ALL_FORMATS", "on or off", switch).unwrap_or(false),
            timeout: reader.value("SWRAST_TIMEOUT", "a number of seconds, or off", timeout).flatten(),
            capture: reader.path("SWRAST_CAPTURE"),
            skip_frames: reader
                .value("SWRAST_SKIP_FRAMES", "a number from 0 up", |text| text.parse().ok())
                .unwrap_or(0),
            keep_frames: reader.value(
                "SWRAST_KEEP_FRAMES",
                "frame numbers from 1 up, as in 1,10-12,100-/50",
                FrameList::parse,
            ),
            log: reader.path("SWRAST_LOG"),
            trace: reader.path("SWRAST_TRACE"),
            frames: reader.value("SWRAST_FRAMES", "a number from 1 up", |text| text.parse().ok()),
        }
    }
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "on" | "1" | "true" | "yes" => Some(true),
        "off" | "0" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn dumps(text: &str) -> Option<Dumps> {
    let mut dumps = Dumps::default();
    for word in text.split([',', ' ']).filter(|word| !word.is_empty()) {
        *match word {
            "ir" => &mut dumps.ir,
            "passes" => &mut dumps.passes,
            "clif" => &mut dumps.clif,
            "asm" => &mut dumps.asm,
            "perf" => &mut dumps.perf,
            "optimizations" => &mut dumps.optimizations,
            "loops" => &mut dumps.loops,
            _ => return None,
        } = true;
    }
    Some(dumps)
}

fn version(text: &str) -> Option<[u8; 4]> {
    text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u8>>>()?.try_into().ok()
}

fn timeout(text: &str) -> Option<Option<Duration>> {
    if switch(text) == Some(false) {
        return Some(None);
    }
    let duration = Duration::try_from_secs_f64(text.parse().ok()?).ok()?;
    Some((!duration.is_zero()).then_some(duration))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let mut lines = Vec::new();
        let lookup = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
        (Settings::parse(lookup, |line| lines.push(line)), lines)
    }

    #[test]
    fn case_and_spaces_do_not_matter_except_in_paths() {
        let (settings, lines) = parse(&[
            ("SWRAST_THREADS", " 7 "),
            ("SWRAST_AVX2", "Off\r"),
            ("SWRAST_DEBUG", "IR, asm"),
            ("SWRAST_CONFORMANCE_VERSION", "1.4.0.2"),
            ("SWRAST_TIMEOUT", "0.5"),
            ("SWRAST_CAPTURE", " My Frames"),
        ]);
        assert_eq!(lines, [""; 0]);
        assert_eq!((settings.threads.get(), settings.avx2), (7, false));
        assert_eq!(settings.debug, Dumps { ir: true, asm: true, ..Dumps::default() });
        assert_eq!(settings.conformance_version, [1, 4, 0, 2]);
        assert_eq!(settings.timeout, Some(Duration::from_millis(500)));
        assert_eq!(settings.capture, Some(" My Frames".into()));
    }

    #[test]
    fn an_invalid_value_gets_one_line_and_the_default() {
        let (settings, lines) = parse(&[("SWRAST_AVX2", "maybe")]);
        assert!(settings.avx2);
        assert_eq!(lines, ["ignoring SWRAST_AVX2=\"maybe\": expected on or off"]);
    }

    #[test]
    fn the_cache_is_in_the_users_cache_directory_unless_moved_or_off() {
        let (home, moved, expected) = if cfg!(windows) {
            let expected = [r"C:\Users\Zoë B\AppData\Local\swrast", r"D:\c\swrast"];
            (("USERPROFILE", r"C:\Users\Zoë B"), ("LOCALAPPDATA", r"D:\c"), expected)
        } else if cfg!(target_os = "macos") {
            (("HOME", "/Users/user"), ("XDG_CACHE_HOME", "/var/c"), ["/Users/user/Library/Caches/swrast"; 2])
        } else {
            (("HOME", "/home/user"), ("XDG_CACHE_HOME", "/var/c"), ["/home/user/.cache/swrast", "/var/c/swrast"])
        };
        assert_eq!([parse(&[home]).0.cache, parse(&[home, moved]).0.cache], expected.map(|path| Some(path.into())));
        assert_eq!(parse(&[(home.0, "relative")]).0.cache, None);
        assert_eq!(parse(&[home, ("SWRAST_CACHE", "Code")]).0.cache, Some("Code".into()));
        assert_eq!(parse(&[home, ("SWRAST_CACHE", " OFF ")]).0.cache, None);
    }
}
