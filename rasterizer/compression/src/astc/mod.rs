//! Decodes two-dimensional ASTC blocks of low dynamic range.

mod endpoints;
mod partition;
mod sequence;

use half::f16;
use partition::Pattern;
use sequence::{Bits, Encoding};

/// Four channels from 0 to [`ONE`].
type Colour = [u32; 4];

const ONE: u32 = 0xffff;
/// The colour of illegal blocks and of high dynamic range partitions.
const ERROR_COLOUR: Colour = [ONE, 0, ONE, ONE];
const MAX_WEIGHTS: u32 = 64;
const MAX_COLOUR_VALUES: usize = 18;
/// The low nine bits of a block that has one colour.
const VOID_EXTENT: u32 = 0x1fc;
/// The exponent bias of a float less that of a half float, in the place of the latter's exponent.
const BIAS_DIFFERENCE: u32 = (127 - 15) << 10;

/// Writes the block's texels in rows, as RGBA: bytes for an sRGB format, and half floats for a linear one.
pub(super) fn decode(block: &[u8], footprint: [u32; 2], srgb: bool, texels: &mut [u8]) {
    let block = u128::from_le_bytes(*block.first_chunk().expect("a block has sixteen bytes"));
    if srgb {
        // sRGB formats are defined on the top eight bits.
        decode_as(block, footprint, true, texels, |value| (value >> 8) as u8);
    } else {
        decode_as(block, footprint, false, texels, |value| to_half(value).to_le_bytes());
    }
}

fn decode_as<T: bytemuck::Pod>(
    block: u128,
    footprint: [u32; 2],
    srgb: bool,
    texels: &mut [u8],
    narrow: impl Fn(u32) -> T,
) {
    let texels = &mut texels[..(footprint[0] * footprint[1]) as usize * size_of::<[T; 4]>()];
    let (texels, narrow) = (bytemuck::cast_slice_mut(texels), |colour: Colour| colour.map(&narrow));
    if block as u32 & 0x1ff == VOID_EXTENT {
        texels.fill(narrow(void_extent(block).unwrap_or(ERROR_COLOUR)));
    } else if interpolate(block, footprint, srgb, texels, narrow).is_none() {
        texels.fill(narrow(ERROR_COLOUR));
    }
}

/// The `decode_float16` mode: the largest value is one, and any other is divided by 65,536 and rounded towards zero.
fn to_half(value: u32) -> f16 {
    // The quotient is exact in single precision. Dropping the low bits of its mantissa rounds it towards zero.
    let quotient = (value as f32 / 65536.0).to_bits();
    let normal = (quotient >> (f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS)).wrapping_sub(BIAS_DIFFERENCE);
    match value {
        ONE => f16::ONE,
        // These are denormal, and count in steps of 2^-24.
        0..4 => f16::from_bits((value << 8) as u16),
        _ => f16::from_bits(normal as u16),
    }
}

fn void_extent(block: u128) -> Option<Colour> {
    let mut bits = Bits(block >> 9);
    let (high_range, reserved) = (bits.take(1), bits.take(2));
    let extent = [(); 4].map(|()| bits.take(13));
    let extent_is_legal = extent == [0x1fff; 4] || extent[0] < extent[1] && extent[2] < extent[3];
    (high_range == 0 && reserved == 3 && extent_is_legal).then(|| [(); 4].map(|()| bits.take(16)))
}

/// The grid of weights, as the block mode describes it.
struct Grid {
    size: [u32; 2],
    planes: u32,
    encoding: Encoding,
}

impl Grid {
    fn new(mode: u32) -> Option<Self> {
        let (a, b) = (mode >> 5 & 3, mode >> 7 & 3);
        let (mut precise, mut dual) = (mode >> 9 & 1, mode >> 10 & 1);
        let (range, size) = match (mode & 3, mode >> 2 & 3) {
            (0, 0) => return None,
            (0, range) => match (b, a) {
                (0, _) => (range, [12, a + 2]),
                (1, _) => (range, [a + 2, 12]),
                (2, _) => {
                    (precise, dual) = (0, 0);
                    (range, [a + 6, (mode >> 9 & 3) + 6])
                }
                (_, 0) => (range, [6, 10]),
                (_, 1) => (range, [10, 6]),
                _ => return None,
            },
            (range, 0) => (range, [b + 4, a + 2]),
            (range, 1) => (range, [b + 8, a + 2]),
            (range, 2) => (range, [a + 2, b + 8]),
            (range, _) if b < 2 => (range, [a + 2, b + 6]),
            (range, _) => (range, [b, a + 2]),
        };
        let rank = (range << 1 | mode >> 4 & 1) - 2 + 6 * precise;
        Some(Self { size, planes: 1 + dual, encoding: Encoding::from_rank(rank) })
    }

