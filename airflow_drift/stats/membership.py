"""A trace of a set of values that can tell strangers from members, and from which no member can be read.

It is a Bloom filter with one hash and about half its bits set. Every member matches, and so do half of all
others: one match says next to nothing, while the share of many values that match says how many are new.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class BloomFilter:
    size: int
    bits: bytes

    @classmethod
    def of(cls, hashes: Hashes) -> "BloomFilter":
        bits = np.zeros(math.ceil(max(len(hashes), 1) / math.log(2)), bool)
        bits[hashes % np.uint64(len(bits))] = True
        return cls(len(bits), np.packbits(bits).tobytes())

    @property
    def miss_rate(self) -> float:
        """The share of strangers that do not match."""
        return 1 - float(self._unpacked.mean())

    def misses(self, hashes: Hashes) -> NDArray[np.bool_]:
        """Which values are strangers for certain."""
        return np.asarray(self._unpacked[hashes % np.uint64(self.size)] == 0)

    @property
    def _unpacked(self) -> NDArray[np.uint8]:
        return np.unpackbits(np.frombuffer(self.bits, np.uint8), count=self.size)


def hashes_of(values: Iterable[str]) -> Hashes:
    digests = (blake2b(value.encode(errors="surrogatepass"), digest_size=8).digest() for value in values)
    return np.frombuffer(b"".join(digests), "<u8")
