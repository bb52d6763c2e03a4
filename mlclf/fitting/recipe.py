"""A model's recipe is a list of member specs. Settings and presets differ only in that list."""

from dataclasses import replace

from mlclf import catalog
from mlclf.data.profile import Profile
from mlclf.fitting import configuration
from mlclf.fitting.members.feature_columns import ColumnsSpec
from mlclf.fitting.members.pretrained import MOST_LABELS, PretrainedSpec
from mlclf.fitting.members.shortlist import ShortlistSpec
from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.members.svm import SvmSpec
from mlclf.fitting.stages import Settings

_LOOSER = 3


def recipe(settings: Settings, profile: Profile) -> list[MemberSpec]:
    """The wide path, the model's own members, any partner, and the heads on an encoder."""
    wide = _linear(settings) if settings.ensemble.wide else []
    if wide and settings.ensemble.preset == "accurate" and not settings.svm.shortlist:
        looser = replace(settings.svm, cost=settings.svm.cost / _LOOSER)  # it suits noisy labels
        wide += _linear(replace(settings, svm=looser))
    alone = wide and settings.svm.shortlist and not settings.ensemble.ensemble
    if profile.columns and catalog.find(settings.model).network_path and not alone:
        wide += ColumnsSpec.specs(settings)
    heads = (
        PretrainedSpec.specs(settings) if profile.encoder and profile.labels <= MOST_LABELS else []
    )
    return [*wide, *_own(settings), *_partner(settings, profile), *heads]


def _own(settings: Settings) -> list[MemberSpec]:
    kind = catalog.find(settings.model).spec
    return _linear(settings) if kind is SvmSpec else kind.specs(settings)


def _linear(settings: Settings) -> list[MemberSpec]:
    return [*(ShortlistSpec if settings.svm.shortlist else SvmSpec).specs(settings)]


def _partner(settings: Settings, profile: Profile) -> list[MemberSpec]:
    """Another architecture at its own defaults, trained for no more epochs than the first."""
    if settings.ensemble.partner == "none":
        return []
    shared = {"pretrained": settings.pretrained.pretrained}
    partner = configuration.resolve(settings.ensemble.partner, shared, profile)
    general = replace(settings.general, tokens=partner.general.tokens)
    epochs = min(partner.training.epochs, settings.training.epochs)
    return _own(
        replace(partner, general=general, training=replace(partner.training, epochs=epochs))
    )
