//! `swrast doctor`.

mod shaders;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use swrast_client::{Driver, Gpu, Graphics, ImageInfo, Load, PassInfo, vk};
use swrast_platform::InstructionSet;
use swrast_platform::file::is_private_folder;
use swrast_settings::Settings;

use crate::system::{self, Diagnosis};
use crate::{driver, manifest};

const REPORT_A_BUG: &str = "try again with SWRAST_CACHE=off and SWRAST_AVX2=off, and report this output as a bug";

/// Which driver to check.
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    driver: driver::Choice,
    /// The chosen library, which the doctor that has started this one has made ready
    #[arg(long, hide = true)]
    prepared: Option<PathBuf>,
}

/// The exit status still answers if nobody reads the lines.
fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Prints a line for each check, and counts the problems.
#[derive(Default)]
struct Report {
    problems: u32,
}

impl Report {
    fn line(&self, mark: &str, subject: &str, text: &str) {
        print(&format!("{mark:<5} {subject:<9} {}", text.replace(char::is_control, " ")));
    }

    /// Something that works, or a problem with its fix. Gives whether it works.
    fn check(&mut self, subject: &str, outcome: Result<String>, fix: &str) -> bool {
        match &outcome {
            Ok(text) => self.line("ok", subject, text),
            Err(error) => {
                self.line("FAIL", subject, &format!("{error:#}"));
                self.line("", "fix:", fix);
                self.problems += 1;
            }
        }
        outcome.is_ok()
    }
}

