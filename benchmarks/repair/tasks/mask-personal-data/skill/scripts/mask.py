"""输出脱敏后的文本。"""

import re
import sys
from pathlib import Path

ID_CARD = re.compile(r"(?<!\d)(\d{3})\d{11}(\d{3}[\dXx])(?!\d)")
MOBILE = re.compile(r"(?<!\d)(1[3-9]\d)\d{4}(\d{4})(?!\d)")
EMAIL = re.compile(r"([A-Za-z0-9])[A-Za-z0-9._+-]*(@[A-Za-z0-9.-]+)")


def mask(text):
    text = ID_CARD.sub(r"\1***********\2", text)
    text = MOBILE.sub(r"\1****\2", text)
    return EMAIL.sub(r"\1***\2", text)


if __name__ == "__main__":
    print(mask(Path(sys.argv[1]).read_text(encoding="utf-8-sig")), end="")
