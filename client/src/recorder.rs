//! Records commands, in chains of calls.

use std::ops::Range;

use ash::vk;
use bytemuck::NoUninit;

use crate::object::Keep;
use crate::{Buffer, DescriptorSet, Destroy, Gpu, Image, Object, Pass, Pipeline, QueryPool};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const ALL_COMMANDS: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;

/// Records `vkCmd<name>` and keeps the listed objects alive.
macro_rules! record {
    ($recorder:ident, [$($object:expr),*], $name:ident($($argument:expr),*)) => {{
        $($recorder.objects.push($object.keep());)*
        // SAFETY: the command buffer is being recorded, and keeps alive the objects that the command names.
        unsafe { $recorder.gpu.device().$name($recorder.handle, $($argument),*) };
        $recorder
    }};
}

/// A command buffer in the recording state. Commands are ordered only by [`Recorder::barrier`].
pub struct Recorder {
    gpu: Gpu,
    handle: vk::CommandBuffer,
    objects: Vec<Keep>,
    layout: vk::PipelineLayout,
    bind_point: vk::PipelineBindPoint,
    dynamic_rendering: bool,
}

impl Recorder {
    pub(crate) fn new(gpu: &Gpu, handle: vk::CommandBuffer) -> Self {
        Self {
            gpu: gpu.clone(),
            handle,
            objects: Vec::new(),
            layout: vk::PipelineLayout::null(),
            bind_point: vk::PipelineBindPoint::GRAPHICS,
            dynamic_rendering: false,
        }
    }

    pub(crate) fn into_objects(self) -> Vec<Keep> {
        self.objects
    }

    /// The device whose commands it records.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Lets `record` make raw calls.
    pub fn raw(&mut self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> &mut Self {
        record(self.gpu.device(), self.handle);
        self
    }

    /// Keeps alive an object that raw calls use.
    pub fn keep<H: Destroy>(&mut self, object: &Object<H>) -> &mut Self {
        self.keep_any(object.keep())
    }

    pub(crate) fn keep_any(&mut self, object: Keep) -> &mut Self {
        self.objects.push(object);
        self
    }

    /// Records something for each of `items`.
    pub fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut record: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        items.into_iter().fold(self, &mut record)
    }

    /// Orders all earlier commands before all later ones and the host, outside a pass.
    pub fn barrier(&mut self) -> &mut Self {
        let later = ALL_COMMANDS | vk::PipelineStageFlags::HOST;
        record!(self, [], cmd_pipeline_barrier(ALL_COMMANDS, later, Default::default(), &[all_memory()], &[], &[]))
    }

    /// Changes the layout of a whole image.
    pub fn transition(&mut self, image: &Image, old: vk::ImageLayout, new: vk::ImageLayout) -> &mut Self {
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(all_memory().src_access_mask)
            .dst_access_mask(all_memory().dst_access_mask)
            .old_layout(old)
            .new_layout(new)
            .image(image.handle())
            .subresource_range(image.range());
        record!(
            self,
            [image.object],
            cmd_pipeline_barrier(ALL_COMMANDS, ALL_COMMANDS, Default::default(), &[], &[], &[barrier])
        )
    }

    /// Sets an event once earlier commands are done.
    pub fn set_event(&mut self, event: &Object<vk::Event>) -> &mut Self {
        record!(self, [event], cmd_set_event(event.handle(), ALL_COMMANDS))
    }

    /// Holds later commands until `stages` have set an event.
    pub fn wait_event(&mut self, event: &Object<vk::Event>, stages: vk::PipelineStageFlags) -> &mut Self {
        record!(self, [event], cmd_wait_events(&[event.handle()], stages, ALL_COMMANDS, &[all_memory()], &[], &[]))
    }

    /// Runs a secondary command buffer from `pool`, which uses `objects`.
    pub(crate) fn execute_handle(
        &mut self,
        secondary: vk::CommandBuffer,
        pool: &Object<vk::CommandPool>,
        objects: &[Keep],
    ) -> &mut Self {
        self.objects.extend_from_slice(objects);
        record!(self, [pool], cmd_execute_commands(&[secondary]))
    }
}

fn all_memory() -> vk::MemoryBarrier<'static> {
    vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
}

/// Passes.
impl Recorder {
    /// Begins a pass, with the first viewport and scissor over its render area.
    pub fn begin(&mut self, pass: &Pass) -> &mut Self {
        self.begin_with(pass, vk::SubpassContents::INLINE)
    }

