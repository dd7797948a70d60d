//! The output folder, which holds the files of one run of one driver.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::LOGS;
use crate::lists::{self, ROOT, Results};
use crate::report::{FAILURES, JUNIT, RESULTS};

/// The file that says which device and which build of its driver gave the results.
const IDENTITY: &str = "driver.txt";

pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Two runs in one folder would read each other's case lists and replace each other's results.
    pub fn claim(path: &Path) -> Result<Self> {
        let lock = fs::create_dir_all(path.join(LOGS)).and_then(|()| File::open(path.join(LOGS)));
        let lock = lock.with_context(|| format!("cannot create {}", path.display()))?;
        let taken = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        ensure!(!taken, "another run is writing to {}: give each its own --output", path.display());
        Ok(Self { path: path.into(), _lock: lock })
    }

    /// The results to resume. Another driver's would pass for those of the one with this `identity`.
    pub fn earlier_results(&self, identity: &str) -> Result<Results> {
        let path = self.path.join(RESULTS);
        if !path.exists() {
            return Ok(Results::new());
        }
        let is_other = fs::read_to_string(self.path.join(IDENTITY)).is_ok_and(|earlier| earlier != identity);
        ensure!(!is_other, "{} is from another driver, or another build of it: leave out --resume", path.display());
        lists::results(&path.to_string_lossy())
    }

    /// Removes what would pass for the outcome of this run: the summaries, which a run that is killed does not
    /// replace, and the logs of all cases but those whose results are `kept`.
    pub fn start(&self, identity: &str, kept: &Results) -> Result<()> {
        let start = || {
            let mut stale = vec![self.path.join(FAILURES), self.path.join(JUNIT)];
            for entry in fs::read_dir(self.path.join(LOGS))? {
                let path = entry?.path();
                let is_log = path.extension().is_some_and(|extension| extension == "qpa" || extension == "txt");
                let case = path.file_stem().unwrap_or_default().to_string_lossy();
                if is_log && case.starts_with(ROOT) && !kept.contains_key(&*case) {
                    stale.push(path);
                }
            }
            stale.iter().try_for_each(|path| remove(path))?;
            fs::write(self.path.join(IDENTITY), identity)
        };
        start().with_context(|| format!("cannot write to {}", self.path.display()))
    }
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
