//! The run-time choice of a form, and the only way into code that is generic over one.

use swrast_platform::InstructionSet;

use crate::{Simd, form};

/// An implementation of [`Simd`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Two 128-bit registers with SSE4.2, for x86-64 without AVX2.
    Sse,
    /// One 256-bit register.
    Avx2,
    /// Two 128-bit registers of ARM64.
    Neon,
}

/// A function that exists in every form. [`dispatch!`] implements it.
pub trait Entry {
    /// The type of a pointer to the function.
    type Pointer;

    /// The function in one form.
    fn pointer<S: Simd>() -> Self::Pointer;
}

impl Form {
    /// The form of this target that is not a [fallback](Simd::IS_FALLBACK).
    pub const PRIMARY: Self = if cfg!(target_arch = "aarch64") { Self::Neon } else { Self::Avx2 };

    /// The forms that this CPU can run, whatever the settings say. The best comes last.
    pub fn available() -> &'static [Self] {
        match InstructionSet::detect() {
            None => &[],
            Some(InstructionSet::Sse42 | InstructionSet::Avx | InstructionSet::AvxFma) => &[Self::Sse],
            Some(InstructionSet::Avx2) => &[Self::Sse, Self::Avx2],
            Some(InstructionSet::Neon) => &[Self::Neon],
        }
    }

    /// The form that [`dispatch!`] runs: the best available one that the settings allow.
    ///
    /// # Panics
    /// If the CPU is too old for any. The driver offers no device on such a CPU.
    #[inline]
    pub fn chosen() -> Self {
        #[cold]
        fn chooses_avx2() -> bool {
            let best = *Form::available().last().expect("the CPU lacks SSE4.2");
            best == Form::Avx2 && swrast_settings::get().avx2
        }
        static CHOOSES_AVX2: once_cell::race::OnceBool = once_cell::race::OnceBool::new();

        if cfg!(target_arch = "aarch64") {
            Self::Neon
        } else if CHOOSES_AVX2.get_or_init(chooses_avx2) {
            Self::Avx2
        } else {
            Self::Sse
        }
    }

    /// A function in this form.
    ///
    /// # Safety
    /// The form must be [available](Self::available).
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn enter<E: Entry>(self) -> E::Pointer {
        #[cfg(target_arch = "x86_64")]
        return if self == Self::Avx2 { E::pointer::<form::Avx2>() } else { E::pointer::<form::Sse>() };
        #[cfg(target_arch = "aarch64")]
        return E::pointer::<form::Neon>();
    }
}

