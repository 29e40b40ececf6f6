"""Where an error page leads back to."""

from urllib.parse import urlsplit

from fastapi import Request


def way_back(request: Request) -> str | None:
    """Return the address of the dashboard's page that a request came from, or None if it came from elsewhere."""
    try:
        came_from = urlsplit(request.headers.get("referer", ""))
    except ValueError:
        return None
    is_ours = came_from.netloc.lower() == request.headers.get("host", "").lower()
    is_this_page = request.method == "GET" and (came_from.path, came_from.query) == (
        request.scope.get("raw_path", b"").decode(errors="replace"),
        request.scope.get("query_string", b"").decode(errors="replace"),
    )
    if not is_ours or is_this_page or came_from.path[:1] != "/" or came_from.path[1:2] in ("/", "\\"):
        return None
    return came_from.path + (f"?{came_from.query}" if came_from.query else "")
