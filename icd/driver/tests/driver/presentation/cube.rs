//! Finds vkcube on a screen.

use std::process::{Command, Stdio};
use std::time::Duration;

use super::running::Running;
use crate::harness::*;

/// vkcube's background of 0.2, in a linear and in an sRGB swapchain.
const BACKGROUNDS: [[u8; 4]; 2] = [[51, 51, 51, 255], [124, 124, 124, 255]];
const WINDOW_SIZE: u32 = 500;

/// The window's pixels, once its background has appeared on the screen.
fn cube_window(screen: &Picture) -> Option<Vec<[u8; 4]>> {
    let corner = screen
        .pixels
        .windows(WINDOW_SIZE as usize)
        .position(|row| BACKGROUNDS.contains(&row[0]) && row.iter().all(|pixel| *pixel == row[0]))?;
    let rows = screen.pixels[corner..].chunks(screen.width as usize).take(WINDOW_SIZE as usize);
    Some(rows.flat_map(|row| &row[..WINDOW_SIZE as usize]).copied().collect())
}

/// Watches the screen until it has shown several different frames, each of which must be a whole textured cube.
pub fn watch_cube(command: &mut Command, screenshot: impl Fn() -> Result<Picture>) -> Result<()> {
    command.env("VK_ICD_FILENAMES", manifest()).env("VK_DRIVER_FILES", manifest());
    let mut cube = Running::start(command.stdout(Stdio::null()))?;
    let mut frames = Vec::new();
    for _ in 0..3000 {
        assert_eq!(cube.0.try_wait()?, None);
        if let Some(window) = cube_window(&screenshot()?).filter(|window| !frames.contains(window)) {
            let share =
                |wanted: &dyn Fn(&[u8; 4]) -> bool| window.iter().filter(|p| wanted(p)).count() * 100 / window.len();
            let cube = share(&|pixel| *pixel != window[0]);
            // The logo is blue-green on grey faces.
            let logo = share(&|&[red, _, blue, _]| blue > red.saturating_add(20));
            assert!((20..40).contains(&cube) && (2..cube).contains(&logo), "{cube}% cube, {logo}% logo");
            assert_eq!(window.last(), window.first());
            frames.push(window);
        }
        if frames.len() == 8 {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    anyhow::bail!("only {} frames appeared", frames.len())
}
