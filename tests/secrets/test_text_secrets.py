"""Credentials that only the text around them gives away, and the text that merely resembles them."""

import base64
import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cassettes.samples import OK, OTHER, answer, ask, b64, post, record, sse
from wiretest.secrets.scrubbing import Scrubber

KEY = "Vt6Rb0yHq3Wm9LcZe2Kx7PdN"
HEX = "9be41d07c6a2f8530d7e1b4ca96f2038"
WEAK = "Winter2031!"


def unpadded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


JWT = ".".join(map(unpadded, (b'{"alg":"HS256"}', b'{"sub":"nobody"}', bytes(range(90, 122)))))
KEY_PLACES = [
    "https://files.example/a.png?X-Amz-Expires=60&X-Amz-Signature=@",
    "https://files.example/a.png?X-Amz-Security-Token=@&X-Amz-SignedHeaders=host",
    "https://files.example/a.png?X-Goog-Signature=@#top",
    "https://files.example/a.png?Expires=1&Signature=@&Key-Pair-Id=K2J",
    '<a href="https://files.example/a?sv=2026-02-06&amp;sig=@&amp;sp=r">',
    "See [it](https://files.example/o?alt=media&token=@).",
    "GET /search?q=shoes&apikey=@ HTTP/1.1",
    "https://maps.example/geo?key=@。好",
    "https://login.example/?next=https%3A%2F%2Fa.example%2F%3Faccess_token%3D@%26page%3D2",
    "https://app.example/api/run?code=@",
    "redis://:@@cache.example:6379/0",
    "mongodb+srv://shop:@@db.example/main",
    "git clone https://@@git.example/a.git",
    "shop:@@tcp(db.example:3306)/main",
    "curl -u admin:@ https://a.example",
    "curl -H 'Authorization: Bearer @' https://a.example",
    "Authorization: Token @",
    "{'x-api-key': '@', 'accept': '*/*'}",
    "[('X-Api-Key', '@')]",
    "Set-Cookie: sessionid=@; Path=/",
    "[default]\naws_secret_access_key = @\nregion = eu-west-1",
    "HOME=/root\nSHOP_API_KEY=@\nLANG=C",
    'export DEPLOY_TOKEN="@"',
    'os.environ["SHOP_SECRET"] = "@"',
    'api_key: str = "@"',
    "AccountName=shop;AccountKey=@;EndpointSuffix=core.example",
    "Endpoint=sb://a.example/;SharedAccessKeyName=root;SharedAccessKey=@",
    "Server=db;Uid=sa;Pwd=@;Encrypt=yes",
    '{"Credentials": {"SecretAccessKey": "@"}}',
    '{\n  "clientSecret": "@"\n}',
    "users:\n- user:\n    token: @\n",
    "- name: DB_PASSWORD\n  value: @",
    '[{"name": "SHOP_API_KEY", "value": "@"}]',
    "<password>@</password>",
    '{"token": "@", "token_type": "Bearer"}',
    "SAS: sig=@&sp=r",
    'openai_key = "@"',
    "deploy --api-key @ --force",
    "Your API key is @.",
    "**Access token:** `@`",
    "//registry.example/:_authToken=@",
    "https://hooks.slack.com/services/T01/B01/@",
]
CASES = [
    *[(place, key) for place in KEY_PLACES for key in (KEY, HEX)],
    *[(place, WEAK) for place in ["mysql://root:@@db/x", "PGPASSWORD=@ psql", "password: @\n", '{"password": "@"}']],
    ("SECRET_KEY = '@'", "django-insecure-8x$k2!m#q(z9@w^e5r&t1y"),
    ("amqp://shop:@@queue.example", "swordfish"),
    ("postgres://shop:@@db.example/x", "p@ss/w0rd".replace("/", "%2F")),
    ("DB_PASSWORD=@\n", "purple-monkey-dishwasher"),
    ("AccountKey=@;", f"{KEY}/+{KEY}=="),
    ("https://a.example/?X-Amz-Credential=@&a=1", "AKIA" + "Q7B2" * 4 + "%2F20310102%2Feu-west-1%2Fs3%2Faws4_request"),
    ("Authorization: Basic @", b64(b"shop:swordfish")),
    ("The session is @.", JWT),
]
ESCAPES = {
    "plain": str,
    "JSON": json.dumps,
    "JSON in JSON": lambda text: json.dumps({"result": json.dumps(text)}, indent=2),
    "thrice": lambda text: json.dumps(json.dumps(json.dumps(text))),
    "PHP": lambda text: json.dumps(text).replace("/", "\\/"),
    "Go": lambda text: json.dumps(json.dumps(text).replace("&", "\\u0026")) if "&amp;" not in text else text,
}


