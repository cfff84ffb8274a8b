"""The same meshes drawn by OpenGL: the renderer's peers in the benchmark, and its reference in tests.

Both do the least work that gives our outputs: unlit, two-sided, one bilinear mip lookup, no multisampling.
"""

import io
import os

import numpy as np
from PIL import Image

NEAR, FAR = 0.01, 1000.0


def parts_by_texture(mesh):
    """Yield (texture image or None, vertices, colours, uvs, faces): one draw call each."""
    for texture in np.unique(mesh.face_textures):
        used, faces = np.unique(mesh.faces[mesh.face_textures == texture], return_inverse=True)
        image = None if texture < 0 else Image.open(io.BytesIO(mesh.textures[texture])).convert("RGB")
        yield image, mesh.vertices[used], mesh.colours[used], mesh.uvs[used], faces.reshape(-1, 3)


class ModernGL:
    VERTEX_SHADER = """
        #version 330
        uniform mat4 clip_from_site;
        in vec3 position; in vec3 colour; in vec2 uv;
        out vec3 tint; out vec2 texel;
        void main() { gl_Position = clip_from_site * vec4(position, 1); tint = colour; texel = uv; }
    """
    FRAGMENT_SHADER = """
        #version 330
        uniform sampler2D image;
        in vec3 tint; in vec2 texel;
        out vec4 colour;
        void main() { colour = vec4(%s, 1); }
    """

    def __init__(self, mesh, camera):
        import moderngl

        self.context = context = moderngl.create_context(standalone=True, backend="egl")
        context.enable(moderngl.DEPTH_TEST)
        self.camera = camera
        size = camera.width, camera.height
        self.target = context.framebuffer(context.renderbuffer(size, 4), context.depth_renderbuffer(size))
        self.parts = []
        for image, vertices, colours, uvs, faces in parts_by_texture(mesh):
            texture, factors, inputs = None, [], [(vertices, "3f", "position")]
            if image:
                texture = context.texture(image.size, 4, image.convert("RGBA").tobytes())
                texture.build_mipmaps()
                texture.filter = moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR
                factors.append("texture(image, texel).rgb")
                inputs.append((uvs, "2f", "uv"))
            if not image or (colours < 255).any():
                factors.append("tint")
                inputs.append((colours / 255, "3f", "colour"))
            program = context.program(self.VERTEX_SHADER, self.FRAGMENT_SHADER % " * ".join(factors))
            buffers = [(context.buffer(values.astype("f4").tobytes()), *rest) for values, *rest in inputs]
            indices = context.buffer(faces.astype("i4").tobytes())
            self.parts.append((texture, context.vertex_array(program, buffers, indices)))

    def render(self, site_from_camera):
        camera = self.camera
        # Rows come back bottom first, so keeping y down here saves a flip.
        clip_from_camera = [
            [2 * camera.fx / camera.width, 0, (2 * camera.cx + 1) / camera.width - 1, 0],
            [0, 2 * camera.fy / camera.height, (2 * camera.cy + 1) / camera.height - 1, 0],
            [0, 0, (FAR + NEAR) / (FAR - NEAR), -2 * FAR * NEAR / (FAR - NEAR)],
            [0, 0, 1, 0],
        ]
        clip_from_site = (clip_from_camera @ site_from_camera.inverse().matrix).T.astype("f4").tobytes()
        self.target.use()
        self.target.clear()
        for texture, triangles in self.parts:
            if texture:
                texture.use()
            triangles.program["clip_from_site"].write(clip_from_site)
            triangles.render()
        shape = camera.height, camera.width
        colour = np.frombuffer(self.target.read(components=4), np.uint8).reshape(*shape, 4)[..., :3]
        stored = np.frombuffer(self.target.read(attachment=-1, components=1, dtype="f4"), "f4").reshape(shape)
        return colour, np.where(stored < 1, FAR * NEAR / (FAR - stored * (FAR - NEAR)), 0)


class Pyrender:
    def __init__(self, mesh, camera):
        os.environ["PYOPENGL_PLATFORM"] = "egl"
        np.infty = np.inf  # noqa: NPY201 - pyrender still uses the name that NumPy 2 removed
        import pyrender

        gl = pyrender.constants.GLTF
        primitives = []
        for image, vertices, colours, uvs, faces in parts_by_texture(mesh):
            material = pyrender.MetallicRoughnessMaterial(doubleSided=True, alphaMode="OPAQUE")
            attributes = {"color_0": colours / 255} if not image or (colours < 255).any() else {}
            if image:
                sampler = pyrender.Sampler(magFilter=gl.LINEAR, minFilter=gl.LINEAR_MIPMAP_NEAREST)
                material.baseColorTexture = pyrender.Texture(
                    source=np.asarray(image), source_channels="RGB", sampler=sampler
                )
                attributes["texcoord_0"] = uvs * (1, -1) + (0, 1)
            primitives.append(pyrender.Primitive(vertices, indices=faces, material=material, **attributes))
        self.scene = pyrender.Scene(bg_color=(0, 0, 0))
        self.scene.add(pyrender.Mesh(primitives))
        lens = pyrender.IntrinsicsCamera(camera.fx, camera.fy, camera.cx + 0.5, camera.cy + 0.5, NEAR, FAR)
        self.node = self.scene.add(lens)
        self.renderer = pyrender.OffscreenRenderer(camera.width, camera.height)
        self.flags = pyrender.RenderFlags.FLAT | pyrender.RenderFlags.SKIP_CULL_FACES

    def render(self, site_from_camera):
        self.scene.set_pose(self.node, site_from_camera.matrix @ np.diag([1, -1, -1, 1]))
        return self.renderer.render(self.scene, self.flags)
