"""The herd book in the page, on a phone and typed key by key."""

import io
from datetime import date, datetime

import openpyxl
import pytest
from playwright.sync_api import expect

from barncount.web.visit import link
from tests.installations import ago, counted, new_farm, picture, send_all
from tests.web.browsing import check_layout, press, type_in

LONG_NOTE = "Vet's\u00a0report: https://vet.example.com/" + "0123456789" * 25


@pytest.fixture
def farms(client, page):
    """Two farms with 30 pigs in pen a. The page is at the first one's, as its keeper."""
    pens = {"a": {"expected_count": 30}, "b": {}}
    both = [new_farm(client, pens=pens, cameras={"cam": [{"pen": "a"}]}) for _ in range(2)]
    key = client.create_key("keep", both, label="yard phone")
    page.goto(f"/sign-in#key={key.secret}")
    expect(page.get_by_role("link", name="Account")).to_be_visible()
    page.goto(link("/pen", farm=short(both[0]), pen="a"))
    return both


def short(farm):
    return farm.removeprefix("farms/")


def enter(page, kind, animals, note=""):
    if kind:
        page.get_by_label("What happened").select_option(label=kind)
    for label, text in (("Animals", animals), ("Note", note)):
        type_in(page, label, text, exact=True)
    page.keyboard.press("Enter")


def balances(client, farm):
    return [entry.balance for entry in client.book.of(f"{farm}/pens/a")][::-1]


def test_mistyped_entries_change_nothing_and_say_why(page, client, farms):
    enter(page, None, "2", "found dead")
    expect(page.locator("[name=kind]:invalid")).to_be_focused()
    enter(page, "Death", "3O")
    expect(page.get_by_role("alert")).to_contain_text("'3O' is not a whole number")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    for keys, message in (("010226", "the year 26"), ("01022026", "would not change the book")):
        page.get_by_label("Day, if not today").clear()
        page.get_by_label("Day, if not today").press_sequentially(keys)
        enter(page, "Death", "2")
        expect(page.get_by_role("alert")).to_contain_text(message, ignore_case=True)
    check_layout(page, "book-refused")
    page.get_by_label("Day, if not today").clear()
    enter(page, "Death", "2", LONG_NOTE)
    expect(page.locator("#entries tr").nth(1)).to_contain_text("death 2 Vet's report")
    expect(page.locator("#entries tr").nth(1)).to_contain_text("yard phone")
    expect(page.get_by_role("button", name="Undo").first).to_be_visible()
    assert page.locator("#entries").evaluate("part => part.scrollWidth <= part.clientWidth")
    check_layout(page, "book-long-note")
    assert balances(client, farms[0]) == [30, 28]
    page.goto(f"{page.url}&from=0001-01-01")
    expect(page.locator("#problem")).to_contain_text("The year 1 is not between 1970 and 2199")


def test_after_a_lost_answer_only_the_same_entry_is_left_out(page, client, farms):
    def lose_the_answer(note):
        def lose(route):
            route.fetch(max_redirects=0, headers=route.request.all_headers())
            route.abort()

        page.route("**/entry?*", lose, times=1)
        enter(page, "Death", "1", note)
        expect(page.get_by_role("alert")).to_contain_text("No answer came")

    lose_the_answer("first")
    enter(page, "Death", "1", "second")
    expect(page.locator("#entries")).to_contain_text("second")
    expect(page.get_by_label("Note")).to_be_empty()
    lose_the_answer("third")
    press(page, "Record")
    expect(page.get_by_role("alert")).to_contain_text("had been saved already")
    assert balances(client, farms[0]) == [30, 29, 28, 27]


def test_animals_move_to_another_farm_and_back_again(page, client, farms):
    page.get_by_label("What happened").select_option(label="Move")
    page.get_by_label("To pen").select_option(label="b")
    enter(page, None, "5")
    expect(page.get_by_role("alert")).to_contain_text("book of b has no count")
    page.get_by_label("To pen").select_option(label=f"{short(farms[1])} / a")
    check_layout(page, "book-move")
    press(page, "Record")
    expect(page.locator("#entries")).to_contain_text(f"moved out 5 to {short(farms[1])}/a")
    assert [balances(client, farm) for farm in farms] == [[30, 25], [30, 35]]
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator("#entries")).not_to_contain_text("moved out")
    assert [balances(client, farm) for farm in farms] == [[30], [30]]


