//! `swrast compare` on PNG files of every kind.

use std::fs::{self, File};
use std::path::{MAIN_SEPARATOR, Path};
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

/// Makes a link to a file or folder beside it. Windows lets few users make links, so there it is a copy of a file.
fn link(target: &str, path: &Path) {
    #[cfg(unix)]
    std::os::unix::fs::symlink(target, path).unwrap();
    #[cfg(windows)]
    fs::copy(path.with_file_name(target), path).unwrap();
}

#[track_caller]
fn expect(folder: &Path, arguments: &str, status: i32, words: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_swrast"));
    let output = command.arg("compare").args(arguments.split(' ')).current_dir(folder).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap().replace(MAIN_SEPARATOR, "/");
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
fn names_that_differ_in_case_are_one_picture_where_the_file_system_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    grey(&folder.join("a/Scenes/Été.png"), &[7, 7]);
    grey(&folder.join("b/scenes/été.PNG"), &[7, 8]);
    if folder.join("A").exists() {
        expect(folder, "a b --html p.html", 1, "b/Scenes/Été.png: 1 of 2 pixels differ");
        assert!(fs::read_to_string(folder.join("p.html")).unwrap().contains("Été.png</h2>"));
        expect(folder, "a b --update", 0, "wrote a/Scenes/Été.png\n0 added, 1 replaced");
        expect(folder, "a b", 0, "the same");
    } else {
        expect(folder, "a b", 1, "Scenes/Été.png: missing from b\nscenes/été.PNG: missing from a");
    }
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

#[test]
fn subfolders_count_and_so_do_linked_ones() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for name in ["a/1.png", "b/1.png", "a/x/y/2.png", "a/only/3.png", "a/linked/4.png", "a/.git/5.png"] {
        grey(&folder.join(name), &[7, 7]);
    }
    grey(&folder.join("b/x/y/2.png"), &[7, 8]);
    if cfg!(unix) {
        grey(&folder.join("elsewhere/4.png"), &[7, 7]);
        for (target, name) in [("../elsewhere", "b/linked"), ("..", "b/x/up"), ("gone", "b/broken")] {
            link(target, &folder.join(name));
        }
    } else {
        grey(&folder.join("b/linked/4.png"), &[7, 7]);
    }
    let lines = "only/3.png: missing from b\nb/x/y/2.png: 1 of 2 pixels differ, by up to 1 levels, first at (1, 0)\n\
                 2 of 4 pictures differ";
    // The second time, the differences are there, inside a folder that is compared.
    for _ in 0..2 {
        expect(folder, "a b --diff b/d", 1, lines);
        assert!(folder.join("b/d/x/y/2.png").exists());
    }
    fs::write(folder.join("a/photo.jpg"), "").unwrap();
    expect(folder, "a a", 0, "left out: 1, such as photo.jpg");
}

#[test]
fn earlier_differences_are_removed_and_the_users_files_stay() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for name in ["mended.png", "x/dropped.png"] {
        grey(&folder.join("a").join(name), &[0, 0]);
        grey(&folder.join("b").join(name), &[0, 1]);
    }
    grey(&folder.join("d/logo.png"), &[0, 0]);
    expect(folder, "a b --diff d", 1, "2 of 2");
    expect(folder, "a/mended.png b/mended.png --diff one.png", 1, "different");
    fs::copy(folder.join("d/mended.png"), folder.join("d/saved.png")).unwrap();

    grey(&folder.join("b/mended.png"), &[0, 0]);
    ["a/x", "b/x"].iter().for_each(|name| fs::remove_dir_all(folder.join(name)).unwrap());
    expect(folder, "a b --diff d", 0, "the same");
    expect(folder, "a/mended.png b/mended.png --diff one.png", 0, "the same");
    let names = ["d/mended.png", "d/x/dropped.png", "one.png", "d/logo.png", "d/saved.png"];
    assert_eq!(names.map(|name| folder.join(name).exists()), [false, false, false, true, true]);

    // The difference for b/mended.png would be ./b/mended.png.
    grey(&folder.join("a/b/mended.png"), &[0, 0]);
    expect(folder, "a b --diff .", 2, "would overwrite");
    assert!(folder.join("b/mended.png").exists());
}

