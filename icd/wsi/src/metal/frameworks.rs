//! Apple's frameworks, loaded on first use. A headless program never loads them, and so may still fork.

use std::ffi::{CStr, c_char, c_void};

use libloading::Library;
use once_cell::race::OnceBox;

use crate::Error;

/// An Objective-C object or class, or a Core Foundation reference.
pub type Id = *mut c_void;
/// The name of a method, as the runtime has registered it.
pub type Selector = *const c_void;

const PATHS: [&str; 4] = [
    "/usr/lib/libobjc.A.dylib",
    "/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation",
    "/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics",
    "/System/Library/Frameworks/QuartzCore.framework/QuartzCore",
];

/// Declares each symbol once, with the type that Apple's headers give it.
macro_rules! symbols {
    ($($field:ident = $symbol:ident: $kind:ty;)*) => {
        /// The functions and constants that presenting needs.
        pub struct Frameworks {
            $(pub $field: $kind,)*
            _libraries: Vec<Library>,
        }

        fn load() -> Option<Frameworks> {
            // SAFETY: the system's libraries ask nothing of us when they are loaded, and the types are those of their
            // headers. The libraries stay with the symbols.
            unsafe {
                let libraries = PATHS.into_iter().map(|path| Library::new(path).ok()).collect::<Option<Vec<_>>>()?;
                $(let $field = *libraries.iter().find_map(|it| it.get::<$kind>(stringify!($symbol)).ok())?;)*
                Some(Frameworks { $($field,)* _libraries: libraries })
            }
        }
    };
}

symbols! {
    class_named = objc_getClass: unsafe extern "C" fn(*const c_char) -> Id;
    class_of = object_getClass: unsafe extern "C" fn(Id) -> Id;
    selector_named = sel_registerName: unsafe extern "C" fn(*const c_char) -> Selector;
    implementation = class_getMethodImplementation: unsafe extern "C" fn(Id, Selector) -> *const c_void;
    push_pool = objc_autoreleasePoolPush: unsafe extern "C" fn() -> *mut c_void;
    pop_pool = objc_autoreleasePoolPop: unsafe extern "C" fn(*mut c_void);
    retain = CFRetain: unsafe extern "C" fn(Id) -> Id;
    release = CFRelease: unsafe extern "C" fn(Id);
    new_data = CFDataCreate: unsafe extern "C" fn(allocator: Id, *const u8, isize) -> Id;
    new_provider = CGDataProviderCreateWithCFData: unsafe extern "C" fn(Id) -> Id;
    new_color_space = CGColorSpaceCreateWithName: unsafe extern "C" fn(Id) -> Id;
    srgb_name = kCGColorSpaceSRGB: &'static usize;
    new_image = CGImageCreate: unsafe extern "C" fn(
        width: usize, height: usize, channel_bits: usize, pixel_bits: usize, row_pitch: usize, color_space: Id,
        layout: u32, provider: Id, decode: *const f64, interpolates: bool, intent: i32,
    ) -> Id;
}

/// Calls a method: `send!(frameworks, receiver, c"name:", argument => Type; Result)`. It needs an `unsafe` block, in which
/// the receiver is alive and the types are the method's.
///
/// It calls the implementation itself, as a C function. Which form of `objc_msgSend` is right depends on the CPU.
macro_rules! send {
    ($frameworks:expr, $receiver:expr, $name:expr $(, $argument:expr => $kind:ty)* $(; $result:ty)?) => {{
        let (frameworks, receiver): (&Frameworks, Id) = ($frameworks, $receiver);
        let selector = (frameworks.selector_named)($name.as_ptr());
        let method = (frameworks.implementation)((frameworks.class_of)(receiver), selector);
        type Method = unsafe extern "C" fn(Id, Selector $(, $kind)*) $(-> $result)?;
        std::mem::transmute::<*const std::ffi::c_void, Method>(method)(receiver, selector $(, $argument)*)
    }};
}
pub(super) use send;

impl Frameworks {
    pub fn get() -> Result<&'static Self, Error> {
        static LOADED: OnceBox<Option<Frameworks>> = OnceBox::new();
        let loaded = LOADED.get_or_init(|| Box::new(swrast_platform::without_fork(load)));
        loaded.as_ref().ok_or_else(|| Error::lost("Metal surfaces need the QuartzCore framework, which is missing"))
    }

    /// One of QuartzCore's classes.
    pub fn class(&self, name: &CStr) -> Id {
        // SAFETY: the name ends with a zero.
        let class = unsafe { (self.class_named)(name.as_ptr()) };
        assert!(!class.is_null(), "QuartzCore has the class {name:?}");
        class
    }

    /// Runs `body` in a Core Animation transaction without animations, which any thread may have.
    pub fn transaction<T>(&self, body: impl FnOnce() -> T) -> T {
        let class = self.class(c"CATransaction");
        // SAFETY: these are the class's methods. A `BOOL` is one byte, and the pool is popped by the thread that pushed it.
        unsafe {
            // Driver threads have no autorelease pool of their own.
            let pool = (self.push_pool)();
            send!(self, class, c"begin");
            send!(self, class, c"setDisableActions:", true => bool);
            let result = body();
            send!(self, class, c"commit");
            (self.pop_pool)(pool);
            result
        }
    }

    /// Takes over the reference that a `Create` function or `new` gave, which is null if memory has run out.
    ///
    /// # Safety
    /// The caller owns the reference, and the object is safe to use and to release on any thread.
    pub unsafe fn own(&'static self, object: Id) -> Result<Owned, Error> {
        if object.is_null() {
            return Err(Error::OutOfMemory(std::io::ErrorKind::OutOfMemory.into()));
        }
        Ok(Owned { object, frameworks: self })
    }
}

/// One reference to an object.
pub struct Owned {
    object: Id,
    frameworks: &'static Frameworks,
}

// SAFETY: `Frameworks::own` takes only objects that any thread may use.
unsafe impl Send for Owned {}
// SAFETY: as for `Send`.
unsafe impl Sync for Owned {}

impl Owned {
    pub fn id(&self) -> Id {
        self.object
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this gives up the one reference that it holds.
        unsafe { (self.frameworks.release)(self.object) };
    }
}
