"""The Python client of a barncount installation. It needs none of the servers' packages."""

from barncount.client.client import Client
from barncount.client.farm_file import read_farm_file
from barncount.common.errors import ServiceError

__all__ = ["Client", "ServiceError", "read_farm_file"]
