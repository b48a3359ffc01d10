"""A form's files, and its numbers as they were typed. A blank number is None.

Give numbers a text field. One of type="number" drops keys, and sends 245 for 24,5.
"""

from collections.abc import Callable, Mapping
from email.parser import BytesParser
from email.policy import HTTP
from typing import TypeVar, cast

from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.common.typed_numbers import read_number, read_whole
from barncount.web.visit import Visit, render

Number = TypeVar("Number")


def number(form: Mapping[str, str], name: str, label: str = "", unit: str = "") -> float | None:
    return _read(form.get(name), label, lambda text: read_number(text, unit))


def whole_number(form: Mapping[str, str], name: str, label: str = "") -> int | None:
    return _read(form.get(name), label, read_whole)


def multipart(visit: Visit) -> tuple[dict[str, str], list[tuple[str, bytes]]]:
    """The fields of a form that has files, and each file's name and content."""
    head = f"content-type: {visit.request.headers.get('content-type', '')}\r\n\r\n".encode()
    fields, files = {}, []
    for part in BytesParser(policy=HTTP).parsebytes(head + visit.body).iter_parts():
        content = cast(bytes, part.get_payload(decode=True) or b"")
        if name := part.get_filename():
            files.append((name, content))
        else:
            field = str(part.get_param("name", header="content-disposition"))
            fields[field] = content.decode(errors="replace").strip()
    return fields, files


def faults_of_files(error: ServiceError) -> Response:
    """In place of a spreadsheet's preview."""
    if error.code != "INVALID_ARGUMENT":
        raise error
    return render("faults", faults=str(error).split("\n"))


def _read(text: str | None, label: str, read: Callable[[str], Number]) -> Number | None:
    try:
        return read(text) if text else None
    except ValueError as error:
        raise ServiceError("INVALID_ARGUMENT", f"{label}: {error}".removeprefix(": ")) from None
