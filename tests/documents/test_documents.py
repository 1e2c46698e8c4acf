import gzip
import tarfile
import zipfile
from io import BytesIO

import pytest

from tests.support.documents import pdf, png, saved, xlsx
from upper.documents import read, read_document
from upper.documents.parse import parse


def zipped(files):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def test_a_pdf_gives_text_pictures_and_what_runs_off_the_page():
    document = read_document("a.PDF", pdf([(20, 100, "Invoice 7"), (20, -30, "Total 90")], [(20, 100, "Terms")]))
    first, second = document.text.split("[Page 2 of 2, 300 x 200 pt]")
    assert "\nInvoice 7\n[Runs 30 pt past the bottom edge, and is cut off or unseen: Total 90]" in first
    assert second.strip() == "Terms"
    assert [picture.label for picture in document.pictures] == ["a.PDF, page 1", "a.PDF, page 2"]
    assert document.pictures[0].data.startswith(b"\x89PNG")
    assert not document.corrupt and not document.left_out


def test_a_long_pdf_shows_its_last_page_and_says_which_it_does_not():
    document = parse("a.pdf", pdf(*[[(20, 100, "x")]] * 8))
    assert document.pictures[-1].label == "a.pdf, page 8"
    assert document.left_out == ["pictures of pages 6 to 7"]


def test_a_pdf_form_gives_its_values():
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(BytesIO())
    canvas.acroForm.textfield(name="city", value="Porto")
    canvas.showPage()
    assert "[Form field city: Porto]" in parse("form.pdf", canvas.getpdfdata()).text


def test_an_encrypted_pdf_is_not_called_corrupt():
    document = parse("a.pdf", pdf([(20, 100, "x")], password="word"))
    assert document.left_out and not document.corrupt


def test_a_workbook_gives_formulas_stored_results_and_tells_text_from_numbers():
    import xlsxwriter

    buffer = BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet("Costs")
        sheet.write_row("A1", ["12", 30])
        sheet.write_formula("C1", "=SUM(A1:B1)", book.add_format({"bold": True, "num_format": "0.0"}), 30)
        sheet.write("XFD1048576", "far")
        sheet.freeze_panes(1, 0)
        chart = book.add_chart({"type": "column"})
        chart.add_series({"values": "=Costs!$A$1:$B$1"})
        chart.set_title({"name": "Spend"})
        sheet.insert_chart("E1", chart)
    text = parse("a.xlsx", buffer.getvalue()).text
    assert 'A1: "12" | B1: 30 | C1: =SUM(A1:B1) -> 30 (format 0.0, bold)' in text
    assert "[Panes frozen at: A2]" in text
    assert '[BarChart on "Costs", titled "Spend", of Costs!$A$1:$B$1]' in text


def test_a_word_document_keeps_its_order_and_its_tracked_changes():
    import docx
    from docx.oxml import OxmlElement

    word = docx.Document()
    word.add_heading("Lease", 1)
    word.add_table(1, 2).rows[0].cells[1].text = "Rent"
    paragraph = word.add_paragraph("Due in ")
    insertion = OxmlElement("w:ins")
    insertion.append(paragraph.add_run("May")._r)
    paragraph._p.append(insertion)
    word.sections[0].footer.paragraphs[0].text = "Draft"
    text = parse("a.docx", saved(word)).text
    assert text.endswith("[Heading 1] Lease\n|  | Rent |\nDue in [inserted: May]")
    assert "Draft" in text


def test_slides_give_text_places_charts_and_notes():
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Results"
    slide.notes_slide.notes_text_frame.text = "Pause here"
    numbers = CategoryChartData()
    numbers.categories = ["Q1"]
    numbers.add_series("Sales", [4])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 127_000, 254_000, 1_270_000, 1_270_000, numbers)
    text = parse("a.pptx", saved(deck)).text
    for part in ("Results", "at 10,20, size 100 x 100", "Sales: [4.0]", "[Notes: Pause here]"):
        assert part in text


def test_an_image_is_scaled_down():
    from PIL import Image

    document = parse("a.png", png((2400, 100)))
    assert "2400 x 100" in document.text
    assert Image.open(BytesIO(document.pictures[0].data)).size == (1200, 50)


def test_archives_show_their_members():
    buffer = BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        entry = tarfile.TarInfo("../notes.txt")
        entry.size = 5
        archive.addfile(entry, BytesIO(b"hello"))
    members = {"t.xlsx": xlsx(["=1+1"]), "in.tar.gz": buffer.getvalue(), "log.txt.gz": gzip.compress(b"started")}
    text = parse("all.zip", zipped(members)).text
    for part in ("A1: =1+1", "[Member ../notes.txt]\nhello", "[Member log.txt]\nstarted"):
        assert part in text


def test_an_archive_that_swells_is_listed_but_not_unpacked():
    document = parse("a.zip", zipped({"big.txt": bytes(33 * 2**20), "small.txt": "kept"}))
    assert "big.txt (34603008 bytes)" in document.text and "kept" in document.text
    assert document.left_out


def test_a_long_page_has_its_words_first_and_no_base64():
    page = f"<style>{'p{}' * 5000}</style><p>Net <b>pay</b><img src='data:image/png;base64,{'A' * 900}'>"
    text = parse("a.html", page.encode()).text
    assert text.startswith("[The words on the page]\nNet pay\n")
    assert "AAAA" not in text


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx", "a.pptx", "a.png", "a.zip", "a.tar.gz"])
@pytest.mark.parametrize("data", [b"", b"only words", b"PK\x03\x04\xff\x00"])
def test_a_file_that_is_not_what_its_name_says_is_corrupt(name, data):
    document = parse(name, data)
    assert document.corrupt and not document.left_out


def test_a_file_that_opens_but_trips_the_reader_is_not_called_corrupt(monkeypatch):
    monkeypatch.setattr("upper.documents.spreadsheet._layout", lambda sheet: sheet.no_such_feature)
    document = parse("a.xlsx", xlsx([1]))
    assert document.left_out and not document.corrupt


def test_text_reads_however_it_was_saved():
    assert read_document("a.csv", "café,1\r\n".encode("utf-16")).text == "café,1\n"
    assert read_document("a.csv", "café,1".encode("cp1252")).text == "caf\ufffd,1"


def test_upper_s_limits_are_no_fault_of_the_file(monkeypatch):
    monkeypatch.setattr(read, "MAX_SECONDS", 0)
    monkeypatch.setattr(read, "MAX_BYTES", 5000)
    for name, data in (("slow.png", png()), ("big.txt", b"x" * 5001), ("a.bin", b"\x7fELF\x02\xff\x00\x00")):
        document = read_document(name, data)
        assert document.left_out and not document.corrupt
