import hashlib
import ssl
import threading
from contextlib import closing
from ipaddress import ip_network
from itertools import islice

import pytest

from barncount.cameras.address import AddressRule
from barncount.cameras.reading import read_camera
from barncount.cameras.tls import tls_context

ONE_LOOPBACK = AddressRule(allowed=[ip_network("127.0.0.1")])


@pytest.fixture
def pull():
    def pull(url, shots=1, every=0.1, rule=ONE_LOOPBACK):
        """The shots, or the first fault."""
        stop, faults = threading.Event(), []

        def on_fault(fault):
            faults.append(fault)
            stop.set()

        with closing(read_camera(url, rule, every, stop, on_fault)) as camera:
            taken = list(islice(camera, shots))
        return faults[0] if faults else taken

    return pull


@pytest.fixture
def pin(certificate):
    der = ssl.PEM_cert_to_DER_cert(certificate[0].read_text())
    return f"#sha256={hashlib.sha256(der).hexdigest()}"


@pytest.fixture
def trust(monkeypatch, certificate):
    def trust():
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        tls_context.cache_clear()

    yield trust
    tls_context.cache_clear()
