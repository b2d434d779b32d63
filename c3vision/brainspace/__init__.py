"""A feature space learnt from the fMRI of a few viewed items (Han et al. 2013)."""

from c3vision.brainspace.connectivity import PearsonConnectivity
from c3vision.brainspace.regions import Regions
from c3vision.brainspace.runs import Run
from c3vision.brainspace.selection import AnovaCFS
from c3vision.brainspace.space import BrainSpace
from c3vision.brainspace.twin_gp import TwinGP

__all__ = ["AnovaCFS", "BrainSpace", "PearsonConnectivity", "Regions", "Run", "TwinGP"]
