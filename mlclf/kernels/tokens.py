"""Cutting text into terms. A corpus is one array of code points, each text closed by a space.

A kernel that finds terms returns their keys, each text's offset into them, and the code point at
which each term starts and ends.
"""

import numpy as np

from mlclf.kernels.compiler import serial
from mlclf.kernels.hashing import SEED, extend, find

UNSEEN, SPACE, HAN, LETTER, SYMBOL = range(5)
KIND_SHIFT = 24  # a folded code point carries its kind above its 21 bits
BLANK = np.uint32(SPACE << KIND_SHIFT | ord(" "))

Found = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@serial
def kind(code: np.uint32) -> np.uint32:
    return code >> np.uint32(KIND_SHIFT)


@serial
def may_hold_details(raw: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each text, whether it has an at sign, or seven digits close together."""
    found = np.zeros(len(offsets) - 1, np.bool_)
    for text in range(len(found)):
        digits = gap = most = 0
        for code in raw[offsets[text] : offsets[text + 1]]:
            narrow = np.int64(code) - 0xFEE0 * (code > 0xFF00)  # of a full-width form
            gap = 0 if ord("0") <= narrow <= ord("9") else gap + 1
            letter = ord("a") <= narrow | 0x20 <= ord("z")  # which no number has inside it
            digits = 0 if gap > 3 or letter else digits + (gap == 0)
            most = max(most, 7 if narrow == ord("@") else digits)
        found[text] = most >= 7
    return found


@serial
def measure(raw: np.ndarray, folds: np.ndarray) -> tuple[int, bool]:
    """How many code points folding gives at most, and whether the table lacks any."""
    size, incomplete = 0, False
    for code in raw:
        size += folds[code, 0] - 1
        incomplete |= folds[code, 0] == 0
    return size, incomplete


@serial
def fold(
    raw: np.ndarray,
    raw_offsets: np.ndarray,
    folds: np.ndarray,
    codes: np.ndarray,
    origins: np.ndarray,
) -> np.ndarray:
    """Write the folded texts into `codes`, and return their offsets.

    A row of `folds` is one more than its number of code points, then those code points. Spaces
    survive only between two letters. Unless `origins` is empty it gets each code point's place in
    its raw text.
    """
    offsets = np.zeros(len(raw_offsets), np.int64)
    size = 0
    for text in range(len(offsets) - 1):
        first, stop = raw_offsets[text], raw_offsets[text + 1]
        after_letter = gap = False
        for position in range(first, stop):
            for column in range(1, folds[raw[position], 0]):
                code = folds[raw[position], column]
                if kind(code) == SPACE:
                    gap = True
                    continue
                spaced = gap and after_letter and kind(code) == LETTER
                codes[size] = BLANK
                codes[size + spaced] = code
                if len(origins):
                    origins[size] = origins[size + spaced] = position - first
                size += 1 + spaced
                after_letter, gap = kind(code) == LETTER, False
        codes[size] = BLANK
        if len(origins):
            origins[size] = stop - first
        size += 1
        offsets[text + 1] = size
    return offsets


@serial
def find_breaks(codes: np.ndarray, piece: int) -> np.ndarray:
    """True where a term may begin: everywhere but inside a run of up to `piece` letters."""
    breaks = np.empty(len(codes), np.bool_)
    run = 0
    for position, code in enumerate(codes):
        breaks[position] = kind(code) != LETTER or run == 0 or run == piece
        run = 0 if kind(code) != LETTER else 1 if breaks[position] else run + 1
    return breaks


@serial
def join_entries(
    codes: np.ndarray, offsets: np.ndarray, table: np.ndarray, longest: int, breaks: np.ndarray
) -> None:
    """Make one term of each dictionary entry in the text: leftmost, longest, never mid-word."""
    edges = find_breaks(codes, len(codes))
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1] - 1
        while start < stop:
            key, end = SEED, start
            for position in range(start, min(start + longest, stop) if edges[start] else start):
                key = extend(key, codes[position])
                if edges[position + 1] and table[find(table, key), 1]:
                    end = position + 1
            if end > start:
                breaks[start:end] = False
                breaks[start] = breaks[end] = True
            start = max(end, start + 1)


@serial
def cut(codes: np.ndarray, text_offsets: np.ndarray, breaks: np.ndarray, limit: int) -> Found:
    """The terms between the breaks, without the spaces, up to `limit` of them a text."""
    room = 0
    for position, code in enumerate(codes):
        room += breaks[position] and kind(code) != SPACE
    keys = np.empty(room, np.uint64)
    starts, ends = np.empty(room, np.uint32), np.empty(room, np.uint32)
    offsets = np.zeros(len(text_offsets), np.int64)
    size = 0
    for text in range(len(offsets) - 1):
        position, stop = text_offsets[text], text_offsets[text + 1] - 1
        while position < stop and size - offsets[text] < limit:
            start, key = position, extend(SEED, codes[position])
            position += 1
            if kind(codes[start]) == SPACE or not breaks[start]:
                continue
            while position < stop and not breaks[position]:
                key = extend(key, codes[position])
                position += 1
            keys[size], starts[size], ends[size] = key, start, position
            size += 1
        offsets[text + 1] = size
    return keys[:size], offsets, starts[:size], ends[:size]


@serial
def runs(
    keys: np.ndarray, offsets: np.ndarray, starts: np.ndarray, ends: np.ndarray, length: int
) -> Found:
    """Every run of `length` neighbouring terms."""
    run_keys = np.empty_like(keys)
    run_starts, run_ends = np.empty_like(starts), np.empty_like(ends)
    run_offsets = np.zeros_like(offsets)
    size = 0
    for text in range(len(offsets) - 1):
        for first in range(offsets[text], offsets[text + 1] - length + 1):
            key = SEED
            for term in range(first, first + length):
                key = extend(key, keys[term])
            run_keys[size] = key
            run_starts[size], run_ends[size] = starts[first], ends[first + length - 1]
            size += 1
        run_offsets[text + 1] = size
    return run_keys[:size], run_offsets, run_starts[:size], run_ends[:size]


@serial
def subwords(
    codes: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    shortest: int,
    longest: int,
) -> Found:
    """The letter n-grams of each word, with a space counted on either side of it."""
    room = 0
    for word, start in enumerate(starts):
        room += (kind(codes[start]) == LETTER) * (ends[word] - start) * (longest - shortest + 1)
    keys = np.empty(room, np.uint64)
    gram_starts, gram_ends = np.empty(room, np.uint32), np.empty(room, np.uint32)
    gram_offsets = np.zeros_like(offsets)
    size = 0
    for text in range(len(offsets) - 1):
        for word in range(offsets[text], offsets[text + 1]):
            # Signed, so that one can step back.
            start, end = np.int64(starts[word]).item(), np.int64(ends[word]).item()
            if kind(codes[start]) != LETTER:
                continue
            for first in range(start - 1, end + 2 - shortest):
                key = SEED
                for last in range(first, min(first + longest, end + 1)):
                    key = extend(key, codes[last] if start <= last < end else BLANK)
                    if last - first + 1 >= shortest:
                        keys[size] = key
                        gram_starts[size], gram_ends[size] = max(first, start), min(last + 1, end)
                        size += 1
        gram_offsets[text + 1] = size
    return keys[:size], gram_offsets, gram_starts[:size], gram_ends[:size]


@serial
def count_ids(
    ids: np.ndarray, offsets: np.ndarray, terms: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSR arrays of how often each text holds each term. Id 1 is column 0; id 0 is left out."""
    counts, columns = np.empty(len(ids), np.float32), np.empty(len(ids), np.int32)
    row_offsets = np.zeros(len(offsets), np.int32)
    entry_of = np.full(terms + 1, -1, np.int32)
    size = 0
    for text in range(len(offsets) - 1):
        for position in range(offsets[text], offsets[text + 1]):
            term = ids[position]
            if entry_of[term] >= row_offsets[text]:
                counts[entry_of[term]] += 1
            elif term:
                entry_of[term], columns[size], counts[size] = size, term - 1, 1
                size += 1
        row_offsets[text + 1] = size
    return counts[:size], columns[:size], row_offsets


@serial
def any_known(
    table: np.ndarray, codes: np.ndarray, keys: np.ndarray, offsets: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """For each text, whether the table holds a term of it that does not start with a symbol."""
    known = np.zeros(len(offsets) - 1, np.bool_)
    for text in range(len(known)):
        for term in range(offsets[text], offsets[text + 1]):
            if kind(codes[starts[term]]) != SYMBOL and table[find(table, keys[term]), 1]:
                known[text] = True
                break
    return known
