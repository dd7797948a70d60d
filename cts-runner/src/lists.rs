//! Reads case lists, result files and files of regular expressions, however they were saved, and prints case lists.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use deqp_runner::RunnerStatus;

pub use crate::rows::ROOT;
use crate::rows::{self, Row};

/// The status of each case.
pub type Results = BTreeMap<String, RunnerStatus>;

/// The titles of the column of cases, and of that of results, in a table that has several that could be.
const CASE_TITLES: [&str; 2] = ["case", "test"];
const STATUS_TITLES: [&str; 2] = ["status", "result"];

/// The text with `\n` for every line end.
fn text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The lines without comments and outer spaces. Blank ones are left out.
pub fn lines(path: &Path) -> Result<Vec<String>> {
    let text = text(path)?;
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    Ok(lines.filter(|line| !line.is_empty()).map(String::from).collect())
}

/// Prints a case list. A reader such as `head` may stop early.
pub fn print<T: AsRef<str>>(cases: impl IntoIterator<Item = T>) -> Result<()> {
    let text: String = cases.into_iter().map(|case| format!("{}\n", case.as_ref())).collect();
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// The rows of a list or of a file of results.
struct Table {
    /// The titles of the columns, if there are any.
    header: Vec<String>,
    rows: Vec<Row>,
    /// The column of the cases.
    column: usize,
}

/// Takes off what the suite's `stdout-caselist` mode puts before a case.
fn case_name(field: &str) -> &str {
    field.trim_start_matches("TEST: ")
}

fn is_case(field: &str) -> bool {
    case_name(field).starts_with(ROOT) && !case_name(field).contains(char::is_whitespace)
}

impl Table {
    fn read(path: &Path) -> Result<Self> {
        let mut rows = rows::split(&text(path)?).map_err(|error| anyhow!("{}:{error}", path.display()))?;
        rows.retain(|row| !row.field(0).starts_with("GROUP: "));
        // Titles and a header may come first. A mistyped case is no title: it must get its error.
        let is_entry = |row: &Row| {
            let is_dotted_word = row.field(0).contains('.') && !row.field(0).contains(char::is_whitespace);
            let is_list = row.field(0).ends_with(".txt");
            is_dotted_word || is_list || row.fields.iter().any(|field| field.contains(ROOT))
        };
        let titles = rows.iter().position(is_entry).unwrap_or(rows.len().min(1));
        let header = rows.drain(..titles).next_back().map(|row| row.fields).unwrap_or_default();
        let mut table = Self { header, rows, column: 0 };
        let has_cases = |&column: &usize| table.rows.iter().any(|row| is_case(row.field(column)));
        let titled = CASE_TITLES.iter().filter_map(|title| table.titled(title)).find(has_cases);
        let first = || table.rows.iter().filter_map(|row| row.fields.iter().position(|field| is_case(field))).min();
        table.column = titled.or_else(first).unwrap_or(0);
        if table.column == 0 {
            // What comes before the first column is an indent of tabs.
            for row in &mut table.rows {
                let indent = row.fields.iter().take_while(|field| field.is_empty()).count();
                if is_case(row.field(indent)) {
                    row.fields.drain(..indent);
                }
            }
        }
        Ok(table)
    }

    fn titled(&self, title: &str) -> Option<usize> {
        self.header.iter().position(|name| name.eq_ignore_ascii_case(title))
    }

    /// Whether a row is the header again, as in files that have been joined.
    fn is_header(&self, row: &Row) -> bool {
        row.fields == self.header
    }
}

/// The names or patterns in a list, or in a table's column of cases. A line that names a `.txt` file stands for that
/// list, as in the suite's mustpass files.
pub fn cases(path: &Path) -> Result<Vec<String>> {
    const MAX_NESTING: u32 = 8;
    fn read(path: &Path, depth: u32, cases: &mut Vec<String>) -> Result<()> {
        let table = Table::read(path)?;
        for row in table.rows.iter().filter(|row| !table.is_header(row)) {
            let name = row.field(table.column);
            if name.ends_with(".txt") && depth < MAX_NESTING {
                read(&path.with_file_name(name), depth + 1, cases)?;
            } else if is_case(name) && table.header.len() > 1 {
                cases.push(case_name(name).into());
            } else if is_case(name) || name.is_empty() {
                // Without a header, a line may have several, as the suite's `--deqp-case` does.
                cases.extend(row.fields.iter().filter(|field| is_case(field)).map(|field| case_name(field).into()));
            } else {
                bail!("{}:{}: `{name}` is not a case name, which starts with {ROOT}", path.display(), row.number);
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
    let table = Table::read(Path::new(path))?;
    let is_status = |row: &Row, column: usize| status(row.field(column)).is_some();
    let columns = |row: &Row| (0..row.fields.len()).filter(|&column| is_status(row, column)).collect();
    let candidates: Vec<_> = table.rows.first().map(columns).unwrap_or_default();
    let names = &table.header;
    let titled = STATUS_TITLES.iter().filter_map(|title| table.titled(title)).find(|it| candidates.contains(it));
    let index = match (column, titled, &candidates[..]) {
        (Some(column), ..) => table
            .titled(column)
            .with_context(|| format!("{path} has no column `{column}`; its header names {names:?}"))?,
        (None, Some(index), _) | (None, None, &[index]) => index,
        (None, None, []) => table.column + 1,
        (None, None, _) => bail!("{path} holds several results for each case: write {path}:COLUMN, one of {names:?}"),
    };
    let mut results = Results::new();
    for row in table.rows.iter().filter(|row| !table.is_header(row)) {
        let (number, case, field) = (row.number, row.field(table.column), row.field(index));
        let status = status(field).with_context(|| {
            format!("{path}:{number}: `{field}` is not a status such as Pass, Skip, Fail, Crash or Timeout")
        })?;
        ensure!(!case.is_empty(), "{path}:{number}: there is no case for the status {status}");
        if let Some(other) = results.insert(case.into(), status).filter(|&other| other != status) {
            bail!("{path}:{number}: {case} is listed as both {other} and {status}");
        }
    }
    Ok(results)
}
