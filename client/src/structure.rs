//! Acceleration structures, for a device that was opened with [`Options::ray_queries`].

use std::sync::Arc;

use anyhow::Result;
use ash::khr;
use ash::vk::{self, BufferUsageFlags as Usage};
use bytemuck::{NoUninit, Pod, Zeroable};

use crate::object::Keep;
use crate::{Buffer, Descriptor, Gpu, Options, Recorder};

/// The largest `minAccelerationStructureScratchOffsetAlignment` that a device may have.
const SCRATCH_ALIGNMENT: u64 = 256;

impl Options {
    /// Enables acceleration structures and ray queries.
    pub fn ray_queries(self) -> Self {
        self.extension(khr::deferred_host_operations::NAME)
            .extension(khr::acceleration_structure::NAME)
            .extension(khr::ray_query::NAME)
            .features::<vk::PhysicalDeviceAccelerationStructureFeaturesKHR>()
            .features::<vk::PhysicalDeviceRayQueryFeaturesKHR>()
    }
}

/// A `VkAccelerationStructureInstanceKHR`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Instance {
    /// Three rows.
    pub transform: [[f32; 4]; 3],
    /// The custom index, with the mask in the top byte.
    pub index_and_mask: u32,
    /// The offset in the shader binding table, with the flags in the top byte.
    pub offset_and_flags: u32,
    /// The address of a bottom level.
    pub reference: u64,
}

/// One geometry of a build, with the buffers that it reads. They come from [`Gpu::build_input`].
#[derive(Clone)]
pub struct Geometry {
    /// What the build is given.
    pub info: vk::AccelerationStructureGeometryKHR<'static>,
    /// The part that is built.
    pub range: vk::AccelerationStructureBuildRangeInfoKHR,
    inputs: Vec<Keep>,
}

fn input(buffer: &Buffer) -> vk::DeviceOrHostAddressConstKHR {
    vk::DeviceOrHostAddressConstKHR { device_address: buffer.address() }
}

impl Geometry {
    fn new(
        geometry_type: vk::GeometryTypeKHR,
        geometry: vk::AccelerationStructureGeometryDataKHR<'static>,
        count: usize,
        inputs: &[&Buffer],
    ) -> Self {
        let info = vk::AccelerationStructureGeometryKHR::default().geometry_type(geometry_type).geometry(geometry);
        Self {
            info: info.flags(vk::GeometryFlagsKHR::OPAQUE),
            range: vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count as u32),
            inputs: inputs.iter().map(|buffer| buffer.object.keep()).collect(),
        }
    }

    /// Opaque triangles, from all of `vertices` or all of the 32-bit `indices`.
    pub fn triangles(vertices: &Buffer, format: vk::Format, stride: usize, indices: Option<&Buffer>) -> Self {
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(format)
            .vertex_data(input(vertices))
            .vertex_stride(stride as u64)
            .max_vertex((vertices.size() / stride - 1) as u32)
            .index_type(if indices.is_some() { vk::IndexType::UINT32 } else { vk::IndexType::NONE_KHR })
            .index_data(indices.map(input).unwrap_or_default());
        let corners = indices.map_or(vertices.size() / stride, |indices| indices.size() / size_of::<u32>());
        let data = vk::AccelerationStructureGeometryDataKHR { triangles };
        Self::new(vk::GeometryTypeKHR::TRIANGLES, data, corners / 3, &[vertices, indices.unwrap_or(vertices)])
    }

    /// Opaque boxes, each of six floats.
    pub fn boxes(boxes: &Buffer) -> Self {
        let stride = size_of::<vk::AabbPositionsKHR>();
        let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default().data(input(boxes)).stride(stride as u64);
        let data = vk::AccelerationStructureGeometryDataKHR { aabbs };
        Self::new(vk::GeometryTypeKHR::AABBS, data, boxes.size() / stride, &[boxes])
    }

    /// An array of [`Instance`]s, whose bottom levels the caller keeps alive.
    pub fn instances(array: &Buffer) -> Self {
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(input(array));
        let data = vk::AccelerationStructureGeometryDataKHR { instances };
        Self::new(vk::GeometryTypeKHR::INSTANCES, data, array.size() / size_of::<Instance>(), &[array])
    }

    /// The same, with hits that the shader has to confirm.
    pub fn translucent(mut self) -> Self {
        self.info.flags = vk::GeometryFlagsKHR::empty();
        self
    }
}

struct Owner {
    handle: vk::AccelerationStructureKHR,
    functions: khr::acceleration_structure::Device,
    _parents: Vec<Keep>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: commands and descriptor sets hold references to this owner, so none is left.
        unsafe { self.functions.destroy_acceleration_structure(self.handle, None) }
    }
}

/// An acceleration structure, with all that it takes to build it again.
pub struct Structure {
    owner: Arc<Owner>,
    /// The memory that it lies in.
    pub storage: Buffer,
    scratch: Buffer,
    geometries: Vec<Geometry>,
    flags: vk::BuildAccelerationStructureFlagsKHR,
}