def test_the_page_refreshes_under_the_keyboard_and_says_when_it_cannot(page, client, farms):
    send_all(client, f"{farms[0]}/cameras/cam", [(ago(), picture(4))])
    counted(client, f"{farms[0]}/pens/a", 1)
    page.clock.install()
    page.reload()
    page.get_by_role("button", name="Undo").focus()
    client.book.record(f"{farms[0]}/pens/a", "sale", 4, note="from a colleague")
    page.clock.fast_forward(5000)
    expect(page.locator("#entries")).to_contain_text("from a colleague")
    expect(page.get_by_role("button", name="Undo").last).to_be_focused()
    held = []
    page.route("**/pen?*", lambda route: held.append(route), times=1)
    while not held:
        page.clock.fast_forward(5000)
    page.clock.fast_forward(9000)
    expect(page.locator("#offline")).to_contain_text("not answering")
    expect(page.locator("#offline")).to_be_in_viewport()
    expect(page.locator("#now .age")).to_have_css("display", "none")
    check_layout(page, "book-hung")
    held.pop().continue_()
    expect(page.locator("#offline")).to_be_hidden()


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["Date", "Farm", "Pen", "Kind", "Animals", "To farm", "To pen"], *rows):
        book.active.append(row)
    book.save(content)
    return {"name": "book.xlsx", "mimeType": "application/zip", "buffer": content.getvalue()}


def test_a_spreadsheet_is_mended_previewed_imported_and_read_to_its_start(page, client, farms):
    north, south = map(short, farms)
    rows = [[date(2026, 3, 1), north, "b", "arrival", 500]]
    rows += [[datetime(2026, 3, 2, 8), north, "b", "death", 1]] * 120
    rows += [["03/04/2026", north, "b", "move", 10, south, "a"]]
    page.get_by_role("link", name="Whole book").click()
    page.get_by_role("link", name="Import a spreadsheet").click()
    page.get_by_label("Choose a CSV").set_input_files(
        workbook([*rows, [date(2026, 3, 5), north, "c", "death", 1]])
    )
    faults = page.get_by_role("alert")
    expect(faults).to_contain_text(f"book.xlsx, row 124: the farm {north} has no pen 'c'")
    expect(faults).to_contain_text("book.xlsx, row 123: '03/04/2026' could be")
    check_layout(page, "book-import-faults")
    page.get_by_label("Dates").select_option("dmy")
    page.get_by_label("Choose a CSV").set_input_files(workbook(rows))
    expect(page.locator("#result .warn")).to_contain_text("In 1 pen, rows are older")
    page.get_by_label("Rows older").select_option(label="Change that count")
    moved_to = page.locator("#result tr", has_text=f"{south} / a")
    expect(moved_to.locator("td")).to_have_text([f"{south} / a", "1", "30", "40"])
    expect(page.locator("#result .warn")).to_have_count(0)
    expect(page.locator("#result")).to_contain_text("dated 2026-03-01 to 2026-04-03")
    check_layout(page, "book-import-preview")
    assert balances(client, farms[1]) == [30]
    press(page, "Add 122 rows")
    expect(page.locator("#result h2")).to_have_text("Added 122 rows")
    check_layout(page, "book-imported")
    assert balances(client, farms[1]) == [30, 40]

    page.get_by_role("heading").get_by_role("link", name="Herd book").click()
    check_layout(page, "book-all-farms")
    page.get_by_role("link", name="Older entries").click()
    expect(page.locator("#entries tr").last).to_contain_text("arrival 500")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    page.get_by_role("link", name="Import a spreadsheet").click()
    page.get_by_label("Choose a CSV").set_input_files(download.value.path())
    expect(page.locator("#result")).to_contain_text("Already in the book: 125 rows")
