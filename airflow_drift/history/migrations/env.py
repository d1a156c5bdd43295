"""Alembic's entry point: migrate on the connection that `upgrade` was given."""

from alembic import context

from airflow_drift.history.migrations import VERSION_TABLE

# Alembic runs this file as a script, but a tool that imports every module must be able to load it too.
if __name__ != "airflow_drift.history.migrations.env":
    context.configure(
        connection=context.config.attributes["connection"],
        version_table=VERSION_TABLE,
        version_table_schema=context.config.attributes["schema"],
    )
    with context.begin_transaction():
        context.run_migrations()
