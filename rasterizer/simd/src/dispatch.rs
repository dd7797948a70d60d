//! The run-time choice between the AVX2 and the portable form.

use once_cell::race::OnceBool;
use swrast_platform::InstructionSet;

#[cold]
fn detect_avx2() -> bool {
    swrast_settings::get().avx2 && InstructionSet::detect() == Some(InstructionSet::Avx2)
}

/// Whether the CPU has the instructions of the AVX2 form and the settings allow them.
#[inline]
pub fn use_avx2() -> bool {
    static AVX2: OnceBool = OnceBool::new();
    AVX2.get_or_init(detect_avx2)
}

/// Defines a function whose body is compiled in both forms, and which picks one when it is called.
///
/// The name in angle brackets becomes a `bool` constant in the body.
///
/// ```
/// use swrast_simd::{F32x8, dispatch};
///
/// dispatch! {
///     fn double<A>(values: [f32; 8]) -> [f32; 8] {
///         (F32x8::<A>::from_array(values) * 2.0).to_array()
///     }
/// }
/// assert_eq!(double([1.5; 8]), [3.0; 8]);
/// ```
#[macro_export]
macro_rules! dispatch {
    (@define [$($safety:tt)?] $(#[$meta:meta])* $vis:vis $name:ident $flag:ident ($($arg:ident: $ty:ty),*) $(-> $ret:ty)? $body:block) => {
        $(#[$meta])*
        $vis $($safety)? fn $name($($arg: $ty),*) $(-> $ret)? {
            #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
            $($safety)? fn avx2($($arg: $ty),*) $(-> $ret)? {
                const $flag: bool = true;
                $body
            }
            #[inline(never)]
            $($safety)? fn portable($($arg: $ty),*) $(-> $ret)? {
                const $flag: bool = false;
                $body
            }
            // SAFETY: `use_avx2` has found every enabled feature, and any other contract is the caller's.
            unsafe { if $crate::use_avx2() { avx2($($arg),*) } else { portable($($arg),*) } }
        }
    };
    ($(#[$meta:meta])* $vis:vis fn $name:ident<$flag:ident>($($arg:ident: $ty:ty),* $(,)?) $(-> $ret:ty)? $body:block) => {
        $crate::dispatch!(@define [] $(#[$meta])* $vis $name $flag ($($arg: $ty),*) $(-> $ret)? $body);
    };
    ($(#[$meta:meta])* $vis:vis unsafe fn $name:ident<$flag:ident>($($arg:ident: $ty:ty),* $(,)?) $(-> $ret:ty)? $body:block) => {
        $crate::dispatch!(@define [unsafe] $(#[$meta])* $vis $name $flag ($($arg: $ty),*) $(-> $ret)? $body);
    };
}

/// An array whose elements are the expression for each index. Unlike a closure it is sure to be inlined, which
/// vector code needs to keep its instruction set.
#[macro_export]
macro_rules! each {
    ($index:ident in [$($value:literal),*] => $element:expr) => {
        [$({ let $index: usize = $value; $element }),*]
    };
    ($index:ident in 2 => $element:expr) => { $crate::each!($index in [0, 1] => $element) };
    ($index:ident in 3 => $element:expr) => { $crate::each!($index in [0, 1, 2] => $element) };
    ($index:ident in 4 => $element:expr) => { $crate::each!($index in [0, 1, 2, 3] => $element) };
}

/// One operation: an intrinsic expression for the AVX2 form, and the value of lane `i` for the portable form.
macro_rules! lanes {
    ($flag:ident, $out:ty, $avx2:expr, |$i:ident| $lane:expr) => {
        if $flag {
            // SAFETY: the flag is true only below `dispatch!`, which has checked the CPU. An operation that reads
            // memory passes its own contract on.
            <$out>::from_raw(unsafe { $avx2 })
        } else {
            let mut out = <$out>::default();
            let mut $i = 0;
            while $i < out.0.len() {
                out.0[$i] = $lane;
                $i += 1;
            }
            out
        }
    };
}

/// Defines a vector type with its conversions to and from arrays and registers.
macro_rules! vector {
    ($(#[$meta:meta])* $name:ident, $lane:ty, $count:literal, $raw:ty) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align(32))]
        pub struct $name<const A: bool>(pub(crate) [$lane; $count]);

        impl<const A: bool> $name<A> {
            /// The same value in every lane.
            #[inline(always)]
            pub const fn splat(value: $lane) -> Self {
                Self([value; $count])
            }

            /// Lanes from an array.
            #[inline(always)]
            pub const fn from_array(lanes: [$lane; $count]) -> Self {
                Self(lanes)
            }

            /// The lanes as an array.
            #[inline(always)]
            pub const fn to_array(self) -> [$lane; $count] {
                self.0
            }

            /// Wraps a register.
            #[inline(always)]
            pub fn from_raw(raw: $raw) -> Self {
                // SAFETY: both types are 32 plain bytes.
                unsafe { std::mem::transmute::<$raw, Self>(raw) }
            }

            /// The register.
            #[inline(always)]
            pub fn raw(self) -> $raw {
                // SAFETY: both types are 32 plain bytes.
                unsafe { std::mem::transmute::<Self, $raw>(self) }
            }

            /// Reads 32 bytes at any alignment.
            ///
            /// # Safety
            /// They must be readable.
            #[inline(always)]
            pub unsafe fn load<T>(from: *const T) -> Self {
                // SAFETY: the caller's contract.
                Self::from_raw(unsafe { from.cast::<$raw>().read_unaligned() })
            }

            /// Writes 32 bytes at any alignment.
            ///
            /// # Safety
            /// They must be writable.
            #[inline(always)]
            pub unsafe fn store<T>(self, to: *mut T) {
                // SAFETY: the caller's contract.
                unsafe { to.cast::<$raw>().write_unaligned(self.raw()) }
            }
        }
    };
}

/// Implements a binary operator and its assigning form, for a vector and for a scalar on the right.
macro_rules! operator {
    ($name:ident, $lane:ty, $op:ident::$method:ident, $assign:ident::$assign_method:ident, $avx2:ident, |$a:ident, $b:ident| $value:expr) => {
        impl<const A: bool> std::ops::$op for $name<A> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                lanes!(A, Self, $avx2(self.raw(), other.raw()), |i| {
                    let ($a, $b) = (self.0[i], other.0[i]);
                    $value
                })
            }
        }

        impl<const A: bool> std::ops::$op<$lane> for $name<A> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $lane) -> Self {
                std::ops::$op::$method(self, Self::splat(other))
            }
        }

        impl<const A: bool> std::ops::$assign for $name<A> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = std::ops::$op::$method(*self, other);
            }
        }
    };
}
