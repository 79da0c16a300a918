"""The formula bank: sampled formulas, each with the exact robustness of the demos of one layout and task."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logic_vla import stl
from logic_vla.data.archive import load_arrays, save_arrays
from logic_vla.data.demos import Demos
from logic_vla.errors import InputError
from logic_vla.runtime.admission import policy_graph
from logic_vla.runtime.card import PolicyCard
from logic_vla_sim.scenes import Scene, get_scene
from logic_vla_training.bank_settings import BankSettings
from logic_vla_training.entries import all_splits
from logic_vla_training.templates import Filler
from logic_vla_training.workers import on_every_core

FORMAT_VERSION = 2
_DRAWS_PER_ROUND = 500
_MOST_DRAWS_PER_FORMULA = 20
_FORMULAS_PER_JOB = 1000
_EASY_ABOVE = 0.65  # of the demos satisfying

_Labelled = dict[str, NDArray[np.float32]]  # from a formula to its robustness on each demo of a group
_Row = tuple[str, int, NDArray[np.float32]]  # a formula, its group, and that robustness


@dataclass(frozen=True)
class Bank:
    texts: NDArray[np.str_]
    groups: NDArray[np.int64]  # (formulas,): each one's place in `Demos.groups`
    robustness: NDArray[np.float32]  # (formulas, demos of its group), padded with NaN

    def save(self, path: Path) -> None:
        save_arrays(path, FORMAT_VERSION, vars(self))

    @staticmethod
    def load(path: Path) -> "Bank":
        version, arrays = load_arrays(path, FORMAT_VERSION)
        if version == 1:
            arrays["groups"] = np.zeros(len(arrays["texts"]), np.int64)
        return Bank(**arrays)


def build_bank(settings: BankSettings, scene: str, demos: Demos, period_s: float, seed: int) -> Bank:
    """Shares `settings.size` among the layouts and tasks by their numbers of demos, and adds those given.

    The user's own formulas are then repeated until they are `own_share` of the bank.
    """
    edges = np.cumsum([0, *map(len, demos.groups.values())]) * settings.size // len(demos.poses)
    seen = [entry for split in all_splits(scene) if split.trained_on for entry in split.entries]
    jobs: list[list[_Order]] = [[]]
    for index, ((layout, task), members) in enumerate(demos.groups.items()):
        if sum(order.count for order in jobs[-1]) >= _FORMULAS_PER_JOB:
            jobs.append([])
        given = [entry.formula for entry in seen if (entry.layout, entry.task) == (layout, task)]
        filler = Filler(demos.poses[members], period_s, settings.with_regions(get_scene(scene, layout).regions))
        given += settings.formulas
        jobs[-1].append(_Order(filler, int(edges[index + 1] - edges[index]), given, (seed, index)))
    filled = [group for job in on_every_core("bank", _fill_orders, [(settings, job) for job in jobs]) for group in job]
    rows = [(text, index, labels) for index, group in enumerate(filled) for text, labels in group.items()]
    if len(rows) < settings.size / 2:
        raise InputError(
            f"Of the formulas drawn, only {len(rows)} have {settings.least_demos} clearly satisfying demos. "
            f"Lower bank.size from {settings.size}, draw other formulas or record more demos."
        )
    rows += _repeats(settings, rows, settings.with_regions(get_scene(scene).regions))
    robustness = np.full((len(rows), max(map(len, demos.groups.values()))), np.nan, np.float32)
    for row, (_, _, labels) in zip(robustness, rows, strict=True):
        row[: len(labels)] = labels
    return Bank(np.array([text for text, _, _ in rows]), np.array([index for _, index, _ in rows]), robustness)


def _repeats(settings: BankSettings, rows: list[_Row], regions: stl.Regions) -> list[_Row]:
    texts = {str(stl.parse(text, regions)) for text in settings.formulas}
    own = [row for row in rows if row[0] in texts]
    if lacking := sorted(texts - {text for text, _, _ in own}):
        raise InputError(
            f"{len(lacking)} of bank.formulas have fewer than {settings.least_demos} clearly satisfying demos, "
            f"such as {lacking[0]}. Record more or take them out; `logic-vla bank` counts a dataset's for each."
        )
    wanted = (len(rows) - len(own)) * settings.own_share / (1 - settings.own_share)
    return own * (round(wanted / len(own)) - 1) if own else []


@dataclass(frozen=True)
class _Order:
    filler: Filler
    count: int
    given: list[str]
    seed: tuple[int, int]


def _fill_orders(settings: BankSettings, orders: Sequence[_Order]) -> list[_Labelled]:
    return [_fill_order(settings, order) for order in orders]


def _fill_order(settings: BankSettings, order: _Order) -> _Labelled:
    filler, rng = order.filler, np.random.default_rng(order.seed)
    kept: _Labelled = {}

    def offer(formulas: list[stl.Formula], easy_share: float) -> None:
        labels = filler.robustness(formulas).astype(np.float32)
        for formula, row in zip(formulas, labels, strict=True):
            is_wanted = (row > 0).mean() <= _EASY_ABOVE or rng.random() < easy_share
            if is_wanted and len(settings.clearly_satisfying(row)) >= settings.least_demos:
                kept[str(formula)] = row

    if order.given:
        offer([stl.parse(text, filler.regions) for text in order.given], easy_share=1.0)
    wanted, draws_left = len(kept) + order.count, _MOST_DRAWS_PER_FORMULA * order.count
    while draws := min(wanted - len(kept), draws_left, _DRAWS_PER_ROUND):
        draws_left -= draws
        if drawn := [formula for _ in range(draws) if (formula := settings.draw(filler, rng)) is not None]:
            offer(drawn, settings.easy_share)
    return kept


def check_source(settings: BankSettings, scene: Scene, card: PolicyCard, reads_regions: bool) -> None:
    """Tries the grammar or the templates, so that a slip shows before any demo is recorded."""
    rng, regions = np.random.default_rng(0), settings.with_regions(scene.regions)
    texts = [settings.grammar.draw(rng) for _ in range(_DRAWS_PER_ROUND)] if settings.grammar else []
    wandering = rng.normal(0, 0.3, (8, round(card.duration_s / card.period_s) + 1, 4)).cumsum(axis=1)
    filler = Filler(wandering, card.period_s, regions)
    for family in settings.families.values():
        texts += [str(formula) for template in family.templates if (formula := filler.fill(template, rng))]
    for text in [*settings.formulas, *texts]:
        try:
            formula = stl.parse(text, regions)
            stl.require_bounded(formula, card.period_s, within_s=card.duration_s)
            if any(node.measure for node in policy_graph(text, regions)) and not reads_regions:
                raise InputError("it names a region, which the encoder reads only with adapter.encoder.regions: true.")
            if stl.horizon(formula) > card.duration_s:
                raise InputError(f"it looks past the demos' {card.duration_s:g} s.")
        except InputError as error:
            source = "formulas" if text in settings.formulas else "grammar" if settings.grammar else "templates"
            raise InputError(f"The bank's {source} gave {text!r}: {error}") from error
