"""What a path looks like from outside, in a form that any change to it alters."""

from os import lstat, stat, stat_result  # by name, since `inputs` wraps those in `os`
from stat import S_ISDIR, S_ISLNK

Stamp = list[list[int]]
_SECOND = 1_000_000_000


def stamp_of(path: str) -> Stamp:
    """Return the stamp of a file, or of a link and its target.

    A folder's names count only if the path ends in a slash. The ctime gives away a tool that puts the mtime back.
    """
    stamp = []
    try:
        found = lstat(path)
        if S_ISLNK(found.st_mode):
            stamp.append(_fields(found))
            found = stat(path)
        is_only_there = S_ISDIR(found.st_mode) and not path.endswith("/")
        stamp.append([found.st_mode] if is_only_there else _fields(found))
    except OSError as error:
        stamp.append([-(error.errno or 0)])
    return stamp


def _fields(found: stat_result) -> list[int]:
    return [found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def is_settled(stamp: Stamp, since_ns: int, now_ns: int) -> bool:
    """Return whether the path has not changed since a time, nor so shortly before that another change could hide.

    File times move in steps: some milliseconds, or two seconds where they have no fraction. A time well after now comes
    from a wrong clock, and any change replaces it.
    """
    for changed in (fields[-1] for fields in stamp if len(fields) > 1):
        step = _SECOND // 20 if changed % _SECOND else 3 * _SECOND
        if since_ns - step < changed < now_ns + 3 * _SECOND:
            return False
    return True
