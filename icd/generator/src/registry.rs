//! An index of `vk.xml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use vk_parse::{
    Command, CommandDefinition, Enum, EnumSpec, EnumsChild, ExtensionChild, InterfaceItem, RegistryChild, Type,
    TypeCodeMarkup, TypeMember, TypeSpec, TypesChild,
};

use crate::capabilities::Capabilities;
use crate::names::Declaration;

/// A core version or an extension.
pub struct Provider {
    pub name: String,
    pub kind: ProviderKind,
    pub offered: bool,
    /// What it brings, each with the `depends` expression under which it does.
    pub items: Vec<(InterfaceItem, Option<String>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ProviderKind {
    Version { minor: u32 },
    InstanceExtension,
    DeviceExtension,
}

/// One value of an enum or a flags type.
pub struct Value {
    pub of: String,
    definition: ValueDefinition,
}

enum ValueDefinition {
    Number(i64),
    Alias(String),
}

/// A member of a structure.
pub struct Member {
    pub declaration: Declaration,
    /// The member that holds this array's length.
    pub length: Option<String>,
    /// The structure's tag, on `sType`.
    pub tag: Option<String>,
}

#[derive(Default)]
pub struct Registry {
    pub types: BTreeMap<String, Type>,
    pub values: BTreeMap<String, Value>,
    pub commands: BTreeMap<String, CommandDefinition>,
    pub command_aliases: BTreeMap<String, String>,
    pub providers: Vec<Provider>,
}

/// Whether an `api` or `supported` attribute includes Vulkan proper.
pub fn is_vulkan(api: Option<&str>) -> bool {
    api.is_none_or(|list| list.split(',').any(|api| api == "vulkan"))
}

impl Registry {
    pub fn read(path: &Path, capabilities: &Capabilities) -> Self {
        let (xml, _) = vk_parse::parse_file(path).unwrap_or_else(|error| panic!("{}: {error:?}", path.display()));
        let mut registry = Self::default();
        for child in xml.0 {
            match child {
                RegistryChild::Types(types) => types.children.into_iter().for_each(|child| registry.add_type(child)),
                RegistryChild::Enums(enums) => {
                    for child in &enums.children {
                        if let EnumsChild::Enum(value) = child {
                            registry.add_value(value, enums.name.as_ref(), None);
                        }
                    }
                }
                RegistryChild::Commands(list) => list.children.into_iter().for_each(|item| registry.add_command(item)),
                RegistryChild::Feature(version) if is_vulkan(Some(&version.api)) => {
                    let minor = version.name.rsplit('_').next().and_then(|minor| minor.parse().ok());
                    let kind = ProviderKind::Version { minor: minor.expect("a version's name ends in its number") };
                    registry.add_provider(version.name, kind, true, None, version.children);
                }
                RegistryChild::Extensions(list) => {
                    for item in list.children.into_iter().filter(|item| is_vulkan(item.supported.as_deref())) {
                        let kind = match item.ext_type.as_deref() {
                            Some("instance") => ProviderKind::InstanceExtension,
                            _ => ProviderKind::DeviceExtension,
                        };
                        let offered = capabilities.extensions.contains(&item.name);
                        registry.add_provider(item.name, kind, offered, item.number, item.children);
                    }
                }
                _ => {}
            }
        }
        for name in &capabilities.extensions {
            assert!(registry.offered().any(|provider| provider.name == *name), "vk.xml has no extension {name}");
        }
        registry
    }

    fn add_type(&mut self, child: TypesChild) {
        let TypesChild::Type(definition) = child else { return };
        let name = definition.name.clone().or_else(|| match &definition.spec {
            TypeSpec::Code(code) => code.markup.iter().find_map(|markup| match markup {
                TypeCodeMarkup::Name(name) => Some(name.clone()),
                _ => None,
            }),
            _ => None,
        });
        if let Some(name) = name.filter(|_| is_vulkan(definition.api.as_deref())) {
            self.types.insert(name, definition);
        }
    }

    fn add_value(&mut self, value: &Enum, parent: Option<&String>, extension_number: Option<i64>) {
        let (extends, definition) = match &value.spec {
            EnumSpec::Alias { alias, extends } => (extends.as_ref(), ValueDefinition::Alias(alias.clone())),
            EnumSpec::Bitpos { bitpos, extends } => (extends.as_ref(), ValueDefinition::Number(1 << bitpos)),
            EnumSpec::Offset { offset, extends, extnumber, dir } => {
                let extension = extnumber.or(extension_number).expect("an offset belongs to an extension");
                let number = 1_000_000_000 + (extension - 1) * 1000 + offset;
                (Some(extends), ValueDefinition::Number(if *dir { number } else { -number }))
            }
            EnumSpec::Value { value, extends } => {
                let number = value.strip_prefix("0x").map_or(value.parse(), |hex| i64::from_str_radix(hex, 16));
                let Ok(number) = number else { return };
                (extends.as_ref(), ValueDefinition::Number(number))
            }
            _ => return,
        };
        let of = extends.or(parent).cloned().unwrap_or_default();
        self.values.insert(value.name.clone(), Value { of, definition });
    }

    fn add_command(&mut self, command: Command) {
        match command {
            Command::Alias { name, alias } => _ = self.command_aliases.insert(name, alias),
            Command::Definition(mut definition) if is_vulkan(definition.api.as_deref()) => {
                definition.params.retain(|parameter| is_vulkan(parameter.api.as_deref()));
                self.commands.insert(definition.proto.name.clone(), definition);
            }
            _ => {}
        }
    }

    fn add_provider(
        &mut self,
        name: String,
        kind: ProviderKind,
        offered: bool,
        number: Option<i64>,
        children: Vec<ExtensionChild>,
    ) {
        let mut provider = Provider { name, kind, offered, items: Vec::new() };
        for child in children {
            let ExtensionChild::Require { api, depends, items, .. } = child else { continue };
            for item in items.into_iter().filter(|_| is_vulkan(api.as_deref())) {
                if let InterfaceItem::Enum(value) = &item {
                    self.add_value(value, None, number);
                }
                provider.items.push((item, depends.clone()));
            }
        }
        self.providers.push(provider);
    }

    /// The core versions, and the extensions that the driver offers.
    pub fn offered(&self) -> impl Iterator<Item = &Provider> {
        self.providers.iter().filter(|provider| provider.offered)
    }

    /// The number that a value's name stands for.
    pub fn number(&self, name: &str) -> i64 {
        match &self.values.get(name).unwrap_or_else(|| panic!("vk.xml has no value {name}")).definition {
            ValueDefinition::Number(number) => *number,
            ValueDefinition::Alias(alias) => self.number(alias),
        }
    }

    /// The type that `name` is an alias of, or `name`.
    pub fn canonical<'a>(&'a self, name: &'a str) -> &'a str {
        self.types.get(name).and_then(|definition| definition.alias.as_deref()).map_or(name, |to| self.canonical(to))
    }

    /// A structure's members; none for any other type.
    pub fn members(&self, name: &str) -> Vec<Member> {
        let Some(Type { spec: TypeSpec::Members(members), .. }) = self.types.get(self.canonical(name)) else {
            return Vec::new();
        };
        let member = |member: &TypeMember| match member {
            TypeMember::Definition(member) if is_vulkan(member.api.as_deref()) => Some(Member {
                declaration: Declaration::parse(&member.code),
                length: member.len.clone(),
                tag: member.values.clone(),
            }),
            _ => None,
        };
        members.iter().filter_map(member).collect()
    }

    /// The offered structures that extend `base`.
    pub fn extending(&self, base: &str) -> BTreeSet<&str> {
        let extends = |name: &&str| {
            let list = self.types.get(*name).and_then(|definition| definition.structextends.as_ref());
            list.is_some_and(|list| list.split(',').any(|to| to == base))
        };
        // Some come only together with another extension.
        let is_absent = |name: &str| self.providers.iter().any(|provider| provider.name == name && !provider.offered);
        let types = self.offered().flat_map(|provider| &provider.items).filter_map(|(item, depends)| match item {
            InterfaceItem::Type { name, .. } if !depends.as_deref().is_some_and(is_absent) => Some(name),
            _ => None,
        });
        types.map(|name| self.canonical(name)).filter(extends).collect()
    }
}

impl Provider {
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|(item, _)| match item {
            InterfaceItem::Type { name, .. } => Some(name.as_str()),
            _ => None,
        })
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|(item, _)| match item {
            InterfaceItem::Enum(value) => Some(value.name.as_str()),
            _ => None,
        })
    }
}
