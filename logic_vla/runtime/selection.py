"""The settings of plan selection. The defaults suit the HSR."""

from pydantic import Field

from logic_vla.runtime.proposal import MAX_CANDIDATES
from logic_vla.runtime.settings import Settings


class Selection(Settings, frozen=True):
    candidates: int = Field(
        default=16, ge=1, le=MAX_CANDIDATES, description="Most samples for a chunk; 1 drives its one sample as drawn"
    )
    repair: bool = Field(default=True, description="Retime and bend the best plans when no candidate suffices")
    without_scan: bool = Field(default=False, description="Select even on a robot that has no scan, and collide more")
    margin_m: float = Field(default=0.08, gt=0, description="Robustness that suffices: above the tracking error, m")
    radius_m: float = Field(default=0.25, gt=0, description="A plan this near a scanned point would hit it, m")
    clearance_m: float = Field(default=0.35, gt=0, description="Distance from scanned points that suffices, m")
    agreement_m: float = Field(default=0.15, gt=0, description="Distance within which two predictions agree, m")
    bend_m: float = Field(default=0.4, ge=0, description="Farthest that one repair moves a plan sideways, m")
    memory_s: float = Field(default=0.0, ge=0, description="How long a scanned point is remembered, s")

    def for_robot(self, *, has_scan: bool, has_lookahead: bool) -> "Selection":
        """Unseen, a collision would buy robustness, so such a robot drives one sample as drawn."""
        can_select = has_lookahead and (has_scan or self.without_scan)
        return self if can_select else self.model_copy(update={"candidates": 1})
