import csv
import io

from tests.installations import new_farm


def test_a_book_is_imported_listed_and_taken_back(client, cli, tmp_path):
    farms = [new_farm(client, time_zone="Europe/Berlin") for _ in range(2)]
    north, south = (farm.removeprefix("farms/") for farm in farms)
    cli.environment["BARNCOUNT_API_KEY"] = client.create_key("keep", farms).secret
    (tmp_path / "book.csv").write_text(
        "Date;Time;Farm;Pen;Kind;Animals;Weight\n"
        f"01.03.2026;;{north};pen;Arrival;1 200;31\n"
        f"01.03.2026;14:30;{south};pen;Hand count;7;\n"
    )
    assert cli("book", "import", "book.csv", status=2).stderr == (
        "barncount: book.csv, row 2 and 1 more: '01.03.2026' could be day/month or month/day: "
        "add --date-order dmy or mdy\n"
    )
    done = cli("book", "import", "book.csv", "--date-order", "dmy").stdout
    assert "Added 2 rows, dated 2026-03-01.\nColumns that are not read: Weight." in done
    move = ("move", 200, "--to", f"{south}/pen", "--at", "2026-03-02")
    moved = cli("book", "add", f"{farms[0]}/pens/pen", *move).stdout
    listed = cli("book", "list", "--format", "csv").stdout
    rows = [(r["time"][:16], r["farm"], r["balance"]) for r in csv.DictReader(io.StringIO(listed))]
    assert rows == [
        ("2026-03-02T12:00", south, "207"),
        ("2026-03-02T12:00", north, "1000"),
        ("2026-03-01T14:30", south, "7"),
        ("2026-03-01T12:00", north, "1200"),
    ]
    (tmp_path / "listed.csv").write_text(listed)
    again = cli("book", "import", "listed.csv").stdout
    assert again == "Nothing is new.\nAlready in the book: 4 rows.\n"
    client.book.delete(moved.partition(":")[0])
    cli(*done.partition("To undo it: barncount ")[2].split())
    assert not [entry for farm in farms for entry in client.book.of(farm)]
