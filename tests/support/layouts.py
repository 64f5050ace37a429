"""Writes exchanges as other recorders do. Each writer takes `(url, request body, response body)` triples."""

import base64
import gzip
import json

import yaml

JSON = "application/json"


def _yaml(document):
    return yaml.safe_dump(document, allow_unicode=True).encode()


def _base64(body):
    return base64.b64encode(body).decode()


def _interactions(calls, request, response):
    return [
        {"request": {"method": "POST", "uri": url, **request(sent)}, "response": response(received)}
        for url, sent, received in calls
    ]


def _vcrpy(calls, store=bytes.decode):
    return {
        "interactions": _interactions(
            calls,
            lambda body: {"body": body.decode(), "headers": {"Content-Type": [JSON]}},
            lambda body: {"body": {"string": store(body)}, "headers": {}, "status": {"code": 200, "message": "OK"}},
        ),
        "version": 1,
    }


def vcrpy(calls):
    return _yaml(_vcrpy(calls))


def vcrpy_compressed(calls):
    return _yaml(_vcrpy(calls, gzip.compress))


def vcrpy_json(calls):
    return json.dumps(_vcrpy(calls), indent=4).encode()


def vcrpy_old_httpx(calls):
    def response(body):
        return {"content": body.decode(), "headers": {"content-encoding": ["gzip"]}, "status_code": 200}

    return _yaml({"interactions": _interactions(calls, lambda body: {"body": body.decode()}, response)})


def parsed_bodies(calls):
    def message(body):
        return {"parsed_body": json.loads(body)}

    return _yaml(
        {"interactions": _interactions(calls, message, lambda body: {**message(body), "status": {"code": 200}})}
    )


def cassetter(calls):
    interactions = _interactions(
        calls,
        lambda body: {"body": {"type": "json", "content": json.loads(body)}},
        lambda body: {"status": 200, "body": {"type": "binary", "content": body.hex()}},
    )
    return _yaml({"version": 1, "interactions": interactions})


def cassetter_toml(calls):
    tables = (
        f'[[interactions]]\n[interactions.request]\nmethod = "POST"\nuri = "{url}"\nbody_type = "json"\n'
        f"body_content = {json.dumps(sent.decode(), ensure_ascii=False)}\n"
        f'[interactions.response]\nstatus = 200\nbody_type = "binary"\nbody_content = "{received.hex()}"\n'
        for url, sent, received in calls
    )
    return "\n".join(["version = 1", *tables]).encode()


def langchain(calls):
    headers = {"Content-Type": "**REDACTED**", "Content-Encoding": "**REDACTED**"}
    requests = [{"method": "POST", "uri": url, "body": sent, "headers": headers} for url, sent, _ in calls]
    responses = [{"body": {"string": body}, "headers": headers, "status": {"code": 200}} for *_, body in calls]
    return gzip.compress(_yaml({"requests": requests, "responses": responses}))


def ruby_vcr(calls):
    interactions = _interactions(
        calls,
        lambda body: {"method": "post", "body": {"encoding": "ASCII-8BIT", "string": body}},
        lambda body: {"status": {"code": 200}, "body": {"encoding": "UTF-8", "base64_string": _base64(body) + "\n"}},
    )
    return b"---\n" + _yaml({"http_interactions": interactions, "recorded_with": "VCR"}).replace(
        b"!!binary", b"!binary"
    )


def go_vcr(calls):
    interactions = [
        {
            "request": {"method": "POST", "url": url, "body": sent.decode()},
            "response": {"status": "200 OK", "code": 200, "body": received.decode()},
        }
        for url, sent, received in calls
    ]
    return _yaml({"version": 2, "interactions": interactions})


def har(calls, content=lambda body: {"text": body.decode()}):
    headers = [{"name": ":authority", "value": "host"}, {"name": "Content-Type", "value": JSON}]
    entries = [
        {
            "request": {"method": "POST", "url": url, "headers": headers, "postData": {"text": sent.decode()}},
            "response": {"status": 200, "headers": [], "content": content(received)},
        }
        for url, sent, received in calls
    ]
    return json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=2).encode()


def har_base64(calls):
    return har(calls, lambda body: {"encoding": "base64", "text": _base64(body)})


def polly_chunks(calls):
    def content(body):
        packed = gzip.compress(body)
        return {"encoding": "base64", "text": json.dumps([_base64(packed[:10]), _base64(packed[10:])])}

    return har(calls, content)


def polly_hex(calls):
    return har(calls, lambda body: {"_isBinary": True, "text": json.dumps([gzip.compress(body).hex()])})


LAYOUTS = [
    *(vcrpy, vcrpy_compressed, vcrpy_json, vcrpy_old_httpx, parsed_bodies, cassetter, cassetter_toml, langchain),
    *(ruby_vcr, go_vcr, har, har_base64, polly_chunks, polly_hex),
]
