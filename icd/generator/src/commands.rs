//! Generates a C wrapper for each of the driver's entry points, and the table that finds them by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use vk_parse::{CommandDefinition, InterfaceItem};

use crate::emit;
use crate::names::{Declaration, extension_field, field_name, type_path};
use crate::registry::{ProviderKind, Registry};

pub fn generate(registry: &Registry, functions: &BTreeMap<String, String>) -> String {
    let (mut text, mut table) = (String::new(), String::new());
    let mut wrapped = BTreeSet::new();
    for (name, condition) in conditions(registry) {
        let mut canonical = name;
        while let Some(alias) = registry.command_aliases.get(canonical) {
            canonical = alias;
        }
        let (command, key) = (&registry.commands[canonical], canonical.to_lowercase());
        let function = functions.get(&key);
        let function = function.unwrap_or_else(|| panic!("{name} is offered: define {}", field_name(canonical)));
        if wrapped.insert(key) {
            wrapper(&mut text, command, function);
        }
        let level = match command.params[0].definition.type_name.as_deref() {
            Some("VkInstance") => "Instance",
            Some("VkPhysicalDevice") => "PhysicalDevice",
            Some("VkDevice" | "VkQueue" | "VkCommandBuffer") => "Device",
            _ => "Global",
        };
        emit!(table, "Command {{ name: {name:?}, level: Level::{level}, wrapper: {} as _,", wrapper_name(canonical));
        emit!(table, "enabled: |_minor, _extensions| {condition} }},");
    }
    // The function of a command that is not offered may be another system's. If not, the compiler finds it unused.
    let main_names: BTreeSet<_> = registry.commands.keys().map(|name| name.to_lowercase()).collect();
    for (_, function) in functions.iter().filter(|(key, _)| !main_names.contains(*key)) {
        println!("cargo::warning={function} is not the main name of a command");
    }
    text + "/// Every command, sorted by name.\nstatic COMMANDS: &[Command] = &[\n" + &table + "];\n"
}

/// Collects the paths of the entry points under `folder`, by their names in lower case without underscores.
pub fn find_functions(folder: &Path, module: &str, functions: &mut BTreeMap<String, String>) {
    for entry in folder.read_dir().expect("the source folder is readable") {
        let path = entry.expect("the source folder is readable").path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let module = if stem == "mod" || stem == "lib" { module.to_owned() } else { format!("{module}::{stem}") };
        if path.is_dir() {
            find_functions(&path, &module, functions);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = std::fs::read_to_string(&path).expect("a source file is readable");
            for line in source.lines().filter_map(|line| line.strip_prefix("pub(crate) ")) {
                if let Some(rest) = line.trim_start_matches("unsafe ").strip_prefix("fn vk_") {
                    let name = format!("vk_{}", rest.split(['(', '<']).next().unwrap_or(rest));
                    let earlier = functions.insert(name.replace('_', ""), format!("{module}::{name}"));
                    assert!(earlier.is_none(), "{name} is defined twice");
                }
            }
        }
    }
}

/// For each offered command, a Rust expression that says whether a minor version and a set of extensions enable it.
fn conditions(registry: &Registry) -> BTreeMap<&str, String> {
    let mut alternatives: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for provider in registry.offered() {
        for (item, depends) in &provider.items {
            let InterfaceItem::Command { name, .. } = item else { continue };
            // Applications look up the original commands of shader objects with no other extension enabled.
            let unconditional = provider.name == "VK_EXT_shader_object" && name != "vkCmdSetDepthClampRangeEXT";
            let depends = depends.as_ref().filter(|_| !unconditional);
            let all = depends.map_or(provider.name.clone(), |depends| format!("{}+({depends})", provider.name));
            alternatives.entry(name).or_default().extend(condition(registry, &mut all.as_str()));
        }
    }
    let possible = alternatives.into_iter().filter(|(_, any)| !any.is_empty());
    possible.map(|(name, any)| (name, Vec::from_iter(any).join(" || "))).collect()
}

