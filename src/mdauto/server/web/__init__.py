"""The web server: the dashboard and the REST API. It needs the `serve` extra."""
