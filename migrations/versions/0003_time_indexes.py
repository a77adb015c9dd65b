"""Indexes by which a request finds the newest rows."""

from alembic import context, op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    if context.config.attributes["engine"] == "postgres":
        # After `use`, `ratings` is a view of someone else's table.
        op.execute(
            "do $$ begin "
            "if (current_schema(), 'ratings') in (select schemaname, tablename from pg_tables) "
            "then create index recsql_ratings_by_time on ratings (rated_at); "
            "end if; end $$"
        )
        op.create_index("recsql_events_by_time", "recsql_events", ["rated_at"])
