"""For APIs whose requests don't say which conversation they belong to."""

import re

from ..request import Part, Request

CUE = re.compile(r"(?P<delegated>Lend a hand\. )?\(cue \d+\)")


def request(parts: list[Part]) -> Request:
    """A conversation is known by the first cue in it."""
    found = CUE.search("\n".join(part.text for part in parts if part.role == "user"))
    cue = found[0] if found else "no cue"
    return Request(session=cue, subagent=cue if found and found["delegated"] else None, parts=parts)
