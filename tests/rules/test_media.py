import base64
import json

import pytest

from tests.rules import providers as at
from tests.rules.judging import cases, encoded, verdicts, with_body
from tests.rules.providers import chat_result, claude_result, responses_result
from tests.support.bodies import read
from tests.support.pictures import PNG, picture
from wiretest.rules import Judge
from wiretest.rules import examples as ex

IMAGE = encoded(PNG)
JPEG = picture(format="JPEG")
URL = f"data:image/png;base64,{IMAGE}"
LARGE = encoded(picture(size=(100, 100)))
PROSE = "The quick brown fox jumps over the lazy dog. " * 60
AS_TEXT = "image-as-text error lost"
WAV = encoded(b"RIFF\x64\0\0\0WAVEfmt " + bytes(96))


@cases(
    bare=(chat_result(IMAGE), AS_TEXT),
    data_url=(chat_result(URL), AS_TEXT),
    after_a_long_caption=(chat_result(f"{PROSE}{IMAGE}"), AS_TEXT),
    mcp_result=(chat_result(json.dumps({"content": [ex.text(PROSE), {"type": "image", "data": IMAGE}]})), AS_TEXT),
    python_repr=(chat_result(f"[ImageContent(type='image', data='{IMAGE}', mimeType='image/png')]"), AS_TEXT),
    printed_bytes=(chat_result(str(PNG)), AS_TEXT),
    node_buffer=(chat_result(json.dumps({"type": "Buffer", "data": list(PNG)})), AS_TEXT),
    decoded_bytes=(chat_result(PNG.decode(errors="replace")), AS_TEXT),
    markdown=(chat_result(f"![screenshot]({URL})"), AS_TEXT),
    cut_short=(chat_result(f"{IMAGE[:201]}... [truncated]"), AS_TEXT),
    printed_block_with_url=(chat_result(json.dumps([ex.image_url("https://example.com/a.png")])), AS_TEXT),
    gemini_value=(ex.gemini([ex.gemini_response(response=ex.inline_data(IMAGE))]), AS_TEXT),
    converse_json=(ex.converse(ex.converse_result({"json": {"image": IMAGE}})), AS_TEXT),
    moved_to_a_user_message=(ex.chat(ex.chat_turn(), ex.tool_message(), ex.user(ex.text(URL))), AS_TEXT),
    audio=(chat_result(json.dumps({"type": "audio", "data": WAV})), "file-as-text error lost"),
    spreadsheet=(
        chat_result(f"data:application/vnd.ms-excel;base64,{encoded(bytes(range(99)))}"),
        "file-as-text error lost",
    ),
    large_asset=(chat_result(f'<img src="data:image/png;base64,{LARGE}">'), "image-as-text warning lost"),
    asked_for=(
        ex.chat(ex.chat_turn(ex.chat_call(arguments='{"command": "base64 a.png"}')), ex.tool_message(IMAGE)),
        "image-as-text warning lost",
    ),
    icon_in_html=chat_result(f'<p>Hello <img src="{URL}"></p>'),
    icon_in_html_in_json=chat_result(json.dumps({"html": f'<img src="{URL}">'})),
    icon_in_css=chat_result(f"a {{ background: url({URL}) }}"),
    constant_in_source=chat_result(f'ICON = "{IMAGE}"\n'),
    icon_in_a_readme=chat_result(f"{PROSE}![logo]({URL})"),
    avatar_in_a_record=chat_result(json.dumps({"bio": PROSE, "avatar": URL})),
    only_a_mention=chat_result("A PNG file starts with iVBORw0KGgoAAAANSUhEUgAA in base64."),
    pasted_by_the_user=ex.chat(ex.user(ex.text(IMAGE))),
    also_sent_properly=claude_result([ex.text(IMAGE), ex.image(IMAGE)]),
    also_moved_properly=ex.chat(ex.chat_turn(), ex.tool_message(IMAGE), ex.user(ex.image_url(URL))),
    record_about_an_image=chat_result('{"type": "image", "data": {"width": 3, "height": 4}, "id": 12345}'),
    coroutine=(chat_result("<coroutine object shot at 0x7f3a2c>"), "object-as-text error lost"),
    gemini_object=(
        ex.gemini([ex.gemini_response(response={"output": "[object Object]"})]),
        "object-as-text error lost",
    ),
    repr_among_text=(chat_result("Got [object Object] back."), "object-as-text warning lost"),
    encoded_twice=(chat_result(json.dumps(json.dumps({"a": 1}))), "object-as-text warning lost"),
    repr_from_an_interpreter=ex.chat(
        ex.chat_turn(ex.chat_call(arguments='{"code": "object()"}')), ex.tool_message("<object object at 0x7f3a2c>")
    ),
    old_screenshot_pruned=ex.chat(
        ex.chat_turn(), ex.tool_message("[image omitted]"), {"role": "assistant", "content": "Fine."}, ex.user()
    ),
)
def test_media_as_text(example, expected):
    assert verdicts(example) == expected


