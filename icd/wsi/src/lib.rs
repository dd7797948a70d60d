//! Shows finished frames on X11, Wayland and headless surfaces.
