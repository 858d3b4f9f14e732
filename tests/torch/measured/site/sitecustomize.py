import sys

TORCH_WAS_LOADED = "torch" in sys.modules