/// Translates a `depends` expression, which is read from left to right. `None` if the driver can never meet it.
fn condition(registry: &Registry, rest: &mut &str) -> Option<String> {
    let mut result = operand(registry, rest);
    while let Some(operator @ ('+' | ',')) = rest.chars().next() {
        *rest = &rest[1..];
        result = match (result, operator, operand(registry, rest)) {
            (Some(left), '+', Some(right)) => Some(format!("{left} & {right}")),
            (Some(left), _, Some(right)) => Some(format!("({left} | {right})")),
            (_, '+', _) => None,
            (left, _, right) => left.or(right),
        };
    }
    result
}

fn operand(registry: &Registry, rest: &mut &str) -> Option<String> {
    if let Some(inner) = rest.strip_prefix('(') {
        *rest = inner;
        let result = condition(registry, rest);
        *rest = &rest[1..];
        return result;
    }
    let name;
    (name, *rest) = rest.split_at(rest.find(['+', ',', ')']).unwrap_or(rest.len()));
    registry.offered().find(|provider| provider.name == name).map(|provider| match provider.kind {
        ProviderKind::Version { minor } => format!("_minor.ge(&{minor})"),
        _ => format!("_extensions.{}", extension_field(name)),
    })
}

fn wrapper_name(command: &str) -> String {
    format!("wrap_{}", field_name(command))
}

/// The rules for arguments are in the documentation of the driver's `abi` module.
fn wrapper(text: &mut String, command: &CommandDefinition, function: &str) {
    let declarations: Vec<_> = command.params.iter().map(|it| Declaration::parse(&it.definition.code)).collect();
    let length_of = |array: usize| {
        let parameter = &command.params[array];
        let length = parameter.len.as_ref().filter(|_| parameter.stride.is_none())?;
        declarations.iter().position(|other| other.name == *length)
    };
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for (index, declaration) in declarations.iter().enumerate() {
        let rust_type = declaration.rust_type(type_path(&declaration.base));
        let decay = if declaration.array.is_some() { "*const " } else { "" };
        parameters.push(format!("_p{index}: {decay}{rust_type}"));
        if declaration.name == "pAllocator" || (0..declarations.len()).any(|array| length_of(array) == Some(index)) {
            continue;
        }
        let items = if declaration.base == "void" { format!("_p{index}.cast::<u8>()") } else { format!("_p{index}") };
        arguments.push(match length_of(index).map(|length| (length, &declarations[length])) {
            None => format!("FromAbi::from_abi(_p{index})"),
            Some((length, count)) if count.pointers.is_empty() => {
                format!("{}({items}, _p{length})", if declaration.pointers[0] { "slice" } else { "slice_mut" })
            }
            Some((length, count)) if count.base == "uint32_t" => format!("Enumeration::new(&mut *_p{length}, {items})"),
            Some((length, _)) => format!("FromAbi::from_abi(_p{length}), FromAbi::from_abi(_p{index})"),
        });
    }
    let name = &command.proto.name;
    let returns = match command.proto.type_name.as_deref() {
        None | Some("void") => String::new(),
        Some(returns) => format!("-> {}", type_path(returns)),
    };
    // A command that creates objects ends with the place for their handles.
    let mut check = String::new();
    if name.starts_with("vkCreate") || name == "vkAllocateMemory" {
        let handles = declarations.len() - 1;
        let count = length_of(handles).map_or("1".to_owned(), |length| format!("_p{length}"));
        check = format!("crate::host::ensure_room_for_objects(slice_mut(_p{handles}, {count}))?; ");
    }
    emit!(text, "unsafe extern \"system\" fn {}({}) {returns} {{", wrapper_name(name), parameters.join(", "));
    emit!(text, "// SAFETY: the application keeps to the command's valid usage.");
    emit!(text, "guard({name:?}, &mut || unsafe {{ {check}{function}({}) }})\n}}", arguments.join(", "));
}
