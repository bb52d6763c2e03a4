"""The scripts that put no spaces between words, as the insides of regular expressions' classes."""

FIRST_HAN, LAST_HAN = 0x3007, 0x323AF
HAN = "\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # with the kana

UNSPACED = (
    "\u0e00-\u0eff"  # Thai, Lao
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f"  # Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u1950-\u19df\u1a20-\u1aaf\uaa80-\uaadf"  # Tai Le, New Tai Lue, Tai Tham, Tai Viet
    "\u1b00-\u1b7f\ua980-\ua9df"  # Balinese, Javanese
    "\u3100-\u312f\u31a0-\u31bf"  # Bopomofo
    "\ua000-\ua48f"  # Yi
)
