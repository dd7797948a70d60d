//! Generates a structure for each topic, which holds each chained property once, and the code that copies them out.

use std::collections::BTreeMap;

use crate::capabilities::Capabilities;
use crate::emit;
use crate::names::{field_name, type_path};
use crate::registry::Registry;

/// The topic of the core versions.
const BASE: &str = "base";

pub fn generate(registry: &Registry, capabilities: &Capabilities) -> String {
    let topic_of = |structure: &str| {
        let provider = registry.offered().find(|it| it.types().any(|name| registry.canonical(name) == structure));
        let provider = &provider.expect("the structure is offered").name;
        capabilities.topics.iter().find(|(_, names)| names.contains(provider)).map_or(BASE, |(topic, _)| topic)
    };
    let structures = registry.extending("VkPhysicalDeviceProperties2");
    let generate = |topic: &String| {
        topic_properties(registry, topic, structures.iter().copied().filter(|name| topic_of(name) == topic))
    };
    capabilities.topics.keys().map(generate).collect()
}

fn topic_properties<'a>(registry: &Registry, topic: &str, structures: impl Iterator<Item = &'a str>) -> String {
    let mut fields = BTreeMap::new();
    let mut arms = String::new();
    for name in structures {
        let members = registry.members(name);
        // Arrays behind pointers, and their lengths, are the driver's to fill.
        let is_length = |name: &String| members.iter().any(|member| member.length.as_ref() == Some(name));
        let plain = members[2..].iter().map(|member| &member.declaration);
        let plain: Vec<_> = plain.filter(|member| member.pointers.is_empty() && !is_length(&member.name)).collect();
        if plain.is_empty() {
            continue;
        }
        let tag = members[0].tag.as_ref().expect("a chained structure has a tag");
        emit!(arms, "{} => {{\n// SAFETY: the tag gives the structure's type.", registry.number(tag));
        emit!(arms, "let out = unsafe {{ &mut *structure.cast::<{}>() }};", type_path(name));
        for member in plain {
            let own_name = field_name(&member.name);
            // Only this structure's members are named differently in `VkPhysicalDeviceVulkan11Properties`.
            let prefixed = name == "VkPhysicalDeviceSubgroupProperties" && !own_name.starts_with("subgroup");
            let field = if prefixed { format!("subgroup_{own_name}") } else { own_name.clone() };
            let (rust_type, conversion) = match member.base.as_str() {
                "VkBool32" => ("bool".into(), ".into()"),
                base => (member.rust_type(type_path(base)), ""),
            };
            // One name has two types: `samplerDescriptorSize` is a `size_t` in one structure.
            let (rust_type, conversion) = match member.name.as_str() {
                "samplerDescriptorSize" if rust_type != "usize" => ("usize".into(), " as u64"),
                _ => (rust_type, conversion),
            };
            emit!(arms, "out.{own_name} = self.{field}{conversion};");
            fields.insert(field, rust_type);
        }
        emit!(arms, "}}");
    }

    let mut text = String::from("/// The members of the structures that extend `VkPhysicalDeviceProperties2`.\n");
    let name = format!("{}{}Properties", topic[..1].to_uppercase(), &topic[1..]);
    emit!(text, "struct {name} {{");
    for (field, rust_type) in fields {
        emit!(text, "{field}: {rust_type},");
    }
    emit!(text, "}}\nimpl {name} {{\n/// # Safety\n/// `next` is null or starts a valid and writable chain.");
    emit!(text, "#[allow(clippy::single_match)]\nunsafe fn fill(&self, next: *mut std::ffi::c_void) {{");
    emit!(text, "// SAFETY: the chain is valid.\nfor (tag, structure) in unsafe {{ chain_mut(next) }} {{");
    text + "match tag.as_raw() {\n" + &arms + "_ => {}\n}\n}\n}\n}\n"
}
