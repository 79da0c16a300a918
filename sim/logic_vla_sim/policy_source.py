"""A checkpoint for jobs that roll it out, loaded no more often than memory allows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from logic_vla.policy.checkpoint import is_fine_tune
from logic_vla.policy.inference import VlaPolicy, load_policy


@dataclass
class PolicySource:
    folder: Path
    int8: bool = False
    tune_threads: bool = False  # see load_policy
    _policy: VlaPolicy | None = field(default=None, init=False)

    @property
    def is_heavy(self) -> bool:
        """Whether a process should run all its jobs on one copy, and not give each core its own."""
        return torch.cuda.is_available() or is_fine_tune(self.folder)

    def policy(self) -> VlaPolicy:
        self._policy = self._policy or load_policy(self.folder, int8=self.int8, tune_threads=self.tune_threads)
        return self._policy

    def __reduce__(self) -> tuple[Any, ...]:
        return PolicySource, (self.folder, self.int8, self.tune_threads)  # a worker loads its own
