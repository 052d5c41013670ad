"""The only layer that knows Dask and batch systems."""
