//! Loading, decoding and weighting texels: the part of sampling that depends on the format.

mod bytes;
mod compare;
mod packed;
mod wide;

use swrast_format::Format;
use swrast_simd::{Addresses, F32x8, I32x8, Simd, outline};
use swrast_state::image::TexelClass;
use swrast_state::image_call::Operands;

pub(super) use bytes::{Srgb8, Unorm8};
pub(super) use compare::Compare;
use packed::{AnyFormat, Packed};
pub(super) use wide::{Float4, Half4};

use super::axis::FULL_WEIGHT;
use super::products::Products;
use super::{Call, Color, is_finite};

/// One 32-bit channel. Single texels keep their bits, so it serves integers too.
pub(super) type Word = Packed<{ Format::R32_SFLOAT.raw() }>;
/// The same with two channels.
pub(super) type Word2 = Packed<{ Format::R32G32_SFLOAT.raw() }>;
pub(super) type Unorm16 = Packed<{ Format::R16_UNORM.raw() }>;
pub(super) type Unorm16x2 = Packed<{ Format::R16G16_UNORM.raw() }>;
pub(super) type Unorm16x4 = Packed<{ Format::R16G16B16A16_UNORM.raw() }>;
pub(super) type Snorm8x2 = Packed<{ Format::R8G8_SNORM.raw() }>;
pub(super) type Snorm8x4 = Packed<{ Format::R8G8B8A8_SNORM.raw() }>;
pub(super) type Snorm16x2 = Packed<{ Format::R16G16_SNORM.raw() }>;
pub(super) type Unorm565 = Packed<{ Format::R5G6B5_UNORM_PACK16.raw() }>;
pub(super) type Unorm10x3 = Packed<{ Format::A2B10G10R10_UNORM_PACK32.raw() }>;
pub(super) type Float11x3 = Packed<{ Format::B10G11R11_UFLOAT_PACK32.raw() }>;
pub(super) type Float9x3 = Packed<{ Format::E5B9G9R9_UFLOAT_PACK32.raw() }>;
pub(super) type Half = Packed<{ Format::R16_SFLOAT.raw() }>;
pub(super) type Half2 = Packed<{ Format::R16G16_SFLOAT.raw() }>;

/// The four texels under a linear filter, as bytes from the plane's base.
pub(super) enum Taps<'t, S: Simd> {
    /// The left texels of the two rows. The right ones follow them in memory, so one load fetches both.
    Adjacent([I32x8<S>; 2]),
    /// Like `Adjacent`, where each quad reads one level: one set of offsets, and for each row the two quads' bases.
    Quads(&'t I32x8<S>, [[*const u8; 2]; 2]),
    /// Top left, top right, bottom left, bottom right.
    Scattered([I32x8<S>; 4]),
}

/// For each axis, the weights of its first and second texel, out of [`FULL_WEIGHT`].
pub(super) struct Weights<S: Simd>(pub [[I32x8<S>; 2]; 2]);

/// Reads texels of some formats. Channels that the format lacks may hold anything: the swizzle replaces them.
pub(super) trait Kernel {
    /// How many channels, from red on, can matter.
    const CHANNELS: usize = 4;
    /// Whether texels are never infinite, NaN or negative zero.
    const FINITE: bool = false;
    /// Whether filtering with all the weight on one texel gives the bits that [`Kernel::point`] does, provided that
    /// those are finite, and that adding zero leaves them alone.
    const EXACT_AT_CENTRES: bool = false;
    /// Whether filtering equal texels gives the same bits with any weights.
    const KEEPS_EQUAL_TEXELS: bool = false;
    /// How small its texels can get when they are weighted.
    const PRODUCTS: Products = Products::Ordinary;
    /// Whether its formats are used enough to get every routine of their own.
    const IS_COMMON: bool = false;
    /// The operands that it needs. With a depth reference, a texel stands for its comparison with that.
    const OPERANDS: Operands = Operands::empty();

    /// Bytes in a texel.
    #[inline(always)]
    fn texel_size(call: Call) -> i32 {
        call.plane().texel_size as i32
    }

