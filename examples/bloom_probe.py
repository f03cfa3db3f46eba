"""Probes the bytes of a bitkit `bloom` value outside the database. Needs the xxhash package.

seen = Bloom(connection.execute("SELECT bloom_table_export('seen')::bytea").fetchone()[0])
if "ann@example.com" not in seen: ...
"""

import struct
from uuid import UUID

from xxhash import xxh3_64_intdigest

MASK = 2**64 - 1
KEY_TYPES = {1: int, 2: str, 3: UUID, 4: bytes}


def encode(key: int | str | UUID | bytes) -> bytes:
    if isinstance(key, int):
        return key.to_bytes(8, "little", signed=True)
    if isinstance(key, str):
        return key.encode()
    return key.bytes if isinstance(key, UUID) else key


class Bloom:
    def __init__(self, value: bytes) -> None:
        key_type, self.hashes, self.blocks = struct.unpack_from("<3xBIQ", value)
        if value[:3] != b"\x01\x01\x01" or len(value) != 32 + 512 * self.blocks:
            raise ValueError("not a version 1 bloom value")
        self.key_type = KEY_TYPES.get(key_type, object)
        self.value = value

    def __contains__(self, key: int | str | UUID | bytes) -> bool:
        if not isinstance(key, self.key_type):
            raise TypeError(f"the filter holds {self.key_type.__name__} keys, not {type(key).__name__}")
        state = xxh3_64_intdigest(encode(key))
        block = 32 + 512 * (state * self.blocks >> 64)
        for i in range(self.hashes):
            if i % 5 == 0:  # SplitMix64 gives five positions at a time
                state = (state + 0x9E3779B97F4A7C15) & MASK
                word = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & MASK
                word = (word ^ word >> 27) * 0x94D049BB133111EB & MASK
                word ^= word >> 31
            position = word >> 12 * (i % 5) & 4095
            if not self.value[block + position // 8] >> position % 8 & 1:
                return False
        return True
