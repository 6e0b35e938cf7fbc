"""Real servers on loopback, and a relay that drops the connection to one."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
PASSWORD = "synthetic-pass-4711"
ACCESS_KEY, SECRET_KEY = "synthetic-access", "synthetic-secret-4711"


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _running(command, is_ready, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as server:
        try:
            deadline = time.monotonic() + 60
            while not is_ready():
                assert server.poll() is None and time.monotonic() < deadline, command[0]
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


@contextmanager
def postgres():
    """Yields the port. The user `auditor` has PASSWORD."""
    # Debian keeps the server's programs off the path.
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs, port = Path(initdb).resolve().parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        setup = ["-N", "-U", "auditor", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"]
        command = [initdb, *setup, "data"]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        address = ["-h", HOST, "-p", str(port)]

        def is_ready():
            return subprocess.run([programs / "pg_isready", "-q", *address]).returncode == 0

        command = [programs / "postgres", "-D", "data", "-F", "-k", "", *address]
        with _running(command, is_ready, user=user, cwd=folder):
            yield port


@contextmanager
def s3(folder):
    """Yields the port. Each folder in `folder` is a bucket."""
    port = free_port()

    def is_ready():
        with socket.socket() as probe:
            return probe.connect_ex((HOST, port)) == 0

    command = ["rclone", "serve", "s3", folder, "--addr", f"{HOST}:{port}", "--config", os.devnull]
    command += ["--auth-key", f"{ACCESS_KEY},{SECRET_KEY}", "--dir-cache-time", "0s"]
    with _running(command, is_ready):
        yield port


def s3_variables(port):
    """An environment in which a client talks to that server, and to nothing else."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": HOST,
        "no_proxy": HOST,
    }


@contextmanager
def dropping(port, after):
    """Yields a port that relays to `port`, and hangs up once the server has sent so many bytes."""

    def copy(source, target, limit):
        with suppress(OSError), source, target:
            while limit > 0 and (data := source.recv(min(limit, 2**16))):
                target.sendall(data)
                limit -= len(data)
            target.shutdown(socket.SHUT_RDWR)

    def relay(listener):
        with suppress(OSError):
            while client := listener.accept()[0]:
                server = socket.create_connection((HOST, port))
                for ends in ((client, server, 2**40), (server, client, after)):
                    threading.Thread(target=copy, args=ends, daemon=True).start()

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
