//! The level of detail, and the levels and filters that it selects.
//!
//! Levels of detail are fixed-point numbers. Implicit derivatives are coarse: one for each quad.

use swrast_simd::{F32x8, I32x8, Mask8, Simd};
use swrast_state::image_call::Operands;
use swrast_state::sampler::{Filter, MAX_LOD_BIAS, MIPMAP_PRECISION_BITS};

use super::cube::{self, Face};
use super::kernel::{Dynamic, Kernel};
use super::products::Products;
use super::{Call, Color, is_finite};

/// A level of detail of one.
pub(super) const ONE: i32 = 1 << MIPMAP_PRECISION_BITS;

/// The derivatives of the normalised coordinates along x and along y.
pub(super) type Gradients<S> = [[F32x8<S>; 3]; 2];

/// The call's own gradients, or else the differences from each quad's first lane to its second and third. Those of a
/// cube's direction become those on its face ("Cube Map Derivative Transformation").
#[inline(always)]
pub(super) fn gradients<S: Simd>(call: Call) -> Gradients<S> {
    let coordinate = call.coordinate::<S>();
    let gradients = if call.has(Operands::GRAD) {
        each!(along in 2 => each!(axis in 3 => call.float(Operands::GRAD, along * 3 + axis)))
    } else {
        each!(along in 2 => each!(axis in 3 => {
            coordinate[axis].quad_broadcast(along + 1) - coordinate[axis].quad_broadcast(0)
        }))
    };
    if !call.has(Operands::CUBE) {
        return gradients;
    }
    let face = Face::of(coordinate);
    each!(along in 2 => cube::face_derivative(face.project(coordinate), face.project(gradients[along])))
}

/// The squares of the scale factors along x and y. NaN counts as zero, for its bits would become a level of detail.
#[inline(always)]
pub(super) fn squared_scales<S: Simd>(call: Call, gradients: &Gradients<S>) -> [F32x8<S>; 2] {
    each!(along in 2 => {
        let [u, v, w] = each!(axis in 3 => {
            let in_texels = gradients[along][axis] * call.plane().extent(axis) as i32 as f32;
            Products::of_derivatives(call).mul(in_texels, in_texels)
        });
        let square = if call.is_volume() { u + v + w } else { u + v };
        square.max(F32x8::ZERO)
    })
}

/// The larger of [`squared_scales`].
#[inline(always)]
fn squared_scale<S: Simd>(call: Call) -> F32x8<S> {
    if call.has(Operands::Z | Operands::GRAD) {
        let [x, y] = squared_scales::<S>(call, &gradients(call));
        return x.max(y);
    }
    // The four derivatives of a quad fit into its four lanes: s along x and y, then t along x and y.
    let [s, t, _] = call.coordinate::<S>();
    let sizes = F32x8::from_array(bytemuck::cast([call.view().filter.derivative_scales; 2]));
    let scaled = (s.shuffle::<0b10_01_10_01>(t) - s.shuffle::<0>(t)) * sizes;
    let squares = Products::of_derivatives(call).mul(scaled, scaled);
    // Swapping the pairs adds t to s, which leaves the squares along x and y in turn. Swapping neighbours compares them.
    let sums = (squares + squares.shuffle::<0b01_00_11_10>(squares)).max(F32x8::ZERO);
    sums.max(sums.shuffle::<0b10_11_00_01>(sums))
}

/// The sampler's and the shader's bias together.
#[inline(always)]
fn bias<S: Simd>(call: Call) -> F32x8<S> {
    let mut bias = F32x8::splat(call.state().mip_lod_bias);
    if call.has(Operands::BIAS) {
        bias = (bias + call.float(Operands::BIAS, 0)).clamp(F32x8::splat(-MAX_LOD_BIAS), F32x8::splat(MAX_LOD_BIAS));
    }
    bias
}

/// The biased level of detail for the square of a scale factor.
///
/// The bits of a float are its logarithm, drawn as straight lines between powers of two. A parabola in the mantissa
/// brings the error down to one unit.
#[inline(always)]
pub(super) fn from_squared_scale<S: Simd>(call: Call, square: F32x8<S>) -> I32x8<S> {
    const HALF: f32 = (ONE / 2) as f32;
    const BOW: f32 = 0.346_573_6 * HALF;
    let bits = square.bitcast();
    let mantissa = ((bits & 0x7f_ffff) | 1f32.to_bits() as i32).bitcast();
    // The level of detail is half the logarithm of the square. With the mantissa m in [1, 2), the parabola
    // BOW * (m - 1) * (2 - m) is zero at both ends. Its constant term joins the bias and that of the exponent.
    let constant = bias(call).mul_add(F32x8::splat(ONE as f32), F32x8::splat(-127.0 * HALF - 2.0 * BOW));
    let lines = bits.to_float().mul_add(F32x8::splat(HALF / (1 << 23) as f32), constant);
    mantissa.mul_add(F32x8::splat(-BOW), F32x8::splat(3.0 * BOW)).mul_add(mantissa, lines).round_int()
}

