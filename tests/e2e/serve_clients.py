"""serve_clients.py PORT: crowds an agent on 127.0.0.1 with slow clients, and checks that others are served."""

import concurrent.futures
import gzip
import http.client
import select
import socket
import sys
import time

PORT = int(sys.argv[1])
PROFILES_AT_ONCE = 16


def get(path):
    connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=30)
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read()


def start(request):
    """A client that sends this much, and then neither sends nor reads."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.connect(("127.0.0.1", PORT))
    client.sendall(request)
    return client


def request_for(path):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def check_slow_clients(pool):
    profile = pool.submit(get, "/debug/pprof/profile?seconds=2")
    while not profile.running():
        time.sleep(0.01)
    assert get("/healthz")[0] == 200
    slow = [start(request_for("/") * 400) for _ in range(4)]
    for _ in range(6):
        slow += [start(start_of_request) for start_of_request in [b"", b"GET /metrics HTTP/1.1\r\nHo"] * 25]
        for status, body in pool.map(get, ["/metrics"] * 8):
            assert status == 200 and b"\ntally_dropped_clients_total " in body
    status, body = profile.result()
    assert status == 200 and b"nanoseconds" in gzip.decompress(body)
    for client in slow:
        client.close()


def check_limit_on_profiles():
    waiting = [start(request_for("/debug/pprof/profile?seconds=600")) for _ in range(PROFILES_AT_ONCE + 1)]
    (refused,) = select.select(waiting, [], [], 30)[0]
    assert refused.recv(12) == b"HTTP/1.1 429"
    assert get("/metrics")[0] == 200
    # Those that hang up give their places back.
    for client in waiting:
        client.close()
    deadline = time.monotonic() + 30
    while get("/flame")[0] != 200:
        assert time.monotonic() < deadline
        time.sleep(0.05)


with concurrent.futures.ThreadPoolExecutor(9) as threads:
    check_slow_clients(threads)
check_limit_on_profiles()
