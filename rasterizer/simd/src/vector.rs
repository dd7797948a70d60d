//! What the vector types have in common. Each is an array in memory, and leaves its operations to the form.

/// Defines a vector type whose lanes may hold any bits, with its conversions to and from arrays and memory.
macro_rules! vector {
    ($(#[$meta:meta])* $name:ident, $lane:ty, $count:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align(32))]
        pub struct $name<S>(pub(crate) [$lane; $count], std::marker::PhantomData<S>);

        impl<S: Simd> $name<S> {
            /// The same value in every lane.
            #[inline(always)]
            pub const fn splat(value: $lane) -> Self {
                Self([value; $count], std::marker::PhantomData)
            }

            /// Lanes from an array.
            #[inline(always)]
            pub const fn from_array(lanes: [$lane; $count]) -> Self {
                Self(lanes, std::marker::PhantomData)
            }

            /// The lanes as an array.
            #[inline(always)]
            pub const fn to_array(self) -> [$lane; $count] {
                self.0
            }

            /// Reads 32 bytes at any alignment.
            ///
            /// # Safety
            /// They must be readable.
            #[inline(always)]
            pub unsafe fn load<T>(from: *const T) -> Self {
                // SAFETY: the caller vouches for the bytes, and any bits are a vector.
                unsafe { $crate::vector::reinterpret(from.cast::<S::Registers>().read_unaligned()) }
            }

            /// Writes 32 bytes at any alignment.
            ///
            /// # Safety
            /// They must be writable.
            #[inline(always)]
            pub unsafe fn store<T>(self, to: *mut T) {
                // SAFETY: the caller vouches for the bytes, and any bits may be in registers.
                unsafe { to.cast::<S::Registers>().write_unaligned($crate::vector::reinterpret(self)) }
            }
        }
    };
}

/// The same bits as another type of the same size. Unlike `transmute`, it takes types that depend on the form.
///
/// # Safety
/// The bits must be a valid `To`.
#[inline(always)]
pub(crate) unsafe fn reinterpret<From: Copy, To: Copy>(from: From) -> To {
    union Both<From: Copy, To: Copy> {
        from: From,
        to: To,
    }
    const { assert!(size_of::<From>() == size_of::<To>()) };
    // SAFETY: both fields cover the whole union, and the caller vouches for the bits.
    unsafe { Both { from }.to }
}

/// Defines methods that are operations of the form, where their meaning is stated.
macro_rules! methods {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $ret:ty = $operation:ident;)*) => {$(
        #[doc = concat!("[`Simd::", stringify!($operation), "`].")]
        #[inline(always)]
        pub fn $name(self, $($arg: $ty),*) -> $ret {
            S::$operation(self, $($arg),*)
        }
    )*};
}

/// Implements a binary operator and its assigning form, for a vector and for a scalar on the right.
macro_rules! operator {
    ($name:ident, $lane:ty, $op:ident::$method:ident, $assign:ident::$assign_method:ident, $operation:ident) => {
        impl<S: Simd> std::ops::$op for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                S::$operation(self, other)
            }
        }

        impl<S: Simd> std::ops::$op<$lane> for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $lane) -> Self {
                S::$operation(self, Self::splat(other))
            }
        }

        impl<S: Simd> std::ops::$assign for $name<S> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = S::$operation(*self, other);
            }
        }
    };
}
