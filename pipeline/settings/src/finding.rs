//! The checks that shaders can make, and what they find.

use serde::{Deserialize, Serialize};

/// A check that can be turned on by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Check {
    /// Accesses out of bounds.
    Bounds,
    /// Accesses that nothing orders, and barriers that a workgroup does not reach together.
    Races,
    /// Uses of values that were never set.
    Undefined,
}

impl Check {
    /// Every one.
    pub const ALL: [Self; 3] = [Self::Bounds, Self::Races, Self::Undefined];

    /// Its name in the log, and after `--check-` on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bounds => "bounds",
            Self::Races => "races",
            Self::Undefined => "undefined",
        }
    }

    /// The environment variable that turns it on.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Bounds => "SWRAST_CHECK_BOUNDS",
            Self::Races => "SWRAST_CHECK_RACES",
            Self::Undefined => "SWRAST_CHECK_UNDEFINED",
        }
    }
}

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// An access beyond a buffer, an array or an image.
    OutOfBounds,
    /// An access through a descriptor that was never written, or whose object is gone.
    InvalidDescriptor,
    /// Two accesses to one location, at least one of them a write, that the memory model does not order.
    DataRace,
    /// A control barrier that only part of a workgroup reaches.
    DivergentBarrier,
    /// A value that was never set decides a branch, an address or a stored result.
    UndefinedValue,
}

impl Kind {
    /// Every one.
    pub const ALL: [Self; 5] =
        [Self::OutOfBounds, Self::InvalidDescriptor, Self::DataRace, Self::DivergentBarrier, Self::UndefinedValue];

    /// The check that finds it.
    pub fn check(self) -> Check {
        match self {
            Self::OutOfBounds | Self::InvalidDescriptor => Check::Bounds,
            Self::DataRace | Self::DivergentBarrier => Check::Races,
            Self::UndefinedValue => Check::Undefined,
        }
    }

    /// Its name in the log, which is also the first word of a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::InvalidDescriptor => "invalid-descriptor",
            Self::DataRace => "data-race",
            Self::DivergentBarrier => "divergent-barrier",
            Self::UndefinedValue => "undefined-value",
        }
    }
}

/// A position in a shader's source, as the module's debug information gives it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The name that the shader's compiler was given for the file, or `<source>` if the module has none.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1, if the compiler recorded it.
    #[serde(default)]
    pub column: Option<u32>,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One fault in a shader. It displays as the JSON text of a [`Finding` event](crate::log::Event::Finding).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    /// What is wrong.
    pub kind: Kind,
    /// The whole report, as it is printed.
    pub message: String,
    /// Where it happened, if the module has line information.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// A second place that has a part in it, such as the other access of a race.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub related: Option<Location>,
}

impl Finding {
    /// Reads the text of an event, unless it is damaged or has a kind that this release does not know.
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| std::fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_one_line_of_json_under_the_name_of_its_kind() {
        for kind in Kind::ALL {
            let location = Some(Location { file: "a \"b\"\n.comp".into(), line: 7, column: None });
            let finding = Finding { kind, message: "m".into(), location, related: None };
            let rest = r#""message":"m","location":{"file":"a \"b\"\n.comp","line":7,"column":null}}"#;
            let text = format!(r#"{{"kind":"{}",{rest}"#, kind.name());
            assert_eq!((finding.to_string(), Finding::parse(&text)), (text, Some(finding)));
        }
    }
}
