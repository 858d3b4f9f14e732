"""Whole models as people run them: bf16, fused attention, random weights. `small` gives a size for a CPU."""

from models import experts, held_out, language, recommender, speech, vision
from models.case import SUITE, Case

__all__ = ["SUITE", "Case", "experts", "held_out", "language", "recommender", "speech", "vision"]