IN_TOOL_MESSAGE = chat_result([ex.image_url()])
GEMINI_PARTS = [ex.gemini_response(parts=[ex.inline_data()])]
S3 = {"format": "pdf", "name": "a", "source": {"s3Location": {"uri": "s3://b/a.pdf"}}}
VIDEO = {"video": {"format": "mp4", "source": {"s3Location": {"uri": "s3://b/a.mp4"}}}}
WIDE = ex.image(ex.blank_png(3001))
REFUSED = "media-in-result error rejected"


@cases(
    stand_in_for_openai=(IN_TOOL_MESSAGE.to(at.LOOPBACK), "media-in-result error lost"),
    gateway=(IN_TOOL_MESSAGE.to(at.GATEWAY), "media-in-result warning lost"),
    open_model=(with_body(IN_TOOL_MESSAGE, model="Qwen/Qwen3-VL").to(at.LOOPBACK), "media-in-result warning lost"),
    azure=(with_body(IN_TOOL_MESSAGE, model="gpt-4o").to(at.AZURE), REFUSED),
    groq=(IN_TOOL_MESSAGE.to(at.GROQ), "media-in-result warning rejected"),
    gemini_compatible=(with_body(IN_TOOL_MESSAGE, model="gemini-2.5-pro").to(at.GEMINI_CHAT), REFUSED),
    cohere=(IN_TOOL_MESSAGE.to(at.COHERE), REFUSED),
    xai=IN_TOOL_MESSAGE.to(at.XAI),
    openrouter=IN_TOOL_MESSAGE.to(at.OPENROUTER),
    gemini_2=(ex.gemini(GEMINI_PARTS, model="gemini-2.5-flash"), REFUSED),
    gemini_3=ex.gemini(GEMINI_PARTS),
    gemini_alias=ex.gemini(GEMINI_PARTS, model="gemini-flash-latest"),
    computer_use=ex.gemini(GEMINI_PARTS, model="gemini-2.5-computer-use-preview"),
    qwen_on_converse=(ex.converse(ex.converse_result(ex.converse_image()), model="qwen.qwen3-vl"), REFUSED),
    video_for_claude=(ex.converse(ex.converse_result(VIDEO)), REFUSED),
    failed_status=(claude_result([ex.image()], status="failed"), "image-in-error-result error rejected"),
    failed_on_converse=(
        ex.converse(ex.converse_result(ex.converse_image(), status="error")),
        "image-in-error-result warning rejected",
    ),
    failed_on_nova=ex.converse(ex.converse_result(ex.converse_image(), status="error"), model=at.NOVA),
    jpg_on_converse=(
        ex.converse(ex.converse_result({"image": {"format": "jpg", "source": {"bytes": encoded(JPEG)}}})),
        "unsupported-media-type error rejected",
    ),
    audio_as_a_file=(
        responses_result([{"type": "input_file", "filename": "a.wav", "file_data": f"data:audio/wav;base64,{WAV}"}]),
        "unsupported-media-type error rejected",
    ),
    audio_for_gpt_5=(
        ex.chat(ex.user({"type": "input_audio", "input_audio": {"data": WAV, "format": "wav"}})),
        "unsupported-media-type error rejected",
    ),
    audio_in_a_gemini_result=(
        ex.gemini([ex.gemini_response(parts=[ex.inline_data(WAV, "audio/wav")])]),
        "unsupported-media-type warning rejected",
    ),
    s3_document_for_nova=(
        ex.converse(ex.converse_result({"document": S3}), model=at.NOVA),
        "media-by-reference error rejected",
    ),
    s3_document_for_claude=ex.converse(ex.converse_result({"document": S3})),
    document_name_twice=(
        ex.converse(ex.converse_result(ex.converse_document("a"), ex.converse_document("a"))),
        "invalid-document-name error rejected",
    ),
    twenty_images=claude_result([WIDE, *[ex.image()] * 19]),
    twenty_one_images=(claude_result([WIDE, *[ex.image()] * 20]), "image-too-large error rejected"),
    over_the_former_limit_for_many=(
        claude_result([ex.image(ex.blank_png(2001)), *[ex.image()] * 20]),
        "image-too-large warning rejected",
    ),
)
def test_media_placement(example, expected):
    assert verdicts(example) == expected


