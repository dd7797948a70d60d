//! Reads the programs of the suite, with their marks and options, and compiles them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use swrast_settings::finding::Kind;

use crate::harness::*;

const EXTENSIONS: [(&str, Stage); 6] = [
    ("comp", Stage::Compute),
    ("vert", Stage::Vertex),
    ("tesc", Stage::TessellationControl),
    ("tese", Stage::TessellationEvaluation),
    ("geom", Stage::Geometry),
    ("frag", Stage::Fragment),
];

/// A line at which a finding is expected, or has been made.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub file: String,
    pub line: u32,
    pub kind: Kind,
}

/// The two forms of a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Twin {
    Planted,
    Fixed,
}

impl Twin {
    /// The name by which findings know a file.
    pub fn name(self, file: &str) -> String {
        if self == Self::Fixed { format!("fixed/{file}") } else { file.to_owned() }
    }
}

struct Source {
    file: String,
    stage: Stage,
    text: String,
}

pub struct Program {
    pub name: String,
    sources: Vec<Source>,
}

impl Program {
    pub fn is_chosen(name: &str) -> bool {
        name.contains(&std::env::var("PLANTED").unwrap_or_default())
    }

    /// The programs in a folder beside this file.
    pub fn all_in(folder: &str) -> Result<Vec<Self>> {
        let mut programs = BTreeMap::<String, Vec<Source>>::new();
        for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/driver/planted").join(folder).read_dir()? {
            let entry = entry?;
            let (file, text) =
                (entry.file_name().to_string_lossy().into_owned(), std::fs::read_to_string(entry.path())?);
            let (stem, extension) = file.rsplit_once('.').unwrap_or_default();
            let &(_, stage) =
                EXTENSIONS.iter().find(|it| it.0 == extension).with_context(|| format!("{file} is no shader"))?;
            programs.entry(stem.to_owned()).or_default().push(Source { file, stage, text });
        }
        programs.retain(|name, _| Self::is_chosen(name));
        assert!(!programs.is_empty());
        Ok(programs.into_iter().map(|(name, sources)| Self { name, sources }).collect())
    }

    pub fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for Source { file, text, .. } in &self.sources {
            for (line, text) in (1..).zip(text.lines()) {
                let Some((_, name)) = text.split_once("// <- ") else { continue };
                let kind =
                    Kind::ALL.into_iter().find(|kind| kind.name() == name).expect("a mark names a kind of finding");
                marks.push(Mark { file: file.clone(), line, kind });
            }
        }
        marks
    }

    /// The value of a line `// NAME: VALUE` in any of its files.
    pub fn option(&self, name: &str) -> Option<&str> {
        let start = format!("// {name}: ");
        self.sources.iter().flat_map(|source| source.text.lines()).find_map(|line| line.strip_prefix(&start))
    }

    /// The numbers of such a line.
    pub fn numbers(&self, name: &str) -> Option<Vec<u32>> {
        self.option(name).map(|value| value.split(' ').map(|number| number.parse().unwrap()).collect())
    }

    /// Its shaders, with lines. The first line of each file is its `#version`.
    pub fn compile(&self, twin: Twin) -> Result<Vec<Shader>> {
        let compile = |Source { file, stage, text }: &Source| {
            let (version, rest) = text.split_once('\n').unwrap_or_default();
            let define = if twin == Twin::Fixed { "#define FIXED" } else { "" };
            let extension = "#extension GL_GOOGLE_cpp_style_line_directive : require";
            glsl_with_lines(
                *stage,
                &format!("{version}\n{extension}\n{define}\n#line 2 \"{}\"\n{rest}", twin.name(file)),
            )
        };
        self.sources.iter().map(compile).collect()
    }
}
