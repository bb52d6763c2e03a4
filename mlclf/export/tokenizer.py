"""An export's `tokenizer.json`: folding, masking, and byte-pair pieces that many rows share."""

import json
import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

from mlclf.inference.exported import encodable, encode
from mlclf.text import scripts
from mlclf.text.corpus import TextSettings
from mlclf.text.folding import Folding
from mlclf.text.privacy import PLACEHOLDERS
from mlclf.text.vocabulary import COMMON, Packed

PAD, _PAD_TOKEN = 0, "[PAD]"
_MOST_MERGES = 20_000
_LONGEST_PIECE = 24  # letters
_ENCODED_AT_ONCE = 2_000
_QUOTES = "‘’“”"

_BY_CHARACTER = scripts.HAN + scripts.UNSPACED
_WORD = re.compile(rf"[^\W_{_BY_CHARACTER}]+")
_WORD_BY_ITSELF = re.compile(f"[{_BY_CHARACTER}]")

# `tokenizers` can only replace what a pattern matches, and its bindings differ in their dialects.
# So these are plain, and hide more than `text.privacy` does: dates and product numbers too.
_NAME = r"[\p{L}\p{N}_-]"
_SPELLED = "[a-z0-9_\u00df-\u052f-]"
_GAP = "[ ()./_·•・‐‒–—―−-]{0,4}"
_MASKS = (
    (
        "email",
        f"(?:(?:{_SPELLED}|[.%+']){{1,64}} ?@ ?|{_NAME}{{1,4}}@)"
        f"{_NAME}{{1,63}}(?:(?:\\.| \\. )(?:{_SPELLED}{{2,63}}|中[国國]|公司|网络|網絡)){{1,8}}",
    ),
    ("phone", f"[0-9](?:{_GAP}[0-9]){{6,}}x?"),
)


@dataclass(frozen=True)
class Pieces:
    """A vocabulary of characters, and of the merges that join letters into words."""

    settings: TextSettings
    folding: Folding
    characters: list[str]  # that many rows share, commonest first
    merges: list[tuple[str, str]]  # likewise
    words: frozenset[str]  # the pieces that many rows have as a whole word
    public: list[str]  # further characters, from a published alphabet

    @classmethod
    def learn(
        cls,
        texts: Sequence[str],
        settings: TextSettings,
        folding: Folding,
        names: Sequence[str] = (),
    ) -> "Pieces":
        """The file is readable, so a piece must be public, or stand in `COMMON` different rows.

        The labels' `names` are public, since they ship beside it.
        """
        normalize = _normalizer(settings).normalize_str
        normalized = [normalize(encodable(text)) for text in (*names, *texts)]
        ignored = (c for c in set().union(*normalized) if not folding.plain(c))
        plain = str.maketrans(_spellings(folding) | dict.fromkeys(ignored, ""))
        rows = [text.translate(plain) for text in normalized]
        rows = rows[: len(names)] * COMMON + list(dict.fromkeys(rows[len(names) :]))
        counts = Counter(chain.from_iterable(map(set, rows)))
        characters = [c for c in _shared(counts) if not c.isspace()]
        row_words = [set(_WORD.findall(row)) for row in rows]
        words = {w for w in _shared(Counter(chain.from_iterable(row_words))) if len(w) > 1}
        words |= set(filter(_WORD_BY_ITSELF.match, characters))
        alphabet = string.digits + string.ascii_lowercase + string.punctuation
        alphabet += _common_hanzi() if any(map(_WORD_BY_ITSELF.match, counts)) else ""
        public = sorted(set(alphabet.translate(plain)) - set(characters))
        return cls(settings, folding, characters, _merges(row_words), frozenset(words), public)

    def first(self, share: float) -> "Pieces":
        """Only the commonest pieces. Latin letters stay, so that any English word can be spelt."""
        if share >= 1:
            return self
        characters = self.characters[: max(100, round(share * len(self.characters)))]
        usable, merges = set(characters), []
        for left, right in self.merges[: round(share * len(self.merges))]:
            if left in usable and right in usable:
                merges.append((left, right))
                usable.add(left + right)
        public = sorted(set(string.ascii_lowercase) - usable)
        return replace(self, characters=characters, merges=merges, public=public)

    @cached_property
    def tokens(self) -> list[str]:
        """By id: padding, the public ones, parts of words, and whole words."""
        shared = dict.fromkeys([*self.characters, *map("".join, self.merges)])
        return [_PAD_TOKEN, *self.public, *sorted(shared, key=self.words.__contains__)]

    @property
    def first_shared(self) -> int:
        return 1 + len(self.public)

    @property
    def first_word(self) -> int:
        return len(self.tokens) - len(self.words.intersection(self.tokens))

    @cached_property
    def json(self) -> bytes:
        ids = {token: index for index, token in enumerate(self.tokens)}
        # With no unknown token, it passes over accents and any other character that it lacks.
        tokenizer = Tokenizer(models.BPE({}, [], ignore_merges=True))
        tokenizer.normalizer = _normalizer(self.settings)
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        tokenizer.enable_padding(pad_id=PAD, pad_token=_PAD_TOKEN)
        tokenizer.enable_truncation(self.settings.max_tokens)
        described: dict[str, Any] = json.loads(tokenizer.to_str())
        # A traditional character has the id of its simplified form, which costs no pass over
        # the text. The library reads such a vocabulary, but would write one spelling of each id.
        others = {old: ids[new] for old, new in _spellings(self.folding).items() if new in ids}
        described["model"] |= {"vocab": others | ids, "merges": list(map(" ".join, self.merges))}
        return json.dumps(described, ensure_ascii=False, separators=(",", ":")).encode()

    def encode(self, texts: Sequence[str]) -> Packed:
        tokenizer = Tokenizer.from_buffer(self.json)
        tokenizer.no_padding()
        ids, lengths = [np.zeros(0, np.int32)], [0]
        for start in range(0, len(texts), _ENCODED_AT_ONCE):
            rows = encode(tokenizer, texts[start : start + _ENCODED_AT_ONCE])
            ids.append(np.fromiter(chain.from_iterable(rows), np.int32))
            lengths += map(len, rows)
        return Packed(np.concatenate(ids), np.cumsum(lengths))


