"""How much room the gateway's data takes."""

import os
from contextlib import suppress
from pathlib import Path

from gateway.common.language import Language


def bytes_in(folder: Path) -> int:
    """Links are not followed. What vanishes meanwhile, or may not be read, counts as nothing."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += Path(parent, name).lstat().st_size
    return total


def size_in_words(size: int, language: Language) -> str:
    """In decimal units, as disks are sold."""
    units = ("B", "kB", "MB", "GB", "TB") if language == "en" else ("Б", "кБ", "МБ", "ГБ", "ТБ")
    power = min((len(str(round(size * 1.0005))) - 1) // 3, len(units) - 1)
    amount = size / 1000**power
    number = f"{amount:.0f}" if amount >= 10 else f"{amount:.1f}".removesuffix(".0")
    return f"{number if language == 'en' else number.replace('.', ',')} {units[power]}"