@pytest.mark.parametrize(("place", "secret"), CASES)
def test_only_the_credential_goes_however_it_is_escaped(place, secret):
    for escape in ESCAPES.values():
        clean = escape(place.replace("@", "REDACTED", 1))
        assert Scrubber().text(escape(place.replace("@", secret, 1))) == clean
        assert Scrubber().text(clean) == clean


@pytest.mark.parametrize(
    "text",
    [
        'api_key = os.environ["SHOP_API_KEY"]\ntoken = self.oauth2Session.token\npassword = b64decode(raw2)',
        "client = Client(api_key=settings.S3_API_KEY_V2, secret=secret, password=db_password2)",
        "const apiKey = process.env.API_KEY; let accessToken = getOAuth2AccessTokenV2;",
        'headers = {"Authorization": f"Bearer {token}"}  # Bearer authentication, Basic usage',
        "API_KEY=your-api-key-here\nSECRET_KEY=<secret>\nDB_PASSWORD=${DB_PASSWORD}\nAPI_TOKEN=xxxxxxxxxxxxxxxx",
        "SHOP_API_KEY=sk-1234567890abcdef\nMAX_TOKENS=4096\nPWD=/home/Runner1/work2\nMODEL_KEY=gpt-4o-2024-08-06",
        "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        "postgres://user:password@localhost/db postgres://postgres:postgres@db amqp://me:${PASS}@q ssh://git@a.example",
        "https://a.example:8443/@shop https://a.example:8443?mail=me@b.example",
        "https://a.example/?key=colour&token=USDC&code=DE&api_key=YOUR_KEY&sig={signature}&key=reports/2031/q1.pdf",
        f"https://a.example/?pageToken={KEY}&continuation-token={KEY}&cursor={KEY}&cache_key={HEX}",
        f"The token {HEX} was minted. Your password expires2031. ClientToken={HEX} ?code=SUMMER2031SALE50",
        "SECRET_KEY=change-me-in-production-1\nlast_password: 2031-01-02T10:00:00Z",
        f"https://a.example/swap?token=0x{HEX}1f2e3d4c",
        f"next_page_token: {KEY}\nsha256: {HEX}\npublic_key: {KEY}\nIDEMPOTENCY_KEY={HEX}\nkey: {HEX}",
        json.dumps({"token": KEY, "checkout_token": KEY, "nextToken": JWT, "key": HEX, "api_key_id": KEY}),
        json.dumps({"signature": KEY * 9, "thoughtSignature": KEY * 9, "encrypted_content": KEY * 9}),
        json.dumps({"password": {"type": "string"}, "required": ["api_key", "oauth2ClientId"], "secret": "db-v2"}),
        json.dumps({"password": "Must have 8 characters", "passwd": "$2b$12$" + KEY, "api_key": "sk-...4f2A"}),
    ],
)
def test_ordinary_text_is_kept(text):
    for escape in ESCAPES.values():
        assert Scrubber().text(escape(text)) == escape(text)


def test_a_parameter_that_the_user_names_goes_from_a_url_in_text():
    clean = Scrubber(["name:shop_pin"]).text("See https://a.example/?shopPin=4711&page=2")
    assert clean == "See https://a.example/?shopPin=REDACTED&page=2"


def test_a_bare_echo_goes_too_before_and_after(tmp_path):
    echo = (ask(f"Is it {KEY}?"), answer({"content": f"It is {KEY}."}))
    entries = record(tmp_path, echo, (ask(f"ftp://shop:{KEY}@files.example"), OK), echo)
    assert [entry.response.body for entry in entries[::2]] == [b'{"content": "It is REDACTED."}'] * 2
    assert entries[0].request.body == ask("Is it REDACTED?").body


