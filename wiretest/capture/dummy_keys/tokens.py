"""Recognises requests that trade one credential for another, and answers them with a dummy that has not expired."""

import json
import re
import time
from base64 import urlsafe_b64encode
from typing import Any
from urllib.parse import parse_qs

from wiretest.conversation.http import Request, Response

DUMMY_KEY = "wiretest-dummy-key"
DUMMY_AWS_KEY_ID = "WIRETESTDUMMYKEYID00"
_LIFETIME = 12 * 3600
_ACCOUNT = "000000000000"

_STS_ACTIONS = (
    "AssumeRole",
    "AssumeRoleWithSAML",
    "AssumeRoleWithWebIdentity",
    "GetFederationToken",
    "GetSessionToken",
)
_IAM_PATH = re.compile(r"/serviceAccounts/[^/]+:generate(Access|Id)Token$")
_TOKEN_PATH = re.compile(r"/(token|oauthtoken|access_token)/?$")
_AZURE_HOST = re.compile(r"login\.(microsoftonline\.(com|us)|microsoft\.com|windows\.net|chinacloudapi\.cn)")
_GRANT = re.compile(rb'(^|&)grant_type=|"grant_?type"\s*:', re.IGNORECASE)
_MAX_SIZE = 2**17


def is_token_exchange(request: Request) -> bool:
    return answer_token_exchange(request) is not None


def answer_token_exchange(request: Request) -> Response | None:
    """Answer a token exchange with a dummy, or give `None`. The host is ignored, since it can be set freely."""
    path = request.path
    if request.size > _MAX_SIZE:
        return None
    if request.method == "POST":
        if _TOKEN_PATH.search(path) and _GRANT.search(request.body):
            return _oauth()
        if _IAM_PATH.search(path):
            return _json(accessToken=DUMMY_KEY, token=_id_token(), expireTime=_expiry_text())
        if path in ("", "/"):
            return _sts(request.body.decode("latin-1"))
    elif path == "/federation/credentials" and "x-amz-sso_bearer_token" in request.headers:
        keys = {"accessKeyId": DUMMY_AWS_KEY_ID, "secretAccessKey": DUMMY_KEY, "sessionToken": DUMMY_KEY}
        return _json(roleCredentials={**keys, "expiration": _expiry() * 1000})
    elif path.endswith("/allowedLocations") and request.host.startswith("iamcredentials."):
        # google-auth asks this in a background thread once it has a token.
        return _json(locations=[], encodedLocations="0x0")
    elif path.endswith("/oauth2/token") and "resource=" in request.query:  # An Azure managed identity.
        return _oauth()
    elif path.endswith("/.well-known/openid-configuration") and _AZURE_HOST.fullmatch(request.host):
        # Azure's library asks where the token endpoint is before it calls it.
        tenant = f"https://{request.host}/{path.split('/')[1]}"
        return _json(
            issuer=f"{tenant}/v2.0",
            authorization_endpoint=f"{tenant}/oauth2/v2.0/authorize",
            token_endpoint=f"{tenant}/oauth2/v2.0/token",
        )
    return None


def _oauth() -> Response:
    return _json(
        access_token=DUMMY_KEY,
        token_type="Bearer",
        expires_in=_LIFETIME,
        expires_on=_expiry(),
        id_token=_id_token(),
        issued_token_type="urn:ietf:params:oauth:token-type:access_token",
        # AWS SSO's spelling.
        accessToken=DUMMY_KEY,
        tokenType="Bearer",
        expiresIn=_LIFETIME,
    )


def _sts(form: str) -> Response | None:
    action = parse_qs(form).get("Action", [""])[0]
    if action not in _STS_ACTIONS:
        return None
    body = (
        f'<{action}Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><{action}Result><Credentials>'
        f"<AccessKeyId>{DUMMY_AWS_KEY_ID}</AccessKeyId><SecretAccessKey>{DUMMY_KEY}</SecretAccessKey>"
        f"<SessionToken>{DUMMY_KEY}</SessionToken><Expiration>{_expiry_text()}</Expiration></Credentials>"
        f"<AssumedRoleUser><Arn>arn:aws:sts::{_ACCOUNT}:assumed-role/wiretest/dummy</Arn>"
        f"<AssumedRoleId>wiretest:dummy</AssumedRoleId></AssumedRoleUser></{action}Result></{action}Response>"
    )
    return Response(200, {"content-type": "text/xml"}, body.encode())


def _id_token() -> str:
    """Make an unsigned JWT. Clients read the expiry from it, and do not check its signature."""
    parts = ({"alg": "none", "typ": "JWT"}, {"sub": "wiretest-dummy", "exp": _expiry()}, "unsigned")
    return ".".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


def _expiry() -> int:
    return int(time.time()) + _LIFETIME


def _expiry_text() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(_expiry()))


def _json(**fields: Any) -> Response:
    return Response(200, {"content-type": "application/json"}, json.dumps(fields).encode())
