#version 460
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) out vec4 tint;
void main() {
    tint = vec4(1);
    for (int corner = 0; corner < 3; corner++) {
#ifdef FIXED
        tint = vec4(1);
#endif
        gl_Position = gl_in[corner].gl_Position;
        EmitVertex();
    }
}
