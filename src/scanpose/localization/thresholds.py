"""The localizer's thresholds, stage by stage, each with its reason.

They were chosen on the development cases (docs/measurements.md), and are the same for every site. Sizes
that are compiled into a kernel, such as a patch's, stand beside that kernel.
"""

from typing import NamedTuple

# The camera

CALIBRATED, LEARNT, HINTED, UNKNOWN = (0.0, 0.0), (0.03, 0.0), (0.14, 0.04), (0.2, 0.04)
"""Deviations of the log focal length, and of the principal point in focal lengths. A track learns its camera
from many frames. EXIF and a typed field of view are little better than a guess, since photos get cropped."""
WIDEST_HALF_ANGLE, VIEW_HALF_ANGLE = 53.0, 42.0
"""Degrees. A wider lens would stretch too much in one pinhole view, so it is cut into views of this size."""
USUAL_FOCAL = 0.77
"""In longer sides, that of the views that a map learns from. Photos are scaled to look as near as those."""
COVERED_CONTRAST = 3.0
"""Grey levels of deviation. A view with less shows only noise."""
EYE_LEVEL, MAX_REACH = 1.5, 6.0
"""Metres: a camera's usual height, and how far from there a mast or an outstretched arm can put it."""
GRAVITY_DEGREES, HEADING_DEGREES = 10.0, 60.0
"""How far a pose may be from measured gravity, which a step or a ramp disturbs, and from a rough heading."""

# Correspondences between cells and landmarks

LANDMARKS_A_CELL = 8
"""Repeated structure ranks the right landmark low."""
UNKNOWN_COSINE = 0.5
"""A cell that is no more like any landmark than this probably shows something that was not scanned."""
BLANK_CELL_WEIGHT = 0.3
"""A cell with no detail is recognised only by its surroundings."""
FAINT_GRADIENT = 1.5
"""Grey levels a pixel. Fainter gradients are mostly noise, which a scan and a photo do not share."""

# RANSAC

LANDMARK_TOLERANCE = 0.07
"""The error of an inlier, as a share of the longer side. Landmarks lie decimetres apart."""
MIN_PROBABILITY = 0.02
"""Less likely correspondences are too often wrong to sample or to fit to."""
RIVAL_SUPPORT = 0.4
"""Poses with less of a verified one's support are unlikely to be its look-alikes, and are not tried."""
ROUGH_ERROR_M = 1.0
"""How far off an unaligned pose may be, and so how far outside a prior it is still tried."""
MAX_CANDIDATES, MAX_HYPOTHESES = 8, 30
"""They bound the time that a photo of repeated structure takes."""


class Look(NamedTuple):
    """One pass of the network over a photo."""

    side: int
    """pixels along the longer side, for a usual lens"""
    blur: float = 0.0
    """pixels. A photo from nearby is sharper than the scan"""


class SearchStage(NamedTuple):
    """One round of PnP."""

    looks: tuple[Look, ...]
    samples: int
    failures: int
    """how many poses may fail verification before the round ends"""
    support: float
    """the share of the cells that a pose must explain to be worth a render"""


FIRST_LOOK = SearchStage((Look(256),), 300, 2, 0.03)
SECOND_LOOK = SearchStage((Look(256), Look(208, blur=1.1), Look(144)), 600, 2, 0.03)
LAST_LOOK = SearchStage((Look(448),), 1000, 3, 0.01)
"""For photos of which only a small or far part was scanned."""
GLANCE, ROLL_LEAD = SearchStage((Look(144),), 100, 0, 0), 1.5
"""A glance compares rolls. Most photos are upright, so another roll must be this much more familiar."""
ROLLED_SIDE = 384
"""Pixels. A turned photo only proposes poses, so it need be no larger than the looks."""
LEAST_SLANT, SLANTED_EDGES = 18, 0.5
"""The map knows rolls up to these degrees. A greater one is tried if it has this share of the most edges."""

# Close-ups and half-hidden views

