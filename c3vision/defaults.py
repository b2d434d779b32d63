"""Default choices, apart from their code so that ``--help`` need not load it."""

DECODER = "hdca"
METHOD = "tag"
WEIGHTS = "facebook/dinov2-small"
DIFFICULTY = "typical"
