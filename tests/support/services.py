"""Loopback servers that speak the FDSN and GeyserTimes protocols. Each is a context manager with a `url`."""

import contextlib
import hashlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import obspy
from obspy.io.mseed.util import get_record_information


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, address = self.server.service, urlsplit(self.path)
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        service.requests.append((address.path, query))
        fault = service.faults.pop(0) if service.faults else None
        status, body = (fault, b"Error") if isinstance(fault, int) else service.answer(address.path, query, self)
        half = body[: len(body) // 8192 * 4096]
        replacements = {
            "garble": b"?" * len(body),
            "html": b"<html><body><h1>Down for maintenance</h1></body></html>",
            "stop": half,
            "error text": body[: len(half) + 1000] + b"Error 500: the query failed\n" * 150,
            "empty": b'{"status": "success", "entries": []}',
            204: b"",
        }
        body = replacements.get(fault, body)
        self.send_response(status)
        if status == 429 and service.retry_after:
            self.send_header("Retry-After", str(service.retry_after))
        if status == 401:
            self.send_header("WWW-Authenticate", 'Digest realm="FDSN", nonce="n", qop="auth"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # A client may want the status alone.
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


class _Service:
    def __init__(self):
        self.requests = []
        self.faults = []
        """What goes wrong with the next requests: an HTTP status, a "cut" connection, or None for nothing. These
        are complete answers: "garble", "html", "empty", and miniSEED that "stop"s halfway or ends in "error text"."""
        self.retry_after = None

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class FdsnServer(_Service):
    """Serves whole miniSEED records, as data centres do. Only one with an `account` has `queryauth`."""

    def __init__(self, *traces, inventory=None, account=None):
        super().__init__()
        self.inventory, self.account, self.bytes_sent, self._records = inventory, account, 0, []
        for trace in traces:
            self.add(trace)

    def add(self, trace):
        """Make more data available. Call it between requests, as ObsPy's miniSEED code is not thread-safe."""
        packed = io.BytesIO()
        trace.write(packed, format="MSEED", reclen=4096)
        for offset in range(0, packed.tell(), 4096):
            record = packed.getvalue()[offset : offset + 4096]
            header = get_record_information(io.BytesIO(record))
            self._records.append((header["starttime"], header["endtime"], trace.id, record))
        self._records.sort(key=lambda record: record[0].ns)

    @property
    def waveform_requests(self):
        return [query for path, query in self.requests if "dataselect" in path]

    def answer(self, path, query, request):
        codes = {key: query.get(key, "*").replace("--", "") for key in ("network", "station", "location", "channel")}
        body = io.BytesIO()
        if path == "/fdsnws/station/1/query":
            if selected := self.inventory and self.inventory.select(**codes):
                selected.write(body, format="STATIONXML")
        elif path == "/fdsnws/dataselect/1/query" or (self.account and path == "/fdsnws/dataselect/1/queryauth"):
            if self.account and not self._authorised(request):
                return (401 if path.endswith("auth") else 403), b"Restricted"
            start, end = obspy.UTCDateTime(query["starttime"]), obspy.UTCDateTime(query["endtime"])
            for first, last, channel, record in self._records:
                if channel == ".".join(codes.values()) and first <= end and last >= start:
                    self.bytes_sent += body.write(record)
        else:
            return 404, b"Not found"
        return (200 if body.getvalue() else 204), body.getvalue()

    def _authorised(self, request):
        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        given = parse_keqv_list(parse_http_list(request.headers.get("Authorization", "").removeprefix("Digest ")))
        user, password = self.account
        return bool(given) and given["response"] == md5(
            md5(user, "FDSN", password), "n", given["nc"], given["cnonce"], "auth", md5("GET", given["uri"])
        )


def entry(time, **changes):
    """A GeyserTimes entry for a major eruption of Steamboat."""
    seconds = str(int(obspy.UTCDateTime(time).timestamp))
    fields = {"eruptionID": seconds, "geyserID": "163", "geyser": "Steamboat", "time": seconds}
    return fields | {"exact": "1", "maj": "1", "min": "0", "q": "0"} | changes


class GeyserTimesServer(_Service):
    def __init__(self, *entries):
        super().__init__()
        self.entries = list(entries)

    def answer(self, path, query, request):
        match path.split("/"):
            case ["", "api", "v5", "entries", start, end, geyser]:
                entries = [
                    item
                    for item in self.entries
                    if unquote(geyser) in (item["geyserID"], item["geyser"])
                    and int(start) <= int(item["time"]) <= int(end)
                ]
                return 200, json.dumps({"status": "success", "entries": entries}).encode()
        return 404, b"Not found"
