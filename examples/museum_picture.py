"""Draw the README's picture: a view of the sample museum beside its depth, its mask and the plan.

python examples/museum_picture.py docs/images/museum.jpg
"""

import sys
import tempfile

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from scanpose.geometry import Camera, Pose
from scanpose.reports.false_colour import colour_depth, colour_mask
from scanpose.samples import sample
from scanpose.sites.plan import draw_plan

POSE = Pose.from_angles((1.3, 11.7, 1.65), yaw=14, pitch=0.5)
CAMERA = Camera.from_fov(3000, 2040, fov=64)  # three times the size shown, for smooth edges

with tempfile.TemporaryDirectory() as folder:
    site = sample("museum", folder)
    frame = site.renderer.render(POSE, CAMERA)
    plan = draw_plan(site, floor=0)

# Mark the camera's field of view on the plan, and keep only the building.
edges = CAMERA.unproject(np.array([[0, CAMERA.cy], [CAMERA.width, CAMERA.cy]]), depth=3.5)
wedge = plan.to_pixels([POSE.position, *POSE.apply(edges)])
marked = Image.fromarray(plan.image)
ImageDraw.Draw(marked, "RGBA").polygon(wedge.ravel().tolist(), (255, 214, 10, 140), (20, 33, 61), 4)
corners = plan.to_pixels(np.concatenate([room.polygon for room in site.rooms]))
marked = marked.crop((*corners.min(axis=0) - 12, *corners.max(axis=0) + 12))

sheet = Image.new("RGB", (1608, 680), "white")
pen, font = ImageDraw.Draw(sheet, "RGBA"), ImageFont.load_default(20)
for name, picture, (x, y), size in (
    ("colour", Image.fromarray(frame.colour), (0, 0), (1000, 680)),
    ("depth", Image.fromarray(colour_depth(frame.depth, farthest=20)), (1008, 0), (296, 201)),
    ("mask", Image.fromarray(colour_mask(frame.colour, frame.mask)), (1312, 0), (296, 201)),
    ("plan", marked, (1008, 209), (600, 471)),
):
    sheet.paste(ImageOps.pad(picture, size, Image.Resampling.LANCZOS, color="white"), (x, y))
    pen.rounded_rectangle((x + 8, y + 8, x + 28 + font.getlength(name), y + 38), 6, (20, 33, 61, 220))
    pen.text((x + 18, y + 23), name, "white", font, anchor="lm")
sheet.save(sys.argv[1], quality=86, subsampling=0, optimize=True)