    /// What stands for a border texel.
    #[inline(always)]
    fn border<S: Simd>(call: Call) -> Color<S> {
        border(call)
    }

    /// One texel for each lane. It reads no byte beyond them, for a texel buffer may end where its mapping does.
    ///
    /// # Safety
    /// Each offset is that of a texel of the call's plane, whose class is the kernel's.
    unsafe fn point<S: Simd>(call: Call, offsets: &I32x8<S>) -> Color<S>;

    /// The weighted sum of four texels.
    ///
    /// # Safety
    /// As for [`Kernel::point`], and the plane is part of an image, which has slack at its end.
    unsafe fn filter<S: Simd>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S>;
}

/// [`Kernel::filter`]. In the general routine a texel without a weight counts for nothing, even if it is not finite.
///
/// # Safety
/// As for [`Kernel::filter`].
#[inline(always)]
pub(super) unsafe fn filter<S: Simd, K: Kernel>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S> {
    // SAFETY: the caller vouches for the taps and the kernel, just as the method asks.
    let color = unsafe { K::filter(call, taps, weights) };
    if call.is_plain() || K::FINITE || is_finite(color, K::CHANNELS) {
        return color;
    }
    // Zero times infinity has made a NaN, perhaps. Read the texels again, and drop those that have no weight.
    outline::<S, _>(
        #[inline(always)]
        move || {
            let (offsets, weights) = (taps.offsets(call, K::texel_size(call)), weights.corners());
            // SAFETY: the taps are texels of the plane.
            let texels = each!(corner in 4 => unsafe { Dynamic::point(call, &offsets[corner]) });
            each!(index in 4 => {
                let counted = each!(corner in 4 => weights[corner].gt(F32x8::ZERO).select(texels[corner][index], F32x8::ZERO));
                color[index].is_finite().select(color[index], weighted_sum(counted, weights, Products::Tiny))
            })
        },
    )
}

#[inline(always)]
fn border<S: Simd>(call: Call) -> Color<S> {
    let color = call.border_color();
    each!(index in 4 => F32x8::splat(color[index]))
}

#[inline(always)]
fn addresses<S: Simd>(call: Call, offsets: &I32x8<S>) -> Addresses {
    Addresses::from_memory(call.plane().base as *const u8, offsets)
}

/// The addresses of single texels. The next row of quads is likely to need those two and three rows below.
#[inline(always)]
fn point_addresses<S: Simd, K: Kernel>(call: Call, offsets: &I32x8<S>) -> Addresses {
    let (addresses, pitch) =
        (addresses(call, offsets), (call.plane().row_texels[0] as usize) * K::texel_size(call) as usize);
    if call.view().levels == 1 {
        addresses.prefetch(2 * pitch);
        addresses.prefetch(3 * pitch);
    }
    addresses
}

/// Loads exactly the `size` bytes, 1, 2 or 4, of each lane's texel.
///
/// # Safety
/// The size is one of those, and so many bytes are readable at each address.
#[inline(always)]
unsafe fn load_narrow<S: Simd>(addresses: &Addresses, size: i32) -> I32x8<S> {
    // SAFETY: each arm reads `size` bytes, for which the caller vouches.
    unsafe {
        match size {
            1 => addresses.load::<S, u8>(),
            2 => addresses.load::<S, u16>(),
            _ => addresses.load::<S, i32>(),
        }
    }
}

