//! The page, in Chromium. `page.js` works its controls as a user would, and says what it sees.
//!
//! The page is the same on every system, and the tests install Chromium on Linux.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use swrast_compare::{Page, Picture, Thresholds, compare};

const NAME: &str = r#"</h2></title><img src=x onerror="document.title='run'"> &amp; 'é'.png"#;

#[test]
fn the_page_shows_names_as_text_and_its_heat_map_slider_and_zoom_work() {
    // 40x20 pixels of grey, of which two are off: (3, 2) by one level and (30, 10) by 155.
    let mut bytes = vec![100; 40 * 20];
    let expected = Picture::new((40, 20), 1, bytes.clone()).unwrap();
    (bytes[2 * 40 + 3], bytes[10 * 40 + 30]) = (101, 255);
    let actual = Picture::new((40, 20), 1, bytes).unwrap();
    let mut page = Page::new(NAME);
    for other in [&actual, &expected] {
        page.add(NAME, &expected, other, &compare(&expected, other, &Thresholds::default()).unwrap()).unwrap();
    }
    page.add_new(NAME, &actual).unwrap();

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    fs::write(&path, format!("{}<script>{}</script>", page.to_html(), include_str!("page.js"))).unwrap();
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"])
        .args(["--disable-component-update", "--disable-sync", "--window-size=1400,900", "--dump-dom"])
        .args(is_root(&path).then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(&path)
        .output()
        .expect("chromium is installed");
    let dom = String::from_utf8(output.stdout).unwrap();
    let seen = dom.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>"));
    let (seen, _) = seen.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let expected = format!(
        "title: 2 of 3 pictures differ: {NAME}
names: {NAME} | {NAME} | {NAME} | {NAME}
pictures: expected actual expected actual difference actual
heat: none < one level < 155 levels
widths at 100%: 40 40 40 40 40
widths at 800%: 320 320 320 320 320
dragged by: 16 16 16 16 16
in the middle at the first difference: (3, 2)   expected 100 100 100 255   actual 101 101 101 255
with the divider at 20%: expected actual actual
with the divider at 80%: expected expected actual"
    );
    assert_eq!(html_escape::decode_html_entities(seen), expected);
}

/// Whether the user who made this file is root, for whom Chromium starts only without its sandbox.
fn is_root(own_file: &std::path::Path) -> bool {
    std::os::unix::fs::MetadataExt::uid(&fs::metadata(own_file).unwrap()) == 0
}
