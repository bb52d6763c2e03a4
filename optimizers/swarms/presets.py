"""The named sets of swarm settings, for each kind of problem."""

from typing import NamedTuple

from optimizers.errors import SettingError, look_up
from optimizers.swarms.adaptive import AdaptivePopulation
from optimizers.swarms.binary import BinaryPopulation
from optimizers.swarms.multiobjective import ParetoPopulation
from optimizers.swarms.population import Population
from optimizers.swarms.schedules import ScheduleLike


class Preset(NamedTuple):
    population: type[Population]
    particles: int
    inertia: ScheduleLike
    factor: ScheduleLike
    topology: str
    boundary: str
    restarts: bool


_TEXTBOOK = Preset(Population, 40, "constant", "constant", "star", "clip", False)
PRESETS = {
    "adaptive": {
        "plain": Preset(AdaptivePopulation, 24, 0.45, 1.7, "elite", "absorb", True),
        "pareto": Preset(ParetoPopulation, 24, 0.3, 1.9, "elite", "clip", False),
        "bits": Preset(BinaryPopulation, 5, 1.0, 2.0, "star", "clip", False),
    },
    "textbook": {
        "plain": _TEXTBOOK,
        "pareto": _TEXTBOOK,
        "bits": _TEXTBOOK._replace(inertia=1.0, factor=2.0),
    },
}


def choose_preset(name: str | None, engine: str, bits: bool, objectives: int) -> Preset:
    name = name or look_up("engine", engine, {"numpy": "adaptive", "pyswarms": "textbook"})
    problem = "bits" if bits else "pareto" if objectives > 1 else "plain"
    preset = look_up("preset", name, PRESETS)[problem]
    if engine == "numpy":
        return preset
    if (engine, name) != ("pyswarms", "textbook"):
        raise SettingError(f"the {name} preset cannot run on engine {engine!r}")
    from optimizers.swarms.pyswarms_engine import PyswarmsPopulation

    return preset._replace(population=PyswarmsPopulation)
