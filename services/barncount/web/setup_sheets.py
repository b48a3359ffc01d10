"""The set-up from spreadsheets, after a preview, and back into one."""

from collections import defaultdict

from starlette.responses import Response

from barncount.client.setup_export import setup_csv, setup_xlsx
from barncount.common.errors import ServiceError
from barncount.common.fields import enum_word
from barncount.domain.setup_words import sentence_of, tally
from barncount.v1 import farms_pb2 as pb
from barncount.web.forms import multipart
from barncount.web.setup_forms import setup_page
from barncount.web.visit import Visit, render

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def page(visit: Visit) -> Response:
    return setup_page(visit, "setup-sheets")


def apply(visit: Visit) -> Response:
    form, files = multipart(visit)
    sheets = [pb.Spreadsheet(file_name=name, content=content) for name, content in files]
    try:
        applied = visit.client.setup.apply(
            spreadsheets=sheets, prune="prune" in form, validate_only="save" not in form
        )
    except ServiceError as error:
        if error.code != "INVALID_ARGUMENT":
            raise
        return render("setup-preview", faults=str(error).split("\n"))
    by_farm = defaultdict(list)
    for change in applied.changes:
        text = sentence_of(enum_word(change, "action"), change.resource, change.details)
        by_farm[change.resource.split("/")[1]].append(text)
    return render(
        "setup-preview",
        faults=[],
        applied=applied,
        saved="save" in form,
        by_farm=by_farm,
        tally=tally((enum_word(each, "action"), each.resource) for each in applied.changes),
    )


def export(visit: Visit) -> Response:
    farms = [visit.client.get_farm(farm.name) for farm in visit.client.list_farms()]
    kind = "xlsx" if "xlsx" in visit.query else "csv"
    return Response(
        setup_xlsx(farms) if kind == "xlsx" else setup_csv(farms),
        media_type=_XLSX if kind == "xlsx" else "text/csv",
        headers={"content-disposition": f'attachment; filename="barncount-setup.{kind}"'},
    )
