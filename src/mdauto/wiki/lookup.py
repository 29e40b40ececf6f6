"""Looking claims up in texts that pass by once, in time linear in those texts."""

from collections import deque
from collections.abc import Iterable, Iterator, Set
from itertools import chain
from typing import NamedTuple

from mdauto.wiki import tokens
from mdauto.wiki.claims import Claim, Phrase

Key = str | Phrase
_AROUND, _LONGEST = 80, 400  # characters of a passage


class Passage(NamedTuple):
    source: str
    text: str


class Lookup:
    """The search for some claims. It keeps only the first passage that has each."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        self._missing = set(claims)
        self._keys = {key for claim in self._missing for key in claim.keys}
        self._phrases = _Phrases({phrase for claim in self._missing for phrase in claim.phrases})
        self._found: dict[Key, Passage] = {}
        self._claims: dict[Key, list[Claim]] = {}
        for claim in self._missing:
            for key in chain[Key](claim.keys, claim.phrases):
                self._claims.setdefault(key, []).append(claim)

    @property
    def is_done(self) -> bool:
        return not self._missing

    def passage(self, claim: Claim) -> Passage | None:
        """Return where a claim was found, or None."""
        if claim.phrases:
            return self._found[claim.phrases[0]] if all(map(self._found.__contains__, claim.phrases)) else None
        return next(filter(None, map(self._found.get, claim.keys)), None)

    def keys_in(self, text: str) -> set[Key]:
        """Return what a text would vouch for, without letting it."""
        return {key for key, _, _ in self._hits(tokens.unescaped(text))}

    def read(self, source: str, text: str, but_for: Set[Key] = frozenset()) -> None:
        """Let a text vouch for the claims that it has."""
        text = tokens.unescaped(text)
        for key, start, end in self._hits(text):
            if key not in self._found and key not in but_for:
                self._found[key] = Passage(source, _around(text, start, end))
                self._missing.difference_update(claim for claim in self._claims[key] if self.passage(claim))

    def _hits(self, text: str) -> Iterator[tuple[Key, int, int]]:
        narrow = tokens.narrowed(text)
        if open_keys := self._keys - self._found.keys():
            kinds = {"url" if key[0] == "/" else "date" if "-" in key else "number" for key in open_keys}
            for token in chain(
                tokens.urls(text) if "url" in kinds else (),
                tokens.dates(narrow) if "date" in kinds else (),
                tokens.numbers(narrow) if "number" in kinds else (),
            ):
                for key in open_keys.intersection((*token.keys, *token.implied)):
                    yield key, token.start, token.end
        if any(claim.phrases for claim in self._missing):
            yield from self._phrases.find(tokens.without_markup(narrow))


def _around(text: str, start: int, end: int) -> str:
    """Return a match with the rest of its line, or as much of that as is near."""
    end = min(end, start + _LONGEST)
    before, after = text[max(start - _AROUND, 0) : start].rpartition("\n")[2], text[end : end + _AROUND].split("\n")[0]
    passage = f"{'…' * (len(before) == _AROUND)}{before}{text[start:end]}{after}{'…' * (len(after) == _AROUND)}"
    return " ".join(passage.split())


class _Phrases:
    """An Aho-Corasick automaton over words, so that many quotations cost no more to look for than one."""

    def __init__(self, phrases: Set[Phrase]) -> None:
        self._next: list[dict[str, int]] = [{}]
        self._ends: dict[int, list[Phrase]] = {}
        self._longest = max(map(len, phrases), default=0)
        for phrase in phrases:
            state = 0
            for word in phrase:
                if (state := self._next[state].setdefault(word, len(self._next))) == len(self._next):
                    self._next.append({})
            self._ends[state] = [phrase]
        self._fallback = [0] * len(self._next)
        waiting = deque(self._next[0].values())
        while waiting:
            state = waiting.popleft()
            for word, child in self._next[state].items():
                self._fallback[child] = shorter = self._step(self._fallback[state], word)
                if shorter in self._ends:
                    self._ends[child] = [*self._ends.get(child, ()), *self._ends[shorter]]
                waiting.append(child)

    def _step(self, state: int, word: str) -> int:
        while state and word not in self._next[state]:
            state = self._fallback[state]
        return self._next[state].get(word, 0)

    def find(self, text: str) -> Iterator[tuple[Phrase, int, int]]:
        state, starts, ends = 0, deque[int](maxlen=self._longest), dict(self._ends)
        for word in tokens.WORD.finditer(text):
            starts.append(word.start())
            state = self._step(state, tokens.word_key(word[0]))
            for phrase in ends.pop(state, ()):
                yield phrase, starts[-len(phrase)], word.end()
