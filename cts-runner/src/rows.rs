//! Splits the text of a list or a table into rows of fields.
//!
//! These files are CSV as spreadsheets save it, and also lists that people edit: separators vary from line to line,
//! and a comment may follow a case. No CSV reader takes both.

use anyhow::{Result, ensure};

/// The root of every case name.
pub const ROOT: &str = "dEQP-VK.";

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

/// A row that has something in it.
pub struct Row {
    /// The line on which it starts.
    pub number: usize,
    /// Without quotes and outer spaces.
    pub fields: Vec<String>,
}

impl Row {
    pub fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", String::as_str)
    }
}

/// The content of the quoted field whose opening quote comes just before `text`, and what follows the closing one.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut content, mut rest) = (String::new(), text);
    loop {
        let (part, after) = rest.split_once('"')?;
        content += part;
        match after.strip_prefix('"') {
            Some(more) => (content, rest) = (content + "\"", more),
            None => return Some((content, after)),
        }
    }
}

/// What separates the fields of the first line of `text`. Columns before a case may hold any words, so only the
/// separator just before the case counts there.
fn separators(text: &str) -> &'static [char] {
    let line = text.split('\n').next().unwrap_or_default();
    let before = line.split_once(ROOT).map_or("", |(before, _)| before.trim_start().trim_end_matches([' ', '"']));
    let used = SEPARATORS.iter().find(|&&separator| before.ends_with(separator));
    used.map_or(&SEPARATORS, std::slice::from_ref)
}

/// Lines of `text` end in `\n`. The message of an error starts with the line's number.
pub fn split(mut text: &str) -> Result<Vec<Row>> {
    let (mut rows, mut number) = (Vec::new(), 1);
    while !text.is_empty() {
        let mut row = Row { number, fields: Vec::new() };
        let (separators, mut has_case) = (separators(text), false);
        loop {
            text = text.trim_start_matches(' ');
            let mut field = String::new();
            if let Some(inside) = text.strip_prefix('"') {
                // A stray quote must not swallow the lines up to the next one.
                let closed = quoted(inside).filter(|(content, _)| !content.contains(&format!("\n{ROOT}")));
                ensure!(closed.is_some(), "{number}: a quote is not closed");
                (field, text) = closed.unwrap_or_default();
                number += field.matches('\n').count();
            }
            let end = text.find(|next| next == '\n' || separators.contains(&next)).unwrap_or(text.len());
            let mut bare = &text[..end];
            text = &text[end..];
            // Before the case, a `#` belongs to its column, as in `bug #12,CASE`.
            let starts_line = row.fields.iter().all(String::is_empty) && field.is_empty() && bare.starts_with('#');
            has_case |= [field.as_str(), bare].iter().any(|text| text.contains(ROOT) || text.contains(".txt"));
            if let Some((before, _)) = bare.split_once('#').filter(|_| starts_line || has_case) {
                (bare, text) = (before, &text[text.find('\n').unwrap_or(text.len())..]);
            }
            row.fields.push((field + bare).trim().to_owned());
            match text.strip_prefix(separators) {
                Some(rest) => text = rest,
                None => break,
            }
        }
        (text, number) = (text.strip_prefix('\n').unwrap_or(text), number + 1);
        if row.fields.iter().any(|field| !field.is_empty()) {
            rows.push(row);
        }
    }
    Ok(rows)
}
