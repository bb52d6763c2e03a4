"""The feature columns alone, as a member beside networks, which read only the text."""

from dataclasses import dataclass

from mlclf.fitting.members.svm import SvmSpec
from mlclf.fitting.task import Task


@dataclass(frozen=True)
class ColumnsSpec(SvmSpec):
    def views(self, task: Task) -> list[str]:
        return []
