"""`render: digest`: a run gives facts, and code checks them and lays them out. Everything here is pure."""

# In a receipt's `metrics`, so that any later process can tell whether there is a digest to announce.
ITEMS_METRIC = "digest_items"


def attachment_name(run: str) -> str:
    """Return the file name of a run's digest.

    No other file has it, so landing never renames it and the receipt alone gives its path.
    """
    return f"digest-{run}.html"