    fn weight_count(&self) -> u32 {
        self.size[0] * self.size[1] * self.planes
    }

    /// The bilinear weight of one plane at a position in sixteenths of a cell.
    fn sample(&self, weights: &[u8], plane: u32, [x, y]: [u32; 2]) -> u32 {
        let (across, down) = (x & 15, y & 15);
        let first = (x >> 4) + (y >> 4) * self.size[0];
        let at = |cell: u32| u32::from(weights[((first + cell) * self.planes + plane) as usize]);
        let both = (across * down + 8) >> 4;
        let top = at(0) * (16 + both - across - down) + at(1) * (across - both);
        (top + at(self.size[0]) * (down - both) + at(self.size[0] + 1) * both + 8) >> 4
    }
}

/// What lies between the block mode and the weights.
struct Colours {
    partitions: usize,
    seed: u32,
    /// The channel that takes the second plane's weights.
    second_plane_channel: Option<usize>,
    endpoints: [Option<[[i32; 4]; 2]>; 4],
}

impl Colours {
    fn new(block: u128, dual_plane: bool, weight_bits: u32) -> Option<Self> {
        let mut header = Bits(block >> 11);
        let partitions = header.take(2) + 1;
        if dual_plane && partitions == 4 {
            return None;
        }
        // Fields that the header has no room for are stacked below the weights.
        let mut end = 128 - weight_bits;
        let mut take_from_end = |count: u32| {
            end -= count;
            Bits(block >> end).take(count)
        };
        let (start, seed, class) = if partitions == 1 { (17, 0, 0) } else { (29, header.take(10), header.take(2)) };
        let mut modes = [header.take(4); 4];
        if class != 0 {
            let fields = modes[0] | take_from_end(3 * partitions - 4) << 4;
            modes = [0, 1, 2, 3].map(|i| (class - 1 + (fields >> i & 1)) << 2 | fields >> (partitions + 2 * i) & 3);
        }
        let second_plane_channel = dual_plane.then(|| take_from_end(2) as usize);

        let modes = &modes[..partitions as usize];
        let mut values = [0; MAX_COLOUR_VALUES];
        let values = values.get_mut(..modes.iter().copied().map(endpoints::value_count).sum())?;
        let encoding = Encoding::for_colours(values.len() as u32, end.checked_sub(start)?)?;
        encoding.read_colours(Bits::field(block, start, encoding.length(values.len() as u32)), values);
        let (mut endpoints, mut rest) = ([None; 4], &*values);
        for (endpoints, &mode) in endpoints.iter_mut().zip(modes) {
            *endpoints = endpoints::decode(mode, rest.split_off(..endpoints::value_count(mode))?);
        }
        Some(Self { partitions: modes.len(), seed, second_plane_channel, endpoints })
    }
}

