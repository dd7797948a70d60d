//! Commands that take device addresses, and copies whose parameters are in memory. These are newer than ash and than the
//! validation layer, so their structures are spelled out here.

use std::ffi::{CStr, c_void};

use crate::harness::*;

/// A structure's tag and chain, and then its members.
#[repr(C)]
struct Tagged<T>(i32, *const c_void, T);

/// The tag that vk.xml gives to an extension's structure.
fn tagged<T>(extension: i32, offset: i32, members: T) -> Tagged<T> {
    Tagged(1_000_000_000 + (extension - 1) * 1000 + offset, std::ptr::null(), members)
}

const BY_ADDRESS: i32 = 319;
const INDIRECT_COPIES: i32 = 550;

/// An address, a size and perhaps a stride, and then flags and one more word.
#[repr(C)]
struct Range<const N: usize>([u64; N], u32, u32);

fn open(extension: &'static CStr) -> Result<Gpu> {
    direct_options().extension(extension).open()
}

/// # Safety
/// `F` is the type of a pointer to the command.
unsafe fn command<F>(gpu: &Gpu, name: &CStr) -> F {
    // SAFETY: the device is alive, and the caller vouches for the type.
    unsafe {
        std::mem::transmute_copy(&gpu.instance().get_device_proc_addr(gpu.device().handle(), name.as_ptr()).unwrap())
    }
}

/// Records a command that takes one structure.
///
/// # Safety
/// `info` is that structure, and valid.
unsafe fn record<'r, T>(gpu: &Gpu, cmd: &'r mut Recorder, name: &CStr, info: &T) -> &'r mut Recorder {
    // SAFETY: the caller vouches for the structure.
    cmd.raw(|_, cb| unsafe { command::<unsafe extern "system" fn(vk::CommandBuffer, &T)>(gpu, name)(cb, info) })
}

#[test]
fn indirect_copies_read_their_parameters_when_they_run() -> Result<()> {
    #[repr(C)]
    struct Info([u32; 3], [u64; 3]);
    let gpu = open(c"VK_KHR_copy_memory_indirect")?;
    let (from, to, parameters) = (gpu.buffer(&[1u32, 2, 3, 4])?, gpu.buffer(&[0u32; 5])?, gpu.zeroed_buffer(96)?);
    let copies = [[from.address() + 8, to.address(), 8, 0], [0; 4], [from.address(), to.address() + 16, 4, 0]];
    let info = tagged(INDIRECT_COPIES, 2, Info([1, 1, 3], [parameters.address(), 96, 32]));
    // SAFETY: the structure is `VkCopyMemoryIndirectInfoKHR`, and its ranges lie in buffers.
    gpu.run(|cmd| unsafe {
        record(&gpu, cmd.update(&parameters, 0, &copies).barrier(), c"vkCmdCopyMemoryIndirectKHR", &info)
    })?;
    assert_eq!(to.read::<u32>(), [3, 4, 0, 0, 1]);
    Ok(())
}

#[test]
fn an_indirect_copy_stays_in_its_recorded_layer_whatever_its_parameters_say() -> Result<()> {
    #[repr(C)]
    struct Info([u32; 2], [u64; 3], vk::Image, vk::ImageLayout, *const vk::ImageSubresourceLayers);
    let gpu = open(c"VK_KHR_copy_memory_indirect")?;
    let image = gpu.texture(ImageInfo::new(Format::R32_UINT, 3, 2).layers(3), &[0u32; 18])?;
    let (texels, parameters) = (gpu.buffer(&[1u32, 2, 3, 4, 5, 6, 7, 8])?, gpu.zeroed_buffer(56)?);
    parameters.write(0, &[texels.address()]);
    // Rows of four texels; a wild level and layer; a box from (1, 0) on that is too wide and too tall.
    parameters.write(8, &[4u32, 0, 1, 99, 99, 99, 1, 0, 7, 4, 1000, 1]);
    let layer = image.subresource(0).base_array_layer(1).layer_count(1);
    let info = Info([1, 1], [parameters.address(), 56, 56], image.handle(), vk::ImageLayout::GENERAL, &layer);
    // SAFETY: the structure is `VkCopyMemoryToImageIndirectInfoKHR`, and its ranges lie in buffers.
    gpu.run(|cmd| unsafe {
        record(&gpu, cmd, c"vkCmdCopyMemoryToImageIndirectKHR", &tagged(INDIRECT_COPIES, 3, info))
    })?;
    assert_eq!(image.read::<u32>()?, [[0; 6], [0, 1, 2, 0, 5, 6], [0; 6]].concat());
    Ok(())
}

