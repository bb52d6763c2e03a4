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


def recipe(settings: Settings, profile: Profile) -> list[MemberSpec]:
    """The wide path, the model's own members, any partner, and the heads on an encoder."""
    wide = _linear(settings) if settings.ensemble.wide else []
    if wide and (cost := settings.ensemble.second_cost) and not settings.svm.shortlist:
        wide += _linear(replace(settings, svm=replace(settings.svm, cost=cost)))
    alone = wide and settings.svm.shortlist and not settings.ensemble.ensemble
    if profile.columns and catalog.find(settings.model).network_path and not alone:
        wide += ColumnsSpec.specs(settings)
    heads = (
        PretrainedSpec.specs(settings) if profile.encoder and profile.labels <= MOST_LABELS else []
    )
    return [*wide, *_own(settings), *_partners(settings, profile), *heads]


def _own(settings: Settings) -> list[MemberSpec]:
    kind = catalog.find(settings.model).spec
    return _linear(settings) if kind is SvmSpec else kind.specs(settings)


def _linear(settings: Settings) -> list[MemberSpec]:
    return [*(ShortlistSpec if settings.svm.shortlist else SvmSpec).specs(settings)]


def _partners(settings: Settings, profile: Profile) -> list[MemberSpec]:
    chosen = settings.ensemble.partner
    names = {"none": [], "both": ["rcnn", "label-attention"]}.get(chosen, [chosen])
    return [spec for name in names for spec in _partner(name, settings, profile)]


def _partner(name: str, settings: Settings, profile: Profile) -> list[MemberSpec]:
    """Another architecture at its own defaults, trained for no more epochs than the first."""
    shared = {"pretrained": settings.pretrained.pretrained}
    partner = configuration.resolve(name, shared, profile)
    general = replace(settings.general, tokens=partner.general.tokens)
    epochs = min(partner.training.epochs, settings.training.epochs)
    return _own(
        replace(partner, general=general, training=replace(partner.training, epochs=epochs))
    )
