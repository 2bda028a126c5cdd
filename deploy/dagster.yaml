# The Dagster instance of a fleet: put it in the DAGSTER_HOME of the daemon and of each worker.
storage:
  postgres:
    # A database of its own, as postgresql+psycopg2://...: Dagster cannot use SQLAlchemy's default driver.
    postgres_url:
      env: ACR_DAGSTER_DATABASE_URL

# A run that lost its worker is marked as failed within minutes, and one that lost its daemon after an
# hour, which frees its place. The next ones start beside it and do its work.
concurrency:
  runs:
    max_concurrent_runs: 8
run_monitoring:
  enabled: true
  max_runtime_seconds: 3600
  poll_interval_seconds: 60

# Workers share no disk. A step's messages are in the event log.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 7
      success: 7
telemetry:
  enabled: false
nux:
  enabled: false
