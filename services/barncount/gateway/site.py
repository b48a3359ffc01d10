"""cameras.yaml, which stays on the farm."""

from pathlib import Path

from msgspec import Struct

from barncount.cameras.address import CameraUrl
from barncount.client.yaml_file import read_yaml
from barncount.common.errors import CameraError
from barncount.domain.farm import DEFAULT_EVERY_SECONDS
from barncount.domain.names import clean_name


class Camera(Struct, forbid_unknown_fields=True):
    name: str
    url: str
    every_seconds: float = DEFAULT_EVERY_SECONDS


class Site(Struct, forbid_unknown_fields=True):
    farm: str
    cameras: list[Camera]


def read_site(path: Path) -> Site:
    return read_yaml(path, Site, (*Site.__struct_fields__, *Camera.__struct_fields__), _checked)


def _checked(site: Site) -> Site:
    site.farm, seen = clean_name(site.farm.removeprefix("farms/"), "farm"), set()
    for camera in site.cameras:
        camera.name = clean_name(camera.name, "camera")
        if camera.name in seen:
            raise ValueError(f"two cameras are named {camera.name}")
        seen.add(camera.name)
        if not 0.1 <= camera.every_seconds <= 86_400:
            raise ValueError(f"camera {camera.name} needs every_seconds from 0.1 to 86400")
        try:
            CameraUrl.parse(camera.url)
        except CameraError as error:
            raise ValueError(f"camera {camera.name}: {error}") from None
    return site
