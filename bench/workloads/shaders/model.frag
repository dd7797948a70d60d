#version 450
layout(location = 0) in vec3 worldPosition;
layout(location = 1) in vec3 worldNormal;
layout(location = 0) out vec4 color;

void main() {
    vec3 n = normalize(worldNormal);
    vec3 l = normalize(vec3(2.0, 3.0, 4.0) - worldPosition);
    vec3 v = normalize(vec3(0.0, 0.0, 3.0) - worldPosition);
    float specular = pow(max(dot(reflect(-l, n), v), 0.0), 24.0);
    color = vec4(vec3(0.8, 0.5, 0.2) * (0.15 + 0.85 * max(dot(n, l), 0.0)) + 0.5 * specular, 1.0);
}
