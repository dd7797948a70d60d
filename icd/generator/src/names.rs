//! Turns C names and declarations into Rust ones, the way ash does.

use heck::{ToShoutySnakeCase, ToSnakeCase};

/// A C member or parameter, such as `const VkFoo* pFoos` or `float color[4]`.
pub struct Declaration {
    pub name: String,
    pub base: String,
    /// For each level of pointer from the inside out, whether what it points to is `const`.
    pub pointers: Vec<bool>,
    pub array: Option<String>,
}

impl Declaration {
    pub fn parse(code: &str) -> Self {
        let (code, array) = match code.split_once('[') {
            Some((code, rest)) => (code, rest.split(']').next().map(|length| length.trim().to_owned())),
            None => (code, None),
        };
        let (mut words, mut pointers, mut constant) = (Vec::new(), Vec::new(), false);
        for word in code.replace('*', " * ").split_whitespace() {
            match word {
                "const" => constant = true,
                "*" => pointers.push(std::mem::take(&mut constant)),
                "struct" => {}
                _ => words.push(word.to_owned()),
            }
        }
        Self { name: words[1].clone(), base: words[0].clone(), pointers, array }
    }

    /// The Rust type, given the Rust name of the base type.
    pub fn rust_type(&self, base: String) -> String {
        let pointer = |to: String, &constant: &bool| format!("*{} {to}", if constant { "const" } else { "mut" });
        let element = self.pointers.iter().fold(base, pointer);
        match &self.array {
            Some(length) => format!("[{element}; {}]", length.replace("VK_", "vk::")),
            None => element,
        }
    }
}

/// The path of a C type, where the `vk` module is in scope.
pub fn type_path(name: &str) -> String {
    match name {
        "void" | "char" | "int" => format!("std::ffi::c_{name}"),
        "float" => "f32".into(),
        "size_t" => "usize".into(),
        "uint8_t" | "uint16_t" | "uint32_t" | "uint64_t" => format!("u{}", &name[4..name.len() - 2]),
        "int32_t" | "int64_t" => format!("i{}", &name[3..name.len() - 2]),
        _ => format!("vk::{}", type_name(name)),
    }
}

/// The name of a type in the `vk` module. A set of flags and its bits are one type.
pub fn type_name(name: &str) -> String {
    name.strip_prefix("Vk").unwrap_or(name).replace("FlagBits", "Flags")
}

pub fn field_name(name: &str) -> String {
    if name == "type" { "ty".into() } else { name.to_snake_case() }
}

/// The field of the driver's `Extensions` that stands for an extension.
pub fn extension_field(name: &str) -> String {
    name["VK_".len()..].to_lowercase()
}

/// The name of the associated constant for a value of the type `of`.
pub fn value_name(name: &str, of: &str) -> String {
    let stem = of.trim_end_matches(|c: char| c.is_ascii_uppercase());
    let vendor = &of[stem.len()..];
    let prefix = match stem.split_once("FlagBits") {
        Some((stem, "")) => stem.to_shouty_snake_case(),
        Some((stem, number)) => format!("{}_{number}", stem.to_shouty_snake_case()),
        None => stem.to_shouty_snake_case(),
    };
    let name = name.strip_prefix(&prefix).or(name.strip_prefix("VK")).unwrap_or(name);
    let words = name.split('_').filter(|&word| !["", "BIT", vendor].contains(&word));
    let name = words.collect::<Vec<_>>().join("_");
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("TYPE_{name}") } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_keep_their_pointers_and_arrays() {
        let rust = |code| {
            let declaration = Declaration::parse(code);
            declaration.rust_type(type_path(&declaration.base))
        };
        assert_eq!(rust("const char* const* ppNames"), "*const *const std::ffi::c_char");
        assert_eq!(rust("void** ppData"), "*mut *mut std::ffi::c_void");
        assert_eq!(rust("uint8_t uuid[VK_UUID_SIZE]"), "[u8; vk::UUID_SIZE]");
        assert_eq!(rust("VkSampleCountFlagBits samples"), "vk::SampleCountFlags");
    }

    #[test]
    fn values_lose_their_types_prefix_and_vendor() {
        assert_eq!(value_name("VK_ACCESS_2_HOST_READ_BIT", "VkAccessFlagBits2"), "HOST_READ");
        assert_eq!(value_name("VK_IMAGE_LAYOUT_ZERO_INITIALIZED_EXT", "VkImageLayout"), "ZERO_INITIALIZED_EXT");
        assert_eq!(value_name("VK_ACCESS_3_NONE_KHR", "VkAccessFlagBits3KHR"), "NONE");
        assert_eq!(value_name("VK_ERROR_NOT_PERMITTED", "VkResult"), "ERROR_NOT_PERMITTED");
    }
}
