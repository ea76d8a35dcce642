"""What the names of columns mean, in the languages that downloads come in."""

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
    QUOTE = 7
    OTHER = 8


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
    Field.QUOTE: """open high low volume vol openprice highprice lowprice pxopen pxhigh pxlow
        pxvolume adjopen adjhigh adjlow adjvolume erster eroffnung hoch tief volumen stucke umsatz
        ouverture ouv plushaut plusbas haut bas apertura maximo minimo massimo abertura maxima
        minima otwarcie najwyzszy najnizszy wolumen 开盘 开盘价 最高 最高价 最低 最低价 成交量 始値
        高値 安値 出来高 시가 고가 저가 거래량""",
    Field.OTHER: """change chg pctchange changepercent percentchange netchange chgpct1d chgnet1d var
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
_DATES, _ASSETS = set(_DATE_WORDS.split()), _ASSET_WORDS.split()

_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_PERCENT = re.compile(r"(?<![\d ]) ?%|^\s*%|\b(percent|pct)\b|_pct\b", re.IGNORECASE)
_SUMMARY = re.compile(
    r"\W*(sub|grand )?(total|sum|average|avg|mean|median|min|max|std|st\W* ?dev|vol|count|annual"
    r"|cumul|gesamt|mittel|moyenne|ytd|highest|lowest)",
    re.IGNORECASE,
)


@lru_cache(2**16)
def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", _BRACKETED.sub("", name).casefold())
    return unicodedata.normalize("NFC", "".join(filter(str.isalnum, letters)))


def plain(name: str) -> str:
    """In small letters, without accents, spaces, punctuation or a unit in brackets."""
    return _plain(name[:200])


def field_of(name: str) -> Field | None:
    # Some interfaces number their fields, as in "4. close".
    return _FIELDS.get(plain(name).lstrip("0123456789"))


def means_date(name: str) -> bool:
    return plain(name) in _DATES or "date" in re.split(r"[\W_]+", name[:200].casefold())


def is_date_word(name: str) -> bool:
    """Stricter than `means_date`, which would take in a target date fund."""
    return plain(name) in _DATES


def other_unit(name: str) -> str | None:
    if re.search(r"(^|[\W_])(log|ln)[\W_]?ret", name[:200], re.IGNORECASE):
        return "logarithmic returns"
    return "basis points" if re.search(r"[(\[_](in )?bps?\b", name[:200]) else None


def asset_rank(name: str) -> int | None:
    """For a column that names assets, how readable its names are: 0 is the most."""
    word = plain(name)
    return _ASSETS.index(word) if word in _ASSETS else None


def may_be_numbered(name: str) -> bool:
    """Whether whole numbers under this name are ids. Under "fund" they would be its prices."""
    return plain(name) in _NUMBERED


def says_percent(name: str) -> bool:
    """As in "Return (%)", and not as in "60% stocks"."""
    return bool(_PERCENT.search(name[:200]))


def means_summary(label: str) -> bool:
    return bool(_SUMMARY.match(label[:200]))


def name_choices(names: Iterable[str], separator: str = ", ") -> str:
    """What an option may be. A message lists more of these than of other things."""
    listed = [*dict.fromkeys(filter(None, names))]
    return separator.join(listed[:40]) + (f" and {len(listed) - 40} more" if listed[40:] else "")
