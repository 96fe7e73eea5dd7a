"""The start and the end of a long text file, so that its newest rows cost the same however long it grows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

_HEAD_BYTES = 2**15
_FIRST_TAIL_BYTES = 2**17
_CHUNK_BYTES = 2**22
_NOT_PLAIN_TEXT = (b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xff\xfe", b"\xfe\xff", b"[", b"{")


@dataclass(frozen=True)
class Excerpt:
    """A file's first lines, which show its layout, joined to its last."""

    path: Path
    content: bytes
    resumes_at: int
    """The row of ``content`` at which the file's last lines begin."""
    omitted: range
    """The bytes between the two parts."""

    def line(self, row: int) -> int:
        """The line of the file that a row of ``content`` is."""
        return row if row < self.resumes_at else row + self._omitted_lines

    @cached_property
    def _omitted_lines(self) -> int:
        with self.path.open("rb") as file:
            file.seek(self.omitted.start)
            sizes = (min(_CHUNK_BYTES, self.omitted.stop - start) for start in self.omitted[::_CHUNK_BYTES])
            return sum(file.read(size).count(b"\n") for size in sizes)


def excerpts(path: Path) -> Iterator[Excerpt]:
    """Excerpts with longer and longer ends, for as long as they are much shorter than the file."""
    size, tail_bytes = path.stat().st_size if path.is_file() else 0, _FIRST_TAIL_BYTES
    while 2 * tail_bytes + _HEAD_BYTES < size:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            head = head[: head.rfind(b"\n") + 1]
            if not head or head.startswith(_NOT_PLAIN_TEXT):
                return
            file.seek(size - tail_bytes)
            file.readline()
            omitted = range(len(head), file.tell())
            content = head + file.read()
        yield Excerpt(path, content, head.count(b"\n") + 1, omitted)
        tail_bytes *= 4
