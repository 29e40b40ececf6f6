"""One module for each format. Each satisfies `job.Reader`, and is listed in `discovery.READERS`."""
