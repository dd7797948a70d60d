//! `docs/features.md` is the driver's own list. Run with `BLESS=1` to rewrite it.

use vulkan_swrast::{EXTENSIONS, FEATURES, SYSTEM_EXTENSIONS, Scope};

fn page() -> String {
    let mut page = String::from(
        "# Features and extensions\n\n\
         The driver implements Vulkan 1.4. This page is generated from `icd/driver/capabilities` and `vk.xml`, and a\n\
         test keeps it current: run the tests with `BLESS=1` to rewrite it. `vulkaninfo` prints the limits and formats.\n",
    );
    page += "\n## Extensions and features of one system\n\n| Name | System |\n|---|---|\n";
    page.extend(SYSTEM_EXTENSIONS.iter().map(|(name, system)| format!("| `{name}` | {system} |\n")));
    let is_everywhere = |name| SYSTEM_EXTENSIONS.iter().all(|&(other, _)| other != name);
    for scope in [Scope::Instance, Scope::Device] {
        let extensions: Vec<_> = EXTENSIONS.iter().filter(|it| it.scope == scope && is_everywhere(it.name)).collect();
        page += &format!("\n## {scope:?} extensions ({})\n\n| Extension | Revision |\n|---|---|\n", extensions.len());
        page.extend(extensions.iter().map(|extension| format!("| `{}` | {} |\n", extension.name, extension.revision)));
    }
    for (title, offered) in [("Features that are not offered", false), ("Features", true)] {
        let mut names: Vec<_> =
            FEATURES.iter().filter(|it| it.offered == offered && is_everywhere(it.name)).map(|it| it.name).collect();
        names.sort_unstable();
        page += &format!("\n## {title} ({})\n\n", names.len());
        page.extend(names.iter().map(|name| format!("- `{name}`\n")));
    }
    page
}

#[test]
fn the_features_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/features.md");
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page(), "docs/features.md is stale: run with BLESS=1");
}
