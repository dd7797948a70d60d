//! Prints findings, and adds them to the log and to the file of their check.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::fmt::{Display, Write as _};
use std::io::Write as _;

use swrast_ir::LANES;
use swrast_platform::{Mutex, PerProcess};
use swrast_settings::Reports;
use swrast_settings::finding::{Check, Finding};
use swrast_settings::log::Event;
use swrast_state::checks::Blank;

use crate::Row;

/// The texts that shaders have reported, with their blanks.
static REPORTED: PerProcess<Mutex<BTreeSet<CString>>> = PerProcess::new();
/// Is held while a finding is written, so that the lines in a file do not mix.
static OUTPUT: PerProcess<Mutex<()>> = PerProcess::new();

/// Tells the user of a finding. The caller sees to it that each place comes here once.
pub fn publish(finding: &Finding) {
    let (check, line) = (finding.kind.check(), &finding.message);
    let _output = OUTPUT.get().lock();
    // The log comes first: writing to a closed stderr may end the process.
    log(Event::Finding, finding);
    log(Event::Failure, format_args!("{} {line}", check.name()));
    print(check, line);
}

/// Says that a check has met a limit, and what it leaves out for that reason. This is no fault of the program's.
pub fn stopped_checking(check: Check, reason: impl Display) {
    let line = format!("stopped checking {}: {reason}", check.name());
    let _output = OUTPUT.get().lock();
    log(Event::Incomplete, format_args!("{} {line}", check.name()));
    print(check, &line);
}

fn print(check: Check, line: &str) {
    swrast_settings::report(line);
    if let Reports::AlsoTo(path) = swrast_settings::get().reports(check) {
        let file = std::fs::File::options().create(true).append(true).open(path);
        let append = || file?.write_all(format!("{line}\n").as_bytes());
        if let Err(error) = swrast_platform::grow_file(append) {
            swrast_settings::report(format_args!("cannot write the report to {}: {error}", path.display()));
        }
    }
}

pub(crate) fn log(event: Event, text: impl Display) {
    if swrast_settings::get().log.is_some() {
        // The log reports its own errors.
        let _ = swrast_platform::grow_file(|| event.log(text));
    }
}

swrast_platform::helper!(
    /// See [`CheckHelper::Report`](swrast_state::checks::CheckHelper::Report).
    pub(crate) unsafe fn report(block: *mut Row, mask: u32, template: u64, pipeline_name: u64, _: u64, _: u64) {
        // SAFETY: the template is in the routine's tables, and the name in the arena of the running command buffer.
        let (template, pipeline_name) = unsafe { (text(template).unwrap_or_default(), text(pipeline_name)) };
        let mut reported = REPORTED.get().lock();
        if reported.contains(template) {
            return;
        }
        reported.insert(template.to_owned());
        let Some(finding) = Finding::parse(&template.to_string_lossy()) else { return };
        let lane = mask.trailing_zeros() as usize % LANES;
        // SAFETY: the routine passes a row for each number in the message.
        let numbers = (0..).map(|row| unsafe { (*block.add(row))[lane] });
        // SAFETY: for each blank that stands for text, the routine passes the address of some in its tables.
        let message = unsafe { fill_blanks(&finding.message, pipeline_name, numbers) };
        publish(&Finding { message, ..finding });
    }
);

/// The text at an address, unless that is 0.
///
/// # Safety
/// Any other address is that of a zero-terminated text that lasts for `'a`.
pub(crate) unsafe fn text<'a>(address: u64) -> Option<&'a CStr> {
    // SAFETY: the caller vouches for the text.
    (address != 0).then(|| unsafe { CStr::from_ptr(address as *const _) })
}

pub(crate) fn describe_pipeline(name: Option<&CStr>) -> String {
    name.map_or("an unnamed pipeline".into(), |name| format!("pipeline {:?}", name.to_string_lossy()))
}

swrast_platform::helper!(
    /// See [`CheckHelper::StopChecking`](swrast_state::checks::CheckHelper::StopChecking).
    pub(crate) unsafe fn stop_checking(_: *mut Row, _: u32, check: u64, reason: u64, _: u64, _: u64) {
        // SAFETY: the reason is in the routine's tables.
        let reason = unsafe { CStr::from_ptr(reason as *const _) };
        let mut reported = REPORTED.get().lock();
        if let Some(&check) = Check::ALL.get(check as usize).filter(|_| !reported.contains(reason)) {
            reported.insert(reason.to_owned());
            stopped_checking(check, reason.to_string_lossy());
        }
    }
);

/// # Safety
/// The numbers for each [`Blank::Text`] are the address of zero-terminated text.
unsafe fn fill_blanks(message: &str, pipeline_name: Option<&CStr>, mut numbers: impl Iterator<Item = u32>) -> String {
    let mut line = String::new();
    let mut next = || numbers.next().unwrap_or(0);
    for character in message.chars() {
        // Writing to a string cannot fail.
        let _ = match Blank::from_char(character) {
            None => line.write_char(character),
            Some(Blank::Number) => write!(line, "{}", next() as i32),
            Some(Blank::Address) => write!(line, "{:#x}", u64::from(next()) | u64::from(next()) << 32),
            Some(Blank::Text) => {
                let address = u64::from(next()) | u64::from(next()) << 32;
                // SAFETY: the caller vouches for the address.
                line.write_str(&unsafe { CStr::from_ptr(address as *const _) }.to_string_lossy())
            }
            Some(Blank::Pipeline) => line.write_str(&describe_pipeline(pipeline_name)),
            Some(Blank::End) => break,
        };
    }
    line
}
