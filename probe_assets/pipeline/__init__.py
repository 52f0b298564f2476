"""A project: its params and paths, its DVC stages, and the Dagster assets that mirror them."""
