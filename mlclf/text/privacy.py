"""Finding phone numbers, identity numbers and e-mail addresses, so that none is stored or shown."""

import functools
import re

from mlclf.text import privacy_format_1
from mlclf.text.folding import VERSION
from mlclf.text.scripts import HAN, UNSPACED

# Private-use characters: each kind of personal detail becomes one token.
PLACEHOLDERS = {"email": "\ue000", "phone": "\ue001", "id": "\ue002"}
MARGIN = 1000  # characters past a place that show whether a detail lies across it

# The patterns read a copy of the text in half-width forms, with one kind of space, dash and dot.
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\xa0\u2009\u202f‐‑‒–−―·•・", "    -----—..."
)

_LETTER = rf"[^\W{HAN}{UNSPACED}]"
_MAILBOX = rf"(?:{_LETTER}|[.%+'-])"
# Chinese has no space to show where a mailbox starts. A name is at most four characters long, and
# these end the words that lead up to one, as in 联系, 发给, 邮箱是.
_LEAD_INS = "系繫给給箱是为為到至往件址找问問发發寄送与與和或用的请請"
_HAN_MAILBOX = rf"(?:(?![{_LEAD_INS}])[{HAN}]){{0,3}}[{HAN}]"
_DOMAIN = (
    rf"(?:(?:{_LETTER}|-){{1,63}}+(?:\.| \. )){{1,8}}(?!\d){_LETTER}{{2,63}}"
    rf"|[{HAN}]{{1,20}}+(?:\.(?:中[国國]|公司|网络|網絡|[a-zA-Z]{{2,63}}))+"
)
_EMAIL = rf"(?:(?<!{_MAILBOX}){_MAILBOX}{{1,256}}+ ?@ ?|{_HAN_MAILBOX}@)(?:{_DOMAIN})"

_YEAR, _DAY = r"(?:19|20)\d\d", r"(?:[0-2]?\d|3[01])"
_GAP = r"[ ()-]{0,3}"
_MARK = r"(?:——|[ ]?[./_—][ ]?)"  # common between other numbers too, so the shape must fit
_ANY_GAP = rf"(?:{_MARK}|{_GAP})"
_AMOUNTS = r"\d{1,6}(?:[/—-]\d{1,6}){1,9}"
# The first that matches wins. Only the groups `detail` and `bare` are personal.
_NUMBER = rf"""(?=\d)(?<!\d)(?:
    (?: {_YEAR}(?P<a>[./—-]){_DAY}(?P=a){_DAY}(?!(?P=a)?\d)           # 2019/05/12
      | {_DAY}(?P<b>[./-]){_DAY}(?P=b)(?:19|20)?\d\d(?!(?P=b)?\d)     # 12.05.2019
      | {_YEAR}(?:[ /—-]{_YEAR}){{1,99}}(?!-?\d)                      # 2019-2020
      | {_DAY}(?::[0-5]\d){{1,2}}(?!\d)                               # 10:30
      | (?<=[$¥￥€£]){_AMOUNTS}(?!\d)                                 # $1000-2000
      | (?!1\d\d\D\d{{4}}\D){_AMOUNTS}[ ]?[元块塊万萬円€]               # 599/799/1099元
    )
  | (?P<bare>(?<!\+)\d{{7,8}}(?!{_GAP}\d))
  | (?P<detail>
        \d{{4}}(?:{_MARK}\d{{4}}){{3}}(?:{_MARK}\d{{1,3}})?(?!\d)     # a card
      | \d{{6}}{_MARK}\d{{8}}{_MARK}\d{{3}}[\dXx]                     # a Chinese identity number
      | (?:(?<=\+)\d|(?<!\d[.,])0\d)(?:{_ANY_GAP}\d){{7,}}+           # +33.6.12… or 06.12…
      | \d{{3}}(?:{_MARK}\d{{3,4}}{_ANY_GAP}|{_GAP}\d{{3,4}}{_MARK})\d{{4}}(?!\d)  # 138/0013/8000
      | 1[3-9]\d{_MARK}\d{{8}}(?!\d)                                  # 138/00138000
      | \d(?:{_GAP}\d){{6,}}[Xx]?                                     # seven digits or more
    )
  | \d{{1,8}}\.\d\d?(?!\.?\d)                                         # 1999.50
)"""
# Seven or eight digits in one piece are as likely a product's number, unless they follow this.
_CUE = (
    r"(?i)(?:电话|電話|手机|手機|座机|座機|固话|传真|傳真|热线|熱線|致电|致電|回电|打|拨|撥|联系|聯繫|聯絡|微信"
    r"|qq|\b(?:tel|(?:tele|cell)?phone|mobile|cell|call|dial|fax|whatsapp|contact|reach))"
    r"(?:[ :#.(号號码碼是为為方式给給我]|number|no|is|me|us|at|on){0,12}$"
)
_CUE_REACH = 32  # characters

# Compiling these takes longer than answering a text, and most texts never need them.
_compiled = functools.cache(re.compile)


def hide_details(text: str, version: int = VERSION) -> str:
    """The text with a placeholder for each detail, padded so that positions stay as they were.

    `version` is that of a model's `Folding`.
    """
    if version == 1:
        return privacy_format_1.hide_details(text, _placeholder)
    narrow = text.translate(_NARROW)
    hidden = _compiled(_EMAIL).sub(_hide_email, narrow) if "@" in narrow else narrow
    hidden = _compiled(_NUMBER, re.VERBOSE).sub(_hide_number, hidden)
    pieces: list[str] = []
    done = 0
    for found in re.finditer("[\ue000-\ue002]\u200b*", hidden):
        pieces += text[done : found.start()], found[0]
        done = found.end()
    return "".join([*pieces, text[done:]])


def name_placeholders(text: str) -> str:
    """Hidden details made readable: `<email>`, `<phone>` and `<id>`."""
    for kind, placeholder in PLACEHOLDERS.items():
        text = text.replace(placeholder, f"<{kind}>")
    return text.replace("\u200b", "")


def _placeholder(kind: str, detail: str) -> str:
    return PLACEHOLDERS[kind].ljust(len(detail), "\u200b")


def _hide_email(match: re.Match[str]) -> str:
    return _placeholder("email", match[0])


def _hide_number(match: re.Match[str]) -> str:
    start = match.start()
    cued = match["bare"] and _compiled(_CUE).search(match.string, max(0, start - _CUE_REACH), start)
    if not (match["detail"] or cued):
        return match[0]
    return _placeholder("id" if sum(map(str.isdigit, match[0])) >= 15 else "phone", match[0])
