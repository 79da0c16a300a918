"""Start, keep and discard: a session of demos, each added to a dataset on a thread of its own."""

import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

from logic_vla.data.lerobot_writer import DatasetWriter
from logic_vla.data.take import LONGEST_S, MOST_BYTES, Take
from logic_vla.errors import InputError

State = Literal["idle", "recording", "saving", "unsaved"]


class Recorder:
    """Holds one demo at a time. Each order returns what to tell the person, or raises InputError if it is refused."""

    def __init__(self, dataset: DatasetWriter, task: str, on_end: Callable[[], None] = lambda: None) -> None:
        """`on_end` is called when a demo is saved or dropped."""
        self.state: State = "idle"
        self.episodes = len(dataset.sources)
        self.take = Take(0.0)
        self._dataset, self._task, self._on_end = dataset, task, on_end
        self._source = ""
        self._thread = ThreadPoolExecutor(1)
        self._saving: Future[None] = Future()

    def start(self, now_s: float) -> str:
        self._expect("start", "idle")
        self.state, self.take, self._source = "recording", Take(now_s), uuid.uuid4().hex
        return f"Recording demo {self.episodes + 1}."

    def keep(self) -> str:
        self._expect("keep", "recording", "unsaved")
        self.state, self._saving = "saving", self._thread.submit(self._save)
        return "Saving."

    def discard(self, cause: str = "") -> str:
        self._expect("discard", "recording", "unsaved")
        return self._end(f"Dropped the demo: {cause}" if cause else "Discarded the demo.")

    def advance(self, now_s: float) -> str:
        """What has happened by itself since the last call, if anything."""
        if self.state == "recording" and self.take.is_full(now_s):
            self.state = "unsaved"
            return f"The demo ends at the limit of {LONGEST_S} s or {MOST_BYTES / 1e9:g} GB. Keep or discard it."
        return self._saved() if self.state == "saving" and self._saving.done() else ""

    def close(self) -> str:
        """Lets a save finish."""
        news = self._saved() if self.state == "saving" else ""
        self._thread.shutdown()
        return news if self.state == "idle" else "The last demo was not saved."

    def _expect(self, order: str, *states: State) -> None:
        if self.state not in states:
            situations = {"idle": "no demo was started", "saving": "the last demo is still being saved"}
            raise InputError(f"Cannot {order}: {situations.get(self.state, 'keep or discard this demo first')}.")

    def _save(self) -> None:
        self._dataset.add(self._task, self.take.frames(), self._source, self.take.pose_frame)

    def _saved(self) -> str:
        try:
            self._saving.result()
        except InputError as error:
            return self._end(f"Dropped the demo: {error}")
        except Exception as error:  # a full disk is not an OSError in every library
            if self._source in self._dataset.sources:
                return self._end(f"Saved, but the dataset's totals wait for the next save or launch: {error}.")
            self.state = "unsaved"
            return f"NOT SAVED: {error}. Earlier demos are safe. Mend that and keep this one again, or discard it."
        return self._end(f"Saved. The dataset holds {len(self._dataset.sources)} demos.")

    def _end(self, news: str) -> str:
        self.state, self.take, self.episodes = "idle", Take(0.0), len(self._dataset.sources)
        self._on_end()
        return news
