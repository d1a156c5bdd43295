"""A summary of a set of values that can tell new values from members, and reveals no member.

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
        """The share of values outside the set that the filter can tell are outside."""
        return 1 - float(self._unpacked.mean())

    def misses(self, hashes: Hashes) -> NDArray[np.bool_]:
        """Which values are certainly not in the set."""
        return np.asarray(self._unpacked[hashes % np.uint64(self.size)] == 0)

    @property
    def _unpacked(self) -> NDArray[np.uint8]:
        return np.unpackbits(np.frombuffer(self.bits, np.uint8), count=self.size)


def hashes_of(values: Iterable[str]) -> Hashes:
    digests = (blake2b(value.encode(errors="surrogatepass"), digest_size=8).digest() for value in values)
    return np.frombuffer(b"".join(digests), "<u8")
