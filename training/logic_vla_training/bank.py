"""The formula bank: sampled formulas, each with the exact robustness of every demo."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveFloat, PositiveInt

from logic_vla import stl
from logic_vla.data.archive import load_arrays, save_arrays
from logic_vla.data.poses import Floats, pose_signals
from logic_vla.errors import InputError
from logic_vla.report.progress import progress_bar
from logic_vla.runtime.admission import policy_graph
from logic_vla_training.grammar import Grammar

FORMAT_VERSION = 1
_DRAWS_PER_ROUND = 500
_MOST_DRAWS_PER_FORMULA = 20


class BankSettings(BaseModel, frozen=True, extra="forbid"):
    size: PositiveInt
    least_demos: PositiveInt  # a formula that fewer demos clearly satisfy cannot be taught, and is left out
    least_margin: PositiveFloat
    ample_margin: PositiveFloat
    grammar: Grammar

    def clearly_satisfying(self, robustness: NDArray[np.floating]) -> NDArray[np.int64]:
        """The better half of the satisfying demos, and any with an ample margin, but none under the least margin.

        One fixed margin would not do: it would either drop the tight formulas or teach the loose ones to cut it fine.
        """
        satisfying = robustness[robustness > 0]
        median = np.median(satisfying) if len(satisfying) else 0.0
        return np.flatnonzero(robustness >= max(self.least_margin, min(median, self.ample_margin)))


@dataclass(frozen=True)
class Bank:
    texts: NDArray[np.str_]
    robustness: NDArray[np.float32]  # (formulas, demos)

    def save(self, path: Path) -> None:
        save_arrays(path, FORMAT_VERSION, {"texts": self.texts, "robustness": self.robustness})

    @staticmethod
    def load(path: Path) -> "Bank":
        return Bank(**load_arrays(path, FORMAT_VERSION))


def build_bank(settings: BankSettings, poses: Floats, period_s: float, rng: np.random.Generator) -> Bank:
    """Draws distinct formulas until `settings.size` of them can be taught by the demos with these poses."""
    signals = pose_signals(poses)
    seen: set[str] = set()
    kept: dict[str, NDArray[np.float32]] = {}
    with progress_bar("bank", settings.size) as advance:
        for _ in range(0, _MOST_DRAWS_PER_FORMULA * settings.size, _DRAWS_PER_ROUND):
            texts = sorted({settings.grammar.draw(rng) for _ in range(_DRAWS_PER_ROUND)} - seen)
            seen.update(texts)
            labels = stl.robustness([stl.parse(text) for text in texts], signals, period=period_s)
            for index in rng.permutation(len(texts)):
                if len(settings.clearly_satisfying(labels[index])) >= settings.least_demos:
                    kept[texts[index]] = labels[index].astype(np.float32)
                    advance(f"of {len(seen)} drawn")
                if len(kept) == settings.size:
                    return Bank(np.array(list(kept)), np.array(list(kept.values())))
    raise InputError(
        f"The grammar gave {len(seen)} distinct formulas, and only {len(kept)} have {settings.least_demos} clearly "
        f"satisfying demos. Lower bank.size from {settings.size}, widen the grammar or record more demos."
    )


def check_grammar(grammar: Grammar, duration_s: float) -> None:
    """Tries a round of draws, so that a slip in the grammar shows before any demo is recorded."""
    rng = np.random.default_rng(0)
    for text in (grammar.draw(rng) for _ in range(_DRAWS_PER_ROUND)):
        try:
            policy_graph(text)
            if stl.horizon(stl.parse(text)) > duration_s:
                raise InputError(f"it looks past the demos' {duration_s:g} s.")
        except InputError as error:
            raise InputError(f"The bank's grammar gave {text!r}: {error}") from error