/// Checks each thing that `swrast run` needs, in the order in which it needs them.
pub fn doctor(options: &Options) -> Result<ExitCode> {
    let choice = &options.driver;
    let prepared = match options.prepared.clone() {
        Some(library) => driver::Choice::of(library).prepare(),
        None => match choice.prepare() {
            Ok(driver) if system::DOCTOR_NEEDS_A_CHILD => return in_a_child(driver),
            prepared => prepared,
        },
    };
    let mut report = Report::default();
    if InstructionSet::detect().is_none() {
        let fix = "use a newer CPU; in a virtual machine or an emulator, choose a newer CPU model";
        report.check("cpu", Err(anyhow!("it lacks SSE4.2, so the driver offers no device")), fix);
    }
    check_settings(&mut report);
    match prepared {
        Ok(driver) => {
            check_driver(&mut report, choice, &driver);
            check_displays(&mut report, Some(driver.folder()));
        }
        Err(error) => {
            report.check("driver", Err(error), "do as that says, or install swrast again");
            check_displays(&mut report, None);
        }
    }
    print(&match report.problems {
        0 => "swrast works.".into(),
        1 => "1 problem.".into(),
        count => format!("{count} problems."),
    });
    Ok(if report.problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Leaves the checks to a child, which gets the driver and the loader as a program under `swrast run` does.
fn in_a_child(driver: driver::Driver) -> Result<ExitCode> {
    let supervisor = system::Supervisor::new()?;
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).arg("--prepared").arg(&driver.library);
    system::show_loader(&mut command);
    let status = supervisor.run(&mut command)?;
    supervisor.dismiss();
    drop(driver);
    Ok(system::end_like(status))
}

fn check_displays(report: &mut Report, folder: Option<&Path>) {
    for diagnosis in system::diagnose_displays(folder) {
        match diagnosis {
            Diagnosis::Works(text) => report.line("ok", "display", &text),
            Diagnosis::Note(text) => report.line("note", "display", &text),
            Diagnosis::Broken { error, fix } => _ = report.check("display", Err(error), &fix),
        }
    }
}

fn check_settings(report: &mut Report) {
    let complain = |line| _ = report.check("settings", Err(anyhow!("{line}")), "correct or unset the variable");
    let settings = Settings::parse(|name| env::var_os(name), complain);
    let vectors = match InstructionSet::detect() {
        Some(InstructionSet::Neon) => "with NEON",
        Some(InstructionSet::Avx2) if settings.avx2 => "with AVX2",
        _ => "without AVX2",
    };
    report.line("ok", "threads", &format!("{}, {vectors}", settings.threads));
    let cache = settings.cache.as_deref().map_or_else(|| Ok("off".into()), describe_cache);
    report.check("cache", cache, "set SWRAST_CACHE to a writable folder of your own, or to off");
}

fn describe_cache(folder: &Path) -> Result<String> {
    fn size(path: &Path) -> u64 {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let sizes = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
        sizes.map(|(path, metadata)| if metadata.is_dir() { size(&path) } else { metadata.len() }).sum()
    }
    let writable = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    writable
        .with_context(|| format!("{} cannot be written, so shaders are compiled on every run", folder.display()))?;
    let code = folder.join("code");
    if code.exists() {
        let private = is_private_folder(&code);
        ensure!(private, "another user owns or may write to {}, so the driver does not use it", code.display());
    }
    Ok(format!("{}, {:.1} MB", folder.display(), size(folder) as f64 / 1e6))
}

fn check_driver(report: &mut Report, choice: &driver::Choice, driver: &driver::Driver) {
    let direct = Driver::Library(driver.library.clone());
    let loaded = direct.entry().map(|_| driver.library.display().to_string());
    let fix = "install a build for this system";
    if !report.check("driver", loaded, fix) {
        return;
    }
    let registration = manifest::in_effect();
    let through_loader = Driver::Manifest(driver.manifest.clone());
    let has_loader = report.check("loader", loader_version(&through_loader), system::HOW_TO_GET_THE_LOADER);
    if system::is_elevated() {
        let registered = driver.ensure_registered().and_then(|()| match has_loader {
            true => find_among_devices(&through_loader).map(|()| "this build is registered, and the loader finds it"),
            false => Ok("this build is registered"),
        });
        report.check("elevated", registered.map(str::to_owned), &choice.how_to_register());
    }
    // The loader shows an elevated process every driver, and the first device could be another's.
    let uses_loader = has_loader && !system::is_elevated();
    let gpu = swrast_client::Options::new(if uses_loader { through_loader } else { direct }).open();
    let fix = "run this again with VK_LOADER_DEBUG=error,driver to see why, and unset other VK_* variables";
    let finder = if uses_loader { ", found by the loader" } else { "" };
    let describe = |gpu: &Gpu| format!("{}, Vulkan {}{finder}", gpu.name(), version(gpu.properties().api_version));
    report.check("device", gpu.as_ref().map(describe).map_err(|error| anyhow!("{error:#}")), fix);
    let Ok(gpu) = gpu else { return };
    report.check("draw", draw(&gpu), REPORT_A_BUG);
    report.check("dispatch", dispatch(&gpu), REPORT_A_BUG);
    match registration {
        Some(path) => report.line("ok", "system", &format!("every program finds swrast through {}", path.display())),
        None => {
            let note = format!("only programs under `swrast run` find swrast; {}", system::HOW_TO_REGISTER);
            report.line("note", "system", &note);
        }
    }
}

fn version(version: u32) -> String {
    format!("{}.{}.{}", vk::api_version_major(version), vk::api_version_minor(version), vk::api_version_patch(version))
}

fn loader_version(driver: &Driver) -> Result<String> {
    // SAFETY: the query has no preconditions.
    let found = unsafe { driver.entry()?.try_enumerate_instance_version() }?;
    Ok(format!("{}, version {}", system::LOADER, version(found.unwrap_or(vk::API_VERSION_1_0))))
}

fn find_among_devices(driver: &Driver) -> Result<()> {
    // SAFETY: the default create info is valid, and the instance is destroyed after its last use.
    let devices: Vec<_> = unsafe {
        let instance =
            driver.entry()?.create_instance(&Default::default(), None).context("the loader finds no driver")?;
        let devices = instance.enumerate_physical_devices().unwrap_or_default();
        let properties = devices.into_iter().map(|device| instance.get_physical_device_properties(device)).collect();
        instance.destroy_instance(None);
        properties
    };
    let mut names = devices.iter().flat_map(vk::PhysicalDeviceProperties::device_name_as_c_str);
    ensure!(names.any(|name| name.to_bytes().starts_with(b"swrast")), "the loader finds only other drivers");
    Ok(())
}

fn draw(gpu: &Gpu) -> Result<String> {
    let target = gpu.image(ImageInfo::new(vk::Format::R8G8B8A8_UNORM, 16, 16))?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4])))?;
    let corners = gpu.buffer(&[[-1f32, -1.0, 0.0, 1.0], [1.0, -1.0, 0.0, 1.0], [-1.0, 1.0, 0.0, 1.0]])?;
    let (vertex, fragment) = (shaders::vertex()?, shaders::fragment()?);
    let pipeline =
        Graphics::new(&pass, &[&vertex, &fragment]).vertices(16, &[(vk::Format::R32G32B32A32_SFLOAT, 0)]).build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).vertex_buffers(&[&corners]).draw(0..3).end())?;
    let pixels = target.read::<[u8; 4]>()?;
    ensure!([pixels[0], pixels[255]] == [[0, 255, 0, 255], [0; 4]], "a triangle has the wrong pixels");
    Ok("a triangle has the right pixels".into())
}

fn dispatch(gpu: &Gpu) -> Result<String> {
    const WORKGROUPS: u32 = 1000;
    let counter = gpu.buffer(&[0u32])?;
    let set = gpu.descriptors(&[counter.storage()])?;
    let pipeline = gpu.compute(&shaders::compute()?, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([WORKGROUPS, 1, 1]))?;
    let counted = counter.read::<u32>()[0];
    ensure!(counted == WORKGROUPS, "{WORKGROUPS} workgroups counted to {counted}");
    Ok(format!("{WORKGROUPS} workgroups counted to {counted}"))
}
