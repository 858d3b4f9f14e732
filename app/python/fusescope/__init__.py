"""Fusescope's back end for PyTorch: `torch.compile(model, backend="fusescope")`. It needs no import."""

from .reports import report

__all__ = ["report"]
