//! Reads case lists, result files and files of regular expressions, however they were saved, and prints case lists.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use deqp_runner::RunnerStatus;

/// The root of every case name.
pub const ROOT: &str = "dEQP-VK.";

/// The status of each case.
pub type Results = BTreeMap<String, RunnerStatus>;

/// The lines with their numbers, without comments and outer spaces. Blank ones are left out.
pub fn lines(path: &Path) -> Result<Vec<(usize, String)>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
    let lines = (1..).zip(text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().trim()));
    Ok(lines.filter(|(_, line)| !line.is_empty()).map(|(number, line)| (number, line.into())).collect())
}

/// Prints a case list. A reader such as `head` may stop early.
pub fn print<T: AsRef<str>>(cases: impl IntoIterator<Item = T>) -> Result<()> {
    let text: String = cases.into_iter().map(|case| format!("{}\n", case.as_ref())).collect();
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn fields(line: &str) -> Vec<&str> {
    line.split([',', ';', '\t']).map(|field| field.trim().trim_matches('"').trim()).collect()
}

/// The names or patterns in the first column of a list. A line that names a `.txt` file stands for that list, as in
/// the suite's mustpass files.
pub fn cases(path: &Path) -> Result<Vec<String>> {
    const MAX_NESTING: u32 = 8;
    fn read(path: &Path, depth: u32, cases: &mut Vec<String>) -> Result<()> {
        for (index, (number, line)) in lines(path)?.iter().enumerate() {
            let name = fields(line)[0].trim_start_matches("TEST: ");
            let is_header = index == 0 && !name.contains('.');
            if name.ends_with(".txt") && depth < MAX_NESTING {
                read(&path.with_file_name(name), depth + 1, cases)?;
            } else if name.starts_with(ROOT) && !name.contains(char::is_whitespace) {
                cases.push(name.into());
            } else if !(is_header || name.is_empty() || name.starts_with("GROUP: ")) {
                bail!("{}:{number}: `{name}` is not a case name, which starts with {ROOT}", path.display());
            }
        }
        Ok(())
    }
    let mut cases = Vec::new();
    read(path, 0, &mut cases)?;
    if cases.is_empty() {
        bail!("{} lists no cases", path.display());
    }
    Ok(cases)
}

fn status(field: &str) -> Option<RunnerStatus> {
    let lower = field.to_lowercase();
    let capitalised = lower.get(..1)?.to_uppercase() + lower.get(1..)?;
    let status = field.parse().or_else(|_| capitalised.parse()).ok();
    status.or((lower == "notsupported").then_some(RunnerStatus::Skip))
}

/// Reads `FILE`, with lines of `case,status`, or `FILE:COLUMN` for one column of a table that has a header.
pub fn results(source: &str) -> Result<Results> {
    let (path, column) = match source.rsplit_once(':') {
        Some((path, column)) if !Path::new(source).exists() => (path, Some(column)),
        _ => (source, None),
    };
    let lines = lines(Path::new(path))?;
    let rows = lines.iter().map(|(number, line)| (number, fields(line)));
    let mut rows = rows.filter(|(_, row)| row.iter().any(|field| !field.is_empty())).peekable();
    let header = rows.next_if(|(_, row)| !row[0].contains('.')).map(|(_, row)| row).unwrap_or_default();
    let names = header.get(1..).unwrap_or_default();
    let ambiguous = rows.peek().is_some_and(|(_, row)| row.iter().filter_map(|field| status(field)).count() > 1);
    let index = match column {
        Some(column) => {
            1 + names
                .iter()
                .position(|name| name.eq_ignore_ascii_case(column))
                .with_context(|| format!("{path} has no column `{column}`; its header names {names:?}"))?
        }
        None if ambiguous => bail!("{path} holds several results for each case: write {path}:COLUMN, one of {names:?}"),
        None => 1,
    };
    let mut results = Results::new();
    for (number, row) in rows {
        let field = row.get(index).copied().unwrap_or_default();
        let status = status(field).with_context(|| {
            format!("{path}:{number}: `{field}` is not a status such as Pass, Skip, Fail, Crash or Timeout")
        })?;
        if let Some(other) = results.insert(row[0].into(), status).filter(|&other| other != status) {
            bail!("{path}:{number}: {} is listed as both {other} and {status}", row[0]);
        }
    }
    Ok(results)
}