fn build_info<'a>(
    geometries: &'a [vk::AccelerationStructureGeometryKHR<'a>],
    flags: vk::BuildAccelerationStructureFlagsKHR,
) -> vk::AccelerationStructureBuildGeometryInfoKHR<'a> {
    let is_top = geometries.iter().any(|geometry| geometry.geometry_type == vk::GeometryTypeKHR::INSTANCES);
    let level = if is_top {
        vk::AccelerationStructureTypeKHR::TOP_LEVEL
    } else {
        vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL
    };
    vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).flags(flags).geometries(geometries)
}

impl Gpu {
    /// The commands of `VK_KHR_acceleration_structure`.
    pub fn structure_functions(&self) -> khr::acceleration_structure::Device {
        khr::acceleration_structure::Device::new(self.instance(), self.device())
    }

    /// A buffer with `data` that builds can read.
    pub fn build_input<T: NoUninit>(&self, data: &[T]) -> Result<Buffer> {
        let buffer = self.buffer_with(size_of_val(data), Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR)?;
        buffer.write(0, data);
        Ok(buffer)
    }

    /// A structure that has room for these geometries, and is not built yet.
    pub fn unbuilt_structure(
        &self,
        geometries: &[Geometry],
        flags: vk::BuildAccelerationStructureFlagsKHR,
    ) -> Result<Structure> {
        let (infos, counts): (Vec<_>, Vec<_>) = geometries.iter().map(|it| (it.info, it.range.primitive_count)).unzip();
        let (functions, info, mut sizes) = (self.structure_functions(), build_info(&infos, flags), Default::default());
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: there is a count for each geometry.
        unsafe { functions.get_acceleration_structure_build_sizes(on_device, &info, &counts, &mut sizes) };
        let size = sizes.acceleration_structure_size;
        let storage = self.buffer_with(size as usize, Usage::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
        let scratch_size = sizes.build_scratch_size.max(sizes.update_scratch_size) + SCRATCH_ALIGNMENT;
        let scratch = self.zeroed_buffer(scratch_size as usize)?;
        let create_info =
            vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.handle()).size(size).ty(info.ty);
        // SAFETY: the buffer has that size, and the owner keeps it alive.
        let handle = unsafe { functions.create_acceleration_structure(&create_info, None) }?;
        let inputs = geometries.iter().flat_map(|geometry| geometry.inputs.iter().cloned());
        let _parents = inputs.chain([storage.object.keep(), scratch.object.keep()]).collect();
        let owner = Arc::new(Owner { handle, functions, _parents });
        Ok(Structure { owner, storage, scratch, geometries: geometries.to_vec(), flags })
    }

    /// A structure that has been built for fast tracing.
    pub fn structure(&self, geometries: &[Geometry]) -> Result<Structure> {
        let structure =
            self.unbuilt_structure(geometries, vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_TRACE)?;
        self.run(|cmd| cmd.build(&structure))?;
        Ok(structure)
    }

    /// A top level that has been built from these instances, whose bottom levels the caller keeps alive.
    pub fn top_level(&self, instances: &[Instance]) -> Result<Structure> {
        self.structure(&[Geometry::instances(&self.build_input(instances)?)])
    }
}

impl Structure {
    /// The raw handle.
    pub fn handle(&self) -> vk::AccelerationStructureKHR {
        self.owner.handle
    }

    /// The device address.
    pub fn address(&self) -> u64 {
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(self.handle());
        // SAFETY: the structure is alive, and its buffer is bound.
        unsafe { self.owner.functions.get_acceleration_structure_device_address(&info) }
    }

    /// An instance of this bottom level, moved by `offset`, that every ray sees.
    pub fn instance(&self, offset: [f32; 3]) -> Instance {
        let [x, y, z] = offset;
        let transform = [[1.0, 0.0, 0.0, x], [0.0, 1.0, 0.0, y], [0.0, 0.0, 1.0, z]];
        Instance { transform, index_and_mask: 0xff << 24, offset_and_flags: 0, reference: self.address() }
    }

    /// This top level as a descriptor.
    pub fn descriptor(&self) -> Descriptor {
        Descriptor::structure(self.handle(), self.owner.clone())
    }
}

impl Recorder {
    /// Builds a structure from what its buffers hold.
    pub fn build(&mut self, structure: &Structure) -> &mut Self {
        self.build_from(None, structure)
    }

    /// Makes `target` an update of `original`, which may be the same.
    pub fn refit(&mut self, original: &Structure, target: &Structure) -> &mut Self {
        self.keep_any(original.owner.clone()).build_from(Some(original), target)
    }

    fn build_from(&mut self, original: Option<&Structure>, target: &Structure) -> &mut Self {
        use vk::BuildAccelerationStructureModeKHR as Mode;
        let (infos, ranges): (Vec<_>, Vec<_>) = target.geometries.iter().map(|it| (it.info, it.range)).unzip();
        let device_address = target.scratch.address().next_multiple_of(SCRATCH_ALIGNMENT);
        let info = build_info(&infos, target.flags)
            .mode(if original.is_some() { Mode::UPDATE } else { Mode::BUILD })
            .src_acceleration_structure(original.map(Structure::handle).unwrap_or_default())
            .dst_acceleration_structure(target.handle())
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address });
        // SAFETY: the command buffer is being recorded, and keeps the structure alive with all its buffers.
        self.keep_any(target.owner.clone()).raw(|_, commands| unsafe {
            target.owner.functions.cmd_build_acceleration_structures(commands, &[info], &[&ranges]);
        })
    }
}
