"""The localizer's thresholds, stage by stage, each with its reason.

They were chosen on the development cases (docs/measurements.md), and are the same for every site. Sizes
that are compiled into a kernel, such as a patch's, stand beside that kernel.
"""

from typing import NamedTuple

# The camera

UNKNOWN_FOCAL_SPREAD, ROUGH_FOCAL_SPREAD = 0.2, 0.03
"""Deviations of the log focal length: among phones' lenses, and of EXIF or a typed field of view."""
WIDEST_SLOPE = 1.3
"""The tangent of half the view that is kept of a distorted lens, about 105°. Wider ones stretch too much."""
EYE_LEVEL, MAX_REACH = 1.5, 6.0
"""Metres: a camera's usual height, and how far from there a mast or an outstretched arm can put it."""

# Correspondences between cells and landmarks

LANDMARKS_A_CELL, CLUSTERS_SEARCHED = 8, 32
"""Repeated structure ranks the right landmark low. A fixed search keeps a large site quick."""
UNKNOWN_COSINE = 0.5
"""A cell that is no more like any landmark than this probably shows something that was not scanned."""
BLANK_CELL_WEIGHT = 0.3
"""A cell with no detail is recognised only by its surroundings."""
FAINT_GRADIENT = 1.5
"""Grey levels a pixel. Fainter gradients are mostly noise, which a scan and a photo do not share."""

# RANSAC

LANDMARK_TOLERANCE, REMATCH_TOLERANCE = 0.07, 0.03
"""Inlier errors, as shares of the longer side. Landmarks lie farther apart than a render's cells."""
MIN_PROBABILITY = 0.02
"""Less likely correspondences are too often wrong to sample or to fit to."""
MIN_SUPPORT = 0.025
"""The share of a photo's cells that a pose must explain to be worth a render."""
RIVAL_SUPPORT = 0.4
"""Poses with less of a verified one's support are unlikely to be its look-alikes, and are not tried."""
ROUGH_ERROR_M = 1.0
"""How far off an unaligned pose may be, and so how far outside a prior it is still tried."""
MAX_CANDIDATES, MAX_HYPOTHESES = 8, 30
"""They bound the time that a photo of repeated structure takes."""


class SearchStage(NamedTuple):
    """One round of the search. The next one runs only if no convincing pose has been found."""

    sides: tuple[int, ...]
    """further sizes at which the network looks at the photo, for views nearer or farther than it learnt"""
    samples: int
    failures: int
    """how many poses may fail verification before the stage ends"""
    rematch: bool
    """whether each pose is first improved by dense matching to its render, as close-ups need"""


SEARCH_STAGES = (
    SearchStage((320,), 300, 3, rematch=False),
    SearchStage((144, 224), 1000, 6, rematch=False),
    SearchStage((448,), 1000, 6, rematch=True),
)

# Alignment

PATCHES = 450
"""A level's budget. More would overlap, and repeat each other."""
MIN_CORRELATION, MAX_PATCH_ERROR = 0.6, 1.0
"""A patch agrees if it correlates this well, within so many pixels of its place. By chance, few do both."""
MAX_RENDERS, SETTLED_PIXELS = 8, 1.0
"""Aligning ends after so many renders, or once the next would differ by less than this."""
HOPELESS_AGREEMENT, HOPEFUL_AGREEMENT, MIN_PROGRESS = 0.05, 0.16, 1.15
"""Between these agreements, aligning goes on only while each render raises it by this factor."""
LOCKED_AGREEMENT = 0.6
"""From here on the coarsest patches are skipped, since they could only pull the pose away."""
ERROR_SCALE = 3.5
"""Patches err together, so a fit overrates them. With this, `error_m` holds 95% of the real errors."""

# Verification

MIN_AGREEMENT, MIN_EVIDENCE = 0.14, 1.5
"""Renders of other places reach less, on the development cases."""
MAX_ERROR_M = 1.0
"""A vaguer pose is of no use indoors."""
CONVINCING_AGREEMENT, CONVINCING_EVIDENCE = 0.4, 6.0
"""Less may be one poster or one kind of door that is in several places, so the search goes on."""
CLEAR_LEAD = 1.5
"""How many times better than a rival's the best pose's odds of agreeing must be, or it is `ambiguous`."""

# A picture that has been moved

PICTURE_THICKNESS, PICTURE_REACH, SHARE_ON_PICTURE = 0.12, 1.8, 0.95
"""Evidence is of one picture if this share of it lies within so many metres of a plane, and of its middle."""
OTHER_HUE, OTHER_SHADE = 0.15, 0.6
"""Log ratios of colour and of brightness that a change of light seldom explains."""
MAX_CHANGED_SURROUNDINGS = 0.4
"""Of the pixels around a picture. People in front of a wall change fewer."""

# Tracking

MAX_PREDICTED_ERROR_M, FORGET_ERROR_M = 1.5, 5.0
"""Past the first, a prediction is not given. Past the second, it no longer tells places apart."""
SUDDEN_DROP = 0.6
"""Agreement under this share of the recent level may be a slip to a wrong pose."""
FOCALS_TO_SETTLE = 5
"""Frames whose median focal length is then taken as roughly known."""
PRIOR_SECONDS, WALKING_SPEED = 5.0, 1.5
"""A prior describes the start, so it widens at this many metres a second, and then lapses."""
REST_SECONDS = 0.15
"""After a whole search fails, the next frames get only its first stage, since they look much the same."""
