"""An append-only file of JSON lines: a header, then a line when a trial starts and when it ends."""

import json
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from optimizers.errors import JournalError, JournalMismatchError
from optimizers.result import Trial
from optimizers.spaces import Space

FORMAT = 1
MAGIC = b'{"optimizers_journal": '
# What must agree beside the space, and what a header means that leaves it out.
IDENTITY = {"fingerprint": "", "objectives": 1, "rungs": None}


class Journal:
    """Opens or starts the file. `trials` holds what it had, in the order of their last lines.

    `space` and `seed` are the file's own, so a search goes on as it began even if its parameters
    are now given in another order.
    """

    def __init__(
        self, path: str | os.PathLike[str], space: Space, identity: dict[str, Any], seed: int
    ) -> None:
        self.path, self.space, self.seed = Path(path), space, seed
        self.trials: list[Trial] = []
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(f"{self.path.resolve()}.lock", thread_local=False)
        self._file = self.path.open("a+b")
        try:
            self._acquire()
            self._load(identity)
        except BaseException:
            self.close()
            raise

    def write(self, trial: Trial) -> None:
        optional = {
            "other_values": trial.values[1:],
            "constraints": trial.constraints,
            "resource": trial.resource,
            "parent": trial.parent,
        }
        self._append(
            {
                "number": trial.number,
                "state": trial.state,
                "codes": trial.codes.tolist(),
                "point": trial.point.tolist(),
                "value": _finite(trial.value),
                "error": trial.error,
                "seconds": trial.seconds,
                "scores": [_finite(score) for score in trial.scores],
                "data": trial.data,
                **{key: value for key, value in optional.items() if value not in (None, (), [])},
            }
        )

    def close(self) -> None:
        self._file.close()
        if self._lock.is_locked:
            with suppress(OSError):  # Windows removes no open file
                Path(self._lock.lock_file).unlink()
            self._lock.release()

    def _append(self, record: dict[str, Any]) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")
        self._file.flush()

    def _acquire(self) -> None:
        try:
            self._lock.acquire(blocking=False)
        except Timeout as error:
            raise JournalError(f"{self.path} is in use by another search") from error

    def _load(self, identity: dict[str, Any]) -> None:
        self._file.seek(0)
        content = self._file.read()
        if not MAGIC.startswith(content[: len(MAGIC)]):
            raise JournalError(f"{self.path} is not a search journal")
        *lines, torn = content.split(b"\n")
        header = {
            "optimizers_journal": FORMAT,
            "space": self.space.describe(),
            "seed": self.seed,
            **identity,
        }
        latest: dict[int, Trial] = {}
        for index, line in enumerate(lines):
            try:
                record = json.loads(line)
                if index == 0:
                    self._check_header(record, header)
                    continue
                trial = self._trial(record)
            except JournalError:
                raise
            except (ValueError, LookupError, TypeError) as error:
                raise JournalError(f"{self.path} is damaged at line {index + 1}") from error
            latest.pop(trial.number, None)
            latest[trial.number] = trial
        if sorted(latest) != list(range(len(latest))):
            raise JournalError(f"{self.path} is damaged: trials are missing")
        self.trials = list(latest.values())
        # A kill in the middle of a write leaves part of a line.
        self._file.truncate(len(content) - len(torn))
        if not lines:
            self._append(header)

    def _check_header(self, found: dict[str, Any], wanted: dict[str, Any]) -> None:
        if found["optimizers_journal"] > FORMAT:
            raise JournalError(f"{self.path} has a newer format than this release can read")
        rows = {row[0]: row for row in found["space"]}
        if rows != {row[0]: row for row in wanted["space"]}:
            raise JournalMismatchError(f"{self.path} was written for another space")
        for key, absent in IDENTITY.items():
            if (stored := found.get(key, absent)) != wanted[key]:
                raise JournalMismatchError(f"{self.path} was written with {key}={stored!r}")
        self.space = self.space.in_order(list(rows))
        self.seed = found["seed"]

    def _trial(self, record: dict[str, Any]) -> Trial:
        return Trial(
            record["number"],
            self.space.params(np.array(record["codes"])),
            np.array(record["point"]),
            np.array(record["codes"]),
            record["state"],
            () if record["value"] is None else (record["value"], *record.get("other_values", ())),
            record["error"],
            record["seconds"],
            [math.inf if score is None else score for score in record["scores"]],
            record["data"],
            record.get("constraints", []),
            record.get("resource"),
            record.get("parent"),
        )


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
