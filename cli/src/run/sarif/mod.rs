//! Writes a job's findings as SARIF 2.1.0, in the form that GitHub's code scanning takes.

mod rules;
mod sources;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Component, Path, Prefix};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use swrast_settings::finding::{Finding, Kind, Location};

use sources::Sources;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Stands for the working directory in relative locations.
const ROOT: &str = "%SRCROOT%";
/// All but the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The file name in a finding whose module has lines but names no file.
const UNNAMED: &str = "<source>";

/// What a job has to report.
#[derive(Default)]
pub struct Results {
    pub findings: Vec<Finding>,
    /// What the checks have left out.
    pub warnings: Vec<String>,
    /// Why the findings cannot be taken for all that there are.
    pub errors: Vec<String>,
}

/// The SARIF log of a job that ran `program` in the canonical folder `root`.
pub fn log(results: &Results, root: &Path, program: &Path) -> Value {
    let places = results.findings.iter().flat_map(|finding| [&finding.location, &finding.related]).filter_map(named);
    let sources = Sources::find(root, places.map(|place| place.file.as_str()));
    // Code scanning refuses a result without a file, so the program stands in for a shader that names none.
    let stand_in = root.join(program).canonicalize().ok();
    let stand_in = stand_in.as_deref().and_then(|path| path.strip_prefix(root).ok());
    let stand_in = stand_in.or(program.file_name().map(Path::new)).unwrap_or(Path::new("program"));

    let mut occurrences = BTreeMap::new();
    let findings = distinct(&results.findings).map(|finding| {
        // Equal lines of one file get equal hashes, and are told apart by their order.
        let hash = fingerprint(finding, &sources);
        let occurrence = occurrences.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(1);
        result(finding, &sources, stand_in, &format!("{hash}:{occurrence}"))
    });
    let notifications =
        [("error", &results.errors), ("warning", &results.warnings)].into_iter().flat_map(|(level, lines)| {
            lines.iter().map(move |line| json!({ "level": level, "message": { "text": literal(line) } }))
        });
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "swrast",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Kind::ALL.map(rules::rule),
            } },
            "invocations": [{
                "executionSuccessful": results.errors.is_empty(),
                "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
            }],
            "originalUriBaseIds": { ROOT: { "uri": format!("{}/", uri(root).trim_end_matches('/')) } },
            "results": findings.collect::<Vec<_>>(),
        }],
    })
}

/// The location, if it names a file.
fn named(location: &Option<Location>) -> Option<&Location> {
    location.as_ref().filter(|place| !place.file.is_empty() && place.file != UNNAMED)
}

/// What a report is about, without the numbers of one occurrence.
///
/// A report has parts with semicolons between them. The first names the access and the variable before its colon, and
/// one without a colon has only counts. Where no file names the place, the parts that name instructions do.
fn subject(finding: &Finding) -> Vec<&str> {
    let mut parts = finding.message.split("; ");
    let access = parts.next().and_then(|first| first.split_once(": ")).map(|(access, _)| access);
    let instructions = parts.filter(|part| named(&finding.location).is_none() && part.contains(" at word "));
    access.into_iter().chain(instructions).collect()
}

/// One finding for each place, however many processes and pipelines met it, in an order that does not depend on theirs.
fn distinct(findings: &[Finding]) -> impl Iterator<Item = &Finding> {
    let mut places = BTreeMap::new();
    for finding in findings {
        places.entry((&finding.location, &finding.related, finding.kind, subject(finding))).or_insert(finding);
    }
    places.into_values()
}

/// A hash that stays the same when lines are added elsewhere in the file, or when another invocation meets the fault.
fn fingerprint(finding: &Finding, sources: &Sources) -> String {
    let places = [&finding.location, &finding.related].map(|location| {
        let Location { file, line, .. } = named(location)?;
        let code = sources.line(file, *line).map_or_else(|| line.to_string(), |code| code.trim().to_owned());
        Some((uri(sources.path(file)), code))
    });
    let identity = json!([finding.kind.name(), subject(finding), places]);
    blake3::hash(identity.to_string().as_bytes()).to_hex()[..16].to_owned()
}

fn result(finding: &Finding, sources: &Sources, stand_in: &Path, fingerprint: &str) -> Value {
    let locate = |place: &Location| physical_location(sources.path(&place.file), place.line, place.column);
    let mut text = literal(&finding.message);
    let location = named(&finding.location).map(locate).unwrap_or_else(|| {
        text += ". The shader names no source file: compile it with debug information (-g) to see this on its line";
        physical_location(stand_in, 1, None)
    });
    let related = named(&finding.related).map(|place| {
        // Code scanning shows only the related locations that the message links to.
        text += ". See also [the other place](1)";
        json!({ "id": 1, "physicalLocation": locate(place), "message": { "text": "the other place" } })
    });
    json!({
        "ruleId": finding.kind.name(),
        "ruleIndex": Kind::ALL.iter().position(|&kind| kind == finding.kind),
        "level": "error",
        "message": { "text": text + "." },
        "locations": [{ "physicalLocation": location }],
        "relatedLocations": related.as_slice(),
        "partialFingerprints": { "shaderLine/v1": fingerprint },
    })
}

/// SARIF counts lines and columns from 1, while compilers write 0 for one that they do not know.
fn physical_location(path: &Path, line: u32, column: Option<u32>) -> Value {
    let mut location = json!({ "artifactLocation": { "uri": uri(path) }, "region": { "startLine": line.max(1) } });
    if !path.has_root() {
        location["artifactLocation"]["uriBaseId"] = ROOT.into();
    }
    if let Some(column) = column.filter(|&column| column > 0) {
        location["region"]["startColumn"] = column.into();
    }
    location
}

/// A relative reference, or a `file` URI for an absolute path.
fn uri(path: &Path) -> String {
    let encode = |name: &OsStr| percent_encode(name.as_encoded_bytes(), ESCAPED).to_string();
    let (mut host, mut segments) = (String::new(), Vec::new());
    for part in path.components() {
        match part {
            Component::RootDir | Component::CurDir => {}
            Component::ParentDir | Component::Normal(_) => segments.push(encode(part.as_os_str())),
            // Drives and network shares, as RFC 8089 writes them.
            Component::Prefix(prefix) => match prefix.kind() {
                Prefix::Disk(letter) | Prefix::VerbatimDisk(letter) => segments.push(format!("{}:", letter as char)),
                Prefix::UNC(server, share) | Prefix::VerbatimUNC(server, share) => {
                    host = encode(server);
                    segments.push(encode(share));
                }
                Prefix::Verbatim(name) | Prefix::DeviceNS(name) => segments.push(encode(name)),
            },
        }
    }
    let start = if path.has_root() { format!("file://{host}/") } else { String::new() };
    start + &segments.join("/")
}

/// Keeps the names in a report from being read as placeholders or links (sections 3.11.5 and 3.11.6 of the standard).
fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

#[cfg(test)]
mod tests;