    /// Begins a pass whose first subpass has these `contents`.
    pub fn begin_with(&mut self, pass: &Pass, contents: vk::SubpassContents) -> &mut Self {
        self.cover(pass.area);
        self.objects.extend(pass.info.attachments.iter().map(|attachment| attachment.view.object.keep()));
        self.dynamic_rendering = pass.objects.is_none();
        let Some((render_pass, framebuffer)) = &pass.objects else { return self.begin_rendering(pass) };
        let clear_values: Vec<_> = pass.info.attachments.iter().map(|attachment| attachment.clear_value()).collect();
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(render_pass.handle())
            .framebuffer(framebuffer.handle())
            .render_area(pass.area)
            .clear_values(&clear_values);
        record!(self, [render_pass, framebuffer], cmd_begin_render_pass(&info, contents))
    }

    fn begin_rendering(&mut self, pass: &Pass) -> &mut Self {
        let subpass = &pass.info.subpasses()[0];
        let mut colors: Vec<_> =
            subpass.colors.iter().map(|&index| pass.info.attachment(index).rendering_info()).collect();
        for (color, &resolve) in colors.iter_mut().zip(&subpass.resolves) {
            color.resolve_mode = vk::ResolveModeFlags::AVERAGE;
            color.resolve_image_view = pass.info.attachment(resolve).view.handle();
            color.resolve_image_layout = GENERAL;
        }
        let [depth, stencil] = [vk::ImageAspectFlags::DEPTH, vk::ImageAspectFlags::STENCIL].map(|aspect| {
            pass.info.depth_aspect(aspect).map(|attachment| attachment.rendering_info()).unwrap_or_default()
        });
        let info = vk::RenderingInfo::default()
            .render_area(pass.area)
            .layer_count(pass.layers)
            .view_mask(pass.info.view_mask)
            .color_attachments(&colors)
            .depth_attachment(&depth)
            .stencil_attachment(&stencil);
        record!(self, [], cmd_begin_rendering(&info))
    }

    /// Moves to the next subpass.
    pub fn next_subpass(&mut self) -> &mut Self {
        record!(self, [], cmd_next_subpass(vk::SubpassContents::INLINE))
    }

    /// Ends the pass.
    pub fn end(&mut self) -> &mut Self {
        if self.dynamic_rendering {
            record!(self, [], cmd_end_rendering())
        } else {
            record!(self, [], cmd_end_render_pass())
        }
    }

    /// Clears parts of attachments.
    pub fn clear_attachments(&mut self, attachments: &[vk::ClearAttachment], rects: &[vk::ClearRect]) -> &mut Self {
        record!(self, [], cmd_clear_attachments(attachments, rects))
    }
}

/// State.
impl Recorder {
    /// Binds a pipeline, whose layout then serves [`Recorder::sets`] and [`Recorder::push`].
    pub fn bind(&mut self, pipeline: &Pipeline) -> &mut Self {
        (self.layout, self.bind_point) = (pipeline.layout(), pipeline.bind_point);
        record!(self, [pipeline.object], cmd_bind_pipeline(pipeline.bind_point, pipeline.handle()))
    }

    /// Binds descriptor sets from set 0 on.
    pub fn sets(&mut self, sets: &[&DescriptorSet]) -> &mut Self {
        self.each((0..).zip(sets), |cmd, (index, set)| cmd.set(index, set, &[]))
    }

    /// Binds one descriptor set with its dynamic offsets.
    pub fn set(&mut self, index: u32, set: &DescriptorSet, offsets: &[u32]) -> &mut Self {
        record!(
            self,
            [set.pool, set.layout],
            cmd_bind_descriptor_sets(self.bind_point, self.layout, index, &[set.handle()], offsets)
        )
    }

    /// Sets the first push constants.
    pub fn push<T: NoUninit>(&mut self, value: &T) -> &mut Self {
        record!(self, [], cmd_push_constants(self.layout, vk::ShaderStageFlags::ALL, 0, bytemuck::bytes_of(value)))
    }

    /// Binds vertex buffers from binding 0 on.
    pub fn vertex_buffers(&mut self, buffers: &[&Buffer]) -> &mut Self {
        self.each((0..).zip(buffers), |cmd, (binding, buffer)| {
            record!(cmd, [buffer.object], cmd_bind_vertex_buffers(binding, &[buffer.handle()], &[0]))
        })
    }