#[test]
fn fills_copies_and_dispatches_take_addresses() -> Result<()> {
    #[repr(C)]
    struct Regions<T>(u32, *const T);
    let gpu = open(c"VK_KHR_device_address_commands")?;
    let words = gpu.buffer(&[0u32; 8])?;
    let (start, set) = (words.address(), gpu.descriptors(&[words.storage()])?);
    let source = "layout(binding = 0) buffer B { uint b[]; }; void main() { atomicAdd(b[7], 1); }";
    let pipeline = gpu.compute(&glsl(Stage::Compute, source)?, &[&set])?;
    let region = tagged(BY_ADDRESS, 0, [Range([start, 12], 0, 0), Range([start + 16, 12], 0, 0)]);
    // SAFETY: each type is that of its command or structure, and the ranges lie in the buffer.
    gpu.run(|cmd| unsafe {
        type Fill = unsafe extern "system" fn(vk::CommandBuffer, &[u64; 2], u32, u32);
        cmd.raw(|_, cb| command::<Fill>(&gpu, c"vkCmdFillMemoryKHR")(cb, &[start, 12], 0, 3)).barrier();
        record(&gpu, cmd, c"vkCmdCopyMemoryKHR", &tagged(BY_ADDRESS, 1, Regions(1, &region))).barrier();
        let grid = tagged(BY_ADDRESS, 11, Range([start + 16, 12], 0, 0));
        record(&gpu, cmd.bind(&pipeline).sets(&[&set]), c"vkCmdDispatchIndirect2KHR", &grid)
    })?;
    assert_eq!(words.read::<u32>(), [3, 3, 3, 0, 3, 3, 3, 27]);
    Ok(())
}

#[test]
fn a_draw_by_address_restarts_at_a_chosen_index_until_the_next_binding() -> Result<()> {
    #[repr(C)]
    struct Vertices(vk::Bool32, Range<3>);
    let gpu = direct_options()
        .extension(c"VK_KHR_device_address_commands")
        .extension(c"VK_EXT_primitive_restart_index")
        .open()?;
    let target = gpu.image(ImageInfo::new(Format::R32_UINT, 4, 2))?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::integers([0; 4])))?;
    let vertex = "layout(location = 0) in float x;
                  void main() { gl_Position = vec4(x / 2 - 0.75, gl_InstanceIndex - 0.5, 0, 1); gl_PointSize = 1; }";
    let fragment = "layout(location = 0) out uint c; void main() { c = 1; }";
    let pipeline = Graphics::new(&pass, &[&glsl(Stage::Vertex, vertex)?, &glsl(Stage::Fragment, fragment)?])
        .vertices(4, &[(Format::R32_SFLOAT, 0)])
        .topology(vk::PrimitiveTopology::POINT_LIST)
        .with(|it| it.input_assembly.primitive_restart_enable = vk::TRUE)
        .build()?;
    let (columns, indices) = (gpu.buffer(&[9f32, 0.0, 1.0, 2.0, 3.0])?, gpu.buffer(&[0u16, 2, 3, 0xffff])?);
    let draws = gpu.buffer(&[[3u32, 1, 0, 0, 0], [4, 1, 0, 0, 1]])?;
    let bind = tagged(BY_ADDRESS, 7, Range([indices.address(), 8], 0, vk::IndexType::UINT16.as_raw() as u32));
    let draw = |number: u64| tagged(BY_ADDRESS, 9, Range([draws.address() + 20 * number, 20, 20], 0, 1));
    let vertices = tagged(BY_ADDRESS, 8, Vertices(vk::FALSE, Range([columns.address() + 4, 16, 0], 0, 0)));
    // SAFETY: each type is that of its command or structure, and the ranges lie in buffers.
    gpu.run(|cmd| unsafe {
        type Bind = unsafe extern "system" fn(vk::CommandBuffer, u32, u32, &Tagged<Vertices>);
        type Restart = unsafe extern "system" fn(vk::CommandBuffer, u32);
        cmd.begin(&pass).bind(&pipeline);
        cmd.raw(|_, cb| command::<Bind>(&gpu, c"vkCmdBindVertexBuffers3KHR")(cb, 0, 1, &vertices));
        record(&gpu, cmd, c"vkCmdBindIndexBuffer3KHR", &bind);
        cmd.raw(|_, cb| command::<Restart>(&gpu, c"vkCmdSetPrimitiveRestartIndexEXT")(cb, 2));
        record(&gpu, cmd, c"vkCmdDrawIndexedIndirect2KHR", &draw(0));
        record(&gpu, cmd, c"vkCmdBindIndexBuffer3KHR", &bind);
        record(&gpu, cmd, c"vkCmdDrawIndexedIndirect2KHR", &draw(1)).end()
    })?;
    assert_eq!(target.read::<u32>()?, [1, 0, 0, 1, 1, 0, 1, 1]);
    Ok(())
}

#[test]
fn a_marker_is_written_when_the_queue_gets_to_it() -> Result<()> {
    let gpu = open(ash::amd::buffer_marker::NAME)?;
    let markers = ash::amd::buffer_marker::Device::new(gpu.instance(), gpu.device());
    let (word, reached, go) = (gpu.buffer(&[0u32; 2])?, gpu.event()?, gpu.event()?);
    // SAFETY: the buffer has a word there.
    let mark = |cb, marker| unsafe {
        markers.cmd_write_buffer_marker(cb, vk::PipelineStageFlags::TRANSFER, word.handle(), 4, marker)
    };
    let mut commands = gpu.record(|cmd| {
        cmd.raw(|_, cb| mark(cb, 1)).set_event(&reached);
        cmd.wait_event(&go, vk::PipelineStageFlags::HOST).raw(|_, cb| mark(cb, 2))
    })?;
    let pending = commands.submit(&[], &[])?;
    while !reached.is_set()? {
        std::thread::yield_now();
    }
    let halfway = word.read::<u32>();
    go.set(true)?;
    pending.wait()?;
    assert_eq!([halfway, word.read()], [[0, 1], [0, 2]]);
    Ok(())
}
