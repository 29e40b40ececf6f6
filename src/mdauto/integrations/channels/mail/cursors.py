"""The cursor for polling one mail folder.

`uid` is enough until the server changes `uidvalidity` and numbers its mail anew. For that day the cursor also has
`since`, a time shortly before the newest mail arrived, and `seen`, the mail known from then on. What arrived from
`since` on is then the `backlog`, and is new unless it was seen.
"""

import time
from typing import NamedTuple, TypedDict

from mdauto.integrations.channels.mail import parsing
from mdauto.integrations.channels.mail.imap import Mailbox, MailInfo, search_date
from mdauto.integrations.channels.protocol import Change, Item
from mdauto.limits import MB

PAGE_BYTES = 50 * MB
_OVERLAP_SECONDS = 60  # deliveries that overlap can finish out of order
_MAX_SEEN = 500
_DAY = 86400


class FolderCursor(TypedDict):
    uidvalidity: int
    uid: int
    since: int
    seen: dict[str, int]  # each mail's time of arrival, by its digest
    backlog: list[int]


class Page(NamedTuple):
    items: list[Item]
    cursor: FolderCursor
    has_more: bool


def start(mailbox: Mailbox) -> FolderCursor:
    """Return a cursor for the selected folder in which all of its mail counts as seen."""
    last = mailbox.last_uid()
    since = int(time.time()) - _DAY
    recent = {uid: info for uid, info in _arrived_since(mailbox, since).items() if uid <= last}
    since = _advanced_since(since, [info.arrived for info in recent.values()])
    newest = [uid for uid in sorted(recent) if recent[uid].arrived >= since][-_MAX_SEEN:]
    seen = {mail.digest: mail.info.arrived for uid in newest if (mail := mailbox.fetch(uid, recent[uid]))}
    return {"uidvalidity": mailbox.validity, "uid": last, "since": since, "seen": seen, "backlog": []}


def advance(mailbox: Mailbox, cursor: FolderCursor, change: Change, *, room: int) -> Page:
    """Return at most `room` new mails of the selected folder, with the cursor after them."""
    last, since, seen, backlog = cursor["uid"], cursor["since"], dict(cursor["seen"]), cursor["backlog"]
    if cursor["uidvalidity"] != mailbox.validity:
        last = mailbox.last_uid()
        backlog = sorted(uid for uid in _arrived_since(mailbox, since) if uid <= last)
    waiting = backlog + mailbox.uids_after(last)
    listing = mailbox.listing(waiting[:room])
    items, done, fetched_bytes = [], 0, 0
    for uid in waiting[:room]:
        if fetched_bytes >= PAGE_BYTES:
            break
        done += 1
        last = max(last, uid)
        if uid in listing and (mail := mailbox.fetch(uid, listing[uid])):
            fetched_bytes += len(mail.content)
            if mail.digest not in seen:
                items.append(parsing.to_item(mail, mailbox, change))
            seen[mail.digest] = mail.info.arrived
    has_more = done < len(waiting)
    if not has_more:  # until then, mail older than the newest seen may still be waiting
        since = _advanced_since(since, list(seen.values()))
        kept = sorted((arrived, digest) for digest, arrived in seen.items() if arrived >= since)[-_MAX_SEEN:]
        seen = {digest: arrived for arrived, digest in kept}
    cursor = FolderCursor(uidvalidity=mailbox.validity, uid=last, since=since, seen=seen, backlog=backlog[done:])
    return Page(items, cursor, has_more)


def _arrived_since(mailbox: Mailbox, since: int) -> dict[int, MailInfo]:
    # SINCE knows only whole days, in the server's zone.
    listing = mailbox.listing(mailbox.search(f"SINCE {search_date(since - _DAY)}"))
    return {uid: info for uid, info in listing.items() if info.arrived >= since}


def _advanced_since(since: int, arrivals: list[int]) -> int:
    """Return `since`, moved up to shortly before the latest arrival.

    An imported mail can bear a future date, which must not hide what arrives before then.
    """
    latest = time.time() + _OVERLAP_SECONDS  # real time: AUTO_NOW does not move the server's clock
    return max([since, *(arrived - _OVERLAP_SECONDS for arrived in arrivals if arrived <= latest)])