    /// Binds the index buffer.
    pub fn index_buffer(&mut self, buffer: &Buffer, kind: vk::IndexType) -> &mut Self {
        record!(self, [buffer.object], cmd_bind_index_buffer(buffer.handle(), 0, kind))
    }

    /// Sets viewports from the first on.
    pub fn viewports(&mut self, viewports: &[vk::Viewport]) -> &mut Self {
        record!(self, [], cmd_set_viewport(0, viewports))
    }

    /// Sets scissors from the first on.
    pub fn scissors(&mut self, scissors: &[vk::Rect2D]) -> &mut Self {
        record!(self, [], cmd_set_scissor(0, scissors))
    }

    /// Lays the first viewport and scissor over `area`.
    pub fn cover(&mut self, area: vk::Rect2D) -> &mut Self {
        let (x, y) = (area.offset.x as f32, area.offset.y as f32);
        let (width, height) = (area.extent.width as f32, area.extent.height as f32);
        self.viewports(&[vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 }]).scissors(&[area])
    }
}

/// Draws, dispatches and queries.
impl Recorder {
    /// Draws one instance.
    pub fn draw(&mut self, vertices: Range<u32>) -> &mut Self {
        self.draw_instanced(vertices, 0..1)
    }

    /// Draws instances.
    pub fn draw_instanced(&mut self, vertices: Range<u32>, instances: Range<u32>) -> &mut Self {
        record!(self, [], cmd_draw(vertices.len() as u32, instances.len() as u32, vertices.start, instances.start))
    }

    /// Draws instances through the index buffer.
    pub fn draw_indexed(&mut self, indices: Range<u32>, vertex_offset: i32, instances: Range<u32>) -> &mut Self {
        let (index_count, instance_count) = (indices.len() as u32, instances.len() as u32);
        record!(self, [], cmd_draw_indexed(index_count, instance_count, indices.start, vertex_offset, instances.start))
    }

    /// Runs the first `count` tightly packed draws of `buffer`.
    pub fn draw_indirect(&mut self, buffer: &Buffer, count: u32) -> &mut Self {
        let stride = size_of::<vk::DrawIndirectCommand>() as u32;
        record!(self, [buffer.object], cmd_draw_indirect(buffer.handle(), 0, count, stride))
    }

    /// Runs the first `count` tightly packed indexed draws of `buffer`.
    pub fn draw_indexed_indirect(&mut self, buffer: &Buffer, count: u32) -> &mut Self {
        let stride = size_of::<vk::DrawIndexedIndirectCommand>() as u32;
        record!(self, [buffer.object], cmd_draw_indexed_indirect(buffer.handle(), 0, count, stride))
    }

    /// Dispatches workgroups.
    pub fn dispatch(&mut self, [x, y, z]: [u32; 3]) -> &mut Self {
        record!(self, [], cmd_dispatch(x, y, z))
    }

    /// Dispatches the workgroups that `buffer` holds at `offset`.
    pub fn dispatch_indirect(&mut self, buffer: &Buffer, offset: u64) -> &mut Self {
        record!(self, [buffer.object], cmd_dispatch_indirect(buffer.handle(), offset))
    }

    /// Begins a query.
    pub fn begin_query(&mut self, pool: &QueryPool, query: u32, flags: vk::QueryControlFlags) -> &mut Self {
        record!(self, [pool], cmd_begin_query(pool.handle(), query, flags))
    }

    /// Ends a query.
    pub fn end_query(&mut self, pool: &QueryPool, query: u32) -> &mut Self {
        record!(self, [pool], cmd_end_query(pool.handle(), query))
    }

    /// Writes the time at which earlier commands are done.
    pub fn timestamp(&mut self, pool: &QueryPool, query: u32) -> &mut Self {
        record!(self, [pool], cmd_write_timestamp(vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool.handle(), query))
    }

    /// Copies query results to the start of `buffer`, `stride` bytes apart.
    pub fn copy_queries(
        &mut self,
        pool: &QueryPool,
        queries: Range<u32>,
        buffer: &Buffer,
        stride: u64,
        flags: vk::QueryResultFlags,
    ) -> &mut Self {
        let (first, count) = (queries.start, queries.len() as u32);
        record!(
            self,
            [pool, buffer.object],
            cmd_copy_query_pool_results(pool.handle(), first, count, buffer.handle(), 0, stride, flags)
        )
    }
}

