"""Every network on a pretend GPU, which computes on the CPU but refuses to mix with its tensors."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map, tree_map_only

import mlclf
from mlclf.catalog import MODELS
from mlclf.search import Options, paper, search

DEVICE = torch.device("lazy", 0)  # a device type that torch knows, and that nothing here uses
aten = torch.ops.aten
MAY_MIX = aten.copy_, aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_


class Remote(torch.Tensor):
    def __new__(cls, local):
        layout = local.shape, local.stride(), local.storage_offset()
        with torch.inference_mode(local.is_inference()):
            remote = cls._make_wrapper_subclass(cls, *layout, dtype=local.dtype, device=DEVICE)
        remote.local = local
        return remote

    def tolist(self):
        return self.local.tolist()

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


class PretendGPU(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


def dispatch(function, args, kwargs):
    parts = tree_flatten((args, kwargs))[0]
    remote = any(isinstance(part, Remote) for part in parts)
    if remote and function.overloadpacket not in MAY_MIX:
        strays = [p for p in parts if type(p) in (torch.Tensor, torch.nn.Parameter) and p.ndim]
        assert not strays, f"{function} mixes devices"
    for device in (part for part in parts if isinstance(part, torch.device)):
        remote = device.type == DEVICE.type
    local_args, local_kwargs = tree_map(as_local, (args, kwargs))
    result = function(*local_args, **local_kwargs)
    if function._schema.is_mutable and result is local_args[0]:
        if remote and torch.Tag.inplace_view in function.tags:
            args[0].data = Remote(result)  # the wrapper changes its shape too
        return args[0]
    return tree_map_only(torch.Tensor, lambda t: Remote(t.to_dense()), result) if remote else result


def as_local(part):
    if isinstance(part, torch.device) and part.type == DEVICE.type:
        return torch.device("cpu")
    return part.local if isinstance(part, Remote) else part


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.network_path])
def test_a_network_trains_predicts_and_explains(name, make_rows, tmp_path, request):
    texts, labels = make_rows(20, 2, seed=0)
    own = {"encoder": request.getfixturevalue("tiny_encoder")} if "encoder" in name else {}
    with PretendGPU():
        model = mlclf.make_classifier(name, epochs=1, device=str(DEVICE), **own).fit(texts, labels)
        scores = model.predict_proba(texts)
        assert mlclf.explain(model, texts[:1])[0].reasons
        model.save(tmp_path)
    scorer = model.model_.scorers[-1]
    assert scorer.kind == "convolution" or isinstance(scorer.network.head.weight, Remote)
    np.testing.assert_allclose(mlclf.load(tmp_path, "cpu").predict_proba(texts), scores, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        (
            Options(recipe="paper"),
            {"particles": 3, "iterations": 2, "segmenter": "rjieba", "keep_features": 1.0},
        ),
        (Options(trials=1), {"variants": 3, "wide": False, "tokens": "words"}),
    ],
)
def test_populations_are_searched_and_trained(options, settings, make_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "_SMALL_EVALUATIONS", 1)
    texts, labels = make_rows(200, 2, seed=0)
    small = {
        "dim": 16,
        "filters": 16,
        "epochs": 6,
        "rate": 0.02,
        "vectors": "random",
        "refit": False,
    }
    with PretendGPU():
        found = search(texts, labels, tmp_path, options, device=str(DEVICE), **small, **settings)
    assert found.classifier.model_.validation_score > 0.9
