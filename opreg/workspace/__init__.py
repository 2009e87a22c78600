"""All I/O: configuration, finding and writing files, the cache, running the probe."""
