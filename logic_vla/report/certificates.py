"""What a folder of `rollout` or `trials` certifies (docs/guarantees.md)."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from logic_vla import stl
from logic_vla.data.runs import EpisodeResult, StopEvent, episode_folder, read_model
from logic_vla.data.trial_folder import TrialFolder, TrialResult
from logic_vla.data.yaml_files import FirstVersion
from logic_vla.errors import InputError
from logic_vla.report.confidence import anytime_lower_bound, lower_bound
from logic_vla.report.standings import rounds
from logic_vla.runtime.admission import words_of
from logic_vla.runtime.stops import OUT_OF_WAYPOINTS

SATISFIED = "satisfied"

# Any other stop latches the robot, and a robot that stands still meets many formulas.
_NOT_ABORTING = OUT_OF_WAYPOINTS | {"violated", "pose_stale", "scan_stale", "obstacle", "bad_chunk"}


@dataclass(frozen=True)
class Certificate:
    satisfied: int
    trials: int
    failures: dict[str, int]  # by cause
    anytime_valid: bool
    lower_bound: float

    @staticmethod
    def of(endings: Counter[str], confidence: float, anytime: bool) -> "Certificate":
        satisfied, trials = endings[SATISFIED], endings.total()
        failures = {cause: count for cause, count in endings.items() if count and cause != SATISFIED}
        bound = anytime_lower_bound if anytime else lower_bound
        return Certificate(satisfied, trials, failures, anytime, bound(satisfied, trials, confidence))


@dataclass(frozen=True)
class RunCertificate:
    formulas: list[tuple[str, str, Certificate]]  # each with its task and its spec
    mean: Certificate | None  # of the formulas' rates, if there are several and their trials are independent

    @property
    def weakest(self) -> Certificate:
        """Its bound holds for every formula at once: it is at most the bound of the one whose rate is lowest."""
        return min((certificate for _, _, certificate in self.formulas), key=lambda each: each.lower_bound)


class _Episode(BaseModel):
    """What matters here of an `EpisodeResult`."""

    format_version: FirstVersion = 1
    task: str = ""
    spec: str | None = None
    verdict: stl.Verdict | None
    collided: bool = False
    stops: list[StopEvent] = []


def was_aborted(episode: EpisodeResult | _Episode) -> bool:
    return episode.collided or any(stop.code not in _NOT_ABORTING for stop in episode.stops)


def certify_run(run: Path, confidence: float, anytime: bool) -> RunCertificate:
    if not run.is_dir():
        raise InputError(f"{run} is not a folder. Give the --out of `rollout` or `trials`.")
    if any(run.glob("trial_*")):
        return _of_campaign(TrialFolder(run), confidence, anytime)
    return _of_rollout(run, confidence, anytime)


def _of_rollout(run: Path, confidence: float, anytime: bool) -> RunCertificate:
    """Its formulas share their starts and noise, so their trials are never pooled."""
    anytime = anytime or not (run / "report.html").exists()  # it was stopped, perhaps for its results
    numbers = {int(found[1]) for path in run.iterdir() if (found := re.fullmatch(r"episode_([0-9]+)", path.name))}
    paths = (episode_folder(run, number) / "result.json" for number in sorted(numbers))
    groups: dict[tuple[str, str], Counter[str]] = {}
    for episode in (read_model(path, _Episode) for path in paths if path.exists()):
        if episode.verdict is None:
            raise InputError(f"{run} was run without a formula, so it has no satisfaction rate.")
        ending = "aborted" if episode.verdict == SATISFIED and was_aborted(episode) else episode.verdict
        groups.setdefault((episode.task, episode.spec or ""), Counter())[ending] += 1
    if not groups:
        raise InputError(f"{run} holds no results: it has no episode_000/result.json and no trial_000/result.json.")
    missing = max(numbers) + 1 - sum(endings.total() for endings in groups.values())
    for (_, spec), endings in groups.items():
        _require_bounded(spec)
        endings["missing"] = missing  # any formula may have been theirs
    return RunCertificate([(*key, Certificate.of(each, confidence, anytime)) for key, each in groups.items()], None)


def _of_campaign(folder: TrialFolder, confidence: float, anytime: bool) -> RunCertificate:
    campaign = folder.campaign
    groups, in_whole_rounds, is_sequential = rounds(campaign, folder.results)

    def certificate(results: Sequence[TrialResult]) -> Certificate:
        return Certificate.of(Counter(map(_trial_ending, results)), confidence, anytime or is_sequential)

    for entry in campaign.formulas:
        _require_bounded(entry.formula)
    formulas = [(e.task, e.formula, certificate(group)) for e, group in zip(campaign.formulas, groups, strict=True)]
    return RunCertificate(formulas, certificate(in_whole_rounds) if len(groups) > 1 else None)


def _trial_ending(result: TrialResult) -> str:
    if result.excluded is not None:
        return "excluded"
    return "aborted" if result.verdict == SATISFIED and not result.satisfied else result.verdict


def _require_bounded(spec: str) -> None:
    """Where the regions lie has no bearing on it."""
    if spec:
        anywhere = dict.fromkeys(words_of(spec), stl.Ball((0.0, 0.0), 1.0))
        stl.require_bounded(stl.parse(spec, anywhere))
