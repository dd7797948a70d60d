//! The `extract` command: turns a case's XML log into text and PNG files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use xml::reader::{ParserConfig, XmlEvent};

use crate::Verdict;
use crate::lists::ROOT;
use crate::run::{LOGS, OUTPUT};

/// Which case, and where its log is.
#[derive(clap::Args)]
pub struct Options {
    /// The case
    case: String,
    /// The output folder of the run. The files go to a folder in it that has the case's name
    #[arg(long, value_name = "DIR", default_value = OUTPUT)]
    output: PathBuf,
    /// Reads this log of deqp-vk's instead of the one that the run saved
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

/// Writes `log.txt` and the images, and prints their paths.
pub fn extract(options: &Options) -> Result<Verdict> {
    let case = format!("{ROOT}{}", options.case.trim().trim_start_matches(ROOT));
    let path = options.log.clone().unwrap_or_else(|| options.output.join(LOGS).join(format!("{case}.qpa")));
    let log = fs::read(&path)
        .with_context(|| format!("cannot read {}; a run keeps logs only of unexpected failures", path.display()))?;
    let log = String::from_utf8_lossy(&log).replace("\r\n", "\n");
    let (_, xml) = log
        .split_once(&format!("#beginTestCaseResult {case}\n"))
        .with_context(|| format!("{} does not have {case}", path.display()))?;
    let folder = options.output.join(file_name(&case));
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    remove_images(&folder).with_context(|| format!("cannot remove the earlier images in {}", folder.display()))?;
    let text = convert(xml.trim_start(), &folder)?;
    write(&folder.join("log.txt"), text.as_bytes())?;
    Ok(Verdict::Clean)
}

/// Removes the numbered images of an earlier log, which may have had more.
fn remove_images(folder: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let numbered = name.split_once('-').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        if numbered && (name.ends_with(".png") || name.ends_with(".raw")) {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}

fn file_name(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric() && !"-_.".contains(character), "_")
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    say!("{}", path.display());
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes the images to `folder` and gives the rest as text. The log of a crashed case stops anywhere.
fn convert(xml: &str, folder: &Path) -> Result<String> {
    let (mut text, mut image, mut images) = (String::new(), None, 0);
    for event in
        ParserConfig::new().trim_whitespace(true).create_reader(xml.as_bytes()).into_iter().map_while(Result::ok)
    {
        match event {
            XmlEvent::StartElement { name, attributes, .. } => {
                let attribute = |key: &str| {
                    let found = attributes.iter().find(|attribute| attribute.name.local_name == key);
                    found.map_or("", |attribute| &attribute.value)
                };
                match name.local_name.as_str() {
                    "Image" => {
                        images += 1;
                        let extension = if attribute("CompressionMode") == "PNG" { "png" } else { "raw" };
                        let file = format!("{images:02}-{}.{extension}", file_name(attribute("Name")));
                        text += &format!("[{file}] {}\n", attribute("Description"));
                        image = Some(folder.join(file));
                    }
                    "Section" | "ImageSet" => text += &format!("== {} ==\n", attribute("Description")),
                    "Number" => text += &format!("{}: ", attribute("Description")),
                    "Result" => text += &format!("{}: ", attribute("StatusCode")),
                    _ => {}
                }
            }
            XmlEvent::Characters(characters) => match image.take() {
                Some(path) => write(&path, &BASE64_STANDARD.decode(characters.replace(char::is_whitespace, ""))?)?,
                None => text.extend([&characters, "\n"]),
            },
            XmlEvent::EndElement { name } if name.local_name == "TestCaseResult" => break,
            _ => {}
        }
    }
    Ok(text)
}
