"""The client's options for TLS and SASL. What is missing is reported before any connection."""

import base64
import functools
import importlib
import json
import ssl
import threading
import time
import urllib.request
from types import ModuleType
from typing import Any
from urllib.parse import quote_plus, urlencode

from kafka.net.sasl.oauth import AbstractTokenProvider

from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._base.settings import SettingsError

_RENEW_AT = 0.5  # the share of a token's life after which a new one is fetched


@functools.cache
def security_options(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": settings.security_protocol}
    if settings.security_protocol.endswith("SSL"):
        options["ssl_context"] = _tls(settings)
    elif settings.ssl_cafile or settings.ssl_certfile:
        raise SettingsError("certificates need --security-protocol SSL or SASL_SSL")
    if settings.security_protocol.startswith("SASL"):
        login = _LOGINS.get(settings.sasl_mechanism, _password)
        options |= {"sasl_mechanism": settings.sasl_mechanism, **login(settings)}
    elif settings.sasl_username or settings.sasl_mechanism in _LOGINS:
        raise SettingsError("a SASL login needs --security-protocol SASL_SSL or SASL_PLAINTEXT")
    return options


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ssl_cafile)
    except OSError as error:
        raise SettingsError(f"cannot use --ssl-cafile {settings.ssl_cafile}: {error}") from None
    # From 3.13 Python refuses an authority that lists no key usage, as `openssl req -x509` makes
    # them. Java and librdkafka accept it. Signatures, dates and host names are still verified.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if settings.ssl_certfile:
        try:
            password = settings.ssl_password or ""  # None would prompt on the terminal
            context.load_cert_chain(settings.ssl_certfile, settings.ssl_keyfile, password)
        except OSError as error:
            raise SettingsError(
                f"cannot use --ssl-certfile {settings.ssl_certfile}; check it, --ssl-keyfile and "
                f"STREAM_GP_SSL_PASSWORD: {error}"
            ) from None
    return context


def _password(settings: KafkaSettings) -> dict[str, Any]:
    if not (settings.sasl_username and settings.sasl_password):
        raise SettingsError("SASL needs --sasl-username and STREAM_GP_SASL_PASSWORD")
    return {
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password,
    }


def _oauth(settings: KafkaSettings) -> dict[str, Any]:
    if bool(settings.oauth_token_file) == bool(settings.oauth_token_url):
        raise SettingsError("OAUTHBEARER needs either --oauth-token-file or --oauth-token-url")
    if settings.oauth_token_url:
        _password(settings)
    tokens = _Tokens(settings)
    tokens.token()
    return {"sasl_oauth_token_provider": tokens}


def _msk_iam(settings: KafkaSettings) -> dict[str, Any]:
    if settings.security_protocol != "SASL_SSL":
        raise SettingsError("AWS_MSK_IAM needs --security-protocol SASL_SSL")
    session = _extra("botocore.session", "msk").Session()
    if not session.get_config_variable("region"):
        raise SettingsError("AWS_MSK_IAM needs the cluster's region in AWS_DEFAULT_REGION")
    if session.get_credentials() is None:
        raise SettingsError("AWS_MSK_IAM found no AWS credentials: give a role, a profile or keys")
    return {}


def _kerberos(settings: KafkaSettings) -> dict[str, Any]:
    gssapi = _extra("gssapi", "kerberos")
    try:
        gssapi.Credentials(usage="initiate")
    except gssapi.exceptions.GSSError as error:
        raise SettingsError(
            f"GSSAPI found no Kerberos ticket: run kinit, or set KRB5_CLIENT_KTNAME ({error})"
        ) from None
    return {"sasl_kerberos_service_name": settings.kerberos_service}


_LOGINS = {"OAUTHBEARER": _oauth, "AWS_MSK_IAM": _msk_iam, "GSSAPI": _kerberos}


def _extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise SettingsError(
            f"this login needs an extra: pip install 'stream-gp[{extra}]'"
        ) from None


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Bearer tokens, from a file that something else renews or by OAuth's client credentials."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._token, self._renew_at = "", 0.0

    def token(self) -> str:
        if path := self._settings.oauth_token_file:
            return path.read_text().strip()
        with self._lock:
            if time.monotonic() >= self._renew_at:
                self._token, seconds = self._request()
                self._renew_at = time.monotonic() + _RENEW_AT * seconds
            return self._token

    def extensions(self) -> dict[str, str]:
        pairs = (pair.partition("=") for pair in (self._settings.oauth_extensions or "").split(","))
        return {name.strip(): value.strip() for name, _, value in pairs if name}

    def _request(self) -> tuple[str, float]:
        """RFC 6749, section 4.4."""
        settings = self._settings
        url = str(settings.oauth_token_url)
        form = {"grant_type": "client_credentials", "scope": settings.oauth_scope}
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        client = ":".join(
            quote_plus(s or "") for s in (settings.sasl_username, settings.sasl_password)
        )
        try:
            request = urllib.request.Request(url, body)
            basic = base64.b64encode(client.encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {basic}")
            with urllib.request.urlopen(request, timeout=settings.timeout) as response:
                grant = json.load(response)
            return grant["access_token"], float(grant.get("expires_in", 60))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BrokerError(
                f"no token from {url} ({error}): check --oauth-token-url, --sasl-username and "
                "STREAM_GP_SASL_PASSWORD"
            ) from None
