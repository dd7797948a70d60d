//! A truth value for each of eight lanes.

use crate::{F32x8, I32x8, Simd};

/// Eight lanes, each all ones or all zeros. No other bits can get in, so a form may test whichever bit suits it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(transparent)]
pub struct Mask8<S>(pub(crate) I32x8<S>);

macro_rules! logic {
    ($op:ident::$method:ident, $assign:ident::$assign_method:ident, $operation:ident) => {
        impl<S: Simd> std::ops::$op for Mask8<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(S::$operation(self.0, other.0))
            }
        }

        impl<S: Simd> std::ops::$assign for Mask8<S> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                self.0 = S::$operation(self.0, other.0);
            }
        }
    };
}

logic!(BitAnd::bitand, BitAndAssign::bitand_assign, and);
logic!(BitOr::bitor, BitOrAssign::bitor_assign, or);
logic!(BitXor::bitxor, BitXorAssign::bitxor_assign, xor);

impl<S: Simd> std::ops::Not for Mask8<S> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}

impl<S: Simd> Mask8<S> {
    /// True in every lane.
    pub const ALL: Self = Self(I32x8::splat(-1));
    /// False in every lane.
    pub const NONE: Self = Self(I32x8::ZERO);

    methods! {
        any() -> bool = any;
        all() -> bool = all;
        select(yes: F32x8<S>, no: F32x8<S>) -> F32x8<S> = select;
    }

    /// The same truth value in every lane.
    #[inline(always)]
    pub fn from_bool(value: bool) -> Self {
        Self(I32x8::splat(-i32::from(value)))
    }

    /// Lane `i` is bit `i`.
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        let select = I32x8::<S>::from_array([1, 2, 4, 8, 16, 32, 64, 128]);
        (I32x8::splat(bits as i32) & select).eq(select)
    }

    /// Bit `i` is lane `i`.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.sign_bits()
    }

    /// -1 for true and 0 for false.
    #[inline(always)]
    pub fn to_int(self) -> I32x8<S> {
        self.0
    }

    /// `yes` where true and `no` elsewhere.
    #[inline(always)]
    pub fn select_int(self, yes: I32x8<S>, no: I32x8<S>) -> I32x8<S> {
        self.select(yes.bitcast(), no.bitcast()).bitcast()
    }
}
