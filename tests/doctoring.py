"""Reads what `weft doctor` prints."""

import re
from typing import NamedTuple

FACILITY = re.compile(r"(?m)^  (\S.*?)  +(works|limited|no) +(.*(?:\n {26}.*)*)")
WIDTH = 100


class Facility(NamedTuple):
    verdict: str
    detail: str
    remedy: str


class Diagnosis(dict):
    """Each Facility by its name, and the sentence on the collector as `choice`."""

    def __init__(self, text):
        assert max(map(len, text.splitlines())) <= WIDTH, text
        for name, verdict, rest in FACILITY.findall(text):
            detail, _, remedy = " ".join(rest.split()).partition(" $ ")
            self[name] = Facility(verdict, detail, remedy)
        self.choice = " ".join(text.partition("record` uses ")[2].split())
