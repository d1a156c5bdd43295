"""Classes of character. The derived column ``characters`` has a bit for each, in order, so only append."""

CLASSES: dict[str, tuple[tuple[int, int], ...]] = {
    "digits": ((0x30, 0x39),),
    "small letters": ((0x61, 0x7A),),
    "capitals": ((0x41, 0x5A),),
    "spaces": ((0x20, 0x20),),
    "punctuation": ((0x21, 0x2F), (0x3A, 0x3B), (0x3F, 0x40)),
    "brackets or markup": ((0x3C, 0x3E), (0x5B, 0x5E), (0x7B, 0x7E)),
    # Past ASCII, each range holds all the characters that start with certain bytes in UTF-8.
    "accented letters": ((0xC0, 0x27F),),
    "Greek or Cyrillic": ((0x380, 0x53F),),
    "Hebrew or Arabic": ((0x580, 0x7FF),),
    "South Asian scripts": ((0x800, 0xFFF),),
    "East Asian scripts": ((0x3000, 0xD7FF),),
    "symbols or unreadable characters": ((0x80, 0xBF), (0xF000, 0xFFFF)),
}
"""By ranges of code points."""
