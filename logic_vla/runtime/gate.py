"""Arming and latching. The gate starts disarmed, and only `arm` opens it."""

from collections.abc import Iterable

from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.stops import Reason, Stop
from logic_vla.runtime.watchdog import Timeouts, Watchdog

WATCHED_NODES = ("prompt", "monitor", "camera", "policy")


class SafetyGate:
    """All times here are monotonic."""

    def __init__(self, timeouts: Timeouts, estops: Iterable[str], *, allow_sim_checkpoint: bool) -> None:
        self.armed = False
        self.armings = 0  # a task belongs to one arming, so that a latch and a quick re-arm still end it
        self.last_latch = Stop(Reason.DISARMED)
        self.person_drives = False
        self._allow_sim_checkpoint = allow_sim_checkpoint
        self._estops = {name: Watchdog(timeouts.estop_s) for name in estops}
        self._heartbeats = {name: Watchdog(timeouts.heartbeat_s) for name in WATCHED_NODES}
        self._senders: dict[str, str] = {}
        self._standing: dict[Stop, bool] = {Stop(Reason.NO_POLICY): True}

    def report_estop(self, name: str, pressed: bool, heard_s: float) -> None:
        self._estops[name].feed(heard_s)
        self._report(Stop(Reason.ESTOP, name), pressed)

    def report_bumper(self, name: str, pressed: bool) -> None:
        self._report(Stop(Reason.BUMPER, name), pressed)

    def report_bumper_source(self, name: str, present: bool) -> None:
        """A bumper may speak only when it is hit, so its silence says nothing. Having no publisher does."""
        self._report(Stop(Reason.BUMPER_ABSENT, name), not present)

    def report_card(self, card: PolicyCard) -> None:
        self._report(Stop(Reason.NO_POLICY), False)
        self._report(Stop(Reason.SIM_CHECKPOINT), card.trained_in_simulation and not self._allow_sim_checkpoint)

    def report_node(self, name: str, sender: str, heard_s: float) -> None:
        """`sender` is new for each process, which gives away a restart however quick, and a second launch."""
        if self._senders.setdefault(name, sender) != sender:
            self._senders[name] = sender
            self.latch(Stop(Reason.NODE_REPLACED, name))
        self._heartbeats[name].feed(heard_s)

    def blockers(self, monotonic_s: float) -> list[Stop]:
        """What stands in the way of arming."""
        return self._faults(monotonic_s) + [Stop(Reason.INTERVENTION)] * self.person_drives

    def arm(self, monotonic_s: float) -> list[Stop]:
        """Arms, unless there are blockers to return."""
        blockers = self.blockers(monotonic_s)
        if not blockers and not self.armed:
            self.armed = True
            self.armings += 1
        return blockers

    def latch(self, stop: Stop) -> None:
        if self.armed:
            self.armed, self.last_latch = False, stop

    def check(self, monotonic_s: float, *, running: bool) -> None:
        """Latches on silence. The other nodes' silence matters only while a task's clock runs."""
        stops = self._faults(monotonic_s)
        if running:
            stops += _silent(Reason.NODE_SILENT, self._heartbeats, monotonic_s)
        if stops:
            self.latch(stops[0])

    def _faults(self, monotonic_s: float) -> list[Stop]:
        standing = [stop for stop, present in self._standing.items() if present]
        return standing + _silent(Reason.ESTOP_SILENT, self._estops, monotonic_s)

    def _report(self, stop: Stop, present: bool) -> None:
        self._standing[stop] = present
        if present:  # at once: a press may be over by the next check
            self.latch(stop)


def _silent(reason: Reason, watchdogs: dict[str, Watchdog], monotonic_s: float) -> list[Stop]:
    return [Stop(reason, name) for name, watchdog in watchdogs.items() if watchdog.expired(monotonic_s)]
