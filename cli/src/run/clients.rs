//! What libraries need in order to choose this driver. `docs/clients.md` has the same list.

use swrast_settings::Settings;

use crate::system;

/// The libraries' own variables that make them choose Vulkan, and accept a CPU without a conformance certificate.
///
/// Zink's are left out. Many libraries probe OpenGL as they start, and through Zink that would open a device in a
/// program that then does its work elsewhere.
const SWITCHES: [(&str, &str); 7] = [
    // wgpu
    ("WGPU_BACKEND", "vulkan"),
    ("WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER", "1"),
    // wgpu-py
    ("WGPU_BACKEND_TYPE", "Vulkan"),
    // llama.cpp and the other users of ggml
    ("GGML_VK_VISIBLE_DEVICES", "0"),
    // GTK 4
    ("GSK_RENDERER", "vulkan"),
    // Qt Quick
    ("QSG_RHI_BACKEND", "vulkan"),
    // ANGLE
    ("ANGLE_DEFAULT_PLATFORM", "vulkan"),
];

fn supported_switches() -> impl Iterator<Item = (&'static str, &'static str)> {
    SWITCHES.into_iter().filter(|(name, _)| !system::UNSUPPORTED_SWITCHES.contains(name))
}

/// The switches that the user has not set.
pub fn switches() -> impl Iterator<Item = (&'static str, &'static str)> {
    supported_switches().filter(|(name, _)| std::env::var_os(name).is_none())
}

/// The likely reasons why a program opened no device, each with its fix.
pub fn advice(settings: &Settings) -> Vec<String> {
    let mut lines = Vec::new();
    if settings.conformance_version[0] == 0 {
        lines.push("if it uses wgpu, which hides uncertified devices, add --conformance-version 1.4.0.0".to_owned());
    }
    for (name, wanted) in supported_switches() {
        if let Some(value) = std::env::var_os(name).filter(|value| !value.eq_ignore_ascii_case(wanted)) {
            lines.push(format!("{name} is set to {value:?}; unset it to get {wanted:?}"));
        }
    }
    lines.extend(system::ADVICE.iter().map(|&line| line.to_owned()));
    lines.extend(
        [
            "if it gives its children a new environment, as tox, sudo and containers do, pass VK_DRIVER_FILES and \
             VK_ICD_FILENAMES on",
            "`swrast doctor` checks the Vulkan loader and the driver",
        ]
        .map(str::to_owned),
    );
    lines
}
