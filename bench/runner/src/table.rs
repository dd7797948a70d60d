//! Markdown tables that also line up in a terminal.

use std::fmt;

/// A titled table whose first column is text and whose others are figures.
pub struct Table {
    title: String,
    /// The heading, then the body.
    lines: Vec<Vec<String>>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new<T: ToString>(title: &str, heading: impl IntoIterator<Item = T>) -> Self {
        Self { title: title.to_owned(), lines: vec![heading.into_iter().map(|name| name.to_string()).collect()] }
    }

    /// Adds a row.
    pub fn add(&mut self, row: impl IntoIterator<Item = String>) {
        self.lines.push(row.into_iter().collect());
    }
}

/// Writes nothing for a table with no rows.
impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lines.len() == 1 {
            return Ok(());
        }
        let width = |column: usize| self.lines.iter().map(|line| line[column].chars().count()).fold(2, usize::max);
        let widths: Vec<_> = (0..self.lines[0].len()).map(width).collect();
        writeln!(out, "\n### {}\n", self.title)?;
        for (index, line) in self.lines.iter().enumerate() {
            write!(out, "| {:1$} |", line[0], widths[0])?;
            line.iter().zip(&widths).skip(1).try_for_each(|(cell, width)| write!(out, " {cell:>width$} |"))?;
            if index == 0 {
                write!(out, "\n| {} |", "-".repeat(widths[0]))?;
                widths[1..].iter().try_for_each(|width| write!(out, " {}: |", "-".repeat(width - 1)))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up() {
        let mut table = Table::new("Times", ["Case", "ms"]);
        assert_eq!(table.to_string(), "");
        table.add(["ui", "12.5"].map(String::from));
        assert_eq!(table.to_string(), "\n### Times\n\n| Case |   ms |\n| ---- | ---: |\n| ui   | 12.5 |\n");
    }
}
