"""What the names of columns mean.

Only the words of the commonest downloads are known. For others, an error asks for the column.
"""

import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache


class Field(IntEnum):
    """What a column says about its asset. Of prices and of returns, the lowest is read."""

    ADJUSTED_CLOSE = 1
    CLOSE = 2
    PRICE = 3
    TOTAL_RETURN = 4
    RETURN = 5
    PRICE_RETURN = 6
    OTHER = 7


PRICES = Field.ADJUSTED_CLOSE, Field.CLOSE, Field.PRICE
RETURNS = Field.TOTAL_RETURN, Field.RETURN, Field.PRICE_RETURN

_FIELD_WORDS = {
    Field.ADJUSTED_CLOSE: """adjclose adjustedclose closeadj closeadjusted adjusted adjprice
        adjustedprice adjprc adjclosingprice adjustedclosingprice adjcloseprice totalreturnindex
        totreturnindexgrossdvds totreturnindexnetdvds adjnav adjustednav""",
    Field.CLOSE: """close closelast closeprice closingprice closing last lastprice pxlast prc prccd
        prccm dlyprc mthprc schluss schlusskurs zuletzt cloture dernier cierre ultimo chiusura
        fechamento slot slotkoers zamkniecie 收盘 收盘价 終値 종가""",
    Field.PRICE: "price prices nav kurs cours prix precio prezzo preco koers settle settlement",
    Field.TOTAL_RETURN: "totalreturn totalreturns totret trt1m",
    Field.RETURN: """ret return returns dlyret mthret mret dailyreturn weeklyreturn monthlyreturn
        simplereturn rendite rendement""",
    Field.PRICE_RETURN: "retx pricereturn",
    Field.OTHER: """open high low volume vol openprice highprice lowprice pxopen pxhigh pxlow
        pxvolume adjopen adjhigh adjlow adjvolume erster eroffnung hoch tief volumen stucke umsatz
        ouverture ouv plushaut plusbas haut bas apertura maximo minimo massimo abertura maxima
        minima otwarcie najwyzszy najnizszy wolumen 开盘 开盘价 最高 最高价 最低 最低价 成交量 始値
        高値 安値 出来高 시가 고가 저가 거래량
        change chg pctchange changepercent percentchange netchange chgpct1d chgnet1d var
        dividend dividends dividendamount divcash exdividend split splits stocksplits splitfactor
        splitratio splitcoefficient capitalgains openint openinterest vwap turnover trades bid ask
        spread prevclose previousclose marketcap shrout unadjustedvolume""",
}
_FIELDS = {word: field for field, words in _FIELD_WORDS.items() for word in words.split()}

_DATE_WORDS = """date dates datetime time timestamp period day week month quarter year yyyymm
    yyyymmdd yearmonth caldt mcaldt dlycaldt mthcaldt datadate tradedate timeperiod datum fecha data
    jahr monat 日期 日付 날짜 дата"""
_ASSET_WORDS = """ticker symbol tic asset security instrument stock fund name code ric series
    variable company isin cusip sedol permno gvkey secid id"""
_NUMBERED = {"ticker", "symbol", "code", "cusip", "sedol", "permno", "gvkey", "secid", "id"}
_DATES = set(_DATE_WORDS.split())
_ASSET_RANKS = {word: rank for rank, word in enumerate(reversed(_ASSET_WORDS.split()), 1)}

_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_PERCENT = re.compile(r"(?<![\d ]) ?%|^\s*%|\b(percent|pct)\b|_pct\b", re.IGNORECASE)
_SUMMARY = re.compile(
    r"\W*(sub|grand )?(total|sum|average|avg|mean|median|min|max|std|st\W* ?dev|vol|count|annual"
    r"|cumul|gesamt|mittel|moyenne|ytd|highest|lowest)",
    re.IGNORECASE,
)
_LOGARITHMIC = re.compile(
    r"(^|[\W_])(log|ln)[\W_]?(ret|diff)|returns?[\W_]+(log|ln)([\W_]|$)|logarithm"
    r"|continuously.compounded",
    re.IGNORECASE,
)
_BASIS_POINTS = re.compile(r"[(\[_](in )?bps?\b")
CONTROL_SYMBOL = "\u2400"
_LONGEST_NAME = 300
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u2060\ufeff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def clean_name(text: str) -> str:
    """On one line, with one kind of space and of accent. A control character becomes U+2400."""
    text = text[:_LONGEST_NAME]
    if text.isascii() and text.isprintable():
        return text.strip()
    lines = filter(None, map(str.strip, _INVISIBLE.sub("", text).splitlines()))
    spaced = re.sub(r"\s", " ", " ".join(lines))
    return unicodedata.normalize("NFC", _CONTROL.sub(CONTROL_SYMBOL, spaced))


@lru_cache(2**16)
def plain(name: str) -> str:
    """In small letters, without accents, spaces, punctuation or a unit in brackets."""
    letters = unicodedata.normalize("NFKD", _BRACKETED.sub("", name).casefold())
    return unicodedata.normalize("NFC", "".join(filter(str.isalnum, letters)))


@lru_cache(2**16)
def field_of(name: str) -> Field | None:
    """What a column of this name holds. Some interfaces number their fields: "4. close"."""
    return _FIELDS.get(plain(name).lstrip("0123456789"))


def means_date(name: str, strictly: bool = False) -> bool:
    """Whether it may head a column of dates. Unless `strictly`, "Target Date 2030" may."""
    return plain(name) in _DATES or (not strictly and "date" in re.split(r"[\W_]+", name.lower()))


def units_in(name: str) -> set[str]:
    """Which of "percent", "log" and "bps" it speaks of: "Return (%)" does, "60% stocks" not."""
    patterns = {"percent": _PERCENT, "log": _LOGARITHMIC, "bps": _BASIS_POINTS}
    return {unit for unit, pattern in patterns.items() if pattern.search(name)}


def asset_rank(name: str) -> int:
    """Above 0 if it heads a column of assets' names, and the higher the more readable they are."""
    return _ASSET_RANKS.get(plain(name), 0)


def may_be_numbered(name: str) -> bool:
    """Whether whole numbers under this name are ids. Under "fund" they would be its prices."""
    return plain(name) in _NUMBERED


def means_summary(label: str) -> bool:
    """Whether it labels a row of totals, averages or the like."""
    return bool(_SUMMARY.match(label))


def name_choices(names: Iterable[str], separator: str = ", ") -> str:
    """What an option may be. A message lists more of these than of other things."""
    listed = [*dict.fromkeys(filter(None, names))]
    return separator.join(listed[:40]) + (f" and {len(listed) - 40} more" if listed[40:] else "")
