"""The catalog of release 0.2."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _add_recovery()
    _add_change_marks()
    op.create_table(
        "members",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("token_hash", sa.String()),
        sa.Column("issued_at_ms", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at_ms", sa.BigInteger()),
        sa.PrimaryKeyConstraint("name", name="pk_members"),
        sa.UniqueConstraint("token_hash", name="uq_members_token_hash"),
    )
    op.add_column("agents", sa.Column("member", sa.String()))
    op.add_column("agents", sa.Column("evicted_at_ms", sa.BigInteger()))
    op.add_column("agents", sa.Column("second_key", sa.String()))
    op.add_column("agents", sa.Column("shared_name", sa.String()))
    op.add_column("agents", sa.Column("team", sa.String()))
    op.create_table(
        "unknown_records",
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("hosts", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("agent_id", name="pk_unknown_records"),
    )
    op.create_table(
        "telemetry_senders",
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("service", sa.String(), nullable=False),
        sa.Column("exported_at_ms", sa.BigInteger(), nullable=False),
        sa.Column("yielded_at_ms", sa.BigInteger()),
        sa.Column("rejected_at_ms", sa.BigInteger()),
        sa.Column("cause", sa.String()),
        sa.PrimaryKeyConstraint("agent_id", "service", name="pk_telemetry_senders"),
    )
    op.create_table(
        "webhooks",
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("posted_id", sa.BigInteger(), nullable=False),
        sa.Column("posted_at_ms", sa.BigInteger()),
        sa.Column("failure", sa.String()),
        sa.PrimaryKeyConstraint("agent_id", name="pk_webhooks"),
    )


def _add_change_marks() -> None:
    op.create_table(
        "change_marks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_change_marks"),
    )
    op.create_index("ix_change_marks_agent_id", "change_marks", ["agent_id"])


def _add_recovery() -> None:
    op.create_table(
        "set_aside",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("dataset", sa.String(), nullable=False),
        sa.Column("shard", sa.Integer()),
        sa.Column("first_day", sa.Date()),
        sa.Column("last_day", sa.Date()),
        sa.Column("row_count", sa.BigInteger(), nullable=False),
        sa.Column("byte_count", sa.BigInteger(), nullable=False),
        sa.Column("built_from", sa.String()),
        sa.Column("tier", sa.Integer(), nullable=False),
        sa.Column("created_at_ms", sa.BigInteger(), nullable=False),
        sa.Column("fault", sa.String(), nullable=False),
        sa.Column("noticed_at_ms", sa.BigInteger(), nullable=False),
        sa.Column("expected_rows", sa.BigInteger()),
        sa.PrimaryKeyConstraint("name", name="pk_set_aside"),
    )
    op.create_table(
        "gaps",
        sa.Column("file_name", sa.String(), nullable=False),
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("lost_calls", sa.BigInteger()),
        sa.Column("held_before", sa.BigInteger()),
        sa.Column("held", sa.BigInteger()),
        sa.Column("revision", sa.BigInteger()),
        sa.Column("is_resent", sa.Boolean(), nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("file_name", "agent_id", name="pk_gaps"),
    )
    op.create_table(
        "epochs",
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("epoch", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("agent_id", name="pk_epochs"),
    )
    op.create_table(
        "marks",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_marks"),
    )
