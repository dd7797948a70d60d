//! Draws the main table as an SVG bar chart.

use crate::results::{Measurement, Results, Section};

const COLORS: [&str; 4] = ["#1f6feb", "#8c959f", "#d4a72c", "#8250df"];
const WIDTH: f64 = 760.0;
/// Where the bars start, and how long the longest is.
const LEFT: f64 = 96.0;
const SPAN: f64 = 550.0;
const TOP: f64 = 64.0;
const BAR: f64 = 11.0;
const GAP: f64 = 9.0;

fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{content}</text>\n")
}

fn bar(x: f64, y: f64, width: f64, driver: usize) -> String {
    let (height, color) = (BAR - 1.0, COLORS[driver % COLORS.len()]);
    format!("<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height}\" fill=\"{color}\"/>\n")
}

/// A group of bars for each workload: every driver's time, as a share of the slowest one's.
pub fn svg(results: &Results) -> String {
    let mut body =
        text(16.0, 24.0, "font-size=\"15\" font-weight=\"bold\"", "Time for each workload (shorter is faster)");
    for (index, driver) in results.drivers.iter().enumerate() {
        let x = LEFT + 130.0 * index as f64;
        body += &(bar(x, 39.0, BAR, index) + &text(x + 16.0, 48.0, "", &driver.name));
    }
    body += &text(WIDTH - 16.0, 48.0, "text-anchor=\"end\"", "speed over the faster peer's");

    let (mut y, height) = (TOP, BAR * results.drivers.len() as f64);
    for row in results.section(Section::Main) {
        let times: Vec<_> = row.cells.iter().map(|cell| cell.measurement().map(Measurement::wall)).collect();
        let slowest = times.iter().flatten().copied().fold(0.0, f64::max);
        let middle = y + height / 2.0 + 4.0;
        body += &text(LEFT - 8.0, middle, "text-anchor=\"end\"", &row.case);
        for (driver, time) in times.iter().enumerate() {
            let Some(time) = time else { continue };
            let (top, width) = (y + BAR * driver as f64, SPAN * time / slowest);
            body += &(bar(LEFT, top, width, driver)
                + &text(LEFT + width + 4.0, top + 8.5, "font-size=\"10\"", &format!("{time:.1} ms")));
        }
        if let Some(ratio) = row.ratio(Measurement::wall) {
            body += &text(WIDTH - 16.0, middle, "text-anchor=\"end\" font-weight=\"bold\"", &format!("{ratio:.1}×"));
        }
        y += height + GAP;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{y}\" viewBox=\"0 0 {WIDTH} {y}\" \
         font-family=\"sans-serif\" font-size=\"12\" fill=\"#1f2328\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n"
    )
}
