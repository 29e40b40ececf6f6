"""One module for each format. Each satisfies `adoption.job.Reader`."""
