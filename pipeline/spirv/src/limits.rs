//! Bounds on the work and memory that one module can ask for. They lie well above real shaders.

/// What reading and analysing a module may allocate for each of its words.
pub(crate) const BYTES_PER_WORD: usize = 64;
/// What the builder may allocate for each value that it has or gets, when its tables move to larger ones.
pub(crate) const BYTES_PER_VALUE: usize = 400;

/// A quantity that the front end bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Words in a module.
    ModuleWords,
    /// The id bound in the header; the maximum is SPIR-V's own.
    IdBound,
    /// Ids and struct members with a decoration that affects translation.
    DecoratedTargets,
    /// Types within types.
    TypeNesting,
    /// Open selections, loops, switch cases and calls at one point of the inlined shader.
    ControlNesting,
    /// Instructions translated and scalars produced, after inlining.
    InlinedSize,
    /// Scalars in one loaded, stored or constant object.
    ObjectScalars,
    /// Bytes of Function, Private and Output variables in one invocation.
    InvocationBytes,
    /// Bytes of Workgroup variables.
    WorkgroupBytes,
    /// Locations on one side of a stage interface.
    InterfaceLocations,
}

impl Limit {
    /// The largest accepted amount.
    pub const fn maximum(self) -> u64 {
        match self {
            Self::ModuleWords => 1 << 24,
            Self::IdBound => 1 << 22,
            Self::DecoratedTargets => 1 << 19,
            Self::TypeNesting => 255,
            Self::ControlNesting => 1 << 12,
            Self::InlinedSize => 1 << 23,
            Self::ObjectScalars => 1 << 20,
            Self::InvocationBytes => 1 << 24,
            Self::WorkgroupBytes => 1 << 20,
            Self::InterfaceLocations => 32,
        }
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let unit = match self {
            Self::ModuleWords => "words",
            Self::IdBound => "ids",
            Self::DecoratedTargets => "decorated ids and members",
            Self::TypeNesting => "levels of nested types",
            Self::ControlNesting => "levels of nested control flow and calls",
            Self::InlinedSize => "operations after inlining",
            Self::ObjectScalars => "scalars in one object",
            Self::InvocationBytes => "bytes of variables in one invocation",
            Self::WorkgroupBytes => "bytes of workgroup memory",
            Self::InterfaceLocations => "interface locations",
        };
        write!(f, "over the limit of {} {unit}", self.maximum())
    }
}
