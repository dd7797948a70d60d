#version 450
layout(binding = 0) uniform Scene { mat4 camera; mat4 sunCamera; } scene;
layout(push_constant) uniform Object { mat4 model; };
layout(location = 0) in vec3 position;

void main() {
    gl_Position = scene.sunCamera * model * vec4(position, 1.0);
}
