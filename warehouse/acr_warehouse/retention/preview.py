"""Says what archival would fold, or has folded, in the same words on the command line and in Dagster."""

from collections.abc import Sequence
from dataclasses import dataclass

from acr_sdk.contracts.formatting import counted
from acr_warehouse.catalog.files import RECEIPTS, LakeFile
from acr_warehouse.clock import DAY_MS, now_ms, utc_day
from acr_warehouse.recovery.repair import reconciled, recovering
from acr_warehouse.retention.archive import LATE_ARRIVAL_DAYS, Plan, plan_archival
from acr_warehouse.retention.believed_time import CONFIRMING_DAYS, believed_now
from acr_warehouse.storage.warehouse import Warehouse


@dataclass(frozen=True)
class Preview:
    plan: Plan
    now: int
    retention_days: int

    def planned(self) -> str:
        return self._words("Would archive", self.plan.due)

    def done(self, warehouse: Warehouse) -> str:
        """Of the partitions that were due, those that are gone."""
        left = {(file.day, file.shard) for file in warehouse.live_files(RECEIPTS)}
        return self._words("Archived", [f for f in self.plan.due if (f.day, f.shard) not in left])

    def _words(self, verb: str, folded: Sequence[LakeFile]) -> str:
        lines = []
        if self.now < now_ms() - DAY_MS:
            lines.append(
                f"The clock has leapt from {utc_day(self.now)} to {utc_day(now_ms())}. Retention goes by the "
                f"earlier day until the clock has kept to the later one on {CONFIRMING_DAYS} more days."
            )
        if self.plan.due:
            lines.append(f"{verb} {_describe(folded) if folded else 'nothing'}.")
        elif self.plan.waiting:
            lines.append("Nothing is due yet.")
        else:
            lines.append(f"Nothing is due: receipts are kept for {counted(self.retention_days, 'day')}.")
        if self.plan.waiting:
            lines.append(
                f"Kept until {LATE_ARRIVAL_DAYS} days after they arrived: {_describe(self.plan.waiting)}."
            )
        return "\n".join(lines)


def preview(warehouse: Warehouse) -> Preview:
    now = believed_now(reconciled(warehouse))
    plan = recovering(warehouse, lambda: plan_archival(warehouse, now))
    return Preview(plan, now, warehouse.settings.retention_days)


def _describe(files: Sequence[LakeFile]) -> str:
    days = sorted({file.day for file in files})
    rows = counted(sum(file.row_count for file in files), "row")
    return f"{rows} (calls and model turns) of {counted(len(days), 'day')}, {days[0]} to {days[-1]}"
