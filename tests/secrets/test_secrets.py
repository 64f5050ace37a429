"""No planted secret reaches the disk."""

import base64
import json
from urllib.parse import quote, urlencode

import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st

from tests.cassettes.samples import OK, OTHER, URL, answer, ask, b64, on_disk, post, record, sse
from wiretest.capture.dummy_keys.tokens import DUMMY_KEY
from wiretest.secrets.scrubbing import Scrubber
from wiretest.wires.streams import join_aws_frame, write_aws_events

SECRET = "pl4nted-Zq81xK0vTm52"
AWKWARD = 'Zq81/xK0v+Tm52="w&<\u00e9>'
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/gemini-3:generateContent"
SIGNED = f"AWS4-HMAC-SHA256 Credential={SECRET}/20270102/us-east-1/bedrock/aws4_request, Signature=00"
ECHO = (ask(f"It was {SECRET}."), answer({"error": f"Bad key {SECRET}"}, 401))

HEADERS = ["x-api-key", "api-key", "x-goog-api-key", "openai-organization", "openai-project", "x-amz-security-token"]
HEADERS += ["ocp-apim-subscription-key", "x-amz-sso_bearer_token", "helicone-auth", "x-portkey-virtual-key"]
GRANT_FIELDS = ["client_secret", "refresh_token", "assertion", "subject_token", "client_assertion", "code", "password"]
PLANTED = {
    **{name: (ask(headers={name: SECRET}), OK) for name in HEADERS},
    "bearer": (ask(headers={"authorization": f"Bearer {SECRET}"}), OK),
    "basic": (ask(headers={"proxy-authorization": f"Basic {b64(f'me:{SECRET}'.encode())}"}), OK),
    "SigV4 key id": (ask(headers={"authorization": SIGNED}), OK),
    "SigV4 signature": (ask(headers={"authorization": f"AWS4-HMAC-SHA256 Signature={SECRET}"}), answer(status=403)),
    "cookie": (ask(headers={"cookie": f"theme=dark; session={SECRET}"}), OK),
    "set-cookie": (ask(), answer(headers={"set-cookie": f"session={SECRET}; Path=/; HttpOnly"})),
    "organisation in reply": (ask(), answer(headers={"anthropic-organization-id": SECRET})),
    "userinfo": (post(url=f"https://me:{SECRET}@service.example/"), OK),
    **{f"?{name}": (post(url=f"{OTHER}?a=1&{name}={SECRET}"), OK) for name in ["key", "api_key", "X-Amz-Signature"]},
    "MCP token": (ask(mcp_servers=[{"type": "url", "url": OTHER, "authorization_token": SECRET}]), OK),
    "MCP URL": (ask(mcp_servers=[{"type": "url", "url": f"{OTHER}?apiKey={SECRET}"}]), OK),
    "MCP authorization": (ask(tools=[{"type": "mcp", "authorization": SECRET}]), OK),
    "MCP headers": (ask(tools=[{"type": "mcp", "headers": {"X-Anything": f"Bearer {SECRET}"}}]), OK),
    "Azure search": (ask(data_sources=[{"parameters": {"authentication": {"type": "api_key", "key": SECRET}}}]), OK),
    "key in a body": (post({"query": "news", "api_key": SECRET}), OK),
    "key in multipart": (post(f'--b\r\nContent-Disposition: form-data; name="api_key"\r\n\r\n{SECRET}\r\n--b--'), OK),
    **{f"form {name}": (post(urlencode({"grant_type": "x", name: SECRET})), OK) for name in GRANT_FIELDS},
    **{f"JSON {name}": (post({"grant_type": "x", name: SECRET}), OK) for name in GRANT_FIELDS},
    **{f"granted {name}": (post(), answer({name: SECRET})) for name in ["access_token", "id_token", "accessToken"]},
    "granted in a form": (post(), answer(f"access_token={SECRET}&token_type=bearer")),
    "realtime secret": (post(), answer({"client_secret": {"value": SECRET}})),
    "STS request": (post(f"Action=AssumeRoleWithWebIdentity&WebIdentityToken={SECRET}"), OK),
    **{
        f"STS {name}": (post(), answer(f"<Credentials><{name}>{SECRET}</{name}></Credentials>"))
        for name in ["AccessKeyId", "SecretAccessKey", "SessionToken"]
    },
    "SSO": (post(), answer({"roleCredentials": {"secretAccessKey": SECRET}})),
    "role token": (post(), answer({"Code": "Success", "AccessKeyId": "id", "Token": SECRET})),
    "bare token": (post(url="https://metadata.example/latest/api/token"), answer(SECRET)),
}


