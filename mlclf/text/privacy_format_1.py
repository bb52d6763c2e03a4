"""The mask of format 1's models. They learnt from what it left, so it must never change."""

import re
from collections.abc import Callable

_LETTERS = "0-9A-Za-z０-９Ａ-Ｚａ-ｚÀ-ɏ"
_MAILBOX = f"[{_LETTERS}._%+'．＿＋－-]"
_HOST = f"[{_LETTERS}－-]{{1,63}}"
_EMAIL = rf"(?<!{_MAILBOX}){_MAILBOX}{{1,256}}+ ?[@＠] ?{_HOST}(?:(?:[.．]| \. ){_HOST})+"
_GAP = r"[ \u3000\xa0()（）－‐‑–-]"
# Seven digits or more, in groups or not, or three groups joined by dots.
_NUMBER = rf"\d(?:\d\d\.\d{{3,4}}\.\d{{4}}|(?:{_GAP}{{0,3}}\d){{6,}}[XxＸｘ]?)"
_DATES = r"(?:19|20)\d\d(?:-\d\d?-\d\d?(?: \d\d?)?|(?:[ –-](?:19|20)\d\d)+)"


def hide_details(text: str, placeholder: Callable[[str, str], str]) -> str:
    """The text with `placeholder(kind, detail)` in place of each detail."""

    def number(match: re.Match[str]) -> str:
        if re.fullmatch(_DATES, match[0]):
            return match[0]
        return placeholder("id" if sum(map(str.isdigit, match[0])) >= 15 else "phone", match[0])

    if "@" in text or "＠" in text:
        text = re.sub(_EMAIL, lambda match: placeholder("email", match[0]), text)
    return re.sub(_NUMBER, number, text)
