//! Draws a still life and path-traces another, straight through an ICD's entry points, and saves them as PNG files.

#![forbid(unsafe_code)]

mod scene;
mod traced;
mod wgsl;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use swrast_client::vk::{self, Format};
use swrast_client::{Commands, Driver, Gpu, Graphics, Image, ImageInfo, Load, Options, PassInfo, Picture, Stage};
use swrast_workloads::scenery::shape::with_attributes;

use crate::scene::Scene;
use crate::wgsl::Wgsl;

const WIDTH: u32 = 1280;
const HEIGHT: u32 = 720;
const SAMPLES: u32 = 4;
const SHADOW_SIZE: u32 = 2048;

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [library, output, traced_output] = &paths[..] else { bail!("usage: demo ICD_LIBRARY DRAWN.png TRACED.png") };
    let gpu = Options::new(Driver::Library(library.clone())).ray_queries().open()?;
    let target = gpu.image(ImageInfo::new(Format::R8G8B8A8_SRGB, WIDTH, HEIGHT))?;
    let mut frame = record_frame(&gpu, &target)?;
    let start = Instant::now();
    frame.run()?;
    let milliseconds = start.elapsed().as_millis();
    Picture { width: WIDTH, height: HEIGHT, pixels: target.read()? }.save(output)?;
    println!("{} drew {} ({WIDTH}x{HEIGHT}, {SAMPLES}x MSAA) in {milliseconds} ms", gpu.name(), output.display());

    let start = Instant::now();
    traced::render(&gpu)?.save(traced_output)?;
    let (paths, seconds) = (traced::SAMPLES, start.elapsed().as_secs_f32());
    println!("{} traced {} ({paths} paths a pixel) in {seconds:.1} s", gpu.name(), traced_output.display());
    Ok(())
}

fn record_frame(gpu: &Gpu, target: &Image) -> Result<Commands> {
    let shadow_map = gpu.image(ImageInfo::new(Format::D32_SFLOAT, SHADOW_SIZE, SHADOW_SIZE))?;
    let color = gpu.image(target.info().samples(SAMPLES))?;
    let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, WIDTH, HEIGHT).samples(SAMPLES))?;
    let far = Load::depth_stencil(1.0, 0);
    let shadow_pass = gpu.pass(PassInfo::new().depth(&shadow_map, far))?;
    let main_pass =
        gpu.pass(PassInfo::new().color(&color, Load::DontCare).discard().depth(&depth, far).discard().resolve(target))?;

    let scene = Scene::new(gpu, [WIDTH, HEIGHT], &shadow_map)?;
    let shaders = Wgsl::parse(include_str!("scene.wgsl"))?;
    let (vertex, fragment) =
        (|name| shaders.compile(Stage::Vertex, name), |name| shaders.compile(Stage::Fragment, name));
    let sets = scene.layout();
    let caster = with_attributes(Graphics::new(&shadow_pass, &[&vertex("caster")?]), 1)
        .sets(&sets)
        .depth(vk::CompareOp::LESS)
        .with(|state| state.rasterization = state.rasterization.depth_bias_enable(true).depth_bias_slope_factor(4.0))
        .build()?;
    let surface = with_attributes(Graphics::new(&main_pass, &[&vertex("surface")?, &fragment("shade")?]), 4)
        .sets(&sets)
        .cull(vk::CullModeFlags::BACK)
        .depth(vk::CompareOp::LESS)
        .build()?;
    let sky = Graphics::new(&main_pass, &[&vertex("backdrop")?, &fragment("paint_sky")?]);
    let sky = sky.sets(&sets).depth(vk::CompareOp::LESS_OR_EQUAL).build()?;

    gpu.record(|cmd| {
        scene.draw(cmd.begin(&shadow_pass).bind(&caster)).end().barrier();
        scene.draw(cmd.begin(&main_pass).bind(&surface)).bind(&sky).draw(0..3).end()
    })
}
