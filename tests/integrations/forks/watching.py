from pathlib import Path


def watch_forks(desk):
    """Watch each later command of this desk. Return a function that gives the notes since it was last called."""
    log = desk.outside / "forks"
    log.touch()
    desk.env |= {"PYTHONPATH": str(Path(__file__).parent), "FORK_LOG": str(log)}

    def notes():
        lines = log.read_text().splitlines()
        log.write_text("")
        return lines

    return notes
