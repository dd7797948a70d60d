//! Counts by group, printed in columns.

use std::collections::BTreeMap;

/// A row of counts for each group, and their totals.
pub struct Table<'a, const N: usize> {
    columns: [&'static str; N],
    rows: BTreeMap<&'a str, [usize; N]>,
}

impl<'a, const N: usize> Table<'a, N> {
    pub fn new(columns: [&'static str; N]) -> Self {
        Self { columns, rows: BTreeMap::new() }
    }

    /// Counts one case in each column that `marks` selects.
    pub fn count(&mut self, group: &'a str, marks: [bool; N]) {
        let row = self.rows.entry(group).or_insert([0; N]);
        row.iter_mut().zip(marks).for_each(|(count, mark)| *count += usize::from(mark));
    }

    pub fn print(&self) {
        let width = self.rows.keys().map(|group| group.len()).fold("Group".len(), usize::max);
        let line = |label: &str, cells: [String; N]| {
            let cells = cells.iter().zip(self.columns).map(|(cell, title)| format!("  {cell:>0$}", title.len().max(7)));
            say!("{label:width$}{}", cells.collect::<String>());
        };
        line("Group", self.columns.map(String::from));
        for (group, counts) in &self.rows {
            line(group, counts.map(|count| count.to_string()));
        }
        line("Total", std::array::from_fn(|i| self.rows.values().map(|row| row[i]).sum::<usize>().to_string()));
    }
}
