//! Puts the driver's shared library inside the `swrast` command, since `cargo install` installs only executables.
//!
//! Stable Cargo cannot name a dependency's shared library. It does build it, beside the Rust library whose path it
//! gives to the compiler, and a macro runs inside that compiler. So the driver is built once, not again by a script.

use std::path::{Path, PathBuf};

use proc_macro::TokenStream;

/// The bytes of the shared library of the dependency with this crate name. There are none under `cargo check`.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let prefix = format!("{name}=");
    let library = std::env::args().find_map(|argument| argument.strip_prefix(&prefix).map(PathBuf::from));
    let code = match library.filter(|path| path.extension().is_some_and(|extension| extension == "rlib")) {
        Some(path) => format!("include_bytes!({:?})", beside(&path).to_string_lossy()),
        None => "&[]".into(),
    };
    code.parse().expect("the expansion is an expression")
}

/// The shared library beside a Rust library. A macro does not know the target, but the folder holds only one target's.
fn beside(rust_library: &Path) -> PathBuf {
    let name = rust_library.file_name().and_then(|name| name.to_str()?.strip_prefix("lib"));
    let windows =
        rust_library.with_file_name(name.expect("a Rust library's name starts with lib")).with_extension("dll");
    let candidates = [rust_library.with_extension("so"), rust_library.with_extension("dylib"), windows];
    candidates.into_iter().find(|path| path.exists()).expect("Cargo has built the shared library")
}
