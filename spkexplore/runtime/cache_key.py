"""Cache keys: a digest of a computation's inputs, with the privacy scopes among them."""

import hashlib
import uuid
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class PrivacyScope:
    """Marks audio as private. Results derived from it are never written to disk or shared with
    another scope, and are evicted when the last reference to the audio is dropped."""

    token: str = field(default_factory=lambda: uuid.uuid4().hex)


type PrivacyScopes = frozenset[PrivacyScope]
PUBLIC: PrivacyScopes = frozenset()


def create_private_scope() -> PrivacyScopes:
    return frozenset({PrivacyScope()})


class CacheKey(NamedTuple):
    """A digest of some inputs, and the scopes of the private ones."""

    digest: str
    scopes: PrivacyScopes


def _update_digest(value: Any, digest: Any, scopes: set[PrivacyScope]) -> None:
    # Not a closure: a recursive closure is a reference cycle, which would keep scopes alive.
    if isinstance(value, np.generic):
        _update_digest(value.item(), digest, scopes)
    elif value is None or isinstance(value, str | bool):
        digest.update(f"{value!r},".encode())
    elif isinstance(value, int | float):  # 5 and 5.0 are the same setting.
        digest.update(f"{float(value) if float(value) == value else value!r},".encode())
    elif isinstance(value, CacheKey):
        digest.update(value.digest.encode())
        scopes.update(value.scopes)
    elif isinstance(value, frozenset):
        _update_digest(tuple(sorted(scope.token for scope in value)), digest, scopes)
        scopes.update(value)
    elif isinstance(value, np.ndarray):
        digest.update(f"{value.dtype}{value.shape}".encode())
        digest.update(np.ascontiguousarray(value).data)
    elif hasattr(type(value), "cache_key"):
        _update_digest(value.cache_key, digest, scopes)
    elif is_dataclass(value):
        _update_digest(
            (type(value).__name__, *(getattr(value, f.name) for f in fields(value))), digest, scopes
        )
    elif isinstance(value, tuple | list):
        digest.update(b"(")
        for item in value:
            _update_digest(item, digest, scopes)
        digest.update(b")")
    else:
        raise TypeError(f"a {type(value).__name__} cannot be part of a cache key")


def compute_cache_key(*values: Any) -> CacheKey:
    """Digest settings, arrays (every byte) and tuples or dataclasses of them.

    A large object provides a `cache_key` attribute, so that it is hashed only once.
    """
    digest, scopes = hashlib.sha256(), set[PrivacyScope]()
    _update_digest(values, digest, scopes)
    return CacheKey(digest.hexdigest(), frozenset(scopes))


def derive_seed(*keys: int | str) -> int:
    """A 63-bit number that depends only on the keys, so that no draw depends on another."""
    text = "/".join(key if isinstance(key, str) else str(int(key)) for key in keys).encode()
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 1
