"""Takes the SKILL.md files out of a package's tarball, in memory and within bounds."""

import gzip
import io
import tarfile
import zlib

from acr_pipelines.skills.fetch import RefusedError
from acr_warehouse.catalog.registry.document import MOST_BYTES

MOST_UNPACKED_BYTES = 256 * 1024 * 1024
MOST_MEMBERS = 20_000
MOST_SKILLS = 500
# tarfile reads extended headers whole, however long they claim to be. This includes its read-ahead.
_MOST_HEADER_BYTES = 32 * 1024


class _Metered(gzip.GzipFile):
    """Unzips no further than the reader has been allowed."""

    allowed = _MOST_HEADER_BYTES

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() > self.allowed:
            raise RefusedError("too_large")
        return super().read(size)


def skill_files(tarball: bytes) -> list[bytes]:
    """Shallowest first. A file that is too long is cut just past the limit, for the reader to reject."""
    found = {}
    try:
        with _Metered(fileobj=io.BytesIO(tarball)) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for count, member in enumerate(tar, 1):
                end = member.offset_data + member.size
                *folders, name = member.name.split("/")
                if count > MOST_MEMBERS or end > MOST_UNPACKED_BYTES:
                    raise RefusedError("too_large")
                stream.allowed = end + _MOST_HEADER_BYTES
                is_own_skill = name == "SKILL.md" and member.isfile() and "node_modules" not in folders
                if is_own_skill and (file := tar.extractfile(member)):
                    found[len(folders), member.name] = file.read(MOST_BYTES + 1)
                if len(found) > MOST_SKILLS:
                    raise RefusedError("too_large")
    except (tarfile.TarError, OSError, EOFError, zlib.error, ValueError, IndexError, RecursionError):
        raise RefusedError("bad_archive") from None
    return [found[key] for key in sorted(found)]
