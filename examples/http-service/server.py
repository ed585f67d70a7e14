"""A bakery's help service, with field names of its own: BOT_TOKEN=... python server.py [PORT]"""

import json
import os
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ARTICLES = {
    "cakes": "Order a birthday cake at least 3 days ahead.",
    "delivery": "Delivery within the town costs $7.",
    "allergens": "Every loaf is baked beside nuts and sesame.",
}


def keywords(text):
    return set(re.findall(r"\w{4,}", text.lower()))


def reply_to(query):
    hits = [
        {"slug": slug, "excerpt": text, "weight": weight}
        for slug, text in ARTICLES.items()
        if (weight := len(keywords(query) & keywords(text)))
    ]
    hits.sort(key=lambda hit: -hit["weight"])
    return {"message": f"{hits[0]['excerpt']} [{hits[0]['slug']}]" if hits else "I don't know.", "hits": hits}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        allowed = self.headers["Authorization"] == f"Bearer {os.environ['BOT_TOKEN']}"
        body = json.dumps({"data": reply_to(request["query"])} if allowed else {"error": "wrong token"}).encode()
        self.send_response(200 if allowed else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
