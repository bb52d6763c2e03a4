"""The plain Text-CNN (Kim 2014). It is Text-CNNM with a slope of 0, so it has the same kernel."""

from typing import Any, ClassVar

from mlclf.data.profile import Profile
from mlclf.networks.common import DROPOUTS, KERNELS, MANY_ROWS, plain_defaults
from mlclf.networks.text_cnnm import TextCNNM
from optimizers import Choice

_FILTERS = Choice([64, 128, 256])


class TextCNN(TextCNNM):
    space: ClassVar = {"kernel_sizes": KERNELS, "filters": _FILTERS, "dropout": DROPOUTS}

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        own = plain_defaults(profile, dim=128, kernel_sizes=(1, 2, 3), filters=128, momentum=0.5)
        if profile.exclusive and profile.rows > MANY_ROWS:
            own |= {"rate": 1e-3, "vector_rate": 5e-2, "dropout": 0.5}
        else:
            own |= {"rate": 5e-3, "vector_rate": 2e-2, "token_dropout": 0.1, "positive_weight": 4.0}
        return own | {"vector_dropout": 0.25}


class CNN(TextCNN):
    space: ClassVar = TextCNN.space | {"kernel_sizes": Choice([(1,), (2,), (3,), (5,)])}

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        return TextCNN.defaults(profile) | {"kernel_sizes": (3,), "filters": 256}
