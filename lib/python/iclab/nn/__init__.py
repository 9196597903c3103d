"""iclab's models as PyTorch modules. Each file is the twin of the part of lib/nn with its name."""

from iclab.nn.files import load, save
from iclab.nn.hooks import HookPoint
from iclab.nn.model import Model

__all__ = ["HookPoint", "Model", "load", "save"]
