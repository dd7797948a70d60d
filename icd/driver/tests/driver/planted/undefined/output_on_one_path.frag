#version 460
layout(location = 0) in float fog;
layout(location = 1) flat in uint material;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(1);
    if (material == 2) discard;
    if (fog > 0.9) discard; // <- undefined-value
}
