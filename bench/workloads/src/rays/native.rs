//! The workloads of ray queries on Embree, one ray to a call, with the shading of `rays.comp`.

use std::f32::consts::TAU;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use swrast_client::Picture;

use crate::libraries::embree::{Embree, Scene};
use crate::scenery::matrix::{Vector, add_scaled, normalize};
use crate::scenery::shape::Shape;
use crate::{Job, Output, Variant};

const FAR: f32 = 100.0;

struct Tracer {
    scene: Scene,
    size: [u32; 2],
    bounces: u32,
    /// The colour of each instance.
    colors: [Vector; 10],
    pixels: Vec<[u8; 4]>,
    rays: u64,
    /// What a step does, if not rendering.
    build: Option<Box<dyn Fn() -> Scene>>,
}

fn random_direction(state: &mut u32) -> Vector {
    *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let bits = (*state >> ((*state >> 28) + 4) ^ *state).wrapping_mul(277_803_737);
    let bits = bits ^ bits >> 22;
    let [u, v] = [bits & 0xffff, bits >> 16].map(|half| half as f32 / 65535.0);
    let (y, (sin, cos)) = (2.0 * u - 1.0, libm::sincosf(TAU * v));
    let radius = (1.0 - y * y).sqrt();
    [radius * cos, y, radius * sin]
}

impl Tracer {
    fn new(variant: &Variant, bounces: u32, times_the_build: bool) -> Result<Self> {
        let embree = Embree::load()?;
        let builder = |shape: Shape| {
            let (points, indices) = (&*shape.points().leak(), &*shape.indices().to_vec().leak());
            move || embree.mesh(points, indices)
        };
        let build = builder(super::knot(variant));
        let (knot, floor) = (build(), builder(Shape::ground(1, 1.0))());
        let knots = super::knot_places().map(|transform| (&knot, transform));
        let size = super::picture_size(variant);
        Ok(Self {
            scene: embree.instances(&[&knots[..], &[(&floor, super::FLOOR)]].concat()),
            size,
            bounces,
            colors: std::array::from_fn(|index| [0, 2, 4].map(|phase| 0.6 + 0.3 * libm::cosf((index + phase) as f32))),
            pixels: vec![[0; 4]; (size[0] * size[1]) as usize],
            rays: 0,
            build: times_the_build.then(|| Box::new(build) as _),
        })
    }

    fn render(&mut self) {
        let Self { scene, size: [width, height], bounces, colors, .. } = self;
        let (eye, sun, rays) = ([0.0, 1.6, 4.2], normalize([0.5, 1.0, 0.4]), AtomicU64::new(0));
        swrast_pool::for_each_item((0..*height).zip(self.pixels.chunks_mut(*width as usize)), |(y, row)| {
            let mut hits = 0;
            for (x, pixel) in (0..).zip(row) {
                let [across, down] =
                    [(x, *width), (y, *height)].map(|(at, size)| ((2 * at + 1) as f32 - size as f32) / *height as f32);
                let direction = normalize([across, -down - 0.9, -2.2]);
                let [r, g, b] = scene.closest(eye, direction, FAR).map_or([0.5, 0.7, 1.0], |(t, instance)| {
                    let (point, mut state) = (add_scaled(eye, direction, t - 2e-3), y * *width + x);
                    let mut light = if scene.is_blocked(point, sun, FAR) { 0.5 } else { 1.0 };
                    for _ in 0..*bounces {
                        let room = scene.closest(point, random_direction(&mut state), FAR);
                        light *= room.map_or(1.0, |(room, _)| 0.9 + 0.1 * room.min(1.0));
                    }
                    hits += 1;
                    colors[instance as usize].map(|channel| channel * light)
                });
                *pixel = [r, g, b, 1.0].map(|channel| (channel * 255.0 + 0.5) as u8);
            }
            rays.fetch_add(u64::from(*width + hits * (1 + *bounces)), Relaxed);
        });
        self.rays = rays.into_inner();
    }
}

impl Job for Tracer {
    fn step(&mut self) -> Result<()> {
        match &self.build {
            Some(build) => drop(build()),
            None => self.render(),
        }
        Ok(())
    }

    fn output(&mut self) -> Result<Output> {
        if self.build.is_some() {
            self.render();
        }
        let picture = Picture { width: self.size[0], height: self.size[1], pixels: self.pixels.clone() };
        Ok(Output { bytes: self.pixels.concat(), picture: Some(picture) })
    }

    fn operations(&self) -> Option<u64> {
        self.build.is_none().then_some(self.rays)
    }
}

pub(crate) fn shadows(variant: &Variant) -> Result<Box<dyn Job>> {
    Ok(Box::new(Tracer::new(variant, 0, false)?))
}

pub(crate) fn bounces(variant: &Variant) -> Result<Box<dyn Job>> {
    Ok(Box::new(Tracer::new(variant, 4, false)?))
}

pub(crate) fn build(variant: &Variant) -> Result<Box<dyn Job>> {
    Ok(Box::new(Tracer::new(variant, 0, true)?))
}
