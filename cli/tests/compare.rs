//! `swrast compare` on PNG files of every kind.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use png::{BitDepth, ColorType};

/// Writes a picture that is two pixels wide. Palette entries are black and white.
fn save(path: &Path, colour: ColorType, depth: BitDepth, height: u32, data: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut encoder = png::Encoder::new(File::create(path).unwrap(), 2, height);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if colour == ColorType::Indexed {
        encoder.set_palette(&[0, 0, 0, 255, 255, 255][..]);
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
}

fn grey(path: &Path, data: &[u8]) {
    save(path, ColorType::Grayscale, BitDepth::Eight, data.len() as u32 / 2, data);
}

#[track_caller]
fn expect(folder: &Path, arguments: &str, status: i32, words: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_swrast"));
    let output = command.arg("compare").args(arguments.split(' ')).current_dir(folder).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(status) && text.contains(words), "{}:\n{text}", output.status);
}

#[test]
fn the_same_pixels_are_equal_in_any_encoding() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    grey(&folder.join("a.png"), &[0, 255]);
    for (colour, depth, data) in [
        (ColorType::Rgba, BitDepth::Eight, &[0, 0, 0, 255, 255, 255, 255, 255][..]),
        (ColorType::Rgb, BitDepth::Sixteen, &[0, 0, 0, 0, 0, 0, 255, 255, 255, 255, 255, 255]),
        (ColorType::GrayscaleAlpha, BitDepth::Sixteen, &[0, 0, 255, 0, 255, 0, 255, 0]),
        (ColorType::Grayscale, BitDepth::One, &[0b0100_0000]),
        (ColorType::Indexed, BitDepth::Four, &[0x01]),
    ] {
        save(&folder.join("b.png"), colour, depth, 1, data);
        expect(folder, "a.png b.png", 0, "the same");
    }
}

#[test]
fn an_interlaced_file_is_compared_by_its_pixels() {
    let folder = tempfile::tempdir().unwrap();
    grey(&folder.path().join("a.png"), &[1, 2, 3, 4]);
    let mut info = png::Info::with_size(2, 2);
    info.interlaced = true;
    let file = File::create(folder.path().join("b.png")).unwrap();
    let mut writer = png::Encoder::with_info(file, info).unwrap().write_header().unwrap();
    // A stored zlib block with passes 1, 6 and 7, each after its filter byte, and the Adler-32 sum.
    let stream = [0x78, 1, 1, 7, 0, 0xf8, 0xff, 0, 1, 0, 2, 0, 3, 4, 0, 31, 0, 11];
    writer.write_chunk(png::chunk::IDAT, &stream).unwrap();
    drop(writer);
    expect(folder.path(), "a.png b.png", 0, "the same");
}

#[test]
fn alpha_and_low_bytes_count() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (name, data) in [("a.png", [0, 0, 9, 9]), ("b.png", [0, 1, 9, 9])] {
        save(&folder.join(name), ColorType::Grayscale, BitDepth::Sixteen, 1, &data);
    }
    expect(folder, "a.png b.png", 1, "1 of 2 pixels");
    save(&folder.join("b.png"), ColorType::GrayscaleAlpha, BitDepth::Eight, 1, &[0, 255, 9, 254]);
    expect(folder, "a.png b.png", 1, "first at (1, 0)");
}

#[test]
fn a_tolerance_admits_small_differences_and_the_diff_marks_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    grey(&folder.join("a.png"), &[0, 0, 0, 0]);
    grey(&folder.join("b.png"), &[1, 0, 3, 0]);
    expect(folder, "a.png b.png", 1, "2 of 4 pixels differ, by up to 3 levels");
    expect(folder, "a.png b.png --tolerance 3", 0, "the same");
    expect(folder, "a.png b.png --tolerance 1 --max-pixels 1", 0, "the same");
    expect(folder, "a.png b.png --tolerance 2 --diff d.png", 1, "first at (0, 1)");
    let marked: Vec<_> = swrast_client::Picture::load(&folder.join("d.png")).unwrap().pixels;
    assert_eq!(marked.iter().map(|pixel| *pixel == [255, 0, 0, 255]).collect::<Vec<_>>(), [false, false, true, false]);
}

#[test]
fn folders_name_missing_extra_and_resized_frames() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for name in ["a/1.png", "a/2.png", "a/3.png", "b/1.png", "b/4.PNG"] {
        grey(&folder.join(name), &[7, 7]);
    }
    grey(&folder.join("b/2.png"), &[7; 4]);
    expect(folder, "a a", 0, "all 3 pictures");
    let lines =
        "b/2.png: the size is 2x2, expected 2x1\n3.png: missing from b\n4.PNG: missing from a\n3 of 4 pictures differ";
    expect(folder, "a b", 1, lines);
}

#[test]
fn errors_have_a_status_of_their_own() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    grey(&folder.join("a.png"), &[0, 0]);
    fs::write(folder.join("cut.png"), &fs::read(folder.join("a.png")).unwrap()[..40]).unwrap();
    fs::create_dir(folder.join("empty")).unwrap();
    expect(folder, "a.png cut.png", 2, "cut.png is not a valid PNG");
    expect(folder, "a.png gone.png", 2, "cannot read gone.png");
    expect(folder, "a.png empty", 2, "two files or two folders");
    expect(folder, "empty empty", 2, "has a PNG file");
    expect(folder, "a.png cut.png --diff ./a.png", 2, "would overwrite");
}
