"""Event types, guests' orders and returns in the event log."""

import sqlalchemy as sa
from alembic import context, op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if context.config.attributes["engine"] == "postgres":
        # Under a publication, a table without a key cannot otherwise be changed.
        for table in ("recsql_version", "recsql_catalog", "recsql_events"):
            op.execute(f"alter table {table} replica identity full")
    op.alter_column("recsql_events", "user_id", nullable=True)
    op.add_column("recsql_events", sa.Column("event", sa.Text))
    # How many of the line's units were sent back.
    op.add_column("recsql_events", sa.Column("returned", sa.Double))
