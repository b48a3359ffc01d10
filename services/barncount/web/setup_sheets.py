"""The set-up from spreadsheets, after a preview, and back into one."""

from collections import defaultdict

from starlette.responses import Response

from barncount.client.setup_export import setup_csv, setup_xlsx
from barncount.common.errors import ServiceError
from barncount.common.fields import enum_word, farm_of
from barncount.domain.names import in_natural_order
from barncount.domain.setup_words import sentence_of, tally
from barncount.v1 import farms_pb2 as pb
from barncount.web.forms import faults_of_files, multipart
from barncount.web.setup_forms import setup_page
from barncount.web.visit import Visit, download, render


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
        return faults_of_files(error)
    by_farm = defaultdict(list)
    for change in sorted(applied.changes, key=lambda it: in_natural_order(farm_of(it.resource))):
        text = sentence_of(enum_word(change, "action"), change.resource, change.details)
        by_farm[farm_of(change.resource)].append(text)
    return render(
        "setup-preview",
        applied=applied,
        saved="save" in form,
        by_farm=by_farm,
        tally=tally((enum_word(each, "action"), each.resource) for each in applied.changes),
    )


def export(visit: Visit) -> Response:
    farms = [visit.client.get_farm(farm.name) for farm in visit.client.list_farms()]
    if "xlsx" in visit.query:
        return download(setup_xlsx(farms), "barncount-setup.xlsx")
    return download(setup_csv(farms), "barncount-setup.csv")
