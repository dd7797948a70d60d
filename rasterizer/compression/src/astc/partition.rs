//! The function that assigns the texels of an ASTC block to its partitions.

/// One sawtooth over the block for each partition. A texel belongs to the highest.
pub(super) struct Pattern {
    /// The slopes in x and y, and the phase.
    waves: [[u32; 3]; 4],
    count: usize,
}

impl Pattern {
    pub fn new(seed: u32, count: usize, texels: usize) -> Self {
        let random = hash(seed + (count as u32 - 1) * 1024);
        let (by_seed, by_count) = (if seed & 2 == 0 { 5 } else { 4 }, if count == 3 { 6 } else { 5 });
        let [shift_x, shift_y] = if seed & 1 == 0 { [by_count, by_seed] } else { [by_seed, by_count] };
        let scale = if texels < 31 { 2 } else { 1 };
        let slope = |nibble: u32, shift: u32| ((random >> (4 * nibble) & 15).pow(2) >> shift) * scale;
        let waves = [0, 1, 2, 3].map(|i| [slope(2 * i, shift_x), slope(2 * i + 1, shift_y), random >> (14 - 4 * i)]);
        Self { waves, count }
    }

    pub fn partition(&self, x: u32, y: u32) -> usize {
        let mut best = (0, 0);
        for (index, [slope_x, slope_y, phase]) in self.waves[..self.count].iter().enumerate() {
            let height = (slope_x * x + slope_y * y + phase) & 63;
            if height > best.1 {
                best = (index, height);
            }
        }
        best.0
    }
}

fn hash(mut value: u32) -> u32 {
    value ^= value >> 15;
    value = value.wrapping_mul(0xeede_0891);
    value ^= value >> 5;
    value = value.wrapping_add(value << 16);
    value ^= value >> 7;
    value ^= value >> 3;
    value ^= value << 6;
    value ^ value >> 17
}
