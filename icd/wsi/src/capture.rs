//! Writes presented frames to numbered PNG files, and ends the program after a set number of them.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use swrast_pool::{Mutex, PerProcess};

use crate::{Alpha, Frame};

/// The exit status when the frames have run out but some could not be written.
const CAPTURE_FAILED: i32 = 1;

/// The frames of all the process's swapchains share one sequence.
static PROGRESS: PerProcess<Mutex<Progress>> = PerProcess::new();

#[derive(Default)]
struct Progress {
    frames: u64,
    failed: bool,
}

unsafe extern "C" {
    fn fcloseall() -> libc::c_int;
}

/// Counts a presented frame and does with it what the settings ask.
pub(crate) fn record(frame: &Frame) {
    let settings = swrast_settings::get();
    if settings.capture.is_none() && settings.frames.is_none() {
        return;
    }
    let mut progress = PROGRESS.get().lock();
    progress.frames += 1;
    if let Some(folder) = &settings.capture
        && let Err(error) = swrast_pool::grow_file(|| save(frame, folder, progress.frames))
        && !std::mem::replace(&mut progress.failed, true)
    {
        swrast_settings::report(format_args!("cannot capture frames to {}: {error}", folder.display()));
    }
    if settings.frames.is_some_and(|limit| progress.frames >= limit.get()) {
        // SAFETY: both calls may be made from any thread. `exit` would run the application's destructors under its
        // running threads, so only its buffered output is written out.
        unsafe {
            fcloseall();
            libc::_exit(if progress.failed { CAPTURE_FAILED } else { 0 });
        }
    }
}

/// Writes frame `number` under another name first, so that a program that is killed leaves no partial picture.
fn save(frame: &Frame, folder: &Path, number: u64) -> Result<(), png::EncodingError> {
    fs::create_dir_all(folder)?;
    let path = folder.join(format!("frame-{number:06}.png"));
    let partial = path.with_extension("part");
    let mut encoder =
        png::Encoder::new(BufWriter::new(File::create(&partial)?), frame.extent.width, frame.extent.height);
    encoder.set_compression(png::Compression::Fast);
    let mut data = Vec::with_capacity(frame.pixels.len());
    let pixels = frame.rows().flatten().map(|&pixel| frame.rgba(pixel));
    match frame.alpha {
        Alpha::Opaque => {
            encoder.set_color(png::ColorType::Rgb);
            pixels.for_each(|pixel| data.extend_from_slice(&pixel[..3]));
        }
        Alpha::PreMultiplied => {
            encoder.set_color(png::ColorType::Rgba);
            pixels.for_each(|pixel| data.extend_from_slice(&straight_alpha(pixel)));
        }
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&data)?;
    writer.finish()?;
    Ok(fs::rename(partial, path)?)
}

/// PNG colours are not multiplied by alpha.
fn straight_alpha([red, green, blue, alpha]: [u8; 4]) -> [u8; 4] {
    let divisor = u32::from(alpha.max(1));
    let divide = |channel: u8| ((u32::from(channel) * 255 + divisor / 2) / divisor).min(255) as u8;
    [divide(red), divide(green), divide(blue), alpha]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ChannelOrder, Extent};

    fn saved(alpha: Alpha) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let (pixels, extent) = ([10, 20, 30, 51, 1, 2, 3, 255], Extent { width: 2, height: 1 });
        let frame = Frame { pixels: &pixels, row_pitch: 8, extent, order: ChannelOrder::Bgra, alpha };
        save(&frame, &folder.path().join("new"), 12).unwrap();
        let file = File::open(folder.path().join("new/frame-000012.png")).unwrap();
        let mut reader = png::Decoder::new(std::io::BufReader::new(file)).read_info().unwrap();
        let mut data = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut data).unwrap();
        data
    }

    #[test]
    fn opaque_frames_are_saved_without_alpha() {
        assert_eq!(saved(Alpha::Opaque), [30, 20, 10, 3, 2, 1]);
    }

    #[test]
    fn translucent_frames_are_saved_with_straight_alpha() {
        assert_eq!(saved(Alpha::PreMultiplied), [150, 100, 50, 51, 3, 2, 1, 255]);
    }
}