impl<S: Simd> Taps<'_, S> {
    /// For each row the addresses of its left texels, if the right ones follow them.
    #[inline(always)]
    fn rows(&self, call: Call) -> Option<Rows<'_, S>> {
        match self {
            Self::Adjacent(rows) => Some(Rows::Separate(call.plane().base as *const u8, rows)),
            Self::Quads(offsets, bases) => {
                let addresses = addresses(call, offsets);
                // The next row of quads is likely to need the texels below.
                let pitch = bases[1][0].addr() - bases[0][0].addr();
                each!(row in 2 => addresses.with_bases(bases[row]).prefetch(2 * pitch));
                Some(Rows::Shared(addresses, bases))
            }
            Self::Scattered(_) => None,
        }
    }

    /// Bytes from the plane's base to each corner.
    #[inline(always)]
    fn offsets(&self, call: Call, texel_size: i32) -> [I32x8<S>; 4] {
        let [top, bottom] = match *self {
            Self::Adjacent(rows) => rows,
            Self::Quads(offsets, bases) => each!(row in 2 => {
                let [low, high] = each!(quad in 2 => I32x8::splat((bases[row][quad] as u64 - call.plane().base) as i32));
                *offsets + low.low_halves(high)
            }),
            Self::Scattered(offsets) => return offsets,
        };
        [top, top + texel_size, bottom, bottom + texel_size]
    }

    /// Loads one word of texels of any size.
    ///
    /// # Safety
    /// The taps are texels of this size in the call's plane, which has slack at its end. The word starts within a texel.
    #[inline(always)]
    pub unsafe fn load_word(&self, call: Call, texel_size: i32, word: u32) -> [I32x8<S>; 4] {
        if texel_size <= 4 {
            // SAFETY: the caller vouches for the taps, and the texel has just one word.
            return unsafe { self.load_narrow(call, texel_size) };
        }
        let offsets = self.offsets(call, texel_size);
        // SAFETY: each offset is that of a texel. What its word holds beyond it is in the image or its slack.
        each!(corner in 4 => unsafe { addresses(call, &offsets[corner]).advance(word as usize * 4).load::<S, i32>() })
    }

    /// Loads both words of texels of eight bytes.
    ///
    /// # Safety
    /// The taps are such texels in the call's plane.
    #[inline(always)]
    unsafe fn load_two_words(&self, call: Call) -> [[I32x8<S>; 2]; 4] {
        let Some(rows) = self.rows(call) else {
            let offsets = self.offsets(call, 8);
            // SAFETY: each offset is that of a texel.
            return each!(corner in 4 => unsafe { addresses(call, &offsets[corner]).load_two() });
        };
        // SAFETY: each address is that of a left texel, which the right one follows.
        each!(corner in 4 => unsafe { rows.get(corner / 2).advance(corner % 2 * 8).load_two() })
    }

    /// Loads texels of at most four bytes. Bits beyond a texel's size hold anything.
    ///
    /// # Safety
    /// The taps are texels of this size in the call's plane, which has slack at its end.
    #[inline(always)]
    unsafe fn load_narrow(&self, call: Call, texel_size: i32) -> [I32x8<S>; 4] {
        let Some(rows) = self.rows(call) else {
            let offsets = self.offsets(call, texel_size);
            // SAFETY: what a word holds beyond its texel is in the image or its slack.
            return each!(corner in 4 => unsafe { addresses(call, &offsets[corner]).load::<S, i32>() });
        };
        let [[a, b], [c, d]] = each!(row in 2 => {
            if texel_size == 4 {
                // SAFETY: the two words are the two texels.
                unsafe { rows.get(row).load_two() }
            } else {
                // SAFETY: what the word holds beyond the two texels is in the image or its slack.
                let word = unsafe { rows.get(row).load::<S, i32>() };
                [word, word.shr_logical(texel_size as u32 * 8)]
            }
        });
        [a, b, c, d]
    }
}

/// The addresses of two rows of pairs. They are made one row at a time, for they fill half the registers.
enum Rows<'a, S: Simd> {
    Separate(*const u8, &'a [I32x8<S>; 2]),
    Shared(Addresses, &'a [[*const u8; 2]; 2]),
}

impl<S: Simd> Rows<'_, S> {
    #[inline(always)]
    fn get(&self, row: usize) -> Addresses {
        match self {
            Self::Separate(base, offsets) => Addresses::new(*base, offsets[row]),
            Self::Shared(addresses, bases) => addresses.with_bases(bases[row]),
        }
    }
}

