"""A provider, an issuer with tokens shaped like Cognito's, and a collector, on one loopback port.

Usage: mock.py PORT PROVIDER_KEY
"""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

PORT, PROVIDER_KEY = int(sys.argv[1]), sys.argv[2]
URL = f"http://127.0.0.1:{PORT}"
SIGNING_KEY = rsa.generate_private_key(public_exponent=65537, key_size=2048)
PUBLIC_KEY = RSAAlgorithm.to_jwk(SIGNING_KEY.public_key(), as_dict=True)
SPANS: list[str] = []
DOCUMENTS: dict[str, object] = {
    "/.well-known/openid-configuration": {
        "issuer": URL,
        "jwks_uri": f"{URL}/jwks",
        "authorization_endpoint": f"{URL}/authorize",
        "token_endpoint": f"{URL}/token",
    },
    "/jwks": {"keys": [{**PUBLIC_KEY, "kid": "1"}]},
    "/spans": SPANS,
}


class Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, body: str, header: tuple[str, str]) -> None:
        self.send_response(status)
        self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def reply_json(self, body: object, status: int = 200) -> None:
        self.reply(status, json.dumps(body), ("content-type", "application/json"))

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/authorize":
            asked = dict(parse_qsl(url.query))
            answer = urlencode({"code": "granted", "state": asked["state"]})
            self.reply(302, "", ("location", f"{asked['redirect_uri']}?{answer}"))
        else:
            self.reply_json(DOCUMENTS.get(url.path), 200 if url.path in DOCUMENTS else 404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/token":
            self.issue(dict(parse_qsl(body))["client_id"])
        elif self.path == "/v1/traces":
            spans = json.loads(body)["resourceSpans"][0]["scopeSpans"][0]["spans"]
            SPANS.extend(span["name"] for span in spans)
            self.reply_json({})
        elif self.headers["authorization"] != f"Bearer {PROVIDER_KEY}":
            self.reply_json({"error": {"message": "wrong key"}}, 401)
        elif self.path == "/v1/embeddings":
            data = [{"object": "embedding", "index": 0, "embedding": [0.6, 0.8]}]
            self.reply_json({"data": data, "usage": {"prompt_tokens": 2}})
        else:
            self.complete(streamed=json.loads(body).get("stream", False))

    def issue(self, client: str) -> None:
        expiry = int(time.time()) + 3600
        claims = {"iss": URL, "sub": "ops", "exp": expiry, "client_id": client}
        token = jwt.encode({**claims, "token_use": "access"}, SIGNING_KEY, "RS256", {"kid": "1"})
        self.reply_json({"access_token": token, "expires_in": 3600})

    def complete(self, streamed: bool) -> None:
        message = {"role": "assistant", "content": "Hello."}
        choice = {"index": 0, "finish_reason": "stop", "delta" if streamed else "message": message}
        answer = {"choices": [choice], "usage": {"prompt_tokens": 12, "completion_tokens": 3}}
        if streamed:
            events = f"data: {json.dumps(answer)}\n\ndata: [DONE]\n\n"
            self.reply(200, events, ("content-type", "text/event-stream"))
        else:
            self.reply_json(answer)


ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
