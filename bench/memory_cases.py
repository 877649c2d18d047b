"""Programs whose use of memory is known. The tests and bench/memory both judge Weft by these."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import marked_lines
from host import BENCH

WORKLOADS = BENCH.parent / "tests" / "workloads"
KINDS = ("false_sharing", "true_sharing", "memory_stall")

Row = dict[str, Any]


@dataclass(frozen=True)
class Case:
    arguments: str
    kind: str | None = None  # None for a control, which has no finding of the three kinds
    object: str | None = None
    written: tuple[str, ...] = ()  # fields
    read: tuple[str, ...] = ()
    mark: str | None = None  # of its lines, if that is not its first argument
    program: str = "sharing"

    @property
    def source(self) -> Path:
        return WORKLOADS / f"{self.program}.c"

    @property
    def lines(self) -> set[int]:
        return marked_lines(self.source, self.mark or self.arguments.split()[0])

    def is_shown_by(self, row: Row) -> bool:
        """Whether a row of `sharing` or `memory` has the object, and all its fields and lines."""
        uses = {(access["field"], access["write"]) for access in row["accesses"]}
        wanted = {(field, field in self.written) for field in self.written + self.read}
        lines = {access["line"] for access in row["accesses"]}
        return row["object"] == self.object and wanted <= uses and self.lines <= lines

    def is_found(self, findings: list[Row], memory: list[Row]) -> bool:
        own = [finding for finding in findings if finding["kind"] in KINDS]
        if self.kind is None:
            return not own
        return (
            [(finding["kind"], finding["object"]) for finding in own] == [(self.kind, self.object)]
            and own[0]["line"] in self.lines
            and any(map(self.is_shown_by, memory))
        )


def false_sharing(mode: str, name: str, *written: str, read: str = "", mark: str = "") -> Case:
    return Case(mode, "false_sharing", name, written, (read,) if read else (), mark)


def chase(mode: str, field: str) -> Case:
    return Case(f"{mode} 64", "memory_stall", field, read=(field,), program="chase")


FAULTS = [
    false_sharing("write_write", "pair", "pair.first", "pair.second"),
    false_sharing("write_read", "pair", "pair.first", read="pair.second"),
    false_sharing("atomics", "pair", "pair.left", "pair.right"),
    false_sharing("atomic_read", "pair", "pair.left", read="pair.right"),
    false_sharing("heap_write_write", "pair", "pair.first", "pair.second"),
    false_sharing("heap_atomic_read", "pair", "pair.left", read="pair.right"),
    false_sharing("processes", "pair", "pair.left", read="pair.right", mark="heap_atomic_read"),
    false_sharing("array", "tallies", "tallies[0].hits", "tallies[1].hits"),
    false_sharing("misaligned", "account", "account.deposits", "account.withdrawals"),
    false_sharing("locks", "own_locks", "own_locks[0]", "own_locks[1]"),
    false_sharing("quiet_writer", "pair", "pair.first", read="pair.second"),
    Case("one_counter", "true_sharing", "pair.left", ("pair.left",)),
    chase("by_pointers", "node.next"),
    chase("by_indexes", "node.next_index"),
]

CONTROLS = [
    *map(Case, ["padded_plain", "padded_atomics", "read_only", "rarely_written", "one_cpu"]),
    *map(Case, ["sleeping_turns", "spinning_turns", "working_turns"]),
    Case("by_pointers 0.25", program="chase"),
    Case("in_order 64", program="chase"),
]
