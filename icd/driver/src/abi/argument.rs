//! Turns the C arguments of an entry point into Rust ones.

use std::ffi::{CStr, c_char};

use super::vk;

/// A type that an entry point may take in place of the C type `Raw`.
pub(crate) trait FromAbi<Raw> {
    /// # Safety
    /// `raw` obeys the valid usage rules of its command, and the result does not outlive what it refers to.
    unsafe fn from_abi(raw: Raw) -> Self;
}

impl<T> FromAbi<T> for T {
    unsafe fn from_abi(raw: T) -> T {
        raw
    }
}

impl FromAbi<vk::Bool32> for bool {
    unsafe fn from_abi(raw: vk::Bool32) -> bool {
        raw != vk::FALSE
    }
}

impl<T> FromAbi<*const T> for Option<&T> {
    unsafe fn from_abi(raw: *const T) -> Self {
        // SAFETY: valid usage makes the pointer null or valid.
        unsafe { raw.as_ref() }
    }
}

impl<T> FromAbi<*mut T> for Option<&mut T> {
    unsafe fn from_abi(raw: *mut T) -> Self {
        // SAFETY: valid usage makes the pointer null or writable.
        unsafe { raw.as_mut() }
    }
}

impl<T> FromAbi<*const T> for &T {
    unsafe fn from_abi(raw: *const T) -> Self {
        // SAFETY: valid usage makes the pointer valid.
        unsafe { raw.as_ref() }.expect("a required pointer is null")
    }
}

impl<T> FromAbi<*mut T> for &mut T {
    unsafe fn from_abi(raw: *mut T) -> Self {
        // SAFETY: valid usage makes the pointer writable.
        unsafe { raw.as_mut() }.expect("a required pointer is null")
    }
}

/// The array of `count` items at `items`; empty if the pointer is null or the count is zero.
///
/// # Safety
/// Otherwise the items are valid for `'a`.
pub(crate) unsafe fn slice<'a, T>(items: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: the pointer is not null, so it is to `count` items that stay valid for `'a`.
        Ok(count) if count > 0 && !items.is_null() => unsafe { std::slice::from_raw_parts(items, count) },
        _ => &[],
    }
}

/// The writable array of `count` items at `items`; empty if the pointer is null or the count is zero.
///
/// # Safety
/// Otherwise the items are valid and not otherwise used for `'a`.
pub(crate) unsafe fn slice_mut<'a, T>(items: *mut T, count: impl TryInto<usize>) -> &'a mut [T] {
    match count.try_into() {
        // SAFETY: the pointer is not null, so it is to `count` items that nothing else uses for `'a`.
        Ok(count) if count > 0 && !items.is_null() => unsafe { std::slice::from_raw_parts_mut(items, count) },
        _ => &mut [],
    }
}

/// The C string at `text`; empty if the pointer is null.
///
/// # Safety
/// Otherwise the string is terminated and valid for `'a`.
pub(crate) unsafe fn string<'a>(text: *const c_char) -> std::borrow::Cow<'a, str> {
    // SAFETY: the pointer is not null, so it is to a terminated string that stays valid for `'a`.
    if text.is_null() { "".into() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy() }
}

/// A C string in an array, cut to fit.
pub(crate) fn fixed_string<const N: usize>(text: &str) -> [c_char; N] {
    let mut characters = [0; N];
    characters[..N - 1].iter_mut().zip(text.bytes()).for_each(|(character, byte)| *character = byte as c_char);
    characters
}

/// The output of a command that is called once for a count and again for the items.
pub(crate) struct Enumeration<'a, T> {
    count: &'a mut u32,
    items: Option<&'a mut [T]>,
}

impl<T> Enumeration<'_, T> {
    /// # Safety
    /// `items` is null or points to `count` writable items that outlive the result.
    pub unsafe fn new(count: &mut u32, items: *mut T) -> Enumeration<'_, T> {
        // SAFETY: the pointer is not null, so it is to `count` writable items that outlive the result.
        let items = (!items.is_null()).then(|| unsafe { slice_mut(items, *count) });
        Enumeration { count, items }
    }

    /// Answers with `values`. Gives `SUCCESS`, or `INCOMPLETE` if they do not all fit.
    pub fn fill(self, values: impl IntoIterator<Item = T>) -> vk::Result {
        self.fill_with(values, |item, value| *item = value)
    }

    /// Answers that there are no items.
    pub fn fill_none(self) {
        *self.count = 0;
    }

    /// Like [`Self::fill`], for items whose `sType` and `pNext` must be kept.
    pub fn fill_with<V>(self, values: impl IntoIterator<Item = V>, mut write: impl FnMut(&mut T, V)) -> vk::Result {
        let mut values = values.into_iter();
        let Some(items) = self.items else {
            *self.count = values.count() as u32;
            return vk::Result::SUCCESS;
        };
        *self.count = 0;
        for (item, value) in items.iter_mut().zip(&mut values) {
            write(item, value);
            *self.count += 1;
        }
        if values.next().is_some() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
    }
}
