"""`identity.json`: the agent that the hook, the CLI and the MCP server all are."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from acr_sdk.contracts import ids
from acr_sdk.delivery import signing
from acr_sdk.delivery.home import acr_home, read_record, write_record
from acr_sdk.errors import ACRError

FORMAT = 1
FILE_NAME = "identity.json"
SPARE_NAME = ".spare-identity.json"


@dataclass
class Identity:
    agent_id: str
    public_key: str
    private_key: str = field(repr=False)
    # The server that this agent belongs to. The embedded one is found through `server.json`,
    # since its port can change; `api_url` then only says where it last was.
    is_embedded: bool = True
    api_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    # Keys from servers named by ACR_API_URL, so that no server is sent another's key.
    other_keys: dict[str, str] = field(default_factory=dict, repr=False)
    # Private keys that rotations added. The id stays that of the first pair, and so does the history.
    second_keys: list[str] = field(default_factory=list, repr=False)

    def key_for(self, url: str | None) -> str | None:
        """The key that a server issued. None stands for the embedded server."""
        return self.api_key if url == self.server else self.other_keys.get(url or "embedded")

    def keep_key(self, server: str | None, url: str, key: str) -> None:
        """The first server to issue a key becomes the agent's own. `url` is where it answered."""
        if self.api_key is None or server == self.server:
            self.is_embedded, self.api_url, self.api_key = server is None, url, key
        else:
            self.other_keys[server or "embedded"] = key

    @property
    def server(self) -> str | None:
        return None if self.is_embedded else self.api_url


def named_identity_path(home: Path, name: str) -> Path:
    """Where a program's own agent is kept. The name is free text, so the file has its hash."""
    return home / "agents" / f"{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:32]}.json"


def read_identity(path: Path) -> Identity | None:
    record = read_record(path, FORMAT)
    if (
        record is None
        and path.name == FILE_NAME
        and (record := read_record(path.with_name(SPARE_NAME), FORMAT))
    ):
        # Without its key pair, the home's history is out of reach.
        write_record(path, FORMAT, record, replace=False)
    if record is None:
        return None
    try:
        return Identity(**{f.name: record[f.name] for f in fields(Identity) if f.name in record})
    except TypeError as error:
        raise ACRError(
            f"{path} lacks agent_id, public_key or private_key. Repair it, or move it away."
        ) from error


def load_identity(path: Path) -> Identity:
    """The identity, created by whichever process asks first. Needs no server."""
    if identity := read_identity(path):
        return identity
    with edit_identity(path) as identity:
        return identity


@contextmanager
def edit_identity(path: Path, key_pair: tuple[str, str] | None = None) -> Iterator[Identity]:
    """Holds the identity against other processes, and saves it afterwards. A new one gets `key_pair`."""
    from filelock import FileLock

    acr_home(path.parent)
    with FileLock(path.with_suffix(".lock")):
        while (identity := read_identity(path)) is None:
            public_key, private_key = key_pair or signing.new_key_pair()
            new = Identity(ids.agent_id(public_key), public_key, private_key)
            # Saved before any server learns of it, so a crash never leaves an agent without its key.
            # The TypeScript SDK cannot take the lock, so the first file to appear wins.
            write_record(path, FORMAT, asdict(new), replace=False)
        before = asdict(identity)
        yield identity
        if asdict(identity) != before:
            write_record(path, FORMAT, asdict(identity))
        spare = path.with_name(SPARE_NAME)
        if path.name == FILE_NAME and (asdict(identity) != before or not spare.exists()):
            write_record(spare, FORMAT, asdict(identity))
