//! The C boundary: arguments, handles, `pNext` chains and errors. Modules start with `use crate::abi::*`.
//!
//! # Declaring an entry point
//!
//! The build script finds every function in this crate whose line starts with `pub(crate) fn vk_` or
//! `pub(crate) unsafe fn vk_`, and matches its name with a command of `vk.xml` (underscores and case are ignored;
//! use the name that is not an alias). It generates the C wrapper, which catches panics, and lists it under all the
//! command's names. Nothing else has to be registered, but the module must be visible from the crate's root.
//!
//! The function takes the command's parameters in order, in any of these forms:
//!
//! | In C | In Rust |
//! |---|---|
//! | any value, pointer or handle | the same `vk` type |
//! | handle | `&T`, `&mut T`, [`Shared<T>`]; `Option<&T>`, `Option<Shared<T>>` if it may be null |
//! | `VkCommandBuffer` of a `vkCmd*` | `&mut Recorder` |
//! | handle that the command destroys | [`Destroyed<T>`] |
//! | `const T*`, `T*` | `&T`, `&mut T`; `Option<&T>`, `Option<&mut T>` |
//! | `const float x[4]` | `&[f32; 4]` |
//! | `VkBool32` | `bool` |
//! | `pAllocator` | left out |
//! | a count or size, and arrays of that length | no count; always `&[T]` or `&mut [T]` (null: empty; `void`: `u8`) |
//! | `uint32_t* pCount, T* pItems` | always one [`Enumeration<T>`] |
//!
//! An array with a stride, or whose length is inside a structure, stays a raw pointer, and its count stays too.
//! The wrapper of a command that creates objects first checks that the host has room for them.
//! The function returns `()`, an integer, [`Result<()>`], or `Result<vk::Result>` for other success codes.
//!
//! ```text
//! object!(Buffer, vk::Buffer);
//!
//! pub(crate) unsafe fn vk_create_buffer(_: &Device, info: &vk::BufferCreateInfo, out: &mut vk::Buffer) -> Result<()> {
//!     let usage = unsafe { find::<vk::BufferUsageFlags2CreateInfo>(info.p_next) };
//!     *out = Buffer { .. }.into_handle();
//!     Ok(())
//! }
//!
//! pub(crate) fn vk_destroy_buffer(_: &Device, _: Destroyed<Buffer>) {}
//! ```

mod argument;
mod chain;
mod error;
pub(crate) mod format;
mod object;
pub mod vk;

pub(crate) use argument::{Enumeration, FromAbi, fixed_string, slice, slice_mut, string};
pub(crate) use chain::{chain_mut, find, find_mut};
pub(crate) use error::{Error, Result};
pub(crate) use object::{Destroyed, Header, NEW_OBJECTS, Object, Shared, object};
pub(crate) use vk::Handle as _;
pub(crate) use vk::newer_values::*;