/// Writes a grey picture whose filtered rows are `rows`, in one stored zlib block.
fn interlaced(path: &Path, (width, height): (u32, u32), rows: &[u8]) {
    let mut info = png::Info::with_size(width, height);
    info.interlaced = true;
    let mut writer = png::Encoder::with_info(File::create(path).unwrap(), info).unwrap().write_header().unwrap();
    let (low, high) = rows.iter().fold((1u32, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % 65521;
        (low, (high + low) % 65521)
    });
    let length = rows.len() as u16;
    let parts =
        [&[0x78, 1, 1][..], &length.to_le_bytes(), &(!length).to_le_bytes(), rows, &(high << 16 | low).to_be_bytes()];
    writer.write_chunk(png::chunk::IDAT, &parts.concat()).unwrap();
}

#[test]
fn two_interlaced_files_differ_at_the_right_place() {
    // The pass of each pixel in a block of 8x8, as the PNG specification draws it.
    const PASSES: [&[u8; 8]; 8] =
        [b"16462646", b"77777777", b"56565656", b"77777777", b"36463646", b"77777777", b"56565656", b"77777777"];
    let folder = tempfile::tempdir().unwrap();
    for (size @ (width, height), spots) in [((11, 10), [(3, 1), (8, 8)]), ((3, 5), [(1, 2), (0, 4)])] {
        for (name, value) in [("a.png", 0), ("b.png", 9)] {
            let mut rows = Vec::new();
            for (pass, y) in (b'1'..=b'7').flat_map(|pass| (0..height).map(move |y| (pass, y))) {
                let columns = (0..width).filter(|x| PASSES[y as usize % 8][*x as usize % 8] == pass);
                let row: Vec<u8> = columns.map(|x| if spots.contains(&(x, y)) { value } else { 0 }).collect();
                if !row.is_empty() {
                    rows.extend([&[0], &row[..]].concat());
                }
            }
            interlaced(&folder.path().join(name), size, &rows);
        }
        expect(folder.path(), "a.png b.png --diff d.png", 1, &format!("first at {:?}", spots[0]));
        let marked = swrast_client::Picture::load(&folder.path().join("d.png")).unwrap();
        assert_eq!(spots.map(|(x, y)| marked.pixel(x, y)), [[255, 0, 0, 255]; 2]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_largest_pictures_are_compared_in_little_memory() {
    const SIDE: usize = 16384;
    let folder = tempfile::tempdir().unwrap();
    let mut bits = vec![0; SIDE * SIDE / 8];
    for name in ["a.png", "b.png"] {
        let mut encoder = png::Encoder::new(File::create(folder.path().join(name)).unwrap(), SIDE as u32, SIDE as u32);
        encoder.set_depth(BitDepth::One);
        encoder.set_compression(png::Compression::Fastest);
        encoder.write_header().unwrap().write_image_data(&bits).unwrap();
        *bits.last_mut().unwrap() = 1;
    }
    let script = r#"ulimit -v 500000; exec "$0" compare a.png b.png"#;
    let output = Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_swrast")]).current_dir(&folder).output();
    assert!(String::from_utf8(output.unwrap().stdout).unwrap().contains("first at (16383, 16383)"));
}

#[test]
fn an_animation_does_not_pass_by_its_first_frame() {
    let folder = tempfile::tempdir().unwrap();
    grey(&folder.path().join("a.png"), &[0, 0]);
    let mut encoder = png::Encoder::new(File::create(folder.path().join("b.png")).unwrap(), 2, 1);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    [[0, 0], [9, 9]].iter().for_each(|frame| writer.write_image_data(frame).unwrap());
    drop(writer);
    expect(folder.path(), "a.png b.png", 2, "b.png is animated");
}

#[test]
fn a_missing_golden_names_the_command_that_makes_it() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    grey(&folder.join("out/x/1.png"), &[7, 7]);
    expect(
        folder,
        "tests/it's out --psnr 40",
        2,
        r#"make it with: swrast compare --update "tests/it's" out --psnr 40"#,
    );
    assert!(!folder.join("tests").exists());
    expect(folder, "--update tests/it's out --psnr 40", 0, "wrote tests/it's/x/1.png\n1 added");
    expect(folder, "tests/it's out", 0, "the same");
    expect(folder, "one.png out/x/1.png", 2, "make it with: swrast compare --update one.png out/x/1.png");
    expect(folder, "one.png out/x/1.png --update", 0, "wrote one.png");
    grey(&folder.join("out/2.png"), &[7, 7]);
    expect(folder, "tests/it's out", 1, "accept them with: swrast compare --update");
}

#[test]
fn an_update_replaces_only_what_fails_and_deletes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for name in ["a/close.png", "a/far.png", "a/obsolete.png", "shared.png"] {
        grey(&folder.join(name), &[7, 7]);
    }
    link("../shared.png", &folder.join("a/linked.png"));
    fs::write(folder.join("a/notes.txt"), "the user's").unwrap();
    for (name, value) in [("b/close.png", 8), ("b/far.png", 70), ("b/linked.png", 70), ("b/new.png", 70)] {
        grey(&folder.join(name), &[7, value]);
    }
    let read = |name: &str| fs::read(folder.join(name)).unwrap();
    let (old, new) = (read("a/far.png"), read("b/far.png"));
    expect(folder, "a b --update --tolerance 1", 1, "1 added, 2 replaced, 1 unchanged");
    assert!(["a/close.png", "a/obsolete.png", "shared.png"].map(read).iter().all(|bytes| *bytes == old));
    assert!(["a/far.png", "a/linked.png", "a/new.png", "b/far.png"].map(read).iter().all(|bytes| *bytes == new));
    assert_eq!(fs::read_dir(folder.join("a")).unwrap().count(), 6);
    let mode = |name: &str| fs::metadata(folder.join(name)).unwrap().permissions();
    assert_eq!(mode("a/new.png"), mode("b/new.png"));
    fs::remove_file(folder.join("a/obsolete.png")).unwrap();
    expect(folder, "a b --update --tolerance 1", 0, "0 added, 0 replaced, 4 unchanged");
}

#[test]
fn an_update_that_meets_a_bad_file_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (name, value) in [("a/1.png", 7), ("b/1.png", 8), ("b/2.png", 8)] {
        grey(&folder.join(name), &[7, value]);
    }
    let (old, whole) = (fs::read(folder.join("a/1.png")).unwrap(), fs::read(folder.join("b/2.png")).unwrap());
    let pointer = "version https://git-lfs.github.com/spec/v1\n";
    fs::write(folder.join("b/2.png"), &whole[..whole.len() - 22]).unwrap();
    expect(folder, "a b --update", 2, "b/2.png is not a valid PNG");
    fs::write(folder.join("b/2.png"), whole).unwrap();
    fs::write(folder.join("a/2.png"), pointer).unwrap();
    expect(folder, "a b --update", 2, "git lfs pull");
    assert_eq!(fs::read(folder.join("a/1.png")).unwrap(), old);
    assert_eq!(fs::read_to_string(folder.join("a/2.png")).unwrap(), pointer);
}

