"""Interchangeable samplers, chosen by name or passed in as a subclass of `Sampler`."""

import pkgutil

from optimizers.errors import look_up
from optimizers.samplers.base import Sampler
from optimizers.spaces import Bits, Box, Space

# Loaded on use: the surrogate needs SciPy.
_CLASSES = {
    "surrogate": "surrogate:SurrogateSampler",
    "adaptive": "plain:AdaptiveSampler",
    "textbook": "plain:TextbookSampler",
    "random": "base:RandomSampler",
    "tpe": "tpe:TPESampler",
}
SAMPLERS = ("auto", *_CLASSES)

# A small budget says that evaluations are costly, and worth some milliseconds of thought each.
COSTLY_BUDGET = 500
MAX_MODEL_COLUMNS = 100


def choose_sampler(
    sampler: str | type[Sampler], space: Space, budget: int | None, engine: str | None
) -> type[Sampler]:
    if isinstance(sampler, type):
        return sampler
    costly = budget <= COSTLY_BUDGET if budget else not isinstance(space, Box)
    # The swarm for bits has a model of its own.
    modelled = space.columns <= MAX_MODEL_COLUMNS and not isinstance(space, Bits)
    auto = "surrogate" if costly and modelled else "adaptive"
    table = {"auto": _CLASSES["textbook" if engine == "pyswarms" else auto], **_CLASSES}
    return pkgutil.resolve_name(f"{__name__}.{look_up('sampler', sampler, table)}")
