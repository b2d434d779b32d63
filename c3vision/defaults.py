"""Default choices, apart from their code so that ``--help`` need not load it."""

DECODER = "extended"
METHOD = "posterior"
WEIGHTS = "facebook/dinov2-small"
DIFFICULTY = "typical"
# Above these bits, BioSemi's Status word holds the amplifier's flags.
TRIGGER_MASK = 0xFFFF