/// Decodes an ordinary block, or gives `None` for an illegal one.
fn interpolate<T>(
    block: u128,
    footprint: [u32; 2],
    srgb: bool,
    texels: &mut [T],
    narrow: impl Fn(Colour) -> T,
) -> Option<()> {
    let grid = Grid::new(block as u32 & 0x7ff)?;
    let weight_bits = grid.encoding.length(grid.weight_count());
    let fits = grid.size[0] <= footprint[0] && grid.size[1] <= footprint[1];
    if !fits || grid.weight_count() > MAX_WEIGHTS || !(24..=96).contains(&weight_bits) {
        return None;
    }
    let colours = Colours::new(block, grid.planes == 2, weight_bits)?;
    let pattern = Pattern::new(colours.seed, colours.partitions, texels.len());
    // The spare half is read, with a factor of zero, by texels on the grid's last row and column.
    let mut weights = [0; 2 * MAX_WEIGHTS as usize];
    let stream = Bits::field(block.reverse_bits(), 0, weight_bits);
    grid.encoding.read_weights(stream, &mut weights[..grid.weight_count() as usize]);

    let step = [0, 1].map(|axis| (1024 + footprint[axis] / 2) / (footprint[axis] - 1) * (grid.size[axis] - 1));
    let widen = |channel: i32| (channel << 8 | if srgb { 0x80 } else { channel }) as u32;
    let lines = colours.endpoints.map(|line| line.map(|ends| ends.map(|end| end.map(widen))));
    for (y, row) in (0..).zip(texels.chunks_exact_mut(footprint[0] as usize)) {
        for (x, texel) in (0..).zip(row) {
            let Some([low, high]) = &lines[pattern.partition(x, y)] else {
                *texel = narrow(ERROR_COLOUR);
                continue;
            };
            let position = [(step[0] * x + 32) >> 6, (step[1] * y + 32) >> 6];
            let mut weight = [grid.sample(&weights, 0, position); 4];
            if let Some(channel) = colours.second_plane_channel {
                weight[channel] = grid.sample(&weights, 1, position);
            }
            *texel = narrow([0, 1, 2, 3].map(|c| (low[c] * (64 - weight[c]) + high[c] * weight[c] + 32) >> 6));
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(block: u128, footprint: [u32; 2]) -> Vec<[u8; 4]> {
        let mut texels = vec![[0; 4]; (footprint[0] * footprint[1]) as usize];
        decode(&block.to_le_bytes(), footprint, false, bytemuck::cast_slice_mut(&mut texels));
        let to_byte = |bits: u16| (f16::from_bits(bits).to_f32() * 255.0).round() as u8;
        texels.into_iter().map(|texel| texel.map(to_byte)).collect()
    }

    #[test]
    fn each_value_becomes_the_next_half_float_towards_zero() {
        for value in 0..ONE {
            let (half, exact) = (to_half(value), f64::from(value) / 65536.0);
            assert!((half.to_f64()..f16::from_bits(half.to_bits() + 1).to_f64()).contains(&exact), "{value}");
        }
    }

    #[test]
    fn a_void_extent_block_has_one_colour() {
        assert_eq!(decoded(0xffff_0000_8080_4040_ffff_ffff_ffff_fdfc, [4, 4]), [[64, 128, 0, 255]; 16]);
    }

    #[test]
    fn illegal_and_high_range_blocks_are_magenta() {
        assert_eq!(decoded(0, [4, 4]), [[255, 0, 255, 255]; 16]);
        assert_eq!(decoded(0xffff_ffff_ffff_fffc, [4, 4]), [[255, 0, 255, 255]; 16]);
    }

    /// Adapts a random block to the other decoder, which reads on past the last colour value and loses its place after
    /// a high range partition.
    fn comparable(block: u128) -> Option<u128> {
        let grid = Grid::new(block as u32 & 0x7ff)?;
        let weight_bits = Some(grid.encoding.length(grid.weight_count())).filter(|&bits| bits <= 70)?;
        let partitions = (block >> 11 & 3) as u32 + 1;
        let mode_bits = if partitions > 1 && block >> 23 & 3 != 0 { 3 * partitions - 4 } else { 0 };
        let block = block & !(0x3fff << (128 - weight_bits - mode_bits - 2 * (grid.planes - 1) - 14));
        let colours = Colours::new(block, grid.planes == 2, weight_bits)?;
        colours.endpoints[..colours.partitions].iter().all(Option::is_some).then_some(block)
    }

    #[test]
    fn random_blocks_agree_with_an_independent_decoder() {
        let (mut random, mut compared) = (1u128, 0);
        for footprint in [[4, 4], [5, 4], [6, 5], [8, 8], [10, 6], [12, 12]].into_iter().cycle().take(200_000) {
            random = random.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1).rotate_left(64);
            let Some(block) = comparable(random) else { continue };
            let (ours, size) = (decoded(block, footprint), astc_decode::Footprint::new(footprint[0], footprint[1]));
            let legal = astc_decode::astc_decode_block(&block.to_le_bytes(), size, |x, y, theirs| {
                // The two round 16 bits to 8 differently at an exact half.
                let texel = ours[(y * footprint[0] + x) as usize];
                assert!((0..4).all(|c| texel[c].abs_diff(theirs[c]) <= 1), "{block:#x}: {texel:?} {theirs:?}");
            });
            compared += u32::from(legal);
        }
        assert!(compared > 5000, "only {compared} legal blocks");
    }
}
