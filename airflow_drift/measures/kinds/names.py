"""What a column's name hints at. A hint never decides alone: the values must bear it out."""

import re

_ID_WORDS = {"id", "uuid", "guid", "key", "pk"}
_ORDINAL_WORDS = {"no", "nr", "number"}
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "postal", "plz", "sku", "fips", "version"}
_SUBJECTS = re.compile(
    "account|applicant|application|basket|booking|buyer|call|card|cart|case|claim|client|contact|contract"
    "|conversation|cust|customer|device|driver|employee|encounter|event|household|invoice|lead|loan|member"
    "|message|order|participant|patient|payment|person|player|policy|record|request|respondent|ride|row"
    "|session|shipment|student|subject|subscriber|subscription|ticket|trace|transaction|trip|txn|user"
    "|visit|visitor"
)
"""Whom or what rows are about. New ones come all the time."""
_CATALOGUES = re.compile(
    "article|brand|category|channel|city|class|country|group|item|location|merchant|plan|product|region"
    "|segment|shop|sku|state|status|store|supplier|tier|type|vendor|warehouse|zone"
)
"""What rows choose from. A model learns these one by one."""
_LOADS = re.compile("batch|etl|export|import|ingest|ingestion|job|load|run|snapshot|sync")
_AMOUNTS = re.compile(
    "amount|avg|balance|bytes|cents|cost|count|distance|duration|elapsed|fee|income|latency|mean|paid|per"
    "|price|qty|quantity|rate|revenue|salary|sales|score|size|spend|sum|total|value|volume|weight"
)
_TIMES = re.compile(
    "at|on|ts|time|timestamp|date|datetime|day|dt|epoch|unix|when|since|until|start|end|seen|sent|login"
    "|expires|expiry|[a-z]{3,}ed"
)
_RUN_TOGETHER = re.compile(f"({_SUBJECTS.pattern}|{_CATALOGUES.pattern}|{_LOADS.pattern})(id)")


class Name:
    """A name as words, whether it is written in snake case, in camel case or run together."""

    def __init__(self, name: str) -> None:
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
        together = _RUN_TOGETHER.fullmatch(words[-1])
        self._words = [*words[:-1], *together.groups()] if together else words

    @property
    def is_an_id(self) -> bool:
        """As `order_id`, `id_order` or an index that pandas saved."""
        words = self._words
        return words[-1] in _ID_WORDS or words[0] == "id" or words in (["index"], ["unnamed", "0"])

    @property
    def may_be_an_id(self) -> bool:
        """Also as `invoice_no`, though `floor_no` is a number."""
        return self.is_an_id or (len(self._words) > 1 and self._words[-1] in _ORDINAL_WORDS)

    @property
    def is_a_code(self) -> bool:
        return not _CODE_WORDS.isdisjoint(self._words) and not self.is_an_amount

    @property
    def is_of_a_subject(self) -> bool:
        return self.may_be_an_id and (not self._noun or bool(_SUBJECTS.fullmatch(self._noun)))

    @property
    def is_of_a_catalogue(self) -> bool:
        return self.is_an_id and bool(_CATALOGUES.fullmatch(self._noun))

    @property
    def is_of_a_load(self) -> bool:
        return self.may_be_an_id and bool(_LOADS.fullmatch(self._noun))

    @property
    def is_an_amount(self) -> bool:
        return any(map(_AMOUNTS.fullmatch, self._words))

    @property
    def is_a_time(self) -> bool:
        is_dated = self._words[-1] in ("at", "on", "date", "ts", "timestamp")
        return is_dated or (any(map(_TIMES.fullmatch, self._words)) and not self.is_an_amount)

    @property
    def _noun(self) -> str:
        """The last that says what is identified: `customer_type_id` is of a type."""
        plain = {*_ID_WORDS, *_ORDINAL_WORDS, "index", "unnamed", "0"}
        return next((word for word in reversed(self._words) if word not in plain), "")
