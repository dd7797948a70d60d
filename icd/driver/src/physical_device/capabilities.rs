//! The offered and the enabled extensions and features. The tables come from the folder `capabilities`.

use std::ffi::{c_char, c_void};

use crate::abi::*;

include!(concat!(env!("OUT_DIR"), "/features.rs"));

/// What an extension extends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Instances.
    Instance,
    /// Devices.
    Device,
}

/// An offered extension.
pub struct Extension {
    /// Its name.
    pub name: &'static str,
    /// Its `specVersion`.
    pub revision: u32,
    /// What it extends.
    pub scope: Scope,
}

/// A feature of an offered version or extension.
pub struct Feature {
    /// Its name in the specification.
    pub name: &'static str,
    /// Whether the driver has it.
    pub offered: bool,
}

impl Scope {
    pub(crate) fn enumerate(
        self,
        layer: Option<&c_char>,
        out: Enumeration<vk::ExtensionProperties>,
    ) -> Result<vk::Result> {
        if layer.is_some() {
            return Err(vk::Result::ERROR_LAYER_NOT_PRESENT.into());
        }
        Ok(out.fill_with(EXTENSIONS.iter().filter(|extension| extension.scope == self), |out, extension| {
            *out = vk::ExtensionProperties {
                extension_name: fixed_string(extension.name),
                spec_version: extension.revision,
            };
        }))
    }
}

impl Extensions {
    fn flags_mut(&mut self) -> &mut [bool] {
        // SAFETY: the structure is `repr(C)`, and holds just a flag for each extension.
        unsafe { slice_mut(std::ptr::from_mut(self).cast(), EXTENSIONS.len()) }
    }

    /// # Safety
    /// The names are C strings.
    pub(crate) unsafe fn enable(&mut self, scope: Scope, names: &[*const c_char]) -> Result<()> {
        for &name in names {
            // SAFETY: each name is a C string, and is not kept.
            let name = unsafe { string(name) };
            match EXTENSIONS.binary_search_by(|extension| extension.name.cmp(&name)) {
                Ok(index) if EXTENSIONS[index].scope == scope => self.flags_mut()[index] = true,
                _ => {
                    return Err(Error::new(
                        vk::Result::ERROR_EXTENSION_NOT_PRESENT,
                        format_args!("no extension {name}"),
                    ));
                }
            }
        }
        Ok(())
    }
}

/// Pairs each member of a feature structure with its index in [`FEATURES`]. Other structures have no members.
fn chained(tag: vk::StructureType, structure: *mut c_void) -> impl Iterator<Item = (usize, *mut vk::Bool32)> {
    let first = structure.wrapping_byte_add(size_of::<vk::BaseOutStructure>()).cast::<vk::Bool32>();
    members(tag).iter().enumerate().map(move |(position, &index)| (index, first.wrapping_add(position)))
}

fn core(features: *mut vk::PhysicalDeviceFeatures) -> impl Iterator<Item = (usize, *mut vk::Bool32)> {
    (0..CORE_FEATURES).map(move |index| (index, features.cast::<vk::Bool32>().wrapping_add(index)))
}

/// The features of Vulkan 1.0 that `info` asks for.
///
/// # Safety
/// The pointers and the chain of `info` are valid.
pub(crate) unsafe fn core_features<'a>(info: &'a vk::DeviceCreateInfo) -> Option<&'a vk::PhysicalDeviceFeatures> {
    // SAFETY: the chain is valid, and the features are null or readable.
    unsafe {
        find::<vk::PhysicalDeviceFeatures2>(info.p_next).map(|it| &it.features).or(info.p_enabled_features.as_ref())
    }
}

/// Fails if `info` asks for a feature that is not offered.
///
/// # Safety
/// The pointers and the chain of `info` are valid.
pub(crate) unsafe fn check_features(info: &vk::DeviceCreateInfo) -> Result<()> {
    // SAFETY: the core features are null or readable, and the chain is valid. Nothing is written through it.
    let (core_features, chain) = unsafe { (core_features(info), chain_mut(info.p_next.cast_mut())) };
    let core_members = core_features.into_iter().flat_map(|it| core(std::ptr::from_ref(it).cast_mut()));
    for (index, member) in core_members.chain(chain.flat_map(|(tag, structure)| chained(tag, structure))) {
        let Feature { name, offered } = FEATURES[index];
        // SAFETY: the pointer is to a member of a valid structure.
        if !offered && unsafe { *member } != vk::FALSE {
            return Err(Error::new(vk::Result::ERROR_FEATURE_NOT_PRESENT, format_args!("no feature {name}")));
        }
    }
    Ok(())
}

/// Says which features of Vulkan 1.0 are offered.
pub(super) fn write_core_features(out: &mut vk::PhysicalDeviceFeatures) {
    for (index, member) in core(out) {
        // SAFETY: the structure is `CORE_FEATURES` flags and nothing else, so the pointer is to a member of `out`.
        unsafe { *member = FEATURES[index].offered.into() };
    }
}

/// Says which features of the structures in a chain are offered.
///
/// # Safety
/// `next` is null or starts a valid and writable chain.
pub(super) unsafe fn write_chained_features(next: *mut c_void) {
    // SAFETY: each link is the structure that its tag names, and `chained` stays within that structure's flags.
    unsafe {
        for (index, member) in chain_mut(next).flat_map(|(tag, structure)| chained(tag, structure)) {
            *member = FEATURES[index].offered.into();
        }
    }
}