#[test]
fn a_perceptual_threshold_takes_the_place_of_equality() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    grey(&folder.join("a.png"), &[100; 4]);
    grey(&folder.join("b.png"), &[101; 4]);
    // One level in 255 is 48.13 dB.
    expect(folder, "a.png b.png --psnr 48dB", 0, "; PSNR 48.13 dB\nthe same");
    expect(folder, "a.png b.png --psnr 49", 1, "PSNR 48.13 dB is below 49");
    expect(folder, "a.png b.png --psnr 48 --tolerance 0", 1, "4 of 4 pixels differ");
    expect(folder, "a.png b.png --flip 0.1", 0, "; FLIP 0.0");
    expect(folder, "a.png b.png --flip 0.1 --flip-peak 0.001", 1, "is above 0.001");
    for option in ["--flip 5", "--flip NaN", "--psnr NaN", "--flip 0,05"] {
        expect(folder, &format!("a.png b.png {option}"), 2, "expected a number");
    }
}

#[test]
fn the_page_is_written_whatever_the_result_and_never_over_a_picture() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    grey(&folder.join("b/1.png"), &[7, 8]);
    let check = |status, words: &str| {
        expect(folder, "a b --html pages/p.html", status, "");
        assert!(fs::read_to_string(folder.join("pages/p.html")).unwrap().contains(words));
    };
    check(2, "there is no golden picture");
    grey(&folder.join("a/1.png"), &[7, 7]);
    check(1, "1 of 2 pixels differ");
    grey(&folder.join("a/1.png"), &[7, 8]);
    check(0, "The picture passes");
    expect(folder, "a b --html a/1.png", 2, "would overwrite");
    fs::write(folder.join("a/1.png"), "").unwrap();
    check(2, &format!("a{MAIN_SEPARATOR}1.png is not a valid PNG file: it is empty"));
}
