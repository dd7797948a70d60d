//! One HTML page that shows a comparison and needs no other file.
//!
//! The markup holds each picture once, and shows them without a script. `viewer.js` adds the slider, the zoom and the
//! values of pixels. The user's text goes only between tags, escaped, and never into an attribute or the script.

mod images;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use html_escape::encode_text;

use crate::picture::Picture;
use crate::verdict::{Measures, Verdict};

/// The size from which a page takes no further pictures, so that a browser can still open it.
const MAX_BYTES: usize = 100 << 20;
/// The page loads nothing, whatever it holds.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// A page that is being put together.
pub struct Page {
    title: String,
    errors: String,
    /// A section for each picture that fails.
    sections: String,
    failed: usize,
    /// A table row for each one that passes.
    rows: String,
    passed: usize,
}

impl Page {
    /// An empty page.
    pub fn new(title: &str) -> Self {
        let title = encode_text(title).into();
        Self { title, errors: String::new(), sections: String::new(), failed: 0, rows: String::new(), passed: 0 }
    }

    /// Adds two pictures and their verdict. Those that pass get only a line.
    pub fn add(&mut self, name: &str, expected: &Picture, actual: &Picture, verdict: &Verdict) -> Result<()> {
        if verdict.passes() {
            self.passed += 1;
            self.rows += &format!("<tr><th>{}</th><td>{verdict}</td></tr>\n", encode_text(name));
            return Ok(());
        }
        let first = match verdict {
            Verdict::Measured(Measures { mismatch: Some(mismatch), .. }) => Some(mismatch.first),
            _ => None,
        };
        self.add_section(name, &verdict.to_string(), first, || {
            let mut figures = picture("expected", expected)? + &picture("actual", actual)?;
            if let Verdict::Measured(Measures { size, flip, .. }) = verdict {
                let scale = legend([0, 1, 4, 16, 64, 255].map(|levels| (images::shade(levels), levels.to_string())));
                let map = images::heat_map(expected, actual)?;
                figures += &figure("difference", &format!("difference in levels {scale}"), &map);
                if let Some(flip) = flip {
                    let scale = legend([0, 51, 102, 153, 204, 255].map(|it| (it, (f32::from(it) / 255.0).to_string())));
                    let map = images::shaded(*size, flip.map.iter().copied())?;
                    figures += &figure("flip", &format!("FLIP error {scale}"), &map);
                }
            }
            Ok(figures)
        })
    }

    /// Adds a picture that has no golden one.
    pub fn add_new(&mut self, name: &str, actual: &Picture) -> Result<()> {
        self.add_section(name, "new: there is no golden picture", None, || picture("actual", actual))
    }

    /// Adds a golden picture that has no counterpart.
    pub fn add_missing(&mut self, name: &str, expected: &Picture) -> Result<()> {
        self.add_section(name, "missing: there is only the golden picture", None, || picture("expected", expected))
    }

    /// Says at the top that the comparison did not get to its end.
    pub fn add_error(&mut self, message: &str) {
        self.errors += &format!("<p class=\"error\">The comparison stopped: {}</p>\n", encode_text(message));
    }

    /// `first` is the place of the first wrong pixel, to which the script can zoom.
    fn add_section(
        &mut self,
        name: &str,
        remark: &str,
        first: Option<(u32, u32)>,
        figures: impl FnOnce() -> Result<String>,
    ) -> Result<()> {
        self.failed += 1;
        let body = if self.sections.len() < MAX_BYTES {
            let first = first.map(|(x, y)| format!("{x} {y}")).unwrap_or_default();
            format!("<div class=\"views\" data-first=\"{first}\">\n{}</div>", figures()?)
        } else {
            format!("<p>The pictures are left out, since the page has reached {} MiB.</p>", MAX_BYTES >> 20)
        };
        self.sections += &format!("<section>\n<h2>{}</h2>\n<p>{remark}</p>\n{body}\n</section>\n", encode_text(name));
        Ok(())
    }

    /// The whole page.
    pub fn to_html(&self) -> String {
        let Self { title, errors, sections, failed, rows, passed } = self;
        let headline = match (failed, failed + passed) {
            _ if !errors.is_empty() => "The comparison is incomplete".to_owned(),
            (0, 1) => "The picture passes".to_owned(),
            (0, total) => format!("All {total} pictures pass"),
            (_, 1) => "The picture differs".to_owned(),
            (_, total) => format!("{failed} of {total} pictures differ"),
        };
        let passing = match passed {
            0 => String::new(),
            _ => format!("<section>\n<h2>Passing: {passed}</h2>\n<table>\n{rows}</table>\n</section>\n"),
        };
        let (style, script) = (include_str!("style.css"), include_str!("viewer.js"));
        format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{headline}: {title}</title>
<style>
{style}</style>
<header><h1>{headline}</h1><p>{title}</p></header>
{errors}{sections}{passing}<script>
{script}</script>
</html>
"#
        )
    }

    /// Writes the page to a file, and makes the file's folder if need be.
    pub fn save(&self, path: &Path) -> Result<()> {
        let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, self.to_html()));
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

fn picture(role: &str, picture: &Picture) -> Result<String> {
    let (width, height) = picture.size;
    Ok(figure(role, &format!("{role} <small>{width}x{height}</small>"), &images::plain(picture)?))
}

fn figure(role: &str, caption: &str, png: &[u8]) -> String {
    let data = BASE64_STANDARD.encode(png);
    format!(
        "<figure class=\"{role}\"><figcaption>{caption}</figcaption>\
         <div class=\"pane\"><img alt=\"{role}\" src=\"data:image/png;base64,{data}\"></div></figure>\n"
    )
}

/// A swatch for each shade, with its label.
fn legend(steps: [(u8, String); 6]) -> String {
    let swatch = |(shade, label): (u8, String)| {
        let ([red, green, blue], ink) = (images::colour(shade), if shade < 160 { "white" } else { "black" });
        format!("<span style=\"background: rgb({red} {green} {blue}); color: {ink}\">{label}</span>")
    };
    format!("<small class=\"legend\">{}</small>", steps.map(swatch).concat())
}