impl<S: Simd> Weights<S> {
    /// From the weight of the second texel along each axis.
    #[inline(always)]
    pub fn new(second: [I32x8<S>; 2]) -> Self {
        Self(each!(axis in 2 => [I32x8::splat(FULL_WEIGHT) - second[axis], second[axis]]))
    }

    /// The weight of each corner, out of one. The products are exact.
    #[inline(always)]
    fn corners(&self) -> [F32x8<S>; 4] {
        let x = each!(step in 2 => self.0[0][step].to_float());
        let y = each!(step in 2 => self.0[1][step].to_float() * (1.0 / (FULL_WEIGHT * FULL_WEIGHT) as f32));
        each!(corner in 4 => x[corner % 2] * y[corner / 2])
    }
}

/// Every float kernel adds in this order, each row first, so that all give the same bits.
#[inline(always)]
fn weighted_sum<S: Simd>(values: [F32x8<S>; 4], weights: [F32x8<S>; 4], products: Products) -> F32x8<S> {
    let [top, bottom] = each!(row in 2 => {
        let (left, right) = (row * 2, row * 2 + 1);
        products.mul_add(values[right], weights[right], products.mul(values[left], weights[left]))
    });
    top + bottom
}

/// Picks a kernel on every use, from the plane's class.
pub(super) struct Dynamic;

/// Evaluates an expression with `$kernel` as the kernel that suits a call.
macro_rules! with_kernel {
    ($call:ident, $kernel:ident => $body:expr) => {
        with_kernel!(@arms $call, $kernel, $body, [
            _ if $call.has(Operands::DREF) => Compare,
            TexelClass::Unorm8 => Unorm8<1>,
            TexelClass::Unorm8x2 => Unorm8<2>,
            TexelClass::Unorm8x4 => Unorm8<4>,
            TexelClass::Srgb8x4 => Srgb8,
            // The kernels below give the same bits as this one, so a fallback form does without them.
            _ if S::IS_FALLBACK => AnyFormat,
            TexelClass::Null | TexelClass::Other | TexelClass::Blocks => AnyFormat,
            TexelClass::Unorm16x4 => Unorm16x4,
            TexelClass::Snorm8x2 => Snorm8x2,
            TexelClass::Snorm8x4 => Snorm8x4,
            TexelClass::Snorm16x2 => Snorm16x2,
            TexelClass::Wordx2 => Word2,
            TexelClass::Unorm16 => Unorm16,
            TexelClass::Unorm16x2 => Unorm16x2,
            TexelClass::Unorm565 => Unorm565,
            TexelClass::Unorm10x3 => Unorm10x3,
            TexelClass::Float11x3 => Float11x3,
            TexelClass::Float9x3 => Float9x3,
            TexelClass::Float16 => Half,
            TexelClass::Float16x2 => Half2,
            TexelClass::Float16x4 => Half4,
            TexelClass::Word => Word,
            TexelClass::Wordx4 => Float4
        ])
    };
    (@arms $call:ident, $kernel:ident, $body:expr, [$($class:pat $(if $guard:expr)? => $type:ty),*]) => {
        match $call.plane().class {
            $($class $(if $guard)? => {
                type $kernel = $type;
                $body
            })*
        }
    };
}

impl Kernel for Dynamic {
    const PRODUCTS: Products = Products::Tiny;

    #[inline(always)]
    fn border<S: Simd>(call: Call) -> Color<S> {
        if call.has(Operands::DREF) { Compare::border(call) } else { border(call) }
    }

    #[inline(always)]
    unsafe fn point<S: Simd>(call: Call, offsets: &I32x8<S>) -> Color<S> {
        // SAFETY: the caller vouches for the offsets, and the kernel is picked to suit the class.
        outline::<S, _>(
            #[inline(always)]
            || unsafe { with_kernel!(call, K => K::point(call, offsets)) },
        )
    }

    #[inline(always)]
    unsafe fn filter<S: Simd>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S> {
        // SAFETY: the caller vouches for the taps, and the kernel is picked to suit the class.
        outline::<S, _>(
            #[inline(always)]
            || unsafe { with_kernel!(call, K => K::filter(call, taps, weights)) },
        )
    }
}
