"""Other places for a trial to run than this process: a Dask cluster, or skill-up."""
