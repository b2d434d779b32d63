"""Default choices, apart from their code so that ``--help`` need not load it."""

DECODER = "extended"
METHOD = "posterior"
WEIGHTS = "facebook/dinov2-small"
OVERLAP = 0.125
# The P3 shrinks when more of the images than this are targets.
PREVALENCE = 0.1
DETECTOR = "network"
LONGEST_SHOT = 30.0
TEXT_SEARCH = "combined"
DIFFICULTY = "typical"
# Above these bits, BioSemi's Status word holds the amplifier's flags.
TRIGGER_MASK = 0xFFFF
