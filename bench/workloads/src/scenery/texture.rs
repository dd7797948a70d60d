//! Procedural, tileable textures.

use std::array::from_fn;

use anyhow::Result;
use swrast_client::vk::{self, Format};
use swrast_client::{Gpu, Image, ImageInfo};

use super::matrix::normalize;
use super::{Random, bc1};

/// Smooth noise between 0 and 1 that has `cells` bumps across the unit square and repeats beyond it.
fn noise(u: f32, v: f32, cells: u32) -> f32 {
    let (x, y) = (u * cells as f32, v * cells as f32);
    let corner = |right: u32, down: u32| {
        let index = (y as u32 + down) % cells * cells + (x as u32 + right) % cells;
        Random(u64::from(index) << 16 | u64::from(cells)).between(0.0, 1.0)
    };
    let ease = |t: f32| t * t * (3.0 - 2.0 * t);
    let (s, t) = (ease(fraction(x)), ease(fraction(y)));
    mix(mix(corner(0, 0), corner(1, 0), s), mix(corner(0, 1), corner(1, 1), s), t)
}

fn fraction(positive: f32) -> f32 {
    positive - positive as u32 as f32
}

fn mix(a: f32, b: f32, t: f32) -> f32 {
    a + (b - a) * t
}

/// A kind of surface.
#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// Red bricks in mortar.
    Bricks,
    /// A chequered floor.
    Tiles,
    /// Pale veined stone.
    Marble,
    /// Wooden planks.
    Planks,
}

impl Pattern {
    /// Every pattern.
    pub const ALL: [Self; 4] = [Self::Bricks, Self::Tiles, Self::Marble, Self::Planks];

    /// Red, green, blue and height, each from 0 to 1.
    fn at(self, u: f32, v: f32) -> [f32; 4] {
        let (coarse, fine) = (noise(u, v, 6), noise(u, v, 48));
        let groove = |t: f32, steepness: f32| ((0.5 - (fraction(t) - 0.5).abs()) * steepness - 0.5).clamp(0.0, 1.0);
        let (low, high, amount, height) = match self {
            Self::Bricks => {
                let shift = if (v * 8.0) as u32 % 2 == 1 { 0.5 } else { 0.0 };
                let brick = groove(u * 4.0 + shift, 36.0).min(groove(v * 8.0, 18.0));
                ([0.72, 0.69, 0.62], [0.55 + 0.3 * coarse, 0.26 + 0.1 * fine, 0.19], brick, brick * (0.8 + 0.2 * fine))
            }
            Self::Tiles => {
                let tile = groove(u * 4.0, 70.0).min(groove(v * 4.0, 70.0));
                let dark = ((u * 4.0) as u32 + (v * 4.0) as u32) % 2 == 1;
                let color = if dark { [0.30, 0.38, 0.44] } else { [0.84, 0.81, 0.74] };
                ([0.2; 3], color.map(|channel| channel + 0.1 * coarse + 0.04 * fine), tile, tile * (0.95 + 0.05 * fine))
            }
            Self::Marble => {
                let vein = (2.0 * fraction(2.0 * u + 3.0 * v + 1.3 * coarse + 0.12 * fine) - 1.0).abs().sqrt();
                ([0.42, 0.45, 0.5], [0.96, 0.95, 0.92], vein, 0.15 * vein)
            }
            Self::Planks => {
                let (plank, grain) = (groove(v * 5.0, 40.0), fraction(v * 40.0 + 4.0 * coarse + 0.5 * fine));
                (
                    [0.2, 0.13, 0.08],
                    [0.76, 0.56, 0.33].map(|channel| channel - 0.14 * grain),
                    plank,
                    plank - 0.06 * grain,
                )
            }
        };
        [mix(low[0], high[0], amount), mix(low[1], high[1], amount), mix(low[2], high[2], amount), height]
    }

    /// The pattern's colours, with its height in alpha.
    pub fn texture(self, size: u32) -> Texture {
        Texture::from_fn(size, |x, y| self.at(x as f32 / size as f32, y as f32 / size as f32))
    }
}

/// A square RGBA8 texture in host memory, whose size is a power of two.
pub struct Texture {
    size: u32,
    /// The texels, row by row.
    pub texels: Vec<[u8; 4]>,
}

impl Texture {
    /// A texture with the channels, from 0 to 1, that `texel` gives for each column and row.
    pub fn from_fn(size: u32, texel: impl Fn(u32, u32) -> [f32; 4]) -> Self {
        let texel = |index| texel(index % size, index / size).map(|channel| (channel * 255.0 + 0.5) as u8);
        Self { size, texels: (0..size * size).map(texel).collect() }
    }

    fn texel(&self, x: u32, y: u32) -> [u8; 4] {
        self.texels[((y & (self.size - 1)) * self.size + (x & (self.size - 1))) as usize]
    }

    /// The tangent-space normals of the height in alpha.
    pub fn normal_map(&self) -> Self {
        let height = |x, y| f32::from(self.texel(x, y)[3]) / 255.0 * self.size as f32 / 160.0;
        Self::from_fn(self.size, |x, y| {
            let slopes = [height(x, y) - height(x + 1, y), height(x, y) - height(x, y + 1), 1.0];
            let [x, y, z] = normalize(slopes).map(|component| 0.5 + 0.5 * component);
            [x, y, z, 1.0]
        })
    }

    /// The next mip level.
    fn halved(&self) -> Self {
        Self::from_fn(self.size / 2, |x, y| {
            let four = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(right, down)| self.texel(2 * x + right, 2 * y + down));
            from_fn(|channel| four.iter().map(|texel| f32::from(texel[channel])).sum::<f32>() / 1020.0)
        })
    }

    /// Makes a sampled image with all mip levels. The texels of an sRGB format are taken to be encoded already.
    pub fn upload(&self, gpu: &Gpu, format: Format) -> Result<Image> {
        let info = ImageInfo::new(format, self.size, self.size).mipmapped().usage(vk::ImageUsageFlags::SAMPLED);
        let image = gpu.image(info)?;
        self.fill_levels(gpu, &image, 0)?;
        Ok(image)
    }

    fn fill_levels(&self, gpu: &Gpu, image: &Image, level: u32) -> Result<()> {
        match image.info().format {
            Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => image.write(level, &self.texels)?,
            Format::BC1_RGB_UNORM_BLOCK => {
                let across = self.size.div_ceil(4);
                let texels = |block| {
                    from_fn(|i| self.texel(block % across * 4 + i as u32 % 4, block / across * 4 + i as u32 / 4))
                };
                image
                    .write(level, &(0..across * across).map(|block| bc1::encode(texels(block))).collect::<Vec<_>>())?;
            }
            _ => {
                let source = gpu.texture(ImageInfo::new(Format::R8G8B8A8_UNORM, self.size, self.size), &self.texels)?;
                gpu.run(|cmd| cmd.blit_level((&source, 0), (image, level), vk::Filter::NEAREST))?;
            }
        }
        if self.size > 1 { self.halved().fill_levels(gpu, image, level + 1) } else { Ok(()) }
    }
}
