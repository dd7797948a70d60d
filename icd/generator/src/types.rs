//! Generates the types and values that are newer than ash's header, 1.3.281.

use std::collections::{BTreeMap, BTreeSet};

use vk_parse::TypeSpec;

use crate::emit;
use crate::names::{field_name, type_name, type_path, value_name};
use crate::registry::{Provider, ProviderKind, Registry};

/// The extensions that ash does not know, among those that the driver offers or whose types it uses.
const NEWER_EXTENSIONS: &[&str] = &[
    "VK_ARM_tensors",
    "VK_EXT_descriptor_heap",
    "VK_EXT_device_generated_commands",
    "VK_EXT_fragment_density_map_offset",
    "VK_EXT_legacy_vertex_attributes",
    "VK_EXT_multisampled_render_to_swapchain",
    "VK_EXT_primitive_restart_index",
    "VK_EXT_shader_replicated_composites",
    "VK_EXT_zero_initialize_device_memory",
    "VK_KHR_compute_shader_derivatives",
    "VK_KHR_copy_memory_indirect",
    "VK_KHR_device_address_commands",
    "VK_KHR_maintenance10",
    "VK_KHR_maintenance11",
    "VK_KHR_maintenance7",
    "VK_KHR_maintenance8",
    "VK_KHR_maintenance9",
    "VK_KHR_robustness2",
    "VK_KHR_shader_relaxed_extended_instruction",
    "VK_KHR_shader_untyped_pointers",
    "VK_KHR_surface_maintenance1",
    "VK_KHR_swapchain_maintenance1",
    "VK_KHR_unified_image_layouts",
];

fn is_newer(provider: &Provider) -> bool {
    matches!(provider.kind, ProviderKind::Version { minor: 4.. }) || NEWER_EXTENSIONS.contains(&provider.name.as_str())
}

pub fn generate(registry: &Registry) -> String {
    let (newer, older): (Vec<_>, Vec<_>) = registry.providers.iter().partition(|provider| is_newer(provider));
    let newer: Vec<_> = newer.into_iter().filter(|provider| provider.offered).collect();
    let in_ash: BTreeSet<&str> = older.iter().flat_map(|provider| provider.types()).collect();
    let wanted: BTreeSet<&str> = newer.iter().flat_map(|provider| provider.types()).collect();
    let mut text = String::from("use super::vk;\n");
    let mut generated = BTreeSet::new();
    for &name in wanted.difference(&in_ash).filter(|name| name.starts_with("Vk") && !name.contains("FlagBits")) {
        let same = in_ash.iter().find(|other| registry.canonical(other) == registry.canonical(name));
        if let Some(same) = same {
            emit!(text, "pub use ash::vk::{} as {};", type_name(same), type_name(name));
        } else if let Some(keyword @ ("struct" | "union")) = registry.types[name].category.as_deref() {
            structure(&mut text, registry, keyword, name);
        } else if let Some(object_type) = &registry.types[name].objtypeenum {
            handle(&mut text, name, registry.number(object_type));
        } else {
            enumeration(&mut text, registry, name);
            generated.insert(type_name(name));
        }
    }

    let mut values: BTreeMap<&str, BTreeMap<String, i64>> = BTreeMap::new();
    for name in newer.iter().flat_map(|provider| provider.values()) {
        if let Some(value) = registry.values.get(name).filter(|value| value.of.starts_with("Vk")) {
            values.entry(&value.of).or_default().insert(value_name(name, &value.of), registry.number(name));
        }
    }
    let offered: BTreeSet<&str> = registry.offered().flat_map(Provider::types).collect();
    emit!(text, "/// Values that were added to ash's types after its header.\npub mod newer_values {{\nuse super::vk;");
    for (of, values) in values.iter().filter(|(of, _)| offered.contains(*of) && !generated.contains(&type_name(of))) {
        let (name, path) = (type_name(of), type_path(of));
        emit!(text, "/// Newer values of `{of}`.\npub trait Newer{name} {{");
        for (value, number) in values {
            emit!(text, "/// See the specification.\nconst {value}: {path} = {path}::from_raw({number});");
        }
        emit!(text, "}}\nimpl Newer{name} for {path} {{}}");
    }
    text + "}\n"
}

/// Whether ash gives the type a lifetime: it does if the type holds a pointer.
fn has_lifetime(registry: &Registry, name: &str) -> bool {
    let members = registry.members(name);
    members
        .iter()
        .any(|member| !member.declaration.pointers.is_empty() || has_lifetime(registry, &member.declaration.base))
}

fn structure(text: &mut String, registry: &Registry, keyword: &str, c_name: &str) {
    let lifetime = |name: &str| if has_lifetime(registry, name) { "<'a>" } else { "" };
    let (name, generics, members) = (type_name(c_name), lifetime(c_name), registry.members(c_name));
    emit!(text, "/// `{c_name}`.\n#[repr(C)]\n#[derive(Clone, Copy)]\npub {keyword} {name}{generics} {{");
    for member in members.iter().map(|member| &member.declaration) {
        let rust_type = member.rust_type(type_path(&member.base) + lifetime(&member.base));
        emit!(text, "/// `{}`.\npub {}: {rust_type},", member.name, field_name(&member.name));
    }
    if !generics.is_empty() {
        emit!(text, "_marker: std::marker::PhantomData<&'a ()>,");
    }
    emit!(text, "}}");
    if let Some(tag) = &members[0].tag {
        emit!(text, "// SAFETY: this is the structure's tag in vk.xml.\nunsafe impl TaggedStructure for {name}<'_> {{");
        emit!(text, "const STRUCTURE_TYPE: StructureType = StructureType::from_raw({});\n}}", registry.number(tag));
    }
}

fn handle(text: &mut String, c_name: &str, object_type: i64) {
    let name = type_name(c_name);
    emit!(text, "/// `{c_name}`.\n#[repr(transparent)]\n#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]");
    emit!(text, "pub struct {name}(u64);\nimpl Handle for {name} {{");
    emit!(text, "const TYPE: ObjectType = ObjectType::from_raw({object_type});");
    emit!(text, "fn as_raw(self) -> u64 {{ self.0 }}\nfn from_raw(raw: u64) -> Self {{ Self(raw) }}\n}}");
}

fn enumeration(text: &mut String, registry: &Registry, c_name: &str) {
    let name = type_name(c_name);
    let (raw, flags) = match &registry.types[c_name].spec {
        TypeSpec::Code(definition) if definition.code.contains("VkFlags64") => ("u64", true),
        TypeSpec::Code(_) => ("u32", true),
        _ => ("i32", false),
    };
    emit!(text, "/// `{c_name}`.\n#[repr(transparent)]\n#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]");
    emit!(text, "pub struct {name}(pub {raw});\nimpl {name} {{");
    for (value_c_name, value) in registry.values.iter().filter(|(_, value)| type_name(&value.of) == name) {
        let (value, number) = (value_name(value_c_name, &value.of), registry.number(value_c_name));
        emit!(text, "/// `{value_c_name}`.\npub const {value}: Self = Self({number});");
    }
    if flags {
        emit!(text, "/// Whether all of `other`'s bits are set.");
        emit!(text, "pub fn contains(self, other: Self) -> bool {{ self.0 & other.0 == other.0 }}");
    }
    emit!(text, "}}");
}