CLOSE_UP = Look(112, blur=0.3)
"""Shrunk so far, the whole of a close-up is in each cell's field."""
GUESSES, SIFTED, MIN_LIKENESS = 56, 3, 0.22
"""So many rough poses get a thumbnail, and so many of those an alignment. Right ones correlate this well."""

# Look-alikes

LOOK_ALIKE_DISTANCE, VOTE_RADIUS = 0.6, 0.3
"""Metres. A nearer landmark is a neighbour on the same thing. Votes for shifts add up within the second."""
REPEATED_CORNERS, REPEATED_SHARE = 5, 0.35
"""A repeat has at least so many corners that fit, and this share of what the place itself has."""
REPEATS, ALIKE_THUMBNAIL = 24, 0.7
"""So many repeats get a thumbnail. One with less than this share of the best pose's score is no rival."""
GLIMPSES, LOOK_ALIKES = 10, 4
"""So many rough look-alikes get a tiny render. So many of each kind get an alignment, to bound the time."""
ALIKE_COLOUR, ALIKE_DEPTH = 0.13, 0.25
"""Differences in the logs of two tiny renders. Identical racks stay below them, and few other places do."""
AGREEMENT_AMONG_REPEATS = 0.15
"""Where a site repeats, less means that the racks agree and what is on them does not."""
CLOSE_UP_M, AGREEMENT_IN_A_CLOSE_UP = 1.1, 0.11
"""From so near, a few edges are all that shows, and any door frame or beam agrees this well."""
AGREEMENTS_ON_A_FLOOR, FLOOR_BELOW_CAMERA = (0.35, 0.55), 0.9
"""Tiles and boards agree nearly this well in any place: with a little else, and alone. A level surface so
many metres down is a floor."""
LOWERED_DEGREES = 50
"""A camera that looks down more steeply sees little but the floor and the foot of a wall."""
FLOOR_PATTERN_REACH = 3.0
"""Metres. From farther off, what a floor shows is larger than its tiles and boards, such as a sign."""
PATTERN_RIVAL = 0.65
"""A flat or partial fit with several rivals, up to this share of its agreement, may have better ones."""
SURE_LOG_ODDS, SURE_DEPTH = 6.0, 6.0
"""From these odds on, only an exact copy can be a rival, and corners within these metres find it."""
PATTERN_CORRELATION = 0.6
"""A flat surface that correlates with itself this well after a shift repeats, as tiles and wallpaper do."""

# Alignment

PATCHES, ROUGH_PATCHES = 450, 220
"""A level's budget, and that on a small render. More would overlap, and repeat each other."""
MIN_CORRELATION, MAX_PATCH_ERROR = 0.6, 1.0
"""A patch agrees if it correlates this well, within so many pixels of its place. By chance, few do both."""
ROUGH_RENDERS, FINE_RENDERS, SETTLED_PIXELS = 6, 4, 1.0
"""Aligning ends after so many renders, or once the next would differ by less than this."""
HOPELESS_AGREEMENT, HOPEFUL_AGREEMENT, MIN_PROGRESS = 0.05, 0.16, 1.15
"""Between these agreements, aligning goes on only while each render raises it by this factor."""
LOCKED_AGREEMENT = 0.6
"""From here on the coarsest patches are skipped, since they could only pull the pose away."""
ERROR_SCALE, ERROR_POWER = 2.0, 1.6
"""A fit's error is multiplied by the first over the agreement to this power."""
SCAN_ERROR_M, SCAN_ERROR_SHARE = 0.014, 0.008
"""No scan is truer than these metres, or than this share of the distance to what is seen."""
SCAN_ERROR_DEGREES, ROUNDING = 1.5, 0.5
"""Nor is a direction surer than this. A fit knows an error's size better than its direction, so this share of
a stated covariance is spread evenly."""
SWEEP_ERROR_DEGREES, SWEEP_ERROR_M, SWEEP_ERROR_SHARE = 0.2, 0.01, 0.02
"""Deviations of a device's own tracking within a sweep. The share is of the way between its frames."""
CROP_ERRORS = 2.5, 6.0
"""An error grows by these shares of the log zoom and of the decentring by which a hint was off, since a fit
then stops short. With all these, `error_m` holds 95% of the errors of real photos."""