/// Transfers.
impl Recorder {
    /// Fills a range of bytes with a word.
    pub fn fill(&mut self, buffer: &Buffer, bytes: Range<u64>, word: u32) -> &mut Self {
        record!(self, [buffer.object], cmd_fill_buffer(buffer.handle(), bytes.start, bytes.end - bytes.start, word))
    }

    /// Writes `data` at the byte `offset`.
    pub fn update<T: NoUninit>(&mut self, buffer: &Buffer, offset: u64, data: &[T]) -> &mut Self {
        record!(self, [buffer.object], cmd_update_buffer(buffer.handle(), offset, bytemuck::cast_slice(data)))
    }

    /// Copies between buffers.
    pub fn copy_buffer(&mut self, from: &Buffer, to: &Buffer, regions: &[vk::BufferCopy]) -> &mut Self {
        record!(self, [from.object, to.object], cmd_copy_buffer(from.handle(), to.handle(), regions))
    }

    /// Copies from a buffer to an image.
    pub fn upload(&mut self, from: &Buffer, to: &Image, regions: &[vk::BufferImageCopy]) -> &mut Self {
        record!(self, [from.object, to.object], cmd_copy_buffer_to_image(from.handle(), to.handle(), GENERAL, regions))
    }

    /// Copies from an image to a buffer.
    pub fn download(&mut self, from: &Image, to: &Buffer, regions: &[vk::BufferImageCopy]) -> &mut Self {
        record!(self, [from.object, to.object], cmd_copy_image_to_buffer(from.handle(), GENERAL, to.handle(), regions))
    }

    /// Copies between images.
    pub fn copy_image(&mut self, from: &Image, to: &Image, regions: &[vk::ImageCopy]) -> &mut Self {
        record!(self, [from.object, to.object], cmd_copy_image(from.handle(), GENERAL, to.handle(), GENERAL, regions))
    }

    /// Blits between images.
    pub fn blit(&mut self, from: &Image, to: &Image, regions: &[vk::ImageBlit], filter: vk::Filter) -> &mut Self {
        record!(
            self,
            [from.object, to.object],
            cmd_blit_image(from.handle(), GENERAL, to.handle(), GENERAL, regions, filter)
        )
    }

    /// Blits the whole of one level onto the whole of another.
    pub fn blit_level(&mut self, from: (&Image, u32), to: (&Image, u32), filter: vk::Filter) -> &mut Self {
        let corners = |(image, level): (&Image, u32)| {
            let vk::Extent3D { width, height, depth } = image.info().level_extent(level);
            [vk::Offset3D::default(), vk::Offset3D { x: width as i32, y: height as i32, z: depth as i32 }]
        };
        let region = vk::ImageBlit {
            src_subresource: from.0.subresource(from.1),
            src_offsets: corners(from),
            dst_subresource: to.0.subresource(to.1),
            dst_offsets: corners(to),
        };
        self.blit(from.0, to.0, &[region], filter)
    }

    /// Fills each level after the first from the one before it.
    pub fn generate_mipmaps(&mut self, image: &Image) -> &mut Self {
        self.each(1..image.info().levels, |cmd, level| {
            cmd.barrier().blit_level((image, level - 1), (image, level), vk::Filter::LINEAR)
        })
    }

    /// Resolves a whole multisampled image.
    pub fn resolve(&mut self, from: &Image, to: &Image) -> &mut Self {
        let region = vk::ImageResolve::default()
            .src_subresource(from.subresource(0))
            .dst_subresource(to.subresource(0))
            .extent(from.info().level_extent(0));
        record!(
            self,
            [from.object, to.object],
            cmd_resolve_image(from.handle(), GENERAL, to.handle(), GENERAL, &[region])
        )
    }

    /// Clears a whole colour image.
    pub fn clear_color(&mut self, image: &Image, value: vk::ClearColorValue) -> &mut Self {
        record!(self, [image.object], cmd_clear_color_image(image.handle(), GENERAL, &value, &[image.range()]))
    }

    /// Clears a whole depth and stencil image.
    pub fn clear_depth_stencil(&mut self, image: &Image, depth: f32, stencil: u32) -> &mut Self {
        let value = vk::ClearDepthStencilValue { depth, stencil };
        record!(self, [image.object], cmd_clear_depth_stencil_image(image.handle(), GENERAL, &value, &[image.range()]))
    }
}
