//! Generates the `Format` enum and its table of facts from the Vulkan registry.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use vk_parse::{EnumSpec, EnumsChild, ExtensionChild, FormatChild, InterfaceItem, Registry, RegistryChild};

const PREFIX: &str = "VK_FORMAT_";

fn main() {
    let path = Path::new("../../vk.xml");
    println!("cargo::rerun-if-changed={}", path.display());
    let (registry, _) = vk_parse::parse_file(path).expect("vk.xml parses");
    let values = enumerant_values(&registry);
    let (mut variants, mut from_raw, mut infos, mut all) = (String::new(), String::new(), String::new(), String::new());
    let formats = registry.0.iter().flat_map(|child| match child {
        RegistryChild::Formats(formats) => formats.children.as_slice(),
        _ => &[],
    });
    for format in formats.filter(|format| is_known(format)) {
        let (name, value) = (&format.name[PREFIX.len()..], values[&format.name]);
        writeln!(variants, "/// `{}`\n{name} = {value},", format.name).unwrap();
        writeln!(from_raw, "{value} => Some(Self::{name}),").unwrap();
        writeln!(infos, "Self::{name} => &{},", info(name, format)).unwrap();
        write!(all, "Self::{name},").unwrap();
    }
    let code = format!(
        "/// A Vulkan format, with its raw value as discriminant. `VK_FORMAT_UNDEFINED` is `Option::None`.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u32)]
        pub enum Format {{ {variants} }}
        impl Format {{
            /// Every format, in registry order.
            pub const ALL: &[Self] = &[{all}];
            /// The format with this `VkFormat` value, if the driver knows it.
            pub const fn from_raw(raw: i32) -> Option<Self> {{ match raw {{ {from_raw} _ => None }} }}
            /// What the registry says about the format.
            #[inline]
            pub const fn info(self) -> &'static FormatInfo {{ match self {{ {infos} }} }}
        }}"
    );
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    std::fs::write(out.join("formats.rs"), code).expect("OUT_DIR is writable");
}

/// Leaves out the formats of extensions that the driver lacks, and HDR ASTC.
fn is_known(format: &vk_parse::Format) -> bool {
    let name = &format.name;
    let from_extension = ["_IMG", "_ARM", "_NV", "_EXT"].iter().any(|suffix| name.ends_with(suffix));
    let hdr_astc = name.contains("ASTC") && name.contains("SFLOAT");
    !from_extension && !hdr_astc
}

fn enumerant_values(registry: &Registry) -> HashMap<String, i64> {
    let mut values = HashMap::new();
    let mut add = |item: &vk_parse::Enum, extension: Option<i64>| {
        let value = match &item.spec {
            EnumSpec::Value { value, .. } => value.parse().ok(),
            EnumSpec::Offset { offset, extnumber, .. } => {
                extnumber.or(extension).map(|number| 1_000_000_000 + (number - 1) * 1000 + offset)
            }
            _ => None,
        };
        values.extend(value.map(|value| (item.name.clone(), value)));
    };
    let mut interfaces = Vec::new();
    for child in &registry.0 {
        match child {
            RegistryChild::Enums(enums) => {
                for item in &enums.children {
                    if let EnumsChild::Enum(item) = item {
                        add(item, None);
                    }
                }
            }
            RegistryChild::Feature(feature) => interfaces.push((&feature.children, None)),
            RegistryChild::Extensions(list) => interfaces.extend(list.children.iter().map(|e| (&e.children, e.number))),
            _ => {}
        }
    }
    for (children, number) in interfaces {
        for child in children {
            let ExtensionChild::Require { items, .. } = child else { continue };
            for item in items {
                if let InterfaceItem::Enum(item) = item {
                    add(item, number);
                }
            }
        }
    }
    values
}

/// `SFLOAT` becomes `Sfloat`.
fn capitalised(word: &str) -> String {
    word[..1].to_owned() + &word[1..].to_lowercase()
}

/// The Rust expression for one `FormatInfo`.
fn info(name: &str, format: &vk_parse::Format) -> String {
    let mut components = Vec::new();
    let mut planes = String::new();
    for child in &format.children {
        match child {
            FormatChild::Component { name, bits, numericFormat, planeIndex, .. } => {
                let bits = if format.compressed.is_some() { 0 } else { bits.parse::<u32>().expect("a bit count") };
                components.push((name.as_str(), bits, capitalised(numericFormat), planeIndex.unwrap_or(0)));
            }
            FormatChild::Plane { widthDivisor, heightDivisor, compatible, .. } => {
                let format = &compatible[PREFIX.len()..];
                write!(planes, "Plane {{ format: Format::{format}, divisor: [{widthDivisor}, {heightDivisor}] }},")
                    .unwrap();
            }
            _ => {}
        }
    }
    let has = |wanted| components.iter().any(|component| component.0 == wanted);
    let (depth, stencil) = (has("D"), has("S"));
    let whole = |format: &str| format!("Plane {{ format: Format::{format}, divisor: [1, 1] }},");
    if depth && stencil {
        let depth_format = name.strip_suffix("_S8_UINT").expect("stencil has 8 bits");
        planes =
            whole(if depth_format == "D24_UNORM" { "X8_D24_UNORM_PACK32" } else { depth_format }) + &whole("S8_UINT");
        components.truncate(1);
    } else if planes.is_empty() {
        planes = whole(name);
    }

    // A packed word lists its components from the top bit down. `R10X6` and the like fill the top of a word each.
    let padded = name.contains("X6") || name.contains("X4");
    let top_down = format.packed.is_some() && !padded;
    let mut used = [0; 3];
    let total: u32 = components.iter().map(|component| component.1).sum();
    let mut channels: [Option<String>; 4] = Default::default();
    for (letter, bits, numeric, plane) in components {
        let used = &mut used[usize::from(plane)];
        *used += if padded { 16 } else { bits };
        let offset = if top_down { total - *used } else { *used - bits };
        channels["RGBA".find(letter).unwrap_or(0)].get_or_insert(format!(
            "Some(Channel {{ offset: {offset}, bits: {bits}, numeric: Numeric::{numeric}, plane: {plane} }})"
        ));
    }
    let channels = channels.map(|channel| channel.unwrap_or("None".into())).join(", ");
    let extent = format.blockExtent.as_deref().and_then(|extent| extent.strip_suffix(",1")).unwrap_or("1,1");
    let compression = match format.compressed.as_deref().and_then(|scheme| scheme.split(' ').next()) {
        Some(scheme) => format!("Some(Compression::{})", capitalised(scheme)),
        None => "None".into(),
    };
    let chroma = match format.chroma.as_deref() {
        Some("420") => "Some([2, 2])",
        Some("422") => "Some([2, 1])",
        Some(_) => "Some([1, 1])",
        None => "None",
    };
    format!(
        "FormatInfo {{ name: {name:?}, class: {:?}, block_size: {}, block_extent: [{extent}], packed: {:?}, \
         channels: [{channels}], depth: {depth}, stencil: {stencil}, planes: &[{planes}], \
         compression: {compression}, chroma_divisor: {chroma} }}",
        format.class, format.blockSize, format.packed
    )
}
