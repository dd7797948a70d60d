//! The primitive topologies: which vertices of a strip make up each primitive, and in what order.
//!
//! A strip here is the run of indices between two restarts, whatever the topology. Each primitive lists its provoking
//! vertex first or last, as the mode says, and keeps its winding. Geometry shaders and transform feedback see that order.

use std::ops::Range;

use swrast_state::vertex::{Assembly, MAX_PATCH_SIZE, ProvokingVertex, Topology};

use crate::indices::Indices;

/// How a topology walks along a strip.
#[derive(Clone, Copy)]
pub(crate) struct Walk {
    topology: Topology,
    provoking_vertex: ProvokingVertex,
    /// The vertices of a primitive, adjacent ones included.
    pub(crate) corners: u32,
    /// The positions between the starts of two primitives.
    step: u32,
}

impl Walk {
    #[inline]
    pub(crate) fn new(assembly: &Assembly) -> Self {
        let (corners, step) = match assembly.topology {
            Topology::PointList => (1, 1),
            Topology::LineList => (2, 2),
            Topology::LineStrip => (2, 1),
            Topology::TriangleList => (3, 3),
            Topology::TriangleStrip | Topology::TriangleFan => (3, 1),
            Topology::LineListWithAdjacency => (4, 4),
            Topology::LineStripWithAdjacency => (4, 1),
            Topology::TriangleListWithAdjacency => (6, 6),
            Topology::TriangleStripWithAdjacency => (6, 2),
            Topology::PatchList => {
                let size = assembly.patch_control_points.clamp(1, MAX_PATCH_SIZE);
                (size, size)
            }
        };
        Self { topology: assembly.topology, provoking_vertex: assembly.provoking_vertex, corners, step }
    }

    /// Whether consecutive primitives share no position.
    pub(crate) fn is_list(self) -> bool {
        self.step == self.corners
    }

    /// Whether consecutive primitives are joined lines.
    pub(crate) fn is_line_strip(self) -> bool {
        matches!(self.topology, Topology::LineStrip | Topology::LineStripWithAdjacency)
    }

    /// Which corners of a primitive are not merely adjacent, if some are.
    pub(crate) fn without_adjacency(self) -> Option<&'static [usize]> {
        match self.topology {
            Topology::LineListWithAdjacency | Topology::LineStripWithAdjacency => Some(&[1, 2]),
            Topology::TriangleListWithAdjacency | Topology::TriangleStripWithAdjacency => Some(&[0, 2, 4]),
            _ => None,
        }
    }

    /// The most primitives that so many indices make, however restarts divide them.
    #[inline]
    pub(crate) fn most_primitives(self, count: u32) -> u32 {
        count / self.step
    }

    /// The whole primitives in a strip of some length.
    pub(crate) fn primitives(self, length: u32) -> u32 {
        length.checked_sub(self.corners).map_or(0, |rest| rest / self.step + 1)
    }

    /// The position in its strip at which a primitive starts.
    pub(crate) fn start(self, primitive: u32) -> u32 {
        primitive.saturating_mul(self.step)
    }

    /// The shortest strip that has this primitive.
    pub(crate) fn end(self, primitive: u32) -> u32 {
        self.start(primitive).saturating_add(self.corners)
    }

    /// Appends the corners of some primitives of the strip at positions `strip`. `window` is scratch.
    ///
    /// The strip may be cut short, as long as it keeps the primitive after the last one wanted.
    pub(crate) fn assemble(
        self,
        indices: Indices,
        strip: Range<u32>,
        primitives: Range<u32>,
        window: &mut Vec<u32>,
        out: &mut Vec<u32>,
    ) {
        let [start, end] = [self.start(primitives.start), self.end(primitives.end - 1)].map(|at| strip.start + at);
        if self.is_list() {
            return indices.read(start..end, out);
        }
        window.clear();
        let last = self.provoking_vertex == ProvokingVertex::Last;
        match self.topology {
            Topology::TriangleStrip => {
                indices.read(start..end, window);
                for (number, &[a, b, c]) in primitives.zip(window.array_windows()) {
                    out.extend(strip_triangle(number % 2 == 1, self.provoking_vertex, [a, b, c]));
                }
            }
            Topology::TriangleFan => {
                indices.read(strip.start..strip.start + 1, window);
                indices.read(start + 1..end, window);
                for &[a, b] in window[1..].array_windows() {
                    out.extend(if last { [window[0], a, b] } else { [a, b, window[0]] });
                }
            }
            Topology::TriangleStripWithAdjacency => {
                let from = start.saturating_sub(2).max(strip.start);
                indices.read(from..end.saturating_add(1).min(strip.end), window);
                let total = self.primitives(strip.end - strip.start);
                for number in primitives {
                    let at = (strip.start + 2 * number - from) as usize;
                    let behind = if number == 0 { at + 1 } else { at - 2 };
                    let ahead = if number == total - 1 { at + 5 } else { at + 6 };
                    let corners = match (number % 2 == 1, last) {
                        (false, _) => [at, behind, at + 2, ahead, at + 4, at + 3],
                        (true, false) => [at, at + 3, at + 4, ahead, at + 2, behind],
                        (true, true) => [at + 2, behind, at, at + 3, at + 4, ahead],
                    };
                    out.extend(corners.map(|corner| window[corner]));
                }
            }
            _ => {
                indices.read(start..end, window);
                window.windows(self.corners as usize).for_each(|line| out.extend_from_slice(line));
            }
        }
    }
}

/// Orders three consecutive vertices of a triangle strip so that all of its triangles have one winding.
pub(crate) fn strip_triangle(odd: bool, provoking_vertex: ProvokingVertex, [a, b, c]: [u32; 3]) -> [u32; 3] {
    match (odd, provoking_vertex) {
        (false, _) => [a, b, c],
        (true, ProvokingVertex::First) => [a, c, b],
        (true, ProvokingVertex::Last) => [b, a, c],
    }
}
