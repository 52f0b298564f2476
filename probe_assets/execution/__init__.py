"""Run units of work, one model and one image each, on local processes or a Dask cluster."""