def everything(entries):
    """Bodies as they replay, since the stored lines could hide a secret by cutting it."""
    return b"\n".join(entry.url.encode() + entry.request.body + entry.response.body for entry in entries)


@pytest.mark.parametrize("pair", PLANTED.values(), ids=PLANTED)
def test_a_planted_secret_is_removed_there_and_from_an_earlier_echo(tmp_path, pair):
    entries = record(tmp_path, ECHO, pair)
    assert SECRET.encode() not in on_disk(tmp_path) + everything(entries)
    assert entries[0].request.body == ask("It was REDACTED.").body


@pytest.mark.parametrize(
    "name", ["OPENAI_API_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_KEY"]
)
def test_a_credential_in_the_environment_is_removed(tmp_path, monkeypatch, name):
    monkeypatch.setenv(name, f"{SECRET}\n")
    assert SECRET.encode() not in everything(record(tmp_path, ECHO))


def test_the_environment_is_read_again_on_request(monkeypatch):
    scrubber = Scrubber()
    assert scrubber.request(ECHO[0]).body == ECHO[0].body
    monkeypatch.setenv("DATABASE_URL", f"postgres://me:{SECRET}@db.example/main")
    scrubber.learn_environment()
    assert scrubber.text(f"\ud800 {SECRET}") == "\ud800 REDACTED"


def test_a_long_string_is_searched_again_for_a_secret_that_is_learned_later(tmp_path):
    scrubber = Scrubber()
    [entry] = record(tmp_path, (ask("word " * 900 + SECRET), OK))
    assert len(scrubber.request(entry.request).pieces) == 3
    scrubber.learn(ask(headers={"x-api-key": SECRET}))
    clean = scrubber.request(entry.request)
    expected = ask("word " * 900 + "REDACTED")
    assert (clean.body, clean.size, clean.digest) == (expected.body, expected.size, expected.digest)


@pytest.mark.parametrize(
    "spell",
    [
        str,
        json.dumps,
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(text).replace("/", "\\/"),
        lambda text: quote(text, safe=""),
        quote,
    ],
    ids=["plain", "JSON", "JSON in JSON", "escaped slash", "URL", "URL path"],
)
def test_a_secret_is_removed_in_any_spelling(tmp_path, spell):
    entries = record(tmp_path, (post(spell(AWKWARD), headers={"x-api-key": AWKWARD}), answer(spell(AWKWARD))))
    assert b"xK0v" not in everything(entries)


@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_a_secret_in_an_attached_file_reaches_no_media_file(tmp_path, before):
    attachment = f"data:text/plain;base64,{b64(f'{before}KEY={SECRET} and the rest'.encode())}"
    record(tmp_path, (ask(attachment, {"x-api-key": SECRET}), OK))
    [file] = (tmp_path / "_media").glob("*.txt")
    assert SECRET[2:-2] not in file.read_text()
    assert file.read_text().endswith(" and the rest")


