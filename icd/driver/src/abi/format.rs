//! Converts formats, aspects and swizzles to the driver's types.

use swrast_format::{Aspect, Format};
use swrast_state::image::Swizzle;

use super::{Error, Result, vk};

/// The format; `None` if it is undefined or unknown.
pub(crate) fn from_vk(format: vk::Format) -> Option<Format> {
    Format::from_raw(format.as_raw())
}

/// The format, where the command needs one.
pub(crate) fn require(format: vk::Format) -> Result<Format> {
    let unknown =
        || Error::new(vk::Result::ERROR_FORMAT_NOT_SUPPORTED, format_args!("{format:?} is not a known format"));
    from_vk(format).ok_or_else(unknown)
}

/// The aspects in a mask, depth before stencil.
pub(crate) fn aspects(mask: vk::ImageAspectFlags) -> impl Iterator<Item = Aspect> {
    use vk::ImageAspectFlags as Flags;
    let all = [
        (Flags::COLOR, Aspect::Color),
        (Flags::DEPTH, Aspect::Depth),
        (Flags::STENCIL, Aspect::Stencil),
        (Flags::PLANE_0, Aspect::Plane(0)),
        (Flags::PLANE_1, Aspect::Plane(1)),
        (Flags::PLANE_2, Aspect::Plane(2)),
    ];
    all.into_iter().filter(move |(flag, _)| mask.contains(*flag)).map(|(_, aspect)| aspect)
}

/// The first aspect in a mask.
pub(crate) fn aspect(mask: vk::ImageAspectFlags) -> Aspect {
    aspects(mask).next().unwrap_or(Aspect::Color)
}

/// A component mapping, with its identities resolved.
pub(crate) fn swizzles(mapping: vk::ComponentMapping) -> [Swizzle; 4] {
    std::array::from_fn(|index| match [mapping.r, mapping.g, mapping.b, mapping.a][index] {
        vk::ComponentSwizzle::ZERO => Swizzle::Zero,
        vk::ComponentSwizzle::ONE => Swizzle::One,
        vk::ComponentSwizzle::R => Swizzle::R,
        vk::ComponentSwizzle::G => Swizzle::G,
        vk::ComponentSwizzle::B => Swizzle::B,
        vk::ComponentSwizzle::A => Swizzle::A,
        _ => Swizzle::IDENTITY[index],
    })
}
