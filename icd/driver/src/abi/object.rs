//! Handles, and the reference-counted objects that they point to.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};

use rustc_hash::FxHashMap;
use swrast_platform::Mutex;

use super::vk::Handle;

/// What the loader expects to find at the start of a dispatchable object, before it writes its table there.
const LOADER_MAGIC: usize = 0x01CD_C0DE;

/// The objects that were made since the host last had room for more, less those that were freed.
///
/// Relaxed: it is an estimate, and publishes nothing.
pub(crate) static NEW_OBJECTS: AtomicIsize = AtomicIsize::new(0);

/// What every handle points to, whatever its type.
#[repr(C)]
pub(crate) struct Header {
    /// The loader writes it. It is atomic only to be mutable behind shared references, and the driver never reads it.
    loader_data: AtomicUsize,
    annotations: Mutex<Option<Box<Annotations>>>,
}

/// What the application has attached to an object.
#[derive(Default)]
pub(crate) struct Annotations {
    pub name: Option<String>,
    /// The value for each private data slot's serial number.
    pub private_data: FxHashMap<u64, u64>,
}

impl Header {
    /// The header behind a handle of any type.
    ///
    /// # Safety
    /// The handle was made by this driver and is alive for `'a`.
    pub unsafe fn from_raw<'a>(handle: u64) -> &'a Self {
        // SAFETY: a handle points to an `Allocation`, which starts with its header.
        unsafe { &*(handle as *const Self) }
    }

    /// The value of a private data slot. Reading one allocates nothing.
    pub fn private_data(&self, serial: u64) -> Option<u64> {
        self.annotations.lock().as_ref()?.private_data.get(&serial).copied()
    }

    /// Changes the object's annotations.
    pub fn annotate<R>(&self, access: impl FnOnce(&mut Annotations) -> R) -> R {
        access(self.annotations.lock().get_or_insert_default())
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        NEW_OBJECTS.fetch_sub(1, Ordering::Relaxed);
    }
}

#[repr(C)]
struct Allocation<T> {
    header: Header,
    object: T,
}

/// A counted reference to an object. It keeps the object alive after its handle is destroyed.
pub(crate) struct Shared<T>(Arc<Allocation<T>>);

impl<T: Object> Shared<T> {
    /// Allocates an object that the application does not own yet.
    pub fn new(object: T) -> Self {
        NEW_OBJECTS.fetch_add(1, Ordering::Relaxed);
        let header = Header { loader_data: AtomicUsize::new(LOADER_MAGIC), annotations: Mutex::new(None) };
        Self(Arc::new(Allocation { header, object }))
    }

    /// The object's handle, which owns nothing: for objects that the application never destroys itself.
    pub fn handle(&self) -> T::Handle {
        T::Handle::from_raw(Arc::as_ptr(&self.0) as u64)
    }

    /// Gives this reference to the application, until [`Object::destroy`].
    pub fn into_handle(self) -> T::Handle {
        T::Handle::from_raw(Arc::into_raw(self.0) as u64)
    }

    /// The name that the application gave to the object.
    pub fn debug_name(&self) -> Option<String> {
        self.0.header.annotations.lock().as_ref()?.name.clone()
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.object
    }
}

/// The application's reference to an object that it is destroying; `None` for a null handle.
pub(crate) struct Destroyed<T>(pub Option<Shared<T>>);

fn allocation<T: Object>(handle: T::Handle) -> *mut Allocation<T> {
    handle.as_raw() as *mut Allocation<T>
}

/// A type that has handles. Implement it with [`object!`].
pub(crate) trait Object: Sized {
    type Handle: Handle + Copy;

    /// Allocates the object and gives it to the application.
    fn into_handle(self) -> Self::Handle {
        Shared::new(self).into_handle()
    }

    /// # Safety
    /// The handle is null, or alive for `'a`.
    unsafe fn optional<'a>(handle: Self::Handle) -> Option<&'a Self> {
        // SAFETY: a live handle points to its allocation.
        unsafe { allocation::<Self>(handle).as_ref() }.map(|allocation| &allocation.object)
    }

    /// # Safety
    /// The handle is alive for `'a`.
    unsafe fn get<'a>(handle: Self::Handle) -> &'a Self {
        // SAFETY: the handle is alive for `'a`, and a null one panics before any use.
        unsafe { Self::optional(handle) }.expect("a required handle is null")
    }

    /// # Safety
    /// The handle is alive, and nothing else uses the object, for `'a`.
    unsafe fn get_mut<'a>(handle: Self::Handle) -> &'a mut Self {
        assert!(!handle.is_null(), "a required handle is null");
        // SAFETY: a live handle points to its allocation, and the caller has the object to itself.
        unsafe { &mut (*allocation::<Self>(handle)).object }
    }

    /// # Safety
    /// The handle is null or alive.
    unsafe fn share_optional(handle: Self::Handle) -> Option<Shared<Self>> {
        let pointer = allocation::<Self>(handle).cast_const();
        // SAFETY: a live handle is the data pointer of an `Arc` that has at least one owner.
        (!pointer.is_null()).then(|| unsafe {
            Arc::increment_strong_count(pointer);
            Shared(Arc::from_raw(pointer))
        })
    }

    /// # Safety
    /// The handle is alive.
    unsafe fn share(handle: Self::Handle) -> Shared<Self> {
        // SAFETY: the handle is alive, so its allocation has an owner while this one is added.
        unsafe { Self::share_optional(handle) }.expect("a required handle is null")
    }

    /// Takes back the application's reference.
    ///
    /// # Safety
    /// The handle is null, or came from `into_handle` and is not used again.
    unsafe fn destroy(handle: Self::Handle) -> Destroyed<Self> {
        let pointer = allocation::<Self>(handle).cast_const();
        // SAFETY: `into_handle` leaked this reference.
        Destroyed((!pointer.is_null()).then(|| Shared(unsafe { Arc::from_raw(pointer) })))
    }
}

/// Makes `$object` the type behind `$handle`, dispatchable or not, and lets entry points take it as an argument.
macro_rules! object {
    ($object:ty, $handle:ty) => {
        impl $crate::abi::Object for $object {
            type Handle = $handle;
        }
        $crate::abi::object!(@argument $object, $handle, &$object, get);
        $crate::abi::object!(@argument $object, $handle, &mut $object, get_mut);
        $crate::abi::object!(@argument $object, $handle, Option<&$object>, optional);
        $crate::abi::object!(@argument $object, $handle, $crate::abi::Shared<$object>, share);
        $crate::abi::object!(@argument $object, $handle, Option<$crate::abi::Shared<$object>>, share_optional);
        $crate::abi::object!(@argument $object, $handle, $crate::abi::Destroyed<$object>, destroy);
    };
    (@argument $object:ty, $handle:ty, $argument:ty, $convert:ident) => {
        impl $crate::abi::FromAbi<$handle> for $argument {
            unsafe fn from_abi(handle: $handle) -> Self {
                // SAFETY: valid usage makes the handle alive, and external synchronisation makes `&mut` unique.
                unsafe { <$object as $crate::abi::Object>::$convert(handle) }
            }
        }
    };
}
pub(crate) use object;
