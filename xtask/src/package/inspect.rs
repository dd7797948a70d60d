//! Refuses binaries that would not work where the packages say that they do.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::binaries::{Binaries, GLIBC};
use crate::target::{System, Target};
use crate::{install, shell};

/// The most that the library may weigh without its symbols.
const MOST_LIBRARY_BYTES: u64 = 20_000_000;
/// How the names start that the loader looks for. Any other export could take the place of a program's own symbol.
const ENTRY_POINTS: &str = "vk_icd";
const AUDITWHEEL: &str = "auditwheel==6.8.2";

fn printed(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.env("LC_ALL", "C").output().with_context(|| format!("cannot start {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn binaries(binaries: &Binaries, scratch: &Path) -> Result<()> {
    check_size(binaries, &scratch.join("stripped"))?;
    let Binaries { target, library, command } = binaries;
    let show = |tool, options: &[&str], file| printed(Command::new(target.tool(tool)).args(options).arg(file));
    for file in [library, command] {
        let checked = match target.system {
            System::Linux => check_imports(&show("nm", &["--dynamic", "--undefined-only"], file)?),
            System::Windows => check_dlls(&show("objdump", &["--private-headers"], file)?),
            System::MacOs => Ok(()),
        };
        checked.with_context(|| format!("{} cannot be packaged", file.display()))?;
    }
    if target.system == System::Linux {
        check_exports(&show("nm", &["--dynamic", "--defined-only"], library)?)?;
        let headers = show("readelf", &["--dynamic", "--notes"], library)?;
        ensure!(headers.contains("NODELETE"), "the library could be unloaded, which crashes the threads that used it");
        ensure!(headers.contains("Build ID"), "the library has no build id, so it would hash its code at each start");
    }
    Ok(())
}

fn check_size(binaries: &Binaries, scratch: &Path) -> Result<()> {
    // Rust's own copy of LLVM's tool knows the files of every target.
    let folder = |name| printed(Command::new("rustc").args(["--print", name])).map(|path| PathBuf::from(path.trim()));
    let (tools, llvm) = (folder("target-libdir")?.with_file_name("bin"), folder("sysroot")?.join("lib"));
    let mut objcopy = Command::new(tools.join("rust-objcopy"));
    objcopy.envs(["LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"].map(|name| (name, &llvm)));
    shell::run(objcopy.arg("--strip-all").arg(&binaries.library).arg(scratch))?;
    let bytes = scratch.metadata()?.len();
    ensure!(bytes <= MOST_LIBRARY_BYTES, "the stripped library has {bytes} bytes, and may have {MOST_LIBRARY_BYTES}");
    println!("The stripped library has {bytes} bytes.");
    Ok(())
}

/// Takes `nm`'s list of undefined symbols. The linker lets a library name a function that the old glibc lacks, and
/// leaves it without a version. Only a weak reference may be so.
fn check_imports(symbols: &str) -> Result<()> {
    let numbers = |version: &str| version.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().ok();
    let is_old = |symbol: &str| {
        let version = symbol.split_once("@GLIBC_").and_then(|(_, version)| numbers(version));
        version.is_some() && version <= numbers(GLIBC)
    };
    let imports: Vec<_> = symbols.lines().filter_map(|line| line.trim().split_once(' ')).collect();
    ensure!(!imports.is_empty(), "nm lists no imports");
    let required = imports.iter().filter(|(kind, symbol)| *kind == "U" || symbol.contains('@'));
    let lacking: Vec<_> = required.map(|(_, symbol)| *symbol).filter(|symbol| !is_old(symbol)).collect();
    ensure!(lacking.is_empty(), "glibc {GLIBC} lacks {}", lacking.join(", "));
    Ok(())
}

/// Takes `nm`'s list of defined symbols.
fn check_exports(symbols: &str) -> Result<()> {
    let names = symbols.lines().filter_map(|line| line.split_whitespace().last());
    let (entry_points, others): (Vec<_>, Vec<_>) = names.partition(|name| name.starts_with(ENTRY_POINTS));
    ensure!(!entry_points.is_empty(), "the library exports none of the loader's entry points");
    ensure!(others.is_empty(), "the library exports {} beside the loader's entry points", others.join(", "));
    Ok(())
}

/// Takes `objdump`'s headers. The names of MinGW's own DLLs, which Windows lacks, start with `lib`.
fn check_dlls(headers: &str) -> Result<()> {
    let dlls: Vec<_> = headers.lines().filter_map(|line| line.trim().strip_prefix("DLL Name: ")).collect();
    ensure!(!dlls.is_empty(), "objdump lists no imports");
    let lacking: Vec<_> = dlls.into_iter().filter(|name| name.starts_with("lib")).collect();
    ensure!(lacking.is_empty(), "Windows lacks {}", lacking.join(", "));
    Ok(())
}

/// Has auditwheel confirm the wheel's tag.
pub fn wheel(wheel: &Path, target: Target) -> Result<()> {
    let python = install::python(&[AUDITWHEEL])?;
    let report = printed(Command::new(python).args(["-m", "auditwheel", "show"]).arg(wheel))?;
    // It names the oldest tag that fits first, in quotes.
    let tag = report.split('"').nth(1).unwrap_or_default();
    let suffix = format!("_{}", target.architecture.name());
    let minor = tag.strip_prefix("manylinux_2_").and_then(|rest| rest.strip_suffix(&suffix)?.parse::<u32>().ok());
    let limit = GLIBC.trim_start_matches("2.").parse()?;
    ensure!(minor.is_some_and(|minor| minor <= limit), "auditwheel refuses the wheel:\n{report}");
    println!("auditwheel finds the wheel fit for {tag}.");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(result: Result<()>) -> String {
        result.expect_err("it is refused").to_string()
    }

    #[test]
    fn imports_that_the_old_glibc_lacks_are_refused() {
        let old = "  U read@GLIBC_2.2.5\n  U realpath@GLIBC_2.3\n  w statx@GLIBC_2.28\n  w gettid\n";
        check_imports(old).unwrap();
        let new = "  U dlopen@GLIBC_2.34\n  U close_range\n  w pidfd_getpid@GLIBC_2.39\n  U _dl@GLIBC_PRIVATE\n";
        assert_eq!(
            complaint(check_imports(&format!("{old}{new}"))),
            "glibc 2.28 lacks dlopen@GLIBC_2.34, close_range, pidfd_getpid@GLIBC_2.39, _dl@GLIBC_PRIVATE"
        );
    }

    #[test]
    fn only_the_entry_points_may_be_exported() {
        let entry = "0000000000018bd0 T vk_icdGetInstanceProcAddr\n";
        check_exports(entry).unwrap();
        assert!(complaint(check_exports(&format!("{entry}00000000000200f0 W _Unwind_Resume\n"))).contains("_Unwind"));
        assert!(complaint(check_exports("")).contains("none"));
    }

    #[test]
    fn the_runtime_of_mingw_is_refused() {
        check_dlls("\tDLL Name: KERNEL32.dll\n").unwrap();
        let both = "\tDLL Name: KERNEL32.dll\n\tDLL Name: libgcc_s_seh-1.dll\n";
        assert_eq!(complaint(check_dlls(both)), "Windows lacks libgcc_s_seh-1.dll");
    }
}
