//! Generates `Properties`, which holds each chained property once, and the code that copies it to every structure.

use std::collections::BTreeMap;

use crate::emit;
use crate::names::{field_name, type_path};
use crate::registry::Registry;

pub fn generate(registry: &Registry) -> String {
    let mut fields = BTreeMap::new();
    let mut arms = String::new();
    for name in registry.extending("VkPhysicalDeviceProperties2") {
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
            emit!(arms, "out.{own_name} = self.{field}{conversion};");
            fields.insert(field, rust_type);
        }
        emit!(arms, "}}");
    }

    let mut text = String::from("/// The members of the structures that extend `VkPhysicalDeviceProperties2`.\n");
    emit!(text, "struct Properties {{");
    for (field, rust_type) in fields {
        emit!(text, "{field}: {rust_type},");
    }
    emit!(text, "}}\nimpl Properties {{\n/// # Safety\n/// `structure` is writable and has the type that `tag` names.");
    emit!(text, "unsafe fn fill(&self, tag: vk::StructureType, structure: *mut std::ffi::c_void) {{");
    text + "match tag.as_raw() {\n" + &arms + "_ => {}\n}\n}\n}\n"
}
