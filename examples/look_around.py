"""Say where a photo was taken and what it shows: python examples/look_around.py SITE PHOTO"""

import sys

import numpy as np
from PIL import Image, ImageOps

import scanpose

photo = ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("RGB")
sightings = scanpose.Detector(sys.argv[1]).detect(np.asarray(photo))
location = sightings.location
print(f"In room {location.place.room}, within {location.error_m:.2f} m" if location.pose else location.status)
for found in sightings.detections:
    print(f"{found.exhibit.title}: {found.score:.2f}")
