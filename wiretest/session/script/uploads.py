"""Stands in for the Files APIs of OpenAI, Anthropic and Gemini, so that a tool's file can be sent by its id."""

import re
from email import message_from_bytes, policy
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.wires.base import json_response
from wiretest.wires.drafts import Draft
from wiretest.wires.hosts import provider_of
from wiretest.wires.openai_service import CREATED, is_for_openai_api

_PATH = re.compile(r"(?P<version>/v1\w*)?/files(?:/(?P<id>[\w-]+)(?P<content>/content)?)?$")
_CREATED_AT = "2026-01-01T00:00:00Z"


class _File(NamedTuple):
    described: dict[str, Any]
    data: bytearray


class Uploads:
    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._count = 0

    def answer(self, request: Request) -> Response | None:
        api, path = _api_of(request), _PATH.search(request.path)
        if not (api and path):
            return None
        if request.method == "POST" and not path["id"]:
            return self._resumable(request, path) if api == "gemini" else self._from_form(request, api)
        if not path["id"]:
            listed = [file.described for file in self._files.values()]
            return json_response({"files": listed} if api == "gemini" else {"data": listed, "has_more": False})
        if not (file := self._files.get(path["id"])):
            return json_response({"error": {"code": 404, "type": "not_found_error", "message": "No such file."}}, 404)
        if request.method == "DELETE":
            del self._files[path["id"]]
            gone = {"type": "file_deleted"} if api == "anthropic" else {"object": "file", "deleted": True}
            return json_response({} if api == "gemini" else {"id": path["id"], **gone})
        if path["content"]:
            return Response(200, {"content-type": "application/octet-stream"}, bytes(file.data))
        return json_response(file.described)

    def _new_id(self, length: int) -> str:
        self._count += 1
        return Draft(self._count).token("file", length)

    def _from_form(self, request: Request, api: str) -> Response:
        head = f"content-type: {request.headers.get('content-type', '')}\r\n\r\n".encode()
        form = message_from_bytes(head + request.body, policy=policy.HTTP)
        fields: dict[Any, Any] = {part.get_param("name", header="content-disposition"): part for part in form.walk()}
        if "file" not in fields:
            return json_response({"error": {"type": "invalid_request_error", "message": "`file` is missing."}}, 400)
        data = bytearray(fields["file"].get_payload(decode=True) or b"")
        described: dict[str, Any] = {"filename": fields["file"].get_filename("upload")}
        if api == "anthropic":
            described |= {"id": f"file_011{self._new_id(21)}", "type": "file", "created_at": _CREATED_AT}
            described |= {"mime_type": fields["file"].get_content_type(), "size_bytes": len(data)}
        else:
            described |= {"id": f"file-{self._new_id(22)}", "object": "file", "created_at": CREATED, "bytes": len(data)}
            purpose = as_text(fields["purpose"].get_payload()) if "purpose" in fields else "user_data"
            described |= {"purpose": purpose, "status": "processed"}
        self._files[described["id"]] = _File(described, data)
        return json_response(described)

    def _resumable(self, request: Request, path: re.Match[str]) -> Response:
        """One request announces the file, and those to the address in its answer bring the bytes."""
        address = request.url.partition("?")[0]
        if file := self._files.get("".join(parse_qs(request.query).get("upload_id", []))):
            file.data.extend(request.body)
            is_whole = "finalize" in request.headers.get("x-goog-upload-command", "")
        else:
            name, announced = self._new_id(12).lower(), as_object(as_object(request.json).get("file"))
            media_type = request.headers.get("x-goog-upload-header-content-type", "application/octet-stream")
            uri = f"{address.partition('/upload/')[0]}{path['version'] or ''}/files/{name}"
            described = {"name": f"files/{name}", "uri": uri, "mimeType": media_type, "state": "ACTIVE"}
            described["displayName"] = as_text(announced.get("displayName") or announced.get("display_name"))
            self._files[name] = file = _File(described | {"createTime": _CREATED_AT}, bytearray())
            is_whole = request.headers.get("x-goog-upload-command") != "start"
        file.described["sizeBytes"] = str(len(file.data))
        response = json_response({"file": file.described} if is_whole else {})
        response.headers["x-goog-upload-status"] = "final" if is_whole else "active"
        if not is_whole:
            response.headers["x-goog-upload-url"] = f"{address}?upload_id={file.described['name'].partition('/')[2]}"
        return response


def _api_of(request: Request) -> str:
    """Any service can have a `/files`, so the host or the client must show that a provider is meant."""
    if "anthropic-version" in request.headers:
        return "anthropic"
    if any(name.startswith("x-goog-") for name in request.headers) or provider_of(request) == "gemini":
        return "gemini"
    return "openai" if is_for_openai_api(request) else ""