/// Huge values and NaN give a large level of detail, where the conversion alone would give the least.
#[inline(always)]
fn to_fixed<S: Simd>(lod: F32x8<S>) -> I32x8<S> {
    (lod * ONE as f32).min(F32x8::splat((1 << 30) as f32)).round_int()
}

/// The biased level of detail, without anisotropy.
#[inline(always)]
pub(super) fn isotropic<S: Simd>(call: Call) -> I32x8<S> {
    if call.has(Operands::LOD) {
        to_fixed(call.float(Operands::LOD, 0) + bias(call))
    } else {
        from_squared_scale(call, squared_scale(call))
    }
}

/// Whether the view and the sampler let [`is_magnified`] stand for the level of detail.
#[inline(always)]
pub(super) fn starts_at_zero(call: Call) -> bool {
    call.state().mip_lod_bias <= 0.0 && call.sampler().lod_range[0] <= 0 && call.view().min_lod == 0
}

/// A short test that all lanes of a call with a coordinate alone select the first level and the magnification filter.
#[inline(always)]
pub(super) fn is_magnified<S: Simd>(call: Call) -> bool {
    // Pictures that are drawn at their own size have a square of about one. Up to this, its logarithm rounds to zero.
    squared_scale::<S>(call).lt(F32x8::splat(1.001)).all()
}

/// Whether every level of detail selects the same level and filter.
#[inline(always)]
pub(super) fn is_irrelevant(call: Call) -> bool {
    call.view().levels == 1 && call.state().min_filter == call.state().mag_filter
}

/// What a level of detail selects.
#[derive(Clone, Copy)]
pub(super) struct Selection<S: Simd> {
    /// The larger level.
    pub level: I32x8<S>,
    /// The weight of the next level, below [`ONE`].
    pub fraction: I32x8<S>,
    /// Where the filter within a level is linear.
    pub linear: Mask8<S>,
}

impl<S: Simd> Selection<S> {
    /// The selection when the level of detail [`is_irrelevant`].
    #[inline(always)]
    pub fn first_level(call: Call) -> Self {
        let linear = Mask8::from_bool(call.state().mag_filter == Filter::Linear);
        Self { level: I32x8::ZERO, fraction: I32x8::ZERO, linear }
    }

    /// The selection for a biased level of detail. The view has at least one level.
    #[inline(always)]
    pub fn new(call: Call, mut lod: I32x8<S>) -> Self {
        let state = call.state();
        if call.has(Operands::MIN_LOD) {
            lod = lod.max(to_fixed(call.float(Operands::MIN_LOD, 0)));
        }
        let lod = lod.clamp(I32x8::splat(call.sampler().lod_range[0]), I32x8::splat(call.sampler().lod_range[1]));
        // The sampler's range applies before the choice of filter, and the view's only to the choice of level. Above
        // zero the image is minified ("Image Level(s) Selection" and "Texel Filtering").
        let mut linear = Self::first_level(call).linear;
        if state.min_filter != state.mag_filter {
            linear ^= lod.gt(I32x8::ZERO);
        }
        let lod = lod.clamp(I32x8::splat(call.view().min_lod), I32x8::splat(call.view().max_lod));
        match state.mipmap_mode {
            // The spec prefers ceil(d + 0.5) - 1, which takes a tie down.
            Filter::Nearest => {
                Self { level: (lod + (ONE / 2 - 1)) >> MIPMAP_PRECISION_BITS, fraction: I32x8::ZERO, linear }
            }
            Filter::Linear => Self { level: lod >> MIPMAP_PRECISION_BITS, fraction: lod & (ONE - 1), linear },
        }
    }

    /// Where the next level has a weight.
    #[inline(always)]
    pub fn blends(&self) -> Mask8<S> {
        self.fraction.gt(I32x8::ZERO)
    }

    /// Mixes what a kernel has read from the two levels. Without a weight, `first` stays as it is, even if infinite.
    #[inline(always)]
    pub fn blend<K: Kernel>(&self, call: Call, first: Color<S>, second: Color<S>) -> Color<S> {
        let (weight, products) = (self.fraction.to_float() * (1.0 / ONE as f32), Products::of_colors::<K>(call));
        each!(index in 4 => {
            let mixed = products.mul_add(second[index] - first[index], weight, first[index]);
            match index < K::CHANNELS {
                true if K::FINITE => mixed,
                true => self.blends().select(mixed, first[index]),
                false => first[index],
            }
        })
    }

    /// [`Self::blend`] for any values. The difference of the two may be NaN or overflow where their mean does not.
    #[inline(always)]
    pub fn blend_any(&self, call: Call, first: Color<S>, second: Color<S>) -> Color<S> {
        let quick = self.blend::<Dynamic>(call, first, second);
        if is_finite(quick, 4) {
            return quick;
        }
        // This counts only where a value is huge or not finite, so no product that counts is tiny.
        let weight = self.fraction.to_float() * (1.0 / ONE as f32);
        each!(index in 4 => {
            let mean = second[index].mul_add(weight, first[index] * (F32x8::ONE - weight));
            (self.blends() & !quick[index].is_finite()).select(mean, quick[index])
        })
    }
}
