"""OpenGL through Zink: version 4.6, and every scene of glmark2 passes its own validation."""

from checking import find, report_device, run

ZINK = {"LIBGL_ALWAYS_SOFTWARE": "1", "GALLIUM_DRIVER": "zink"}

version = find(r"OpenGL core profile version string: (\S+)", run("glxinfo", "-B", **ZINK))
assert version == "4.6", f"OpenGL is only {version}"
printed = run("glmark2", "--validate", **ZINK)
assert "Validation: Failure" not in printed and printed.count("Validation: Success") >= 25, printed
report_device(find(r"GL_RENDERER:\s+(zink.*)", printed))
