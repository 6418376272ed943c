"""The names in an archive, whose encoding depends on the system and the language of whoever made it."""

import struct
import zipfile
import zlib

_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
# What Windows uses for zip names: Western, Cyrillic, Japanese, simplified Chinese, Korean, traditional Chinese.
_CODE_PAGES = ["cp850", "cp866", "cp932", "gbk", "cp949", "cp950"]


def zip_name(info: zipfile.ZipInfo) -> bytes:
    """A member's name in UTF-8 if the archive has it, and otherwise as stored."""
    if info.flag_bits & _UTF8_FLAG:
        return info.orig_filename.encode()
    stored = info.orig_filename.encode("cp437")
    extra = info.extra
    while len(extra) >= 4:
        field, size = struct.unpack_from("<HH", extra)
        if field == _UNICODE_PATH_FIELD and extra[5:9] == struct.pack("<I", zlib.crc32(stored)):
            return extra[9 : 4 + size] or stored
        extra = extra[4 + size :]
    return stored


def decode_names(names: list[bytes]) -> list[str]:
    """Names that are not UTF-8 share one unstated code page, which is guessed from all of them together."""
    legacy = {name for name in names if not _is_utf8(name)}
    code_page = _guess_code_page(legacy) if legacy else "utf-8"
    return [name.decode(code_page if name in legacy else "utf-8") for name in names]


def _is_utf8(name: bytes) -> bool:
    return name.decode(errors="ignore").encode() == name


def _guess_code_page(names: set[bytes]) -> str:
    from charset_normalizer import from_bytes

    text = b" ".join(sorted(names)).replace(b"/", b" ") + b" "
    # Repeated, since the detector weighs letter frequencies only in text of some length.
    best = from_bytes(text * (1 + 1000 // len(text)), cp_isolation=_CODE_PAGES).best()
    return best.encoding if best else _CODE_PAGES[0]
