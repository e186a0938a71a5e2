//! An SVG bar chart of ratios: a panel for each column, on a logarithmic scale, with bars that start at 1.

use crate::table::Column;

const NAMES_WIDTH: f64 = 130.0;
const PANEL_WIDTH: f64 = 240.0;
/// Room beside a bar for its figure.
const FIGURE_WIDTH: f64 = 55.0;
const TOP: f64 = 52.0;
const ROW_HEIGHT: f64 = 17.0;

// Each has a contrast of about 4:1 on both white and near black, so the chart needs no background or theme.
const TEXT: &str = "#767d87";
const FASTER: &str = "#2f81d6";
const SLOWER: &str = "#cf5f22";

/// The columns must list the same kernels.
pub fn svg(columns: &[Column]) -> String {
    let kernels = columns.first().map_or(&[][..], |column| &column.cells);
    let shown = (0..kernels.len()).filter(|&index| columns.iter().any(|column| column.cells[index].1.is_some()));
    let shown = Vec::from_iter(shown);
    let (width, height) = (NAMES_WIDTH + PANEL_WIDTH * columns.len() as f64, middle_of_row(shown.len() + 1));

    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}' \
         font-family='sans-serif' font-size='12' fill='{TEXT}'>\n"
    );
    svg += &text(8.0, 12.0, "", "How many times faster Wavesmith is, on a log scale");
    for (row, &index) in shown.iter().enumerate() {
        svg += &text(NAMES_WIDTH - 8.0, middle_of_row(row), " text-anchor='end'", kernels[index].0);
    }
    let bold_at_end = " text-anchor='end' font-weight='bold'";
    svg += &text(NAMES_WIDTH - 8.0, middle_of_row(shown.len()), bold_at_end, "geometric mean");
    for (place, column) in columns.iter().enumerate() {
        let ratios = shown.iter().map(|&index| column.cells[index].1).chain([column.geometric_mean()]);
        svg += &panel(NAMES_WIDTH + PANEL_WIDTH * place as f64, &column.heading, &Vec::from_iter(ratios));
    }
    svg + "</svg>\n"
}

fn panel(left: f64, heading: &str, ratios: &[Option<f64>]) -> String {
    // The scale reaches at least to 2, so that ratios near 1 look it.
    let logarithms = ratios.iter().flatten().map(|ratio| ratio.log2());
    let (low, high) = logarithms.fold((0.0f64, 1.0f64), |(low, high), x| (low.min(x), high.max(x)));
    let x = |ratio: f64| left + (ratio.log2() - low) / (high - low) * (PANEL_WIDTH - FIGURE_WIDTH);
    let (one, bottom) = (x(1.0), TOP + ROW_HEIGHT * ratios.len() as f64);

    let mut svg = text(left, TOP - 14.0, " font-weight='bold'", heading);
    for (row, &ratio) in ratios.iter().enumerate() {
        let Some(ratio) = ratio else { continue };
        let (y, colour) = (middle_of_row(row), if ratio < 1.0 { SLOWER } else { FASTER });
        let (start, end) = (x(ratio).min(one), x(ratio).max(one));
        let (top, length) = (y - 5.5, end - start);
        svg += &format!("<rect x='{start:.1}' y='{top}' width='{length:.1}' height='11' fill='{colour}'/>\n");
        let decimals = [10.0, 2.0].iter().filter(|&&limit| ratio < limit).count();
        let weight = if row + 1 == ratios.len() { " font-weight='bold'" } else { "" };
        svg += &text(end + 4.0, y, weight, &format!("{ratio:.decimals$}x"));
    }
    svg + &format!("<line x1='{one:.1}' x2='{one:.1}' y1='{TOP}' y2='{bottom}' stroke='{TEXT}'/>\n")
}

fn middle_of_row(row: usize) -> f64 {
    TOP + ROW_HEIGHT * (row as f64 + 0.5)
}

fn text(x: f64, middle: f64, attributes: &str, content: &str) -> String {
    format!("<text x='{x:.1}' y='{}'{attributes}>{content}</text>\n", middle + 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Unit;

    #[test]
    fn bars_grow_both_ways_from_one() {
        let cells = vec![("half", Some(0.5)), ("unmeasured", None), ("sixteen", Some(16.0))];
        let svg = svg(&[Column { heading: "Run".into(), unit: Unit::Ratio, cells }]);
        assert!(svg.contains(&format!("<rect x='130.0' y='55' width='37.0' height='11' fill='{SLOWER}'/>")), "{svg}");
        assert!(svg.contains(&format!("<rect x='167.0' y='72' width='148.0' height='11' fill='{FASTER}'/>")), "{svg}");
        assert!(!svg.contains("unmeasured"));
    }
}
