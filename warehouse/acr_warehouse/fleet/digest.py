"""Posts the operator a digest of each UTC week, once it has ended."""

from datetime import date

from acr_sdk.errors import ACRError
from acr_sdk.present.fleet import digest
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.catalog.jobs.marks import read_marks, set_mark
from acr_warehouse.clock import ONE_DAY, day_start_ms, utc_day
from acr_warehouse.fleet.advice import fleet_advice
from acr_warehouse.fleet.report import fleet_report
from acr_warehouse.network.signals import slack
from acr_warehouse.settings import env
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import DAILY, Run, Step

_MARK = "digest_until_ms"


def is_configured() -> bool:
    return bool(env.digest_url)


def post_digest(run: Run) -> Outcome:
    """One that cannot be delivered is tried again by every run of that week."""
    warehouse, monday = run.warehouse, _monday(utc_day(run.now))
    if not is_configured():
        return Outcome()
    with lease(warehouse.catalog, _MARK):
        with warehouse.catalog.read() as connection:
            if read_marks(connection).get(_MARK) == day_start_ms(monday):
                return Outcome()
        week = {"since": str(monday - 7 * ONE_DAY), "until": str(monday - ONE_DAY)}
        text = digest(fleet_report(warehouse, week, run.now), fleet_advice(warehouse, week, run.now))
        try:
            slack.post(env.digest_url, slack.message(text))
        except slack.UndeliveredError as error:
            raise ACRError(f"The digest was not delivered to ACR_DIGEST_URL: {error}.") from None
        with warehouse.catalog.write() as connection:
            set_mark(connection, _MARK, day_start_ms(monday))
    return Outcome()


def _monday(day: date) -> date:
    return day - day.weekday() * ONE_DAY


STEP = Step("weekly_digest", "signals", (), post_digest, every_minutes=DAILY, is_enabled=is_configured)
