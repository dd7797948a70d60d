//! The user's `deqp-vk`, and the driver that it is pointed at.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};
use deqp_runner::deqp_command::DeqpCommand;

const LIBRARY: &str = "libvulkan_swrast.so";
const MANIFEST: &str = "swrast_icd.json";
/// The variables that restrict new and old loaders to one driver.
const DRIVER_VARIABLES: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// The absolute path of the binary.
pub fn locate(deqp: &Path) -> Result<PathBuf> {
    ensure!(deqp.is_file(), "there is no deqp-vk binary at {}: pass its path with --deqp", deqp.display());
    Ok(absolute(deqp)?)
}

/// Runs the binary to its end in its own folder, and gives its output and its log.
fn query<'a>(
    deqp: &Path,
    arguments: impl IntoIterator<Item = String>,
    environment: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Result<(Output, String)> {
    let (deqp, log) = (locate(deqp)?, tempfile::NamedTempFile::new()?);
    let mut arguments: Vec<_> = arguments.into_iter().collect();
    if !arguments.iter().any(|argument| argument.split('=').next() == Some("--deqp-shadercache")) {
        arguments.push("--deqp-shadercache=disable".into());
    }
    let output = Command::new(&deqp)
        .current_dir(deqp.with_file_name(""))
        .args(arguments)
        .arg(format!("--deqp-log-filename={}", log.path().display()))
        .envs(environment)
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {}", deqp.display()))?;
    Ok((output, String::from_utf8_lossy(&std::fs::read(log.path())?).into()))
}

/// What a failed process printed: its errors, which come before any usage text, or else the end of its output.
fn last_words(output: &Output) -> String {
    const LINES: usize = 8;
    let (errors, text) = (String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
    let mut lines: Vec<_> = errors.lines().filter(|line| !line.trim().is_empty()).take(LINES).collect();
    if lines.is_empty() {
        lines.extend(text.lines().skip(text.lines().count().saturating_sub(LINES)));
    }
    format!("{}\n  {}", output.status, lines.join("\n  "))
}

/// The cases that match comma-separated globs.
pub fn enumerate(deqp: &Path, globs: &str) -> Result<BTreeSet<String>> {
    let (output, _) = query(deqp, ["--deqp-runmode=stdout-caselist".into(), format!("--deqp-case={globs}")], [])?;
    ensure!(output.status.success(), "{} could not list its cases: {}", deqp.display(), last_words(&output));
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.lines().filter_map(|line| line.strip_prefix("TEST: ")).map(|name| name.trim().to_owned()).collect())
}

/// The driver under test.
pub struct Driver {
    /// An absolute path that the loader takes.
    pub manifest: PathBuf,
    /// A path, or a bare name for the system to search.
    library: PathBuf,
}

impl Driver {
    /// Checks that the manifest names an existing library. Without one from the user it is swrast's: made in `output`
    /// for the library beside this program, or else the one in the current folder.
    pub fn find(given: Option<&Path>, output: &Path) -> Result<Self> {
        let sibling = std::env::current_exe()?.with_file_name(LIBRARY);
        let path = match given {
            Some(path) => path.to_owned(),
            None if sibling.exists() => {
                let mut json: serde_json::Value = serde_json::from_str(include_str!("../../swrast_icd.json"))?;
                json["ICD"]["library_path"] = serde_json::to_value(sibling)?;
                std::fs::write(output.join(MANIFEST), json.to_string())?;
                output.join(MANIFEST)
            }
            None if Path::new(MANIFEST).exists() => MANIFEST.into(),
            None => bail!("no driver: build swrast with `cargo build --release`, or pass a manifest with --driver"),
        };
        let text =
            std::fs::read(&path).with_context(|| format!("cannot read the driver manifest {}", path.display()))?;
        let mut json: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
        let Some(name) = json["ICD"]["library_path"].as_str() else {
            bail!("{} is not a driver manifest: that is a JSON file with ICD.library_path", path.display());
        };
        let mut manifest = absolute(&path)?;
        let library = if name.contains('/') { manifest.with_file_name(name) } else { name.into() };
        let found = library.is_relative() || library.exists();
        ensure!(found, "the driver library {name}, which {} names, does not exist", path.display());
        // The loader splits its list of manifests at colons, which a folder that is named by the time has. The copy is
        // kept for the commands that rerun a case.
        if manifest.to_string_lossy().contains(':') {
            json["ICD"]["library_path"] = serde_json::to_value(&library)?;
            manifest = tempfile::Builder::new().prefix("cts-runner-").suffix(".json").tempfile_in("/tmp")?.keep()?.1;
            std::fs::write(&manifest, json.to_string())?;
        }
        Ok(Self { manifest, library })
    }

    /// Tells one build of a driver from another, if the manifest says where its library is.
    pub fn fingerprint(&self) -> Result<String> {
        if self.library.is_relative() {
            return Ok(self.library.display().to_string());
        }
        let bytes = std::fs::read(&self.library).with_context(|| format!("cannot read {}", self.library.display()))?;
        Ok(blake3::hash(&bytes).to_string())
    }
}

/// The environment that makes the loader use this manifest alone.
pub fn driver_environment(manifest: &Path) -> [(String, String); 2] {
    DRIVER_VARIABLES.map(|name| (name.to_owned(), manifest.display().to_string()))
}

/// The name of the device that the suite sees, which proves that the driver loads.
pub fn device_name(command: &DeqpCommand, manifest: &Path) -> Result<String> {
    let loader_errors = ("VK_LOADER_DEBUG".to_owned(), "error".to_owned());
    let environment = command.config.env.iter().chain([(&loader_errors.0, &loader_errors.1)]);
    let arguments = command.args.iter().cloned().chain(["--deqp-case=dEQP-VK.info.device".into()]);
    let (output, log) = query(&command.deqp, arguments, environment)?;
    let name = log.split_once("deviceName: ").and_then(|(_, rest)| rest.split(['\n', '<']).next());
    name.map(str::to_owned)
        .with_context(|| format!("deqp-vk found no device with {}: {}", manifest.display(), last_words(&output)))
}

/// The shell command that runs one case by hand, with its log in `log`.
pub fn rerun_command(command: &DeqpCommand, case: &str, log: &Path) -> String {
    let quote = |text: &str| shlex::try_quote(text).map_or_else(|_| text.to_owned(), Into::into);
    let path = |path: &Path| quote(&path.to_string_lossy());
    let mut words: Vec<_> = command.config.env.iter().map(|(name, value)| format!("{name}={}", quote(value))).collect();
    words.sort();
    words.push(path(&command.deqp));
    words.extend(command.args.iter().map(|argument| quote(argument)));
    let folder = path(command.deqp.parent().unwrap_or(Path::new("/")));
    format!("(cd {folder} && {} --deqp-case={} --deqp-log-filename={})", words.join(" "), quote(case), path(log))
}