def _normalizer(settings: TextSettings) -> normalizers.Normalizer:
    steps = [normalizers.NFKD(), normalizers.Lowercase()]
    for kind, pattern in _MASKS if settings.hide_personal else ():
        steps.append(normalizers.Replace(Regex(pattern), PLACEHOLDERS[kind]))
    return normalizers.Sequence(steps)


def _spellings(folding: Folding) -> dict[str, str]:
    """The characters that fold to another one, and that the normalizer leaves as they are."""
    return {character: folding.plain(character) for character in folding.traditional + _QUOTES}


def _shared(counts: Counter[str]) -> list[str]:
    """Ties go by spelling, since the order of first appearance is that of the words in a text."""
    shared = sorted(piece for piece, count in counts.items() if count >= COMMON)
    return sorted(shared, key=counts.__getitem__, reverse=True)


def _merges(row_words: list[set[str]]) -> list[tuple[str, str]]:
    tokenizer = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=_MOST_MERGES,
        min_frequency=COMMON,
        max_token_length=_LONGEST_PIECE,
        show_progress=False,
    )
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.train_from_iterator(map(" ".join, row_words), trainer)
    merges = list(map(tuple, json.loads(tokenizer.to_str())["model"]["merges"]))
    # The trainer counts occurrences, and one row can hold a name in five forms.
    pieces = set(map("".join, merges))
    within = {word: pieces.intersection(_parts(word)) for word in set().union(*row_words)}
    rows = Counter(chain.from_iterable(set().union(*map(within.__getitem__, w)) for w in row_words))
    return [(left, right) for left, right in merges if rows[left + right] >= COMMON]


def _parts(word: str) -> list[str]:
    return [
        word[start:end]
        for start in range(len(word))
        for end in range(start + 2, min(len(word), start + _LONGEST_PIECE) + 1)
    ]


def _common_hanzi() -> str:
    """The 3,755 characters of the first level of GB 2312."""
    codes = bytes(b for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF) for b in (row, cell))
    return codes.decode("gb2312", "ignore")