@pytest.mark.parametrize(("megabytes", "severity"), [(6, "warning"), (11, "error")])
def test_a_heavy_image(megabytes, severity):
    padded = encoded(PNG + bytes(megabytes * 2**20 * 3 // 4))
    assert verdicts(claude_result([ex.image(padded)])) == [f"image-too-large {severity} rejected"]


def input_image(url):
    return responses_result([{"type": "input_image", "image_url": url}])


URL_SAFE = base64.urlsafe_b64encode(PNG).decode()
CUT = "corrupt-media error lost"


@cases(
    empty=(claude_result([ex.image("")]), "corrupt-media error rejected"),
    printed_base64=(input_image(f"data:image/png;base64,b'{IMAGE}'"), CUT),
    half_a_png=(claude_result([ex.image(IMAGE[:400])]), CUT),
    half_a_jpeg=(claude_result([ex.image(encoded(JPEG[:-40]), "image/jpeg")]), CUT),
    half_a_webp=(claude_result([ex.image(encoded(picture(format="WEBP")[:-40]), "image/webp")]), CUT),
    error_page=(claude_result([ex.image(encoded(b"<html>Not found</html>"))]), CUT),
    through_utf8=(claude_result([ex.image(encoded(PNG.decode(errors="replace").encode()))]), CUT),
    filler_in_a_test=(claude_result([ex.image(encoded(PNG[:8] + bytes(50)))]), "corrupt-media warning lost"),
    scrubbed=(claude_result([ex.image("<BASE64_DATA>")]), "corrupt-media warning rejected"),
    wrapped=(claude_result([ex.image(base64.encodebytes(PNG).decode())]), "corrupt-media error rejected"),
    url_safe_for_claude=(claude_result([ex.image(URL_SAFE)]), "corrupt-media error rejected"),
    url_safe_for_gemini=ex.gemini([ex.gemini_response(parts=[ex.inline_data(URL_SAFE)])]),
    trailing_bytes=claude_result([ex.image(encoded(JPEG + b"more"), "image/jpeg")]),
    gif=claude_result([ex.image(encoded(picture(format="GIF")), "image/gif")]),
    twice_for_gemini=(
        ex.gemini([ex.gemini_response(parts=[ex.inline_data(encoded(IMAGE.encode()))])]),
        "double-encoded-media error lost",
    ),
    encoded_data_url=(claude_result([ex.image(encoded(URL.encode()))]), "double-encoded-media error lost"),
    two_prefixes=(input_image(f"data:image/png;base64,{URL}"), "data-url-prefix error rejected"),
    after_deep_nesting=ex.chat(ex.user({"more": json.loads("[" * 490 + "]" * 490), **ex.image_url()})),
    no_prefix=(input_image(IMAGE), "data-url-prefix error rejected"),
    no_prefix_on_chat=(ex.chat(ex.user(ex.image_url(IMAGE))), "data-url-prefix error rejected"),
    prefix_for_ollama=(at.ollama(images=[URL]), "data-url-prefix error lost"),
    mislabelled_for_openai=(input_image(f"data:image/jpeg;base64,{IMAGE}"), "wrong-media-type warning lost"),
    pdf_as_an_image=(claude_result([ex.image(ex.PDF)]), "wrong-media-type error rejected"),
)
def test_media_bytes(example, expected):
    assert verdicts(example) == expected


@pytest.mark.parametrize(("url", "rule"), [(IMAGE, "data-url-prefix"), ("", "corrupt-media")])
def test_a_computer_screenshot_needs_a_url(url, rule):
    items = [
        {"type": "computer_call", "call_id": "a", "action": {"type": "screenshot"}},
        {"type": "computer_call_output", "call_id": "a", "output": {"type": "computer_screenshot", "image_url": url}},
    ]
    body = {"model": "computer-use-preview", "input": items, "tools": [{"type": "computer"}]}
    assert [one.rule for one in Judge().judge(read("https://api.openai.com/v1/responses", body))] == [rule]