def test_a_secret_in_binary_multipart_or_a_kept_header_is_removed(tmp_path):
    body = b"--b\r\n\r\n\xff\0%s\r\n--b--\r\n" % SECRET.encode()
    headers = {"location": f"/next/{SECRET}?page=2&sig=short", "mcp-session-id": "s3ssion"}
    [entry] = record(tmp_path, (post(body, headers={"x-api-key": SECRET}), answer(body[7:], 302, headers)))
    assert SECRET.encode() not in on_disk(tmp_path)
    assert entry.response.headers == {"location": "/next/REDACTED?page=2&sig=REDACTED", "mcp-session-id": "REDACTED"}


# Put together here, so that secret scanners do not take this file for a leak.
KEY_SHAPES = [
    *[start + "a1B2c3D4" * 5 for start in ["sk-", "sk-ant-api03-", "sk-proj-", "gsk_", "xai-", "hf_", "ghp_", "ya29."]],
    "AIza" + "a1B2c" * 7,
    "AKIA" + "A1B2" * 4,
    "ya29." + "a1B2c3D4" * 120,
]


@pytest.mark.parametrize("key", KEY_SHAPES, ids=lambda key: f"{key[:7]}-{len(key)}")
@pytest.mark.parametrize("template", ["{}", "Use {}.", "line\n{}\n", "KEY={}", "https://a.example/{}/b", "a%20{}"])
def test_a_key_of_a_well_known_shape_is_removed_unseen(key, template):
    assert Scrubber().request(ask(template.format(key))).body == ask(template.format("REDACTED")).body


def test_a_private_key_is_removed():
    start, end = "-----BEGIN PRIVATE" + " KEY-----", "-----END PRIVATE KEY-----"
    assert Scrubber().request(ask(start + "\nMIIEvQ+/12" * 20 + "\n" + end)).body == ask(f"{start}REDACTED{end}").body


def cut(text, places):
    places = sorted(places)
    return [text[start:end] for start, end in zip([0, *places], [*places, None], strict=True)]


def scrub(body):
    return Scrubber([SECRET]).response(answer(body), ask()).body


def frames(body):
    """Read by botocore, which checks both checksums of each frame."""
    buffer = EventStreamBuffer()
    buffer.add_data(body)
    return list(buffer)


SENTENCE = f'Key "{SECRET}", again {SECRET}, or {KEY_SHAPES[1]} here.'
CLEAN_SENTENCE = 'Key "REDACTED", again REDACTED, or REDACTED here.'
deltas = st.lists(st.integers(0, len(SENTENCE)), max_size=20).map(lambda places: cut(SENTENCE, places))


@pytest.mark.parametrize("padding", [0, 100], ids=["short", "long"])
@given(deltas)
def test_a_secret_split_among_events_is_removed(padding, parts):
    opening = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": "gpt-x"}
    body = scrub(sse(*({**opening, "delta": {"content": part}} for part in [*parts, *[" "] * padding])))
    texts = [json.loads(event[6:])["delta"]["content"] for event in body.split(b"\n\n")[:-1]]
    assert "".join(texts) == CLEAN_SENTENCE + " " * padding


@given(deltas)
def test_a_secret_split_among_json_lines_is_removed(parts):
    body = scrub("".join(json.dumps({"message": {"content": part}}) + "\n" for part in parts))
    assert "".join(json.loads(line)["message"]["content"] for line in body.splitlines()) == CLEAN_SENTENCE


@given(deltas)
def test_aws_frames_stay_valid_without_the_secret(parts):
    body = scrub(write_aws_events(("contentBlockDelta", {"delta": {"text": part}}) for part in parts).body)
    assert "".join(json.loads(frame.payload)["delta"]["text"] for frame in frames(body)) == CLEAN_SENTENCE


@given(deltas)
def test_a_secret_in_bedrock_s_base64_chunks_is_removed(parts):
    chunks = [("chunk", {"bytes": b64(json.dumps({"text": part}).encode()), "p": "abc"}) for part in parts]
    payloads = [json.loads(frame.payload) for frame in frames(scrub(write_aws_events(chunks).body))]
    assert "".join(json.loads(base64.b64decode(one["bytes"]))["text"] for one in payloads) == CLEAN_SENTENCE