@given(st.sampled_from(KEY_PLACES), st.integers(1, 30))
def test_a_credential_split_among_deltas_goes(place, size):
    text = place.replace("@", KEY, 1)
    events = sse(*({"delta": {"text": text[at : at + size]}} for at in range(0, len(text), size)))
    body = Scrubber().response(answer(events), ask()).body
    deltas = [json.loads(event[6:])["delta"]["text"] for event in body.split(b"\n\n")[:-1]]
    assert "".join(deltas) == place.replace("@", "REDACTED", 1)


def test_a_credential_that_ends_one_block_takes_nothing_from_the_next():
    def stream(*parts):
        deltas = [{"delta": {"text": part}} for part in parts]
        return sse(*deltas, {"type": "content_block_stop"}, {"delta": {"text": "Next"}}, {"delta": {"text": "."}})

    assert Scrubber().response(answer(stream("API_KEY=", KEY)), ask()).body == stream("API_KEY=", "REDACTED")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FALLBACK_MODEL_KEY", "gemini-2.5-flash-lite"),
        ("LLM_KEY", "meta-llama/Llama-3.3-70B-Instruct"),
        ("FLAG_KEY", "new-checkout-flow-v2"),
        ("OPENAI_ORGANIZATION", "Studio 54 Limited"),
        ("OPENAI_PROJECT_ID", "support-bot"),
        ("ROOT_PASSWORD", "superintendent"),
        ("STOP_TOKEN", "END_OF_TURN"),
        ("API_KEY_PROVIDER", "azure-vault"),
    ],
)
def test_an_ordinary_value_in_a_variable_is_kept(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Scrubber().text(f"Use {value}.") == f"Use {value}."


@pytest.mark.parametrize("token", ["USDC", "SPRING-SALE-2031", f"0x{HEX}1f2e3d4c"])
def test_an_ordinary_token_that_expires_is_kept(tmp_path, token):
    offer = {"token": token, "expires_at": "2031-04-01"}
    [entry] = record(tmp_path, (post(offer, f"{OTHER}?token={token}"), answer(offer)))
    assert json.loads(entry.request.body) == json.loads(entry.response.body) == offer
    assert entry.url.endswith(token)


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits + "+/", "0123456789abcdef"])
def test_random_keys_are_recognised(alphabet):
    generator, scrubber = random.Random(1), Scrubber()
    keys = ["".join(generator.choices(alphabet, k=32)) for _ in range(500)]
    assert [key for key in keys if key in scrubber.text(f"client_secret: {key}")] == []


FRAGMENTS = [KEY, HEX, WEAK, JWT, "api_key", "password", "token", "sig", "Bearer ", "Basic ", "Cookie: sid", "https://"]
FRAGMENTS += ["=", ": ", ":", "@", "?", "&", ";", '"', "'", "\\", "\n", " ", "/", "é", "😀", "%3D", "a", "REDACTED"]


def test_scrubbing_keeps_json_valid_and_is_idempotent():
    generator = random.Random(1)
    for _ in range(3000):
        text = "".join(generator.choices(FRAGMENTS, k=generator.randint(2, 12)))
        scrubber = Scrubber()
        clean = scrubber.text(json.dumps([json.dumps({"a": text}, ensure_ascii=generator.random() < 0.5)]))
        assert list(json.loads(json.loads(clean)[0])) == ["a"]
        assert scrubber.text(clean) == clean


@pytest.mark.parametrize(
    "unit",
    ["key=", "password=", 'password="', "token ", "://a:", "://", "eyJ", "eyJaaaaaaaa.", "\\", "Bearer ", "cookie:sid"],
)
def test_long_runs_of_a_credentials_lead_in_hide_no_credential_after_them(unit):
    assert Scrubber().text(f"a: {unit * (160_000 // len(unit))}\nAPI_KEY={KEY}").endswith("\nAPI_KEY=REDACTED")
