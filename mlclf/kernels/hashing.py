"""Terms as 64-bit keys, and the hash table that maps keys to ids.

Saved models hold these keys, so `extend` and `SEED` are part of the model format. A table is as
wide as the keys it was built from, and one of 32 bits reads only the low half of a key.
"""

import numpy as np

from mlclf.kernels.compiler import serial

SEED = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@serial
def extend(key: np.uint64, value: np.unsignedinteger) -> np.uint64:
    """The key of a sequence after one more value."""
    key = (key ^ np.uint64(value)) * _MULTIPLIER
    return key ^ (key >> np.uint64(32))


@serial
def find(table: np.ndarray, key: np.uint64) -> np.uint64:
    """The row of the table that holds the key, or the empty row where it belongs."""
    mask = np.uint64(len(table) - 1)
    row = key & mask
    while table[row, 1] and table[row, 0] != table.dtype.type(key):
        row = (row + np.uint64(1)) & mask
    return row


@serial
def build_table(keys: np.ndarray, room: int) -> np.ndarray:
    """Rows of (key, id), ids from 1, at most half full once it holds `room` keys."""
    size = 2
    while size < 2 * room:
        size *= 2
    table = np.zeros((size, 2), keys.dtype)
    for index, key in enumerate(keys):
        row = find(table, np.uint64(key))
        table[row, 0] = key
        table[row, 1] = index + 1
    return table


@serial
def look_up(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's id, or 0 where the table lacks it."""
    ids = np.empty(len(keys), np.int32)
    for index, key in enumerate(keys):
        ids[index] = table[find(table, np.uint64(key)), 1]
    return ids


@serial
def count_texts(keys: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys, cut to 32 bits; how many texts hold each; and a hash of which texts do."""
    # Pages of these that are never written cost no memory.
    distinct = np.empty(len(keys), np.uint32)
    counts = np.empty(len(keys), np.int32)
    holders = np.empty(len(keys), np.uint64)
    last_text = np.empty(len(keys), np.int32)
    table = build_table(distinct[:0], 1024)
    seen = 0
    for text in range(len(offsets) - 1):
        if 2 * (seen + offsets[text + 1] - offsets[text]) > len(table):
            table = build_table(distinct[:seen], 2 * (seen + offsets[text + 1] - offsets[text]))
        for position in range(offsets[text], offsets[text + 1]):
            row = find(table, keys[position])
            if not table[row, 1]:
                distinct[seen] = table[row, 0] = np.uint32(keys[position])
                counts[seen], holders[seen], last_text[seen] = 0, SEED, -1
                seen += 1
                table[row, 1] = seen
            index = np.int64(table[row, 1]) - 1
            if last_text[index] != text:
                counts[index] += 1
                holders[index] = extend(holders[index], np.uint64(text))
                last_text[index] = text
    return distinct[:seen].copy(), counts[:seen].copy(), holders[:seen].copy()