def test_a_secret_in_a_frame_s_headers_or_in_a_cut_frame_is_removed():
    frame = join_aws_frame(b"\x0e:error-message\x07" + len(SECRET).to_bytes(2) + SECRET.encode(), b"")
    body = scrub(frame + frame[:-2])
    assert SECRET.encode() not in body
    assert [one.headers for one in frames(body)] == [{":error-message": "x" * len(SECRET)}]


@pytest.mark.parametrize(
    ("given_as", "pair"),
    [
        (SECRET, (post(), OK)),
        (f"value:{SECRET}", (post(), OK)),
        ("SHOP_LOGIN", (post(), OK)),
        ("X-Shop-Login", (post(headers={"x-shop-login": SECRET}), OK)),
        ("name:login", (post(url=f"{OTHER}?login={SECRET}"), OK)),
        ("shop_login", (ask([{"type": "tool_use", "input": {"shopLogin": SECRET}}]), OK)),
        ("shop_login", (ask(json.dumps({"shop_login": SECRET})), OK)),
        ("shop_login", (post(), answer({"shop_login": SECRET}))),
    ],
    ids=["literal", "value:", "variable", "header", "query", "JSON key", "key within a string", "key in a response"],
)
def test_users_can_name_more(tmp_path, monkeypatch, given_as, pair):
    monkeypatch.setenv("SHOP_LOGIN", SECRET)
    assert SECRET.encode() in everything(record(tmp_path, ECHO, pair))
    assert SECRET.encode() not in everything(record(tmp_path, ECHO, pair, secrets=[given_as]))


def test_a_short_literal_is_removed_only_as_a_whole_word():
    assert Scrubber(["4711"]).text("PIN 4711, order 147110") == "PIN REDACTED, order 147110"


def test_a_literal_made_of_words_is_removed_unless_it_is_a_key():
    scrubber = Scrubber(["open_sesame"])
    schema = '{"properties": {"open_sesame": {"type": "string"}}, "required": ["open_sesame"]}'
    assert scrubber.text("Say open_sesame.") == "Say REDACTED."
    assert scrubber.request(post(schema)).body == schema.encode()


@pytest.mark.parametrize(
    "send",
    [
        lambda key: post({"contents": []}, f"{GEMINI}?key={key}&alt=sse"),
        lambda key: ask(url=URL.replace("//", f"//me:{key}@")),
        lambda key: ask(mcp_servers=[{"authorization_token": key}], tools=[{"type": "mcp", "headers": {"X-A": key}}]),
        lambda key: post(f"grant_type=refresh_token&refresh_token={key}"),
    ],
    ids=["query", "userinfo", "MCP", "form"],
)
def test_a_dummy_in_a_credential_s_place_scrubs_to_the_recording(tmp_path, send):
    [entry] = record(tmp_path, (send(SECRET), OK))
    live = Scrubber().request(send("test"))
    assert (live.url, live.digest) == (entry.url, entry.digest)


def test_the_supplied_dummy_scrubs_to_the_recording_anywhere(tmp_path):
    [entry] = record(tmp_path, (ask(f"My key is {SECRET}.", {"x-api-key": SECRET}), OK))
    assert Scrubber().request(ask(f"My key is {DUMMY_KEY}.", {"x-api-key": DUMMY_KEY})).digest == entry.digest


def test_each_of_many_secrets_is_removed(tmp_path):
    cookies = [f"{turn}-{SECRET}-{turn}" for turn in range(200)]
    pairs = [(post(), answer(f"Yours is {cookie}!", headers={"set-cookie": f"id={cookie}"})) for cookie in cookies]
    assert {entry.response.body for entry in record(tmp_path, *pairs)} == {b"Yours is REDACTED!"}
