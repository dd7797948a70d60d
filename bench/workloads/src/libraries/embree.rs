//! As much of Embree 3 as a scene of instanced triangles needs.

use std::ffi::{c_char, c_void};

use anyhow::Result;

const TRIANGLES: u32 = 0;
const INSTANCE: u32 = 121;
const INDEX_BUFFER: u32 = 0;
const VERTEX_BUFFER: u32 = 1;
const UINT3: u32 = 0x5003;
const FLOAT3: u32 = 0x9003;
const FLOAT3X4_BY_ROWS: u32 = 0x9134;
const NO_ID: u32 = u32::MAX;

/// A device, a scene or a geometry.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Handle(usize);

/// `RTCIntersectContext`.
#[repr(C)]
struct Context {
    flags: u32,
    filter: usize,
    instance: u32,
}

/// `RTCRayHit`.
#[repr(C, align(16))]
#[derive(Default)]
struct RayHit {
    origin: [f32; 3],
    near: f32,
    direction: [f32; 3],
    time: f32,
    far: f32,
    mask_id_and_flags: [u32; 3],
    normal_and_weights: [f32; 5],
    primitive: u32,
    geometry: u32,
    instance: u32,
}

macro_rules! functions {
    ($($field:ident = $symbol:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Functions {
            fn load() -> Result<Self> {
                let library = super::load("libembree3.so.3")?;
                // SAFETY: each has the type that Embree's header gives it.
                unsafe { Ok(Self { $($field: *library.get(stringify!($symbol))?,)* }) }
            }
        }
    };
}

functions! {
    new_device = rtcNewDevice(*const c_char) -> Handle;
    new_scene = rtcNewScene(Handle) -> Handle;
    commit_scene = rtcCommitScene(Handle);
    release_scene = rtcReleaseScene(Handle);
    new_geometry = rtcNewGeometry(Handle, u32) -> Handle;
    share_buffer = rtcSetSharedGeometryBuffer(Handle, u32, u32, u32, *const c_void, usize, usize, usize);
    set_scene = rtcSetGeometryInstancedScene(Handle, Handle);
    set_transform = rtcSetGeometryTransform(Handle, u32, u32, *const c_void);
    commit_geometry = rtcCommitGeometry(Handle);
    attach = rtcAttachGeometry(Handle, Handle) -> u32;
    release_geometry = rtcReleaseGeometry(Handle);
    intersect = rtcIntersect1(Handle, *mut Context, *mut RayHit);
    occluded = rtcOccluded1(Handle, *mut Context, *mut RayHit);
}

/// A device with the default settings. It lasts as long as the process.
pub(crate) struct Embree {
    functions: Functions,
    device: Handle,
}

/// A scene that has been built.
pub(crate) struct Scene {
    functions: &'static Functions,
    handle: Handle,
}

impl Embree {
    pub fn load() -> Result<&'static Self> {
        let functions = Functions::load()?;
        // SAFETY: the settings may be null.
        let device = unsafe { (functions.new_device)(std::ptr::null()) };
        Ok(Box::leak(Box::new(Self { functions, device })))
    }

    /// # Safety
    /// The geometries are new, and are set up.
    unsafe fn scene(&'static self, geometries: impl Iterator<Item = Handle>) -> Scene {
        let functions = &self.functions;
        // SAFETY: the device is alive, and the scene takes the geometries over.
        unsafe {
            let handle = (functions.new_scene)(self.device);
            for geometry in geometries {
                (functions.commit_geometry)(geometry);
                (functions.attach)(handle, geometry);
                (functions.release_geometry)(geometry);
            }
            (functions.commit_scene)(handle);
            Scene { functions, handle }
        }
    }

    /// Each point starts with its position.
    pub fn mesh(&'static self, points: &'static [[[f32; 4]; 2]], indices: &'static [u32]) -> Scene {
        let Functions { new_geometry, share_buffer, .. } = self.functions;
        // SAFETY: the buffers have the sizes given and are never freed. Embree drops a triangle with a wild index.
        unsafe {
            let geometry = new_geometry(self.device, TRIANGLES);
            share_buffer(geometry, VERTEX_BUFFER, 0, FLOAT3, points.as_ptr().cast(), 0, 32, points.len());
            share_buffer(geometry, INDEX_BUFFER, 0, UINT3, indices.as_ptr().cast(), 0, 12, indices.len() / 3);
            self.scene([geometry].into_iter())
        }
    }

    pub fn instances(&'static self, instances: &[(&Scene, [[f32; 4]; 3])]) -> Scene {
        let Functions { new_geometry, set_scene, set_transform, .. } = self.functions;
        // SAFETY: the scenes are alive and each geometry takes a reference to its own. The transforms are copied.
        unsafe {
            self.scene(instances.iter().map(|(scene, transform)| {
                let geometry = new_geometry(self.device, INSTANCE);
                set_scene(geometry, scene.handle);
                set_transform(geometry, 0, FLOAT3X4_BY_ROWS, transform.as_ptr().cast());
                geometry
            }))
        }
    }
}

impl Scene {
    /// The distance and the instance of the closest hit.
    pub fn closest(&self, origin: [f32; 3], direction: [f32; 3], far: f32) -> Option<(f32, u32)> {
        let ray = self.trace(self.functions.intersect, origin, direction, far);
        (ray.geometry != NO_ID).then_some((ray.far, ray.instance))
    }

    pub fn is_blocked(&self, origin: [f32; 3], direction: [f32; 3], far: f32) -> bool {
        self.trace(self.functions.occluded, origin, direction, far).far < 0.0
    }

    fn trace(
        &self,
        function: unsafe extern "C" fn(Handle, *mut Context, *mut RayHit),
        origin: [f32; 3],
        direction: [f32; 3],
        far: f32,
    ) -> RayHit {
        let mut ray =
            RayHit { origin, direction, far, mask_id_and_flags: [!0, 0, 0], geometry: NO_ID, ..RayHit::default() };
        // SAFETY: the scene is built, and both structures are as the header has them.
        unsafe { function(self.handle, &mut Context { flags: 0, filter: 0, instance: NO_ID }, &mut ray) };
        ray
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        // SAFETY: this gives up the only reference that it has.
        unsafe { (self.functions.release_scene)(self.handle) }
    }
}
