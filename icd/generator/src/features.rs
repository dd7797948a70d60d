//! Generates the driver's `Extensions`, and the tables of its extensions and features.

use crate::capabilities::Capabilities;
use crate::emit;
use crate::names::extension_field;
use crate::registry::{ProviderKind, Registry};

pub fn generate(registry: &Registry, capabilities: &Capabilities) -> String {
    extensions(registry) + &system_extensions(capabilities) + &features(registry, capabilities)
}

fn extensions(registry: &Registry) -> String {
    let mut offered: Vec<_> =
        registry.offered().filter(|it| !matches!(it.kind, ProviderKind::Version { .. })).collect();
    offered.sort_by_key(|extension| &extension.name);
    let mut text = String::new();
    emit!(text, "/// A set of instance and device extensions.");
    emit!(text, "#[repr(C)]\n#[derive(Clone, Copy, Default)]\npub struct Extensions {{");
    for extension in &offered {
        emit!(text, "/// `{}`.\npub {}: bool,", extension.name, extension_field(&extension.name));
    }
    emit!(text, "}}");
    emit!(text, "/// Every offered extension, sorted by name, as in [`Extensions`].");
    emit!(text, "pub static EXTENSIONS: [Extension; {}] = [", offered.len());
    for extension in offered {
        let revision =
            extension.values().find(|name| name.ends_with("_SPEC_VERSION")).map(|name| registry.number(name));
        let (name, revision) = (&extension.name, revision.expect("an extension has a revision"));
        let scope = if extension.kind == ProviderKind::InstanceExtension { "Instance" } else { "Device" };
        emit!(text, "Extension {{ name: {name:?}, revision: {revision}, scope: Scope::{scope} }},");
    }
    text + "];\n"
}

fn system_extensions(capabilities: &Capabilities) -> String {
    let mut text = String::new();
    emit!(text, "/// The extensions that only one system has, each with the name of that system.");
    emit!(text, "pub static SYSTEM_EXTENSIONS: &[(&str, &str)] = &{:?};", capabilities.system_extensions);
    text
}

fn features(registry: &Registry, capabilities: &Capabilities) -> String {
    let core = registry.members("VkPhysicalDeviceFeatures");
    let chained: Vec<_> =
        registry.extending("VkPhysicalDeviceFeatures2").into_iter().map(|name| registry.members(name)).collect();
    // A feature has the same name in every structure that holds it.
    let mut names: Vec<&str> = Vec::new();
    for member in core.iter().chain(chained.iter().flat_map(|members| &members[2..])) {
        if !names.contains(&member.declaration.name.as_str()) {
            names.push(&member.declaration.name);
        }
    }
    for absent in &capabilities.absent_features {
        assert!(names.contains(&absent.as_str()), "no offered structure has the feature {absent}");
    }

    let mut text = String::new();
    emit!(text, "/// Every feature of the offered versions and extensions.");
    emit!(text, "pub static FEATURES: [Feature; {}] = [", names.len());
    for name in &names {
        let offered = !capabilities.absent_features.iter().any(|absent| absent == name);
        emit!(text, "Feature {{ name: {name:?}, offered: {offered} }},");
    }
    emit!(text, "];\n/// How many of [`FEATURES`], from the first, make up `VkPhysicalDeviceFeatures`.");
    emit!(text, "const CORE_FEATURES: usize = {};", core.len());
    emit!(text, "/// The indices in [`FEATURES`] of a structure's members.");
    emit!(text, "fn members(tag: vk::StructureType) -> &'static [usize] {{\nmatch tag.as_raw() {{");
    for members in &chained {
        let index = |name: &str| names.iter().position(|other| *other == name);
        let indices: Vec<usize> = members[2..].iter().filter_map(|member| index(&member.declaration.name)).collect();
        let tag = members[0].tag.as_ref().expect("a chained structure has a tag");
        emit!(text, "{} => &{indices:?},", registry.number(tag));
    }
    text + "_ => &[],\n}\n}\n"
}
