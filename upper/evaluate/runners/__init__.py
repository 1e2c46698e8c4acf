"""Where a trial runs: on this machine, on a Dask cluster, or in skill-up."""