# Verification

MIN_AGREEMENT, MIN_LOG_ODDS = 0.06, -0.4
"""The verifier is asked only from this agreement on, since chance reaches less in a wide enough view.
The odds may be under even, as most wrong poses in its fit are look-alikes that a right one beats."""
MIN_LOG_ODDS_IF_DISPLACED = -1.5
"""A picture that has been moved has no surroundings to agree, and it is only named, never given a pose."""
MAX_ERROR_M = 1.0
"""A vaguer pose is of no use indoors."""
CONVINCING_LOG_ODDS = 3.6
"""Less may be one poster or one kind of door that is in several places, so the search goes on."""
GOOD_AGREEMENT = 0.4
"""A pose that agrees less is trusted less: weaker rivals are tried, and a track does not jump to it."""
CLEAR_LEAD = 1.5
"""How many times better than a rival's the best pose's odds of agreeing must be, or it is `ambiguous`."""
NARROW_LOG_ODDS = 1.0
"""A smaller lead in the verifier's log odds can come from noise alone."""
MISFIT_ZOOM, MISFIT_GAIN = 0.045, 1.7
"""A calibration is wrong if a focal length this far from it, in logs, raises those odds by this factor."""
MISFITS_AN_ANSWER = 0.2
"""With a right calibration, hardly one photo in a hundred seems not to fit. With a wrong one, a third do."""
ASTRAY_M = 0.6
"""A camera so far from where anyone can stand may be behind the wall that it sees."""
MIRROR_AGREEMENT, MIRROR_FAMILIARITY = 0.5, 0.8
"""Below the first, the mirror image is tried too, if it is nearly as familiar. Above it, a banner seen from
behind would win by mistake."""

# Pictures and windows

PICTURE_THICKNESS, PICTURE_REACH, SHARE_ON_PLANE = 0.12, 1.8, 0.87
"""Evidence is of one picture if this share of it lies within so many metres of a plane, and of its middle.
A label or a cornice may agree by chance."""
OTHER_HUE, OTHER_SHADE = 0.15, 0.6
"""Log ratios of colour and of brightness that a change of light seldom explains."""
CHANGED_WALL = 0.3
"""The share of what is around a picture that must be plain, and of one other colour. Clothes cover less."""
MOSTLY_PICTURE = 0.5
"""If so much of the evidence is one picture, the rest of the view must agree too, or it may have moved."""
SKY_SHARE, FRAME_SHARE, MISSING_FRAMES = 0.15, 0.02, 0.3
"""Evidence with so much sky in it is a window's view. It counts only if frames fill this much of the render,
and the photo shows daylight in the place of at most this share of them."""

# Tracking

CLOSE_PREDICTION_M = 0.05
"""A prediction this sure is refined at once, with no rough steps."""
RECHECK_SECONDS = 1.0
"""A track's look-alikes and calibration are tried again this often, in case it began in the wrong place."""
MAX_PREDICTED_ERROR_M, FORGET_ERROR_M = 1.5, 5.0
"""Past the first, a prediction is not given. Past the second, it no longer tells places apart."""
SUDDEN_DROP = 0.6
"""Agreement under this share of the recent level may be a slip to a wrong pose."""
FOCALS_TO_SETTLE = 5
"""Frames whose median focal length is then taken as roughly known."""
PRIOR_SECONDS, WALKING_SPEED = 5.0, 1.5
"""A prior describes the start, so it widens at this many metres a second, and then lapses."""
SWEEP_FRAMES, SWEEP_DEGREES, SWEEP_SECONDS = 3, 20.0, 6.0
"""A lost device is sought with so many frames at once, this far apart. Its own tracking drifts in longer."""
REST_SECONDS = 0.15
"""After a whole search fails, the next frames get only its quick steps, since they look much the same."""

# Reasons for a refusal

DARK_LEVEL = 50
"""A photo whose brightest tenth starts below this grey level holds little but noise."""
MIN_DETAIL, MIN_SHARPNESS = 0.5, 1.8
"""Few sharp photos that show more than a bare wall reach less."""
