//! Writes presented frames to numbered PNG files, and ends the program after a set number of them.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use swrast_platform::{FolderLock, Mutex, PerProcess};
use swrast_settings::log::Event;

use crate::{Alpha, Frame};

/// The exit status when the frames have run out but some could not be written.
const CAPTURE_FAILED: i32 = 1;
/// The extension of a frame that is being written.
const PARTIAL: &str = "part";

/// The frames of all the process's swapchains share one sequence.
static PROGRESS: PerProcess<Mutex<Progress>> = PerProcess::new();

#[derive(Default)]
struct Progress {
    frames: u64,
    failed: bool,
    sequence: Option<Sequence>,
}

/// Counts a presented frame and does with it what the settings ask.
pub(crate) fn record(frame: &Frame) {
    let settings = swrast_settings::get();
    if settings.capture.is_none() && settings.frames.is_none() {
        return;
    }
    let mut progress = PROGRESS.get().lock();
    progress.frames += 1;
    log(Event::Frame, progress.frames);
    let is_kept = settings.next_kept_frame(progress.frames) == Some(progress.frames);
    if let Some(folder) = settings.capture.as_ref().filter(|_| is_kept) {
        match swrast_platform::grow_file(|| progress.capture(frame, folder)) {
            Ok(path) => log(Event::Capture, path.display()),
            Err(error) if !std::mem::replace(&mut progress.failed, true) => {
                let line = format!("cannot capture frames to {}: {error}", folder.display());
                log(Event::Failure, format_args!("capture {line}"));
                swrast_settings::report(line);
            }
            Err(_) => {}
        }
    }
    if settings.frames.is_some_and(|limit| progress.frames >= limit.get()) {
        let _revealed = swrast_platform::sanitizer::reveal();
        swrast_platform::process::exit_at_once(if progress.failed { CAPTURE_FAILED } else { 0 });
    }
}

fn log(event: Event, text: impl Display) {
    // The log reports its own errors.
    let _ = swrast_platform::grow_file(|| event.log(text));
}

impl Progress {
    /// Writes the latest frame under another name first, so that a program that is killed leaves no partial picture.
    fn capture(&mut self, frame: &Frame, folder: &Path) -> Result<PathBuf, png::EncodingError> {
        fs::create_dir_all(folder)?;
        let sequence = match &self.sequence {
            Some(sequence) => sequence,
            None => self.sequence.insert(Sequence::claim(folder, self.frames)?),
        };
        let path = frame_path(folder, sequence.ordinal, self.frames);
        let partial = path.with_extension(PARTIAL);
        let saved = save(frame, &partial).and_then(|()| Ok(fs::rename(&partial, &path)?));
        saved.map(|()| path).inspect_err(|_| _ = fs::remove_file(partial))
    }
}

/// The file names of one process's frames.
///
/// A folder is in use while somebody holds a shared lock on it: a process that captures, or `swrast run`. The frames
/// in such a folder belong to the current job and must stay. Those in any other are an earlier job's.
struct Sequence {
    /// Counts the processes that share the folder, from 1.
    ordinal: u32,
    _in_use: FolderLock,
}

impl Sequence {
    /// Takes the first names that no process of the current job has, by creating the partial file of frame `first`.
    fn claim(folder: &Path, first: u64) -> io::Result<Self> {
        let mut lock = FolderLock::open(folder)?;
        // On a file system without locks both calls fail, and nothing is overwritten.
        let alone = lock.try_lock().is_ok();
        if alone {
            File::create(frame_path(folder, 1, first).with_extension(PARTIAL))?;
        }
        let _ = lock.lock_shared();
        let mut ordinal = 1;
        while !alone && !claim_name(&frame_path(folder, ordinal, first))? {
            ordinal += 1;
        }
        Ok(Self { ordinal, _in_use: lock })
    }
}

/// Whether `path` was free. Its owner renames the partial file to it in one step, so one of the two always exists.
fn claim_name(path: &Path) -> io::Result<bool> {
    let partial = path.with_extension(PARTIAL);
    match File::create_new(&partial) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
        Ok(_) if path.exists() => fs::remove_file(partial).map(|()| false),
        Ok(_) => Ok(true),
    }
}

fn frame_path(folder: &Path, ordinal: u32, number: u64) -> PathBuf {
    folder.join(match ordinal {
        1 => format!("frame-{number:06}.png"),
        _ => format!("frame-{ordinal}-{number:06}.png"),
    })
}

fn save(frame: &Frame, path: &Path) -> Result<(), png::EncodingError> {
    let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), frame.extent.width, frame.extent.height);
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
    writer.finish()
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
        Progress { frames: 12, ..Progress::default() }.capture(&frame, &folder.path().join("new")).unwrap();
        let file = File::open(folder.path().join("new/frame-000012.png")).unwrap();
        let mut reader = png::Decoder::new(std::io::BufReader::new(file)).read_info().unwrap();
        let mut data = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut data).unwrap();
        data
    }

    #[test]
    fn processes_that_share_a_folder_get_names_of_their_own_and_a_later_job_starts_again() {
        let folder = tempfile::tempdir().unwrap();
        let extent = Extent { width: 1, height: 1 };
        let frame = Frame { pixels: &[0; 4], row_pitch: 4, extent, order: ChannelOrder::Bgra, alpha: Alpha::Opaque };
        let present = |process: &mut Progress| {
            process.frames += 1;
            process.capture(&frame, folder.path()).unwrap().file_name().unwrap().to_owned()
        };
        let (mut first, mut second) = (Progress::default(), Progress::default());
        assert_eq!(present(&mut first), "frame-000001.png");
        assert_eq!(present(&mut second), "frame-2-000001.png");
        assert_eq!(present(&mut first), "frame-000002.png");
        assert_eq!(present(&mut second), "frame-2-000002.png");
        drop(first);
        assert_eq!(present(&mut Progress::default()), "frame-3-000001.png");
        drop(second);
        assert_eq!(present(&mut Progress::default()), "frame-000001.png");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 5);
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
