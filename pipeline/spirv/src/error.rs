//! Why a module was refused.

use rspirv::spirv::Op;
use swrast_ir::room::NoRoom;
use thiserror::Error;

use crate::limits::Limit;

/// The result of reading or translating a module.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused module: the cause and, when one is to blame, the instruction.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("SPIR-V {}{}", .0.place.map_or("module: ".into(), |place| format!("{place}: ")), .0.kind)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    place: Option<Place>,
}

/// The position of an instruction in its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The opcode, which need not be one that SPIR-V defines.
    pub opcode: u16,
    /// The index of the instruction's first word.
    pub word: u32,
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum ErrorKind {
    /// The words end in the middle of the header, an instruction or a function.
    #[error("the module is truncated")]
    Truncated,
    /// A rule of SPIR-V is broken.
    #[error("{0}")]
    Malformed(&'static str),
    /// An id is used where no fitting definition is visible.
    #[error("%{id} is not {expected}")]
    BadId {
        /// The id.
        id: u32,
        /// What the instruction needs it to be.
        expected: &'static str,
    },
    /// The module is possibly valid but needs something that the driver lacks.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// No entry point has the requested name and stage.
    #[error("there is no entry point {0:?} for this stage")]
    NoEntryPoint(String),
    /// The module is larger than the front end accepts.
    #[error("{0}")]
    OverLimit(Limit),
    /// The process lacks the memory for a module of this size.
    #[error(transparent)]
    NoRoom(NoRoom),
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The instruction to blame.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }

    /// An error for something that the driver lacks.
    #[cold]
    pub fn unsupported(what: impl Into<String>) -> Self {
        ErrorKind::Unsupported(what.into()).into()
    }

    /// An error for a broken rule of SPIR-V.
    #[cold]
    pub fn malformed(rule: &'static str) -> Self {
        ErrorKind::Malformed(rule).into()
    }

    #[cold]
    pub(crate) fn bad_id(id: u32, expected: &'static str) -> Self {
        ErrorKind::BadId { id, expected }.into()
    }

    /// Blames `place` unless an inner instruction is blamed already.
    #[cold]
    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Details { kind, place: None }))
    }
}

impl From<NoRoom> for Error {
    #[cold]
    fn from(lack: NoRoom) -> Self {
        ErrorKind::NoRoom(lack).into()
    }
}

impl Limit {
    /// Fails if `amount` is over the limit.
    pub(crate) fn check(self, amount: u64) -> Result<()> {
        if amount > self.maximum() { Err(self.into()) } else { Ok(()) }
    }
}

impl From<Limit> for Error {
    #[cold]
    fn from(limit: Limit) -> Self {
        ErrorKind::OverLimit(limit).into()
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match Op::from_u32(self.opcode.into()) {
            Some(op) => write!(f, "Op{op:?} at word {}", self.word),
            None => write!(f, "opcode {} at word {}", self.opcode, self.word),
        }
    }
}
