"""Alembic runs this, inside the transaction of `Database.migrate`."""

from alembic import context

from barncount.server.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
