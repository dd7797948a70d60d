//! Finds locations in the vertex records of the stage before, whose layout is data.

use swrast_ir::{Builder, Memory, Type, Value, Width};
use swrast_state::vertex::LocationPlaces;

/// The byte offset of a location in a vertex record, by the [`LocationPlaces`] at offset `places` of `arguments`.
pub(crate) fn location_offset(b: &Builder, arguments: Value, places: usize, location: u32) -> Value {
    let entry = b.pointer(arguments, places + location as usize, Memory::Constant);
    b.shl(b.load_vector(Type::I32, Width::W8, 1, entry)[0], LocationPlaces::BYTES.ilog2())
}
