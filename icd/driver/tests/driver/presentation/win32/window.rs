//! Real windows, and their pixels as the screen shows them.

use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use windows_sys::Win32::Foundation::{HWND, POINT, RECT};
use windows_sys::Win32::Graphics::Gdi::*;
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;
use windows_sys::Win32::UI::HiDpi::{DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE, SetThreadDpiAwarenessContext};
use windows_sys::Win32::UI::WindowsAndMessaging::*;
use windows_sys::w;

use crate::harness::*;

/// Keeps the windows of other tests off the screen, and makes this thread see the screen's own pixels.
pub fn take_screen() -> MutexGuard<'static, ()> {
    static SCREEN: Mutex<()> = Mutex::new(());
    // SAFETY: the argument is one of the system's constants.
    assert!(!unsafe { SetThreadDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE) }.is_null());
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A rectangle of a window's client area, or of the screen if the window is null.
fn pixels(window: HWND, corner: POINT, width: i32, height: i32) -> Picture {
    let header = BITMAPINFOHEADER {
        biSize: size_of::<BITMAPINFOHEADER>() as u32,
        biWidth: width,
        biHeight: -height,
        biPlanes: 1,
        biBitCount: 32,
        ..Default::default()
    };
    let (info, mut bits) = (BITMAPINFO { bmiHeader: header, ..Default::default() }, null_mut());
    // SAFETY: the bitmap has four bytes for each pixel, which are read after GDI has written them and before it is freed.
    unsafe {
        let source = GetDC(window);
        let target = CreateCompatibleDC(source);
        let bitmap = CreateDIBSection(source, &info, DIB_RGB_COLORS, &mut bits, null_mut(), 0);
        SelectObject(target, bitmap);
        assert_ne!(BitBlt(target, 0, 0, width, height, source, corner.x, corner.y, SRCCOPY), 0);
        GdiFlush();
        let copied = std::slice::from_raw_parts(bits.cast::<[u8; 4]>(), (width * height) as usize);
        let pixels = copied.iter().map(|&[blue, green, red, _]| [red, green, blue, 255]).collect();
        DeleteDC(target);
        DeleteObject(bitmap);
        ReleaseDC(window, source);
        Picture { width: width as u32, height: height as u32, pixels }
    }
}

/// The whole of the first monitor.
pub fn screenshot() -> Picture {
    // SAFETY: the calls take no pointer.
    let (width, height) = unsafe { (GetSystemMetrics(SM_CXSCREEN), GetSystemMetrics(SM_CYSCREEN)) };
    pixels(null_mut(), POINT::default(), width, height)
}

fn handle_messages() {
    let mut message = MSG::default();
    // SAFETY: the message is a local, and is passed on as the system has filled it.
    unsafe {
        while PeekMessageW(&mut message, null_mut(), 0, 0, PM_REMOVE) != 0 {
            DispatchMessageW(&message);
        }
    }
}

/// A window without a frame, above all others. It draws nothing itself, and handles messages only when told to.
pub struct Window(HWND);

impl Window {
    pub fn new(width: u32, height: u32) -> Self {
        // SAFETY: the strings are static. Registering the class a second time fails, and does no harm.
        let window = unsafe {
            let (name, program) = (w!("swrast test"), GetModuleHandleW(null()));
            let class = WNDCLASSW {
                lpfnWndProc: Some(DefWindowProcW),
                hInstance: program,
                lpszClassName: name,
                ..Default::default()
            };
            RegisterClassW(&class);
            let (style, [width, height]) = (WS_POPUP | WS_VISIBLE, [width, height].map(|side| side as i32));
            CreateWindowExW(
                WS_EX_TOPMOST,
                name,
                name,
                style,
                30,
                20,
                width,
                height,
                null_mut(),
                null_mut(),
                program,
                null(),
            )
        };
        assert!(!window.is_null());
        handle_messages();
        Self(window)
    }

    pub fn surface(&self, gpu: &Gpu) -> Result<vk::SurfaceKHR> {
        let functions = ash::khr::win32_surface::Instance::new(gpu.entry(), gpu.instance());
        // SAFETY: the window exists, and belongs to this program.
        unsafe {
            let info = vk::Win32SurfaceCreateInfoKHR::default().hinstance(GetModuleHandleW(null()) as _);
            Ok(functions.create_win32_surface(&info.hwnd(self.0 as _), None)?)
        }
    }

    pub fn resize(&self, width: u32, height: u32) {
        // SAFETY: the call takes handles alone.
        assert_ne!(unsafe { SetWindowPos(self.0, HWND_TOPMOST, 0, 0, width as i32, height as i32, SWP_NOMOVE) }, 0);
        handle_messages();
    }

    pub fn show(&self, how: SHOW_WINDOW_CMD) {
        // SAFETY: the call takes a handle alone.
        unsafe { ShowWindow(self.0, how) };
        handle_messages();
    }

    fn area(&self) -> RECT {
        let mut area = RECT::default();
        // SAFETY: the call writes only to the local.
        assert_ne!(unsafe { GetWindowRect(self.0, &mut area) }, 0);
        area
    }

    /// What has been drawn into it so far. No message is handled.
    pub fn contents(&self) -> Vec<[u8; 4]> {
        let RECT { left, top, right, bottom } = self.area();
        pixels(self.0, POINT::default(), right - left, bottom - top).pixels
    }

    /// Whether these pixels appear where it is on the screen, which the system updates a moment later.
    pub fn comes_to_show(&self, expected: &[[u8; 4]]) -> bool {
        let RECT { left, top, right, bottom } = self.area();
        (0..500).any(|_| {
            handle_messages();
            std::thread::sleep(Duration::from_millis(20));
            pixels(null_mut(), POINT { x: left, y: top }, right - left, bottom - top).pixels == expected
        })
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: this thread has made the window.
        unsafe { DestroyWindow(self.0) };
        handle_messages();
    }
}
