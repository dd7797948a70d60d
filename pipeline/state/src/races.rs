//! What a shader that is checked for races tells the detector about itself and about its instructions.
//!
//! Each description is a constant table of the routine: a word with its length in bytes, and then its postcard form.

use serde::{Deserialize, Serialize};
use swrast_settings::SubgroupSize;
use swrast_settings::finding::Location;

use crate::layout::MemoryPath;
use crate::shader::Stage;

/// The offset of a lane that reaches no memory, because it is a helper or out of bounds.
pub const NOWHERE: u32 = u32::MAX;

/// The first word of the detector, which routines read. It says which of their calls are wanted.
///
/// In a compute shader, bit `n` is for the loads from `Program::sources[n]`. Other stages call only if it is not zero.
pub type Watched = u32;
/// The bit of [`Watched`] for loads from memory whose range is not known beforehand.
pub const UNLISTED_SOURCES: u32 = Watched::BITS - 1;

/// A set of invocations around one of them. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scope {
    /// The invocation alone.
    #[default]
    Invocation,
    /// Its subgroup.
    Subgroup,
    /// Its workgroup, or in tessellation control its patch.
    Workgroup,
    /// All invocations. With one queue, that is also the queue family.
    Device,
}

/// The storage classes that memory semantics tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// `WorkgroupMemory`.
    Workgroup,
    /// `UniformMemory`: buffers, by descriptor or by address.
    Buffer,
    /// `ImageMemory`: images and texel buffers.
    Image,
}

/// Something for each [`Class`], indexed by its number.
pub type PerClass<T> = [T; 3];

/// The ordering that an instruction asks for. [`Scope::Invocation`] stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Semantics {
    /// To whom it releases the earlier accesses of each class.
    pub release: PerClass<Scope>,
    /// From whom it acquires for the later ones.
    pub acquire: PerClass<Scope>,
}

impl Semantics {
    /// The ordering of both together.
    pub fn with(self, other: Self) -> Self {
        let wider = |a: PerClass<Scope>, b: PerClass<Scope>| std::array::from_fn(|class| a[class].max(b[class]));
        Self { release: wider(self.release, other.release), acquire: wider(self.acquire, other.acquire) }
    }
}

/// The memory model that a module declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Model {
    /// `GLSL450` or `Simple`. What an invocation has fenced is visible to whatever follows, with no acquire.
    #[default]
    Glsl,
    /// `Vulkan`.
    Vulkan,
}

/// A shader as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// Its stage.
    pub stage: Stage,
    /// Its memory model.
    pub model: Model,
    /// The invocations of a workgroup in each dimension, in a compute shader.
    pub workgroup_size: [u32; 3],
    /// The invocations that a subgroup can have. Calls are made, and numbered, for each eight of them.
    pub subgroup_size: SubgroupSize,
    /// Whether each four lanes of a compute shader are a square of invocations.
    pub quads: bool,
    /// Whether lanes may tell each other what they have read, through subgroup operations.
    pub subgroup_operations: bool,
    /// Whether it looks at what an atomic has read from a buffer or an image.
    pub reads_atomics: bool,
    /// The labels of the numbers that identify an invocation, with how many numbers each has.
    pub labels: Vec<(String, u8)>,
    /// The descriptors of each variable that a compute shader only loads from.
    pub sources: Vec<Vec<MemoryPath>>,
    /// The descriptors through which a compute shader writes, unless there are some that cannot be listed.
    pub targets: Option<Vec<MemoryPath>>,
}

/// An instruction of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The start of the module's digest.
    pub module: [u8; 8],
    /// The opcode and its position, as reports give them.
    pub instruction: String,
    /// Where it comes from.
    pub location: Option<Location>,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    /// A plain read.
    Load,
    /// A plain write.
    Store,
    /// An atomic read.
    AtomicLoad,
    /// An atomic write.
    AtomicStore,
    /// An atomic read-modify-write.
    AtomicUpdate,
}

impl Operation {
    /// Whether it is atomic.
    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::Load | Self::Store)
    }

    /// Whether it changes memory.
    pub fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::AtomicLoad)
    }
}

/// How a report says which memory an access reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Position {
    /// By the offset in its variable.
    Offset,
    /// By its device address.
    Address,
    /// By this many coordinates, which are in the rows after the offsets.
    Texel(u8),
}

/// An instruction's access to memory that invocations share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// The instruction.
    pub place: Place,
    /// The variable, as reports give it.
    pub subject: String,
    /// How reports give the position in it.
    pub position: Position,
    /// The class of the memory.
    pub class: Class,
    /// What it does there.
    pub operation: Operation,
    /// For whom a write can be made available, or from whom a read can be given what is. A private access has the
    /// scope of its invocation, so that no barrier orders it.
    pub coherence: Scope,
    /// The invocations for which it is atomic.
    pub atomicity: Scope,
    /// The ordering of an atomic.
    pub semantics: Semantics,
    /// Whether the shader can tell what an atomic has read.
    pub is_observed: bool,
    /// The bits of each scalar that a plain store writes, if all are constants.
    pub constant: Option<Vec<u64>>,
    /// Whether the shader has a critical section, and this stands after its beginning.
    pub follows_interlock: bool,
    /// Whether the shader has a critical section, and this stands before its end.
    pub precedes_interlock: bool,
}

/// A memory barrier, or a control barrier together with the memory barriers that adjoin it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Barrier {
    /// The instruction.
    pub place: Place,
    /// Tells apart the calls of its function, each of which has another barrier.
    pub call: u32,
    /// The invocations that wait for each other.
    pub execution: Scope,
    /// What it orders.
    pub semantics: Semantics,
}
