"""A script answers the Files APIs, so that an image which is sent by its id can be followed."""

import io
import subprocess
import sys

import anthropic
import openai
import pytest
from google import genai

from tests.support.pictures import PNG, picture
from wiretest import Call, Session

UPLOAD = """
import json, os, urllib.request
def post(url, body, command):
    headers = {"x-goog-api-key": "dummy", "x-goog-upload-command": command, "content-type": "application/json"}
    return urllib.request.urlopen(urllib.request.Request(url, body, headers))
url = post(os.environ["GOOGLE_GEMINI_BASE_URL"] + "/upload/v1beta/files", b"{}", "start").headers["x-goog-upload-url"]
assert url.startswith(os.environ["WIRETEST_URL"])
post(url, b"12", "upload")
print(json.load(post(url, b"345", "upload, finalize"))["file"]["sizeBytes"])
"""


def test_an_image_survives_by_its_id_on_openai():
    with Session() as session:
        session.script(Call("look"), "Done.")
        client, tools = openai.OpenAI(), [{"type": "function", "name": "look", "parameters": {"type": "object"}}]
        first = client.responses.create(model="gpt-4.1", tools=tools, input="Go.")
        other, file = (client.files.create(file=("a.png", data), purpose="vision") for data in (picture(1), PNG))
        image = {"type": "input_image", "file_id": file.id}
        result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": [image]}
        client.responses.create(model="gpt-4.1", tools=tools, input=[result], previous_response_id=first.id)

        assert (file.filename, file.bytes, file.purpose) == ("a.png", len(PNG), "vision")
        assert (client.files.wait_for_processing(file.id), client.files.content(file.id).content) == (file, PNG)
        assert client.files.delete(other.id).deleted
        assert list(client.files.list()) == [file]
        with pytest.raises(openai.NotFoundError):
            client.files.retrieve(other.id)
    session.assert_survived("look", image=PNG)
    with pytest.raises(AssertionError, match="image"):
        session.assert_survived("look", image=picture(1))


def test_anthropics_files():
    with Session() as session:
        session.script()
        files = anthropic.Anthropic().beta.files
        file = files.upload(file=("a.png", PNG, "image/png"))
        assert (files.retrieve_metadata(file.id), files.delete(file.id).type) == (file, "file_deleted")
    assert (file.mime_type, file.size_bytes) == ("image/png", len(PNG))


def test_geminis_files():
    with Session() as session:
        session.script()
        with genai.Client() as client:
            file = client.files.upload(file=io.BytesIO(PNG), config={"mime_type": "image/png"})
            assert client.files.get(name=file.name).uri == file.uri
            client.files.delete(name=file.name)
    assert (file.mime_type, file.size_bytes, file.state) == ("image/png", len(PNG), "ACTIVE")


def test_a_resumable_upload_stays_at_the_proxy():
    with Session() as session:
        session.script()
        assert subprocess.check_output([sys.executable, "-S", "-c", UPLOAD], env=session.serve().env).strip() == b"5"
