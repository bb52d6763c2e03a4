"""The settings, defaults, search ranges and last layer that most networks have in common."""

from typing import Annotated, Any

from torch import Tensor, nn
from torch.nn import functional

from mlclf.data.profile import Profile
from mlclf.networks.base import Batch, Network, Shape
from mlclf.networks.layers import Standardize
from mlclf.settings import Sizes, setting
from optimizers import Choice, Real

Dropout = Annotated[float, setting("share of the features dropped in training", 0, 0.95)]
BatchNorm = Annotated[bool, setting("standardize the pooled features before the last layer")]
KernelSizes = Annotated[Sizes, setting("tokens under each kernel")]
Filters = Annotated[int, setting("filters of each kernel", 1, 8192)]
Hidden = Annotated[int, setting("recurrent units in each direction", 1, 4096)]
AttentionWidth = Annotated[int, setting("width of the layer that scores attention", 1, 4096)]

DROPOUTS = Real(0, 0.6)
KERNELS = Choice([(1, 2, 3), (2, 3, 4), (3, 4, 5), (1, 3, 5)])
WIDTHS = Choice([32, 64, 128])

MANY_ROWS = 30_000  # enough to learn Chinese words, which say more than characters do
_TOKENS_TO_SEE = 8_000_000  # long texts get fewer epochs, which bounds the time


def plain_defaults(profile: Profile, **own: Any) -> dict[str, Any]:
    """One network on one kind of token, with about as many steps as such data needs."""
    many = profile.rows > MANY_ROWS
    by_rows = min(round(650 / profile.rows**0.5), 30)
    by_tokens = int(_TOKENS_TO_SEE / (profile.rows * profile.length + 1))
    return {
        "tokens": "chars"
        if profile.chinese > 0.5 and profile.length < 200 and not many
        else "words",
        "vectors": "random",
        "dim": 64,
        "epochs": max(min(by_rows, by_tokens), 3),
        "batch_size": 128 if many else 32,
        "rate": 6e-3 if profile.exclusive else 5e-3,
        "vector_rate": 3e-2,
    } | own


def pooling_defaults(profile: Profile, **own: Any) -> dict[str, Any]:
    """Batch normalisation gains sigmoids several points, and costs a softmax about half a point."""
    return plain_defaults(profile, batch_norm=not profile.exclusive) | own


class PoolingNetwork(Network):
    """A network that pools each text into one vector, which dropout and `head` turn into logits."""

    def __init__(self, settings: Any, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.standardize: nn.Module = nn.Identity()

    @staticmethod
    def defaults(profile: Profile) -> dict[str, Any]:
        return pooling_defaults(profile)

    def add_head(self, features: int) -> None:
        """Set `head`, behind a batch normalisation if the settings ask for one."""
        if self.settings.batch_norm:
            self.standardize = Standardize(features)
        self.head = nn.Linear(features, self.shape.labels)

    def pool(self, *arguments: Any, **named: Any) -> tuple[Tensor, Tensor | None]:
        """The vectors [texts, features], and any weights that pooling gave, [texts, width]."""
        raise NotImplementedError

    def forward(self, *arguments: Any) -> Tensor:
        features = self.standardize(self.pool(*arguments)[0])
        return self.head(functional.dropout(features, self.settings.dropout, self.training))[None]

    def focus(self, *batches: Batch) -> Tensor | None:
        weights = self.pool(*batches)[1]
        return None if weights is None else weights[:1, : len(batches[0].tokens)]
