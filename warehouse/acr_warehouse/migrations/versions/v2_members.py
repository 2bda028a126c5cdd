"""The catalog of release 0.2."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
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
