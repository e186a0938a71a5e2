//! Columns of figures, and their Markdown.

use std::iter::zip;
use std::ops::Range;

/// A figure for each kernel, or none where it was not measured.
pub struct Column {
    pub heading: String,
    pub unit: Unit,
    pub cells: Vec<(&'static str, Option<f64>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Milliseconds,
    Ratio,
}

impl Column {
    pub fn geometric_mean(&self) -> Option<f64> {
        geometric_mean(self.cells.iter().filter_map(|cell| cell.1))
    }

    fn show(&self, figure: Option<f64>) -> String {
        match (figure, self.unit) {
            (None, _) => "-".into(),
            (Some(seconds), Unit::Milliseconds) => three_digits(seconds * 1e3),
            (Some(ratio), Unit::Ratio) => format!("{}x", three_digits(ratio)),
        }
    }
}

pub fn geometric_mean(figures: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms = Vec::from_iter(figures.map(f64::ln));
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

pub fn three_digits(figure: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&limit| figure < limit).count();
    format!("{figure:.decimals$}")
}

/// A row for each kernel that has a ratio, or for every kernel if no column holds ratios, and a row of means.
pub fn markdown(columns: &[Column]) -> String {
    let ratios = Vec::from_iter(columns.iter().filter(|column| column.unit == Unit::Ratio));
    let row = |name: &str, cell: &dyn Fn(&Column) -> String| {
        Vec::from_iter([name.to_owned()].into_iter().chain(columns.iter().map(cell)))
    };
    let mut rows = vec![row("Kernel", &|column| column.heading.clone())];
    for (index, (name, _)) in columns[0].cells.iter().enumerate() {
        if ratios.is_empty() || ratios.iter().any(|column| column.cells[index].1.is_some()) {
            rows.push(row(name, &|column| column.show(column.cells[index].1)));
        }
    }
    rows.push(row("Geometric mean", &|column| match column.unit {
        Unit::Milliseconds if !ratios.is_empty() => String::new(),
        _ => column.show(column.geometric_mean()),
    }));

    aligned(rows, 1..columns.len() + 1)
}

/// The first row holds the headings. The columns in `figures` are set to the right.
pub fn aligned(mut rows: Vec<Vec<String>>, figures: Range<usize>) -> String {
    let widths = Vec::from_iter((0..rows[0].len()).map(|i| rows.iter().map(|row| row[i].len()).max().unwrap_or(0)));
    let rule = widths
        .iter()
        .enumerate()
        .map(|(i, width)| "-".repeat(width - 1) + if figures.contains(&i) { ":" } else { "-" });
    rows.insert(1, rule.collect());
    let line = |row: &Vec<String>| {
        let cells = zip(row, &widths).enumerate().map(|(i, (cell, &width))| match figures.contains(&i) {
            true => format!(" {cell:>width$} |"),
            false => format!(" {cell:width$} |"),
        });
        format!("|{}\n", String::from_iter(cells))
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_with_no_ratio_is_left_out() {
        let column = |heading: &str, unit, figures: [Option<f64>; 3]| Column {
            heading: heading.into(),
            unit,
            cells: zip(["a", "b", "c"], figures).collect(),
        };
        let times = column("ms", Unit::Milliseconds, [Some(0.000_25), Some(1.0), Some(0.123_4)]);
        let ratios = column("Ratio", Unit::Ratio, [Some(2.0), None, Some(32.0)]);
        let table = "\
| Kernel         |    ms | Ratio |
| -------------- | ----: | ----: |
| a              | 0.250 | 2.00x |
| c              |   123 | 32.0x |
| Geometric mean |       | 8.00x |
";
        assert_eq!(markdown(&[times, ratios]), table);
    }
}