/// Defines a function whose body is compiled in every form, and which runs the [chosen](Form::chosen) one.
///
/// The name in angle brackets stands for the form in the body.
///
/// ```
/// use swrast_simd::{F32x8, dispatch};
///
/// dispatch! {
///     fn double<S>(values: [f32; 8]) -> [f32; 8] {
///         (F32x8::<S>::from_array(values) * 2.0).to_array()
///     }
/// }
/// assert_eq!(double([1.5; 8]), [3.0; 8]);
/// ```
///
/// There is no way around it:
///
/// ```compile_fail,E0603
/// let _ = swrast_simd::F32x8::<swrast_simd::form::Avx2>::ONE * 2.0;
/// ```
#[macro_export]
macro_rules! dispatch {
    (@define [$($safety:tt)?] $(#[$meta:meta])* $vis:vis $name:ident $form:ident ($($arg:ident: $ty:ty),*) $(-> $ret:ty)? $body:block) => {
        $(#[$meta])*
        $vis $($safety)? fn $name($($arg: $ty),*) $(-> $ret)? {
            struct Body;
            impl $crate::Entry for Body {
                type Pointer = unsafe fn($($ty),*) $(-> $ret)?;
                #[inline(always)]
                fn pointer<$form: $crate::Simd>() -> Self::Pointer {
                    const { $crate::routine!(Self::Pointer, [$($safety)?] fn<$form>($($arg: $ty),*) $(-> $ret)? $body) }
                }
            }
            // Without this wrapper a caller in the AVX2 form could inline the SSE form, which it never runs.
            #[inline(never)]
            unsafe fn enter_sse($($arg: $ty),*) $(-> $ret)? {
                // SAFETY: it is called only from below, where SSE is the chosen form.
                unsafe { $crate::Form::Sse.enter::<Body>()($($arg),*) }
            }
            // SAFETY: the chosen form is available. The body asks for more only if this function is unsafe too.
            unsafe {
                match $crate::Form::chosen() {
                    $crate::Form::Sse => enter_sse($($arg),*),
                    _ => $crate::Form::PRIMARY.enter::<Body>()($($arg),*),
                }
            }
        }
    };
    ($(#[$meta:meta])* $vis:vis fn $name:ident<$form:ident>($($arg:ident: $ty:ty),* $(,)?) $(-> $ret:ty)? $body:block) => {
        $crate::dispatch!(@define [] $(#[$meta])* $vis $name $form ($($arg: $ty),*) $(-> $ret)? $body);
    };
    ($(#[$meta:meta])* $vis:vis unsafe fn $name:ident<$form:ident>($($arg:ident: $ty:ty),* $(,)?) $(-> $ret:ty)? $body:block) => {
        $crate::dispatch!(@define [unsafe] $(#[$meta])* $vis $name $form ($($arg: $ty),*) $(-> $ret)? $body);
    };
}

/// A pointer of type `$pointer` to a function whose body is compiled with the instructions of the form in scope.
///
/// The square brackets hold what stands before `fn`. The generic parameters repeat those of the surrounding item, the
/// form first. Evaluate it at compile time, so that only the one function that it picks is compiled.
///
/// The name of a macro may come before the brackets. The function is then defined through that.
#[macro_export]
macro_rules! routine {
    ($pointer:ty, [$($qualifier:tt)*] $($function:tt)*) => {
        $crate::routine!($pointer, $crate::as_written, [$($qualifier)*] $($function)*)
    };
    ($pointer:ty, $define:path, [$($qualifier:tt)*] fn<$form:ident $(, $name:ident: $bound:path)*>($($arg:ident: $ty:ty),*) $(-> $ret:ty)? $body:block) => {{
        $define! {
            #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"))]
            #[cfg_attr(not(target_arch = "x86_64"), inline(never))]
            $($qualifier)* fn primary<$form: $crate::Simd $(, $name: $bound)*>($($arg: $ty),*) $(-> $ret)? $body
        }
        $define! {
            #[cfg_attr(target_arch = "x86_64", target_feature(enable = "sse4.2"))]
            $($qualifier)* fn fallback<$form: $crate::Simd $(, $name: $bound)*>($($arg: $ty),*) $(-> $ret)? $body
        }
        if $form::IS_FALLBACK { fallback::<$form $(, $name)*> as $pointer } else { primary::<$form $(, $name)*> as $pointer }
    }};
}

/// Defines a function for [`routine!`], with no change.
#[doc(hidden)]
#[macro_export]
macro_rules! as_written {
    ($function:item) => {
        $function
    };
}

/// For tests: evaluates an expression of type `$ret` in every [available](Form::available) form, and gives a vector of
/// the results. The expression cannot use local variables.
#[macro_export]
macro_rules! in_every_form {
    ($form:ident $(-> $ret:ty)? => $body:expr) => {{
        struct Body;
        impl $crate::Entry for Body {
            type Pointer = unsafe fn() $(-> $ret)?;
            fn pointer<$form: $crate::Simd>() -> Self::Pointer {
                const { $crate::routine!(Self::Pointer, [] fn<$form>() $(-> $ret)? { $body }) }
            }
        }
        let forms = $crate::Form::available();
        assert!(!forms.is_empty());
        let mut results = Vec::new();
        for form in forms {
            // SAFETY: the form is available, and the body is safe code.
            results.push(unsafe { form.enter::<Body>()() });
        }
        results
    }};
}

/// Runs an `#[inline(always)]` closure as a function of its own that keeps the instruction set of its caller.
/// Rare paths stay out of hot code this way, and are compiled once.
#[inline(always)]
pub fn outline<S: Simd, R>(body: impl FnOnce() -> R) -> R {
    // The wrapper without target features is what keeps the callee from being inlined.
    #[inline(never)]
    fn call<S: Simd, R>(body: impl FnOnce() -> R) -> R {
        S::with_instructions(body)
    }
    call::<S, R>(body)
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
