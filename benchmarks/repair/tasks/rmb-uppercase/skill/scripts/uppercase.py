"""把金额转换成人民币大写。"""

import sys
from decimal import Decimal

DIGITS = "零壹贰叁肆伍陆柒捌玖"
UNITS = ["", "拾", "佰", "仟"]


def section(number):
    """一万以内的一节。"""
    text, gap = "", False
    for place in (3, 2, 1, 0):
        digit = number // 10**place % 10
        if digit:
            text += ("零" if gap else "") + DIGITS[digit] + UNITS[place]
        gap = bool(text) and not digit
    return text


def whole(number):
    high, low = divmod(number, 10000)
    if not high:
        return section(low)
    return section(high) + "万" + section(low)


def fraction(cents):
    jiao, fen = divmod(cents, 10)
    if not cents:
        return "整"
    return (DIGITS[jiao] + "角" if jiao else "零") + (DIGITS[fen] + "分" if fen else "")


def main(amount):
    cents = Decimal(amount.replace(",", "")) * 100
    if cents % 1 or not 100 <= cents < 10**10:
        sys.exit("金额须在一元以上、一亿元以下，最多两位小数")
    yuan, rest = divmod(int(cents), 100)
    print(f"人民币{whole(yuan)}元{fraction(rest)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
