"""Why input was refused, or what a measurement found. Code branches on these, and never on a message."""

from enum import StrEnum, auto


class Cause(StrEnum):
    """Results store these by name, so a name is never removed or given another meaning."""

    # Refusals: of files, arguments and the installation
    BAD_INPUT = auto()
    NOT_FOUND = auto()
    DAMAGED_FILE = auto()
    AMBIGUOUS_FILE = auto()
    BAD_DESCRIPTION = auto()
    PAST_A_LIMIT = auto()
    NEWER_FORMAT = auto()
    CANNOT_WRITE = auto()
    MISSING_EXTRA = auto()
    DEVICE_FAILED = auto()

    # Refusals: of the frames
    TOO_FEW_FRAMES = auto()
    NO_FRINGES = auto()
    TOO_FEW_POSITIONS = auto()
    SEVERAL_PATTERNS = auto()
    SQUARE_FRINGES = auto()
    STEPS_UNDETERMINED = auto()
    STEPS_CONTRADICTED = auto()
    SEQUENCE_CONTRADICTED = auto()
    ORDER_IN_DOUBT = auto()

    # Refusals and findings: of one frame, and of a change
    NO_CARRIER = auto()
    CLOSED_FRINGES = auto()
    ONE_FRAME = auto()
    WRAPPED_MAP = auto()
    CHANGE = auto()
    REST_ASSUMED = auto()

    # Refusals: of lengths and figures
    SIGN_UNKNOWN = auto()
    TURNS_UNKNOWN = auto()
    ORIGIN_UNKNOWN = auto()
    NOT_ABSOLUTE = auto()
    RIG_CONTRADICTED = auto()
    NO_PUPIL = auto()
    NO_HEIGHTS = auto()
    TOO_FEW_PIXELS = auto()
    UNLIKE_CAPTURES = auto()
    TWO_LEVELS = auto()
    STALE_RESULTS = auto()
    POOR_CALIBRATION = auto()

    # Refusals: of training
    NO_SECOND_LOOK = auto()

    # Findings: of the frames and their steps
    FILES_PASSED_OVER = auto()
    FRAME_DROPPED = auto()
    FRAME_REPEATED = auto()
    FRAME_MISSING = auto()
    FRAMES_SWAPPED = auto()
    DIRECTION_ASSUMED = auto()
    STEPS_CORRECTED = auto()
    STEPS_IN_DOUBT = auto()

    # Findings: of the bench
    VIBRATION = auto()
    FLICKER = auto()
    AMBIENT_LIGHT = auto()
    FADING = auto()
    HARMONICS = auto()
    OVEREXPOSED = auto()
    UNDEREXPOSED = auto()
    EXPOSURES_FUSED = auto()
    EXPOSURE_LEFT_OUT = auto()
    IMPULSES = auto()
    SPECKLE = auto()
    BANDING = auto()
    SMOOTH_MISFIT = auto()
    LOCAL_GAINS = auto()
    LOCAL_STEPS = auto()
    LOCAL_HARMONICS = auto()
    JPEG_BLOCKS = auto()
    PRINT_EDGES = auto()
    COHERENT_NOISE = auto()

    # Findings: of the maps
    PIXELS_DROPPED = auto()
    SEVERAL_REGIONS = auto()

    # Findings: of the heights
    TURNS_SETTLED = auto()
    DIRECTIONS_AGREE = auto()
    PARTNER_STANDS = auto()
    BEYOND_THE_BOARDS = auto()
    PUPIL_FOUND = auto()
    SIGN_STATED = auto()
    NULLED = auto()
    TERMS_REMOVED = auto()
    ERROR_SUBTRACTED = auto()
    AGAINST_A_SPHERE = auto()
    TRANSMITTED = auto()
    BATH_ASTIGMATISM = auto()
    FROM_A_FILE = auto()
    TERMS_ABSENT = auto()
    SIGMA_INCOMPLETE = auto()

    # Findings: of a watch
    GOAL_MET = auto()
    GOAL_MISSED = auto()
    FRAMES_LEFT_OUT = auto()
    EXISTING_FILES = auto()

    # Findings: of an average
    AVERAGED = auto()
    RESULTS_LEFT_OUT = auto()
    RESULTS_REVERSED = auto()
    RESULTS_MOVED = auto()

    # Why a check is inconclusive, besides TOO_FEW_PIXELS
    NEAR_THE_LIMIT = auto()
    GAP = auto()
    FIT_DECIDES = auto()
    POORLY_ALIGNED = auto()

    NOTE = auto()  # a finding that brings its own words
