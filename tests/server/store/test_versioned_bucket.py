"""The runbook's lifecycle rule, on a real bucket with versioning."""

import base64
import hashlib
import json
import re
import subprocess

from barncount.domain.times import now
from barncount.server.store.frames import Frame
from barncount.server.store.objects import open_objects
from tests.servers import S3, tool
from tests.test_docs import example


def as_xml(value):
    if isinstance(value, dict):
        return "".join(f"<{name}>{as_xml(each)}</{name}>" for name, each in value.items())
    return value if isinstance(value, str) else json.dumps(value)


def signed(server, path, *options):
    login = "{AWS_ACCESS_KEY_ID}:{AWS_SECRET_ACCESS_KEY}".format(**server.variables)
    command = [tool("curl"), "--silent", "--fail", "--noproxy", "*", "--user", login]
    command += ["--aws-sigv4", "aws:amz:us-east-1:s3", *options]
    return subprocess.check_output([*command, f"{server.address}/pictures/{path}"], text=True)


def configure(server, name, settings):
    body = as_xml(settings)
    digest = base64.b64encode(hashlib.md5(body.encode()).digest()).decode()
    headers = ["-H", f"Content-MD5: {digest}"]
    headers += ["-H", f"x-amz-content-sha256: {hashlib.sha256(body.encode()).hexdigest()}"]
    signed(server, f"?{name}=", "--request", "PUT", "--data-binary", body, *headers)


def test_an_expired_pictures_old_version_is_due_for_deletion_and_nothing_else(
    tmp_path, monkeypatch
):
    """The deletion itself is a day away, so this reads the date that the bucket announces."""
    (rule,) = json.loads(example("runbook.md", "json"))["Rules"]
    expired, kept = (Frame(n, 1, n, now(), b"digest", 0, n, repeated=False).key for n in (1, 2))
    model = "models/north-v1/model.json"

    def is_due(key):
        listed = signed(server, f"?prefix={f'barncount/{key}'.replace('/', '%2F')}&versions=")
        (version,) = re.findall("<Version>.*?<VersionId>(.*?)<", listed)
        return (
            "x-amz-expiration"
            in signed(server, f"barncount/{key}?versionId={version}", "-I").lower()
        )

    with S3(tmp_path) as server:
        for variable in server.variables.items():
            monkeypatch.setenv(*variable)
        configure(server, "versioning", {"VersioningConfiguration": {"Status": "Enabled"}})
        configure(server, "lifecycle", {"LifecycleConfiguration": {"Rule": rule}})
        objects = open_objects("s3://pictures/barncount")
        for key in (expired, kept, model):
            objects.put(key, b"content")
        objects.delete([expired, model])
        assert [is_due(key) for key in (expired, kept, model)] == [True, False, False]
