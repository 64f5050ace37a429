interactions:
- request:
    body: '{"model":"gpt-4.1","input":"What is on the screen?","tools":[{"type":"function","name":"screenshot","parameters":{"type":"object","properties":{}}}]}'
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br
      connection:
      - keep-alive
      content-length:
      - '149'
      content-type:
      - application/json
      host:
      - 127.0.0.1:40019
      user-agent:
      - OpenAI/Python 3.77.0
      x-stainless-arch:
      - x64
      x-stainless-async:
      - 'false'
      x-stainless-lang:
      - python
      x-stainless-os:
      - Linux
      x-stainless-package-version:
      - 3.77.0
      x-stainless-read-timeout:
      - '600'
      x-stainless-retry-count:
      - '0'
      x-stainless-runtime:
      - CPython
      x-stainless-runtime-version:
      - 3.11.7
    method: POST
    uri: http://127.0.0.1:40019/v1/responses
  response:
    body:
      string: '{"id":"resp_KzhL19O7qyzXTe9k9ZBOnL6S3IzNBwkgPkzLjxr9WGQtXxJd","object":"response","created_at":1767225600,"status":"completed","model":"gpt-4.1","output":[{"id":"fc_H3HCK2f5q2CTsp4Qfcbqr5h69V0oba5RxjCM5sORplc5RkVO","type":"function_call","status":"completed","call_id":"call_vY4kAtlQXd5RXZrixVG2nEW3","name":"screenshot","arguments":"{}"}],"error":null,"incomplete_details":null,"parallel_tool_calls":true,"previous_response_id":null,"conversation":null,"store":true,"text":{"format":{"type":"text"}},"tool_choice":"auto","tools":[{"type":"function","name":"screenshot","parameters":{"type":"object","properties":{}}}],"usage":{"input_tokens":1,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":1,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":2}}'
    headers:
      content-length:
      - '794'
      content-type:
      - application/json
      date:
      - Sat, 02 Jan 2027 13:48:29 GMT
      server:
      - BaseHTTP/0.6 Python/3.11.7
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"gpt-4.1","input":[{"type":"function_call_output","call_id":"call_vY4kAtlQXd5RXZrixVG2nEW3","output":[{"type":"input_text","text":"The
      checkout page."},{"type":"input_image","image_url":"data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"}]}],"previous_response_id":"resp_KzhL19O7qyzXTe9k9ZBOnL6S3IzNBwkgPkzLjxr9WGQtXxJd","tools":[{"type":"function","name":"screenshot","parameters":{"type":"object","properties":{}}}]}'
    headers:
      accept:
      - application/json
      accept-encoding:
      - gzip, deflate, br
      connection:
      - keep-alive
      content-length:
      - '492'
      content-type:
      - application/json
      host:
      - 127.0.0.1:40019
      user-agent:
      - OpenAI/Python 3.77.0
      x-stainless-arch:
      - x64
      x-stainless-async:
      - 'false'
      x-stainless-lang:
      - python
      x-stainless-os:
      - Linux
      x-stainless-package-version:
      - 3.77.0
      x-stainless-read-timeout:
      - '600'
      x-stainless-retry-count:
      - '0'
      x-stainless-runtime:
      - CPython
      x-stainless-runtime-version:
      - 3.11.7
    method: POST
    uri: http://127.0.0.1:40019/v1/responses
  response:
    body:
      string: '{"id":"resp_LqOqe342VZmeDgAIez24DQlcmz8PSYJumr4wA1MvklU7N7at","object":"response","created_at":1767225600,"status":"completed","model":"gpt-4.1","output":[{"id":"msg_Ws2FF2iPoAEe4j6e6PUV6SUGQtQh8wZDNFp6dINtmz1CCsD8","type":"message","role":"assistant","status":"completed","content":[{"type":"output_text","text":"It
        shows a red square.","annotations":[],"logprobs":[]}]}],"error":null,"incomplete_details":null,"parallel_tool_calls":true,"previous_response_id":"resp_KzhL19O7qyzXTe9k9ZBOnL6S3IzNBwkgPkzLjxr9WGQtXxJd","conversation":null,"store":true,"text":{"format":{"type":"text"}},"tool_choice":"auto","tools":[{"type":"function","name":"screenshot","parameters":{"type":"object","properties":{}}}],"usage":{"input_tokens":1,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":1,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":2}}'
    headers:
      content-length:
      - '878'
      content-type:
      - application/json
      date:
      - Sat, 02 Jan 2027 13:48:29 GMT
      server:
      - BaseHTTP/0.6 Python/3.11.7
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
