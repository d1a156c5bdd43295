"""MySQL's TLS settings, in each client's spelling, and a login that holds to them."""

import json
import socket
import ssl
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pymysql
from pymysql.constants import CLIENT, CR
from pymysql.optionfile import Parser

from airflow_drift.errors import UsageError, did_you_mean
from airflow_drift.sources.backends.base import refuse_unknown_tls

_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")  # from weakest to strictest
_FILES = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key")
_SWITCHES = ("ssl", "ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_KNOWN = ("ssl_mode", "ssl_cipher", "ssl_key_password", *_FILES, *_SWITCHES)
_OTHER_SPELLINGS = {
    "sslmode": "ssl_mode",
    "ssl_password": "ssl_key_password",
    "ssl_verify_mode": "ssl_verify_cert",
    "ssl_check_hostname": "ssl_verify_identity",
    "ssl_verify_server_cert": "ssl_verify_identity",
}
_TRUTH = {
    **dict.fromkeys(("true", "1", "yes", "on", "required", "optional", "2"), True),
    **dict.fromkeys(("false", "0", "no", "off", "none"), False),
}


def is_tls_setting(name: str) -> bool:
    return _spelt(name) in _KNOWN


@dataclass(frozen=True)
class Tls:
    mode: str | None = None
    """None if nothing was asked for, which leaves it to the driver."""
    context: ssl.SSLContext | None = None

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> Self:
        """From a URL's query or a connection's extras. Where two settings differ, the stricter holds."""
        given = _gathered(options)
        mode = _mode(given)
        return cls(mode, None if mode in (None, "DISABLED") else _context(given, str(mode)))


def connect(tls: Tls, **settings: Any) -> Any:
    """Log in. PyMySQL 1.1 would do so in clear text if the server offered no TLS, so we look first."""
    if tls.context is None:
        return pymysql.connect(**settings, ssl_disabled=tls.mode == "DISABLED")
    connection = pymysql.connect(**settings, ssl=tls.context, defer_connect=True)
    with ExitStack() as on_failure:
        try:
            line = on_failure.enter_context(_dial(connection))
            is_offered = _offers_tls(line)
        except OSError as error:
            message = f"Can't connect to MySQL server on {connection.host!r} ({error})"
            raise pymysql.OperationalError(CR.CR_CONN_HOST_ERROR, message) from None
        if not is_offered and tls.mode != "PREFERRED":
            raise pymysql.OperationalError(
                CR.CR_SSL_CONNECTION_ERROR, "TLS is required, but the server has none"
            )
        if not is_offered:
            connection = pymysql.connect(**settings, ssl_disabled=True, defer_connect=True)
        connection.connect(line)
        on_failure.pop_all()
    return connection


def _dial(connection: Any) -> socket.socket:
    if connection.unix_socket:
        line = socket.socket(socket.AF_UNIX)
        line.settimeout(connection.connect_timeout)
        line.connect(connection.unix_socket)
        return line
    source = (connection.bind_address, 0) if connection.bind_address else None
    line = socket.create_connection((connection.host, connection.port), connection.connect_timeout, source)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return line


def _offers_tls(line: socket.socket) -> bool:
    """Read the server's greeting, and leave it in place for the driver."""
    greeting = line.recv(1024, socket.MSG_PEEK)[4:]
    if greeting.startswith(b"\xff"):
        return True  # an error, such as too many connections, which the driver raises
    # After the version come a connection id of 4 bytes, a salt of 8, a filler, and the capabilities.
    capabilities = greeting.partition(b"\0")[2][13:15]
    if len(capabilities) < 2:
        raise ConnectionError("its greeting was cut short")
    return bool(int.from_bytes(capabilities, "little") & CLIENT.SSL)


def _spelt(name: str) -> str:
    name = name.lower().replace("-", "_")
    return _OTHER_SPELLINGS.get(name, name)


def _gathered(options: Mapping[str, Any]) -> dict[str, Any]:
    pairs = [*_option_file(options), *options.items()]
    nested = options.get("ssl")
    if isinstance(nested, str) and nested.lstrip().startswith("{"):
        nested = json.loads(nested)
    if isinstance(nested, Mapping):
        pairs = [(name, value) for name, value in pairs if name != "ssl"]
        pairs += [(f"ssl_{name.removeprefix('ssl_')}", value) for name, value in nested.items()]
    pairs = [(_spelt(name), value) for name, value in pairs if value not in (None, "")]
    refuse_unknown_tls((name for name, _ in pairs), _KNOWN, "MySQL")
    given: dict[str, Any] = {}
    for name, written in pairs:
        if name in _SWITCHES and str(written).lower() not in _TRUTH:
            raise UsageError(f"The TLS setting {name} must be true or false.")
        value = _TRUTH[str(written).lower()] if name in _SWITCHES else written
        if name in _KNOWN and given.setdefault(name, value) != value:
            raise UsageError(f"The TLS setting {name} is given twice, with different values. Keep one.")
    return given


def _option_file(options: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """What the option file that PyMySQL will read says of TLS."""
    if not options.keys() & {"read_default_file", "read_default_group"}:
        return []
    group, parser = options.get("read_default_group", "client"), Parser()
    parser.read(Path(options.get("read_default_file", "/etc/my.cnf")).expanduser())
    found = parser.items(group) if parser.has_section(group) else []
    return [(name, True if value is None else value.strip("'\"")) for name, value in found]


def _mode(given: Mapping[str, Any]) -> str | None:
    named = str(given.get("ssl_mode", "")).upper()
    if named and named not in _MODES:
        raise UsageError(f"There is no ssl_mode {named!r}.{did_you_mean(named, _MODES)}")
    has_authority = bool(given.keys() & {"ssl_ca", "ssl_capath"})
    # An authority with no word on how to use it verifies all.
    is_unqualified = named in ("", "PREFERRED") and not given.keys() & {
        "ssl_verify_cert",
        "ssl_verify_identity",
    }
    implied = {
        "REQUIRED": given.get("ssl") or bool(given.keys() & {*_FILES, "ssl_cipher"}),
        "VERIFY_CA": given.get("ssl_verify_cert", has_authority),
        "VERIFY_IDENTITY": given.get("ssl_verify_identity", has_authority and is_unqualified),
    }
    asked = [mode for mode in _MODES[1:] if mode == named or implied.get(mode)]
    if named == "DISABLED" or given.get("ssl_disabled") or given.get("ssl") is False:
        if asked:
            raise UsageError("The connection both turns TLS off and has settings for it. Remove one of them.")
        return "DISABLED"
    if asked[-1:] == ["VERIFY_CA"] and not has_authority:
        raise UsageError("To verify the server's certificate, give its authority's file as ssl_ca.")
    if not asked and given.keys() & {"ssl_verify_cert", "ssl_verify_identity"}:
        return "REQUIRED"  # encrypted, but not verified
    return asked[-1] if asked else None


def _context(given: Mapping[str, Any], mode: str) -> ssl.SSLContext:
    for name in given.keys() & _FILES:
        if not Path(given[name]).exists():
            raise UsageError(f"The TLS setting {name} names no file on this machine. Give the file's path.")
    if "ssl_key" in given and "ssl_cert" not in given:
        raise UsageError("The TLS setting ssl_key needs its certificate, as ssl_cert.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = mode == "VERIFY_IDENTITY"
    if not mode.startswith("VERIFY"):
        context.verify_mode = ssl.CERT_NONE
    elif given.keys() & {"ssl_ca", "ssl_capath"}:
        context.load_verify_locations(given.get("ssl_ca"), given.get("ssl_capath"))
    else:
        context.load_default_certs()
    if "ssl_cert" in given:
        context.load_cert_chain(given["ssl_cert"], given.get("ssl_key"), given.get("ssl_key_password", ""))
    if "ssl_cipher" in given:
        context.set_ciphers(given["ssl_cipher"])
    return context
