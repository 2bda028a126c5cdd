"""Every step that the warehouse defines, each after those whose tables it reads."""

from acr_warehouse.fleet import digest
from acr_warehouse.steps import core, retention
from acr_warehouse.steps.network import STEPS as NETWORK_STEPS

STEPS = (
    core.STAGE,
    retention.ERASE,
    core.MERGE,
    core.SUMMARISE,
    *NETWORK_STEPS,
    digest.STEP,
    retention.ARCHIVE,
    core.COMPACT,
    retention.EXPIRE,
    retention.SWEEP,
)
