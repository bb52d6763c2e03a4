"""`mlclf models`: the models, and the settings of each."""

from typing import Annotated, Any

from typer import Argument

from mlclf.catalog import MODELS, find
from mlclf.cli.app import command
from mlclf.cli.tables import print_table


@command
def models(
    name: Annotated[str | None, Argument(help="Show all of this model's settings.")] = None,
) -> None:
    """List the models with their own settings, or all the settings of one."""
    from mlclf import settings
    from mlclf.data.profile import Profile
    from mlclf.fitting import configuration

    if name is None:
        rows = []
        for model, entry in MODELS.items():
            own = configuration.own_stage(model)
            keys = [key for key, _ in settings.describe(own) if key not in entry.switches]
            rows.append((model, entry.about, " ".join(keys)))
        print_table(["model", "what it is", "its own settings"], rows, left=(0, 1, 2))
        return
    typical = Profile(rows=10_000, labels=30, length=40, chinese=1.0, exclusive=False)
    defaults = configuration.resolve(name, {}, typical).record
    print(f"{name}: {find(name).about}.")
    print("Defaults adapt to the data. These are for 10,000 Chinese texts of 40 characters.\n")
    described = [row for stage in configuration.stages_of(name) for row in settings.describe(stage)]
    rows = [(key, _typed(defaults.get(key)), about) for key, about in described]
    print_table(["setting", "default", "meaning"], rows, left=(0, 1, 2))


def _typed(value: Any) -> str:
    """A value as --set takes it."""
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
