"""CSV, TSV and workbooks, as people save them."""

import io
import re
import zipfile
from datetime import date, datetime, time
from unittest.mock import Mock

import openpyxl
import pytest

from ragguard.core.errors import InputError
from ragguard.load.chat_logs import read_log
from reading import workbook

CLEAN = 'id,question,fact\nq1,"Is the café open, now?",£5\nq2,"Say ""when""",9:30\n'
SAVED = {
    "mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "DOS": CLEAN.encode() + b"\x1a",
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-32": CLEAN.encode("utf-32"),
    "titles": "Questions\nSaved by,the shop\n,,\n" + CLEAN,
    "two headers": "Input,,Expected\n" + CLEAN,
    "ruled": CLEAN.replace("fact\n", "fact\n---,---,---\n"),
    "hint": 'sep=;\nid;question;fact\nq1;Is the café open, now?;£5\nq2;Say "when";9:30',
    "tabs": ' ID \tQUESTION\tExpected Fact\nq1\tIs the café open, now?\t£5\n\t\t\nq2\tSay "when"\t9:30\n',
    "joined": CLEAN.replace("q2,", "\ufeffID,Question,Fact\nq2,"),
    "spaces": CLEAN.replace(',"', ', "').replace(",£", ", £"),
    "index": ",id,question,fact\n" + "".join(f"{n},{row}\n" for n, row in enumerate(CLEAN.splitlines()[1:])),
    "unnamed notes": CLEAN.replace("fact\n", "fact,\n").replace("£5", "£5,check this"),
    "spaces after quotes": CLEAN.replace('",', '" ,'),
    "quotes not doubled": CLEAN.replace('""', '"'),
    "quotes escaped": CLEAN.replace('""when""', r"\"when\""),
    "fenced": f"```csv\n{CLEAN}```\n",
    "no header": CLEAN.partition("\n")[2],
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_gives_the_clean_files_rows(folder, way):
    found = [(case.id, case.question, case.expect.fact) for case in folder.read("cases", "c.csv", SAVED[way])]
    assert found == [("q1", "Is the café open, now?", (("£5",),)), ("q2", 'Say "when"', (("9:30",),))]


@pytest.mark.parametrize(
    "encoding, text",
    [
        ("cp1251", "Магазин открыт каждый день с девяти утра до шести вечера, кроме воскресенья и праздников."),
        ("cp932", "返品は商品の到着から三十日以内にお願いします。送料はお客様のご負担となりますのでご了承ください。"),
        ("gb18030", "我们的商店每天早上九点开门，晚上六点关门。如果您需要退款，请在三十天以内联系我们的客服人员。"),
        ("cp1250", "Zwrot pieniędzy następuje w ciągu trzydziestu dni. Przesyłka jest bezpłatna."),
        ("cp1252", "Café"),
        ("utf-16-be", "Да"),
    ],
)
def test_another_encoding_is_stated_and_never_guessed(folder, encoding, text):
    table = f"id;text\nd1;{text}\n"
    error = folder.error("documents", "d.csv", table.encode(encoding))
    assert error.startswith("d.csv:") and all(it in error for it in ("save it as UTF-8", "encoding:", "--encoding"))
    for saved in (encoding, "utf-8-sig", "utf-16"):  # a byte-order mark outranks the key
        assert [it.text for it in folder.read("documents", "d.csv", table.encode(saved), encoding=encoding)] == [text]
    row = f'{{"text": "{text}"}}\n'.encode(encoding)
    assert [it.text for it in folder.read("documents", "d.jsonl", row, encoding=encoding)] == [text]


@pytest.mark.parametrize("name", ["klingon", "hex", "a\0"])
def test_an_unknown_encoding_is_an_error(folder, name):
    assert "is unknown" in folder.error("documents", "d.csv", "id,text\na,b\n", encoding=name)


def test_mixed_encodings_are_refused_at_their_line(folder):
    content = "id,text\nd1,café\n".encode() + "d2,café\n".encode("cp1252")
    assert folder.error("documents", "d.csv", content).startswith("d.csv:3: is not valid UTF-8")


def test_lines_count_the_breaks_inside_cells(folder):
    documents = folder.read("documents", "d.csv", 'q,a\nOne?,"a\r\n\r\nb"\n\nTwo?,c\n')
    assert [(document.line, document.text) for document in documents] == [(2, "a\n\nb"), (6, "c")]


@pytest.mark.parametrize(
    "content, words",
    [
        ('question,fact\na,b\n"c,d\ne,f\n', "c.csv:3: a quote in this row is not closed"),
        ('question,fact\n"a,b\nc,"d"\n', "c.csv:2: a quote in this row is not closed"),
        ('question,fact\n"a "b,"c"d\n', "c.csv:2: a quote in this row is not closed"),
        ("question,fact\na,b\nWell, is it?,yes\n", "c.csv:3: this row has 3 cells, but the header has 2"),
        ("question,fact,\na,b,\nWell, is it?,yes,\n", "c.csv:3: this row has 3 cells"),
        ("question,fcat\na,b\n", "c.csv:1: unknown key “fcat”; did you mean fact?"),
        ("ask,want\na,b\n", "the columns found are “ask”, “want”, so name the right one: {path: FILE, columns:"),
        ("question,notes\na,b\n", "no column holds an expectation"),
        ("query,prompt,fact\na,b,c\n", "“query” and “prompt” could each be the question"),
        ("question,fact,fact\n", "holds no cases"),
        ('question,passage\na,"[\'cut sho"\n', "c.csv:2: “passage” cannot be read"),
        ("", "holds no cases"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(folder, content, words):
    assert words in folder.error("cases", "c.csv", content)


def test_columns_are_mapped_by_name_or_number(folder):
    content = "Customer said,Bot reply,Answer\nHi?,Hello,unused\n"
    (trace,) = folder.read("traces", "t.csv", content, columns={"question": "customer said", "answer": "Bot reply"})
    assert (trace.question, trace.reply.answer) == ("Hi?", "Hello")
    assert "no column “Reply”" in folder.error("traces", "t.csv", columns={"question": "Answer", "answer": "Reply"})
    (case,) = folder.read("cases", "c.csv", "d1,x,Why\n", columns={"question": "3", "expected": "1"})
    assert (case.question, case.expect.expected) == ("Why", {"d1": 1})


def test_a_first_row_of_data_is_no_header_though_its_id_is_a_known_name(folder):
    documents = folder.read("documents", "d.csv", "a,Refunds take 30 days.\nb,Shipping is free.\n")
    assert [(document.id, document.text[:4]) for document in documents] == [("a", "Refu"), ("b", "Ship")]
    assert [problem.rule for problem in folder.problems] == ["no-header"]


def test_a_section_row_or_a_footer_is_reported_and_no_entry(folder):
    content = "No.,Category,Ques,Ans\n,Visits\n1,,Open?,Daily.\nLast edited in May\n"
    assert [document.text for document in folder.read("documents", "d.csv", content)] == ["Daily."]
    assert [(problem.rule, problem.line) for problem in folder.problems] == [("unread-text", 2), ("unread-text", 4)]


def test_qna_maker_repeats_an_id_for_each_wording_and_escapes_line_breaks(folder):
    rows = "".join(f"{question}\tAllow:\\n30 days\tEditorial\t\t7\n" for question in ("Refunds?", "Money back?"))
    documents = folder.read("documents", "d.tsv", f"Question\tAnswer\tSource\tMetadata\tQnaId\n{rows}")
    assert {document.id: document.text for document in documents} == dict.fromkeys(
        ["7", "money-back"], "Allow:\n30 days"
    )


def test_ragas_ground_truths_may_be_a_list_or_nan(folder):
    content = "question,contexts,ground_truths\na,['x'],['At nine.']\nb,['x'],nan\nc,['x'],[1] says so\n"
    references = [case.expect.reference for case in folder.read("cases", "c.csv", content)]
    assert references == ["At nine.", None, "[1] says so"]


def test_a_tsv_need_not_quote(folder):
    documents = folder.read("documents", "d.tsv", 'id\ttext\na\t"Free" is 5" wide\nb\t"Open\n')
    assert [document.text for document in documents] == ['"Free" is 5" wide', '"Open']


@pytest.mark.parametrize(
    "cell, items",
    [
        ("""['a', "it's"]""", ["a", "it's"]),
        ('["a", 1.10]', ["a", "1.10"]),
        ("['a'\n 'b']", ["a", "b"]),
        ("[a, b]", ["a", "b"]),
        ("a|b", ["a", "b"]),
        ("a; b", ["a", "b"]),
        ("a, b", ["a", "b"]),
        ("a\nb", ["a", "b"]),
        ("Refunds take time, sadly.", ["Refunds take time, sadly."]),
        ("Guide v2.pdf", ["Guide v2.pdf"]),
    ],
)
def test_a_list_of_ids_in_a_cell(folder, cell, items):
    (case,) = folder.read("cases", "c.csv", 'question,expected_ids\nq,"{}"\n'.format(cell.replace('"', '""')))
    assert list(case.expect.expected) == items


def test_a_fact_keeps_its_commas(folder):
    (case,) = folder.read("cases", "c.csv", 'question,fact\nq,"$1,000; paid monthly"\n')
    assert case.expect.fact == (("$1,000; paid monthly",),)


def test_an_answer_in_html_is_read_as_its_text(folder):
    cell = "<p>Allow <b>30</b>&nbsp;days.</p><p>See <a href='https://shop.example/r'>returns</a>.</p>"
    (document,) = folder.read("documents", "d.csv", f"question,answer\nWhen?,{cell}\n")
    assert document.text == "Allow 30 days.\nSee returns (https://shop.example/r)."


def test_a_workbooks_cells_are_read_as_they_are_shown(folder):
    shown = {
        "30": 30.0,
        "0.3": 0.1 + 0.2,
        "007": (7, "000"),
        "1.10": (1.1, "0.00"),
        "20%": (0.2, "0%"),
        "$1,250.00": (1250, '"$"#,##0.00_);[Red]("$"#,##0.00)'),
        "5 €": (5, "0\\ [$€-407]"),
        "9:30": time(9, 30),
        "5:00 PM": (time(17), "h:mm AM/PM"),
        "2026-01-31": (date(2026, 1, 31), "mm-dd-yy"),
        "31 January 2026": (date(2026, 1, 31), "d mmmm yyyy"),
        "2026-01-31 9:30": datetime(2026, 1, 31, 9, 30),
        "a\nb": "a_x000D_\nb",
    }
    content = workbook(cases=[["Our tests"], [], ["Question", "Fact"], *(["q", cell] for cell in shown.values())])
    cases = folder.read("cases", "c.xlsx", content)
    assert [case.expect.fact[0][0] for case in cases] == list(shown)
    assert cases[0].line == 4


def test_each_sheet_serves_the_role_that_its_header_fits(folder):
    content = workbook(
        about=[["Read me first"]],
        billing=[["Question", "Answer"], ["Cost?", "$5"]],
        visits=[["Question", "Answer"], ["Open?", "Daily", "a note"]],
        tests=[["Question", "Fact"], ["Price?", "$5"]],
    )
    assert [document.text for document in folder.read("documents", "b.xlsx", content)] == ["$5", "Daily"]
    assert [problem.rule for problem in folder.problems] == ["unread-sheet"] * 2
    assert [case.question for case in folder.read("cases", "b.xlsx")] == ["Price?"]


@pytest.mark.parametrize(
    "name, content, messages",
    [
        ("m.csv", 'utterance,label\n"Hi, there",a\n\nHi,\n,b\n', [("Hi, there", "a"), ("Hi", None), ("", "b")]),
        ("m.csv", "message\nHi, where is it\ntext\n", [("Hi, where is it", None), ("text", None)]),
        (
            "m.csv",
            "Where is it?\nHi, it is late\nBye\n",
            [("Where is it?", None), ("Hi, it is late", None), ("Bye", None)],
        ),
        ("m.txt", "Hi, there\n\n# 12 is late\n", [("Hi, there", None), ("# 12 is late", None)]),
        ("m.txt", "Hi\ta\nBye\tb\n", [("Hi", "a"), ("Bye", "b")]),
        ("m.json", '["Hi", {"text": "Bye", "intent": 3}]', [("Hi", None), ("Bye", "3")]),
    ],
)
def test_messages(folder, name, content, messages):
    folder.write(name, content)
    assert [(message.text, message.topic) for message in read_log(folder.path / name)] == messages


def test_a_missing_file_of_messages_raises(folder):
    with pytest.raises(InputError, match="cannot be read"):
        read_log(folder.path / "absent.csv")


@pytest.mark.parametrize(
    "header",
    [
        "Question,Answer,Billing,May",
        "QUESTION,answer:,,",
        "Question,Answer",
        "Question,Answer,Category,Owner,Checked",
        "Questions,Reply,Category,Notes",
    ],
)
def test_a_repeated_header_is_no_entry_whatever_its_extra_columns_hold(folder, header):
    content = f"Question,Answer,Category,Notes\nOpen?,Daily.,,\n{header}\nQuestion?,Ask us.,,\nName,Answer it.,,\n"
    assert [document.text for document in folder.read("documents", "d.csv", content)] == [
        "Daily.",
        "Ask us.",
        "Answer it.",
    ]


def test_a_repeated_header_may_differ_in_its_first_column(folder):
    content = "Part 1,question,fact\n1,Open?,daily\nPart 2,question,fact\n2,Cost?,$5\n"
    assert [case.question for case in folder.read("cases", "c.csv", content)] == ["Open?", "Cost?"]


@pytest.mark.parametrize("header", ["fact,question,notes", "question,notes,fact", "question,fact,forbidden"])
def test_a_second_header_with_other_columns_is_refused(folder, header):
    content = f"question,fact,notes\nOpen?,daily,\n{header}\na,b,c\n"
    assert folder.error("cases", "c.csv", content).startswith("c.csv:3: this row is a second header")


@pytest.mark.parametrize(
    "header, entry, note",
    [
        ("question,answer", "Open?,Daily.", "Prices were checked in May."),
        ("question,answer", "Open?,Daily.", "Note: is this still true?,"),
        ("question,answer", "Open?,Daily.", ",NB: ask Kim first"),
        ("question,answer,by,on", "Open?,Daily.,,", ",,Kim,1 May"),
        ("id,question,answer", "1,Open?,Daily.", "Billing"),
        ("id,question,answer,notes", "1,Open?,Daily.,", "2,,,still to write"),
        ("id,text", "1,Daily.", "Checked in May"),
        ("text,notes", "Daily.,", ",check this"),
    ],
)
def test_a_row_that_holds_only_a_note_is_reported_and_no_entry(folder, header, entry, note):
    documents = folder.read("documents", "d.csv", f"{header}\n{entry}\n{note}\n")
    assert [document.text for document in documents] == ["Daily."]
    assert [(problem.rule, problem.line) for problem in folder.problems] == [("unread-text", 3)]


def test_an_entry_that_lacks_its_answer_or_its_question_is_no_note(folder):
    documents = folder.read("documents", "d.csv", "id,question,answer\n,Open?,\nb,Parking,\n,,Daily.\n")
    assert [(it.title, it.text) for it in documents] == [("Open?", ""), ("Parking", ""), ("", "Daily.")]


@pytest.mark.parametrize(
    "rows, cell",
    [
        ([["question", "fact", "forbidden"], ["q", "a", '="b"&"c"']], "C2"),
        ([["question", "fact"], ["q", "a"], ["=A2", "=B2"]], "A3"),
        ([["question", "fact", '="forbidden"'], ["q", "a", "b"]], "C1"),
    ],
)
def test_a_formula_with_no_saved_value_is_refused(folder, rows, cell):
    error = folder.error("cases", "c.xlsx", workbook(cases=rows))
    assert error.startswith(f"c.xlsx:{cell[1]}: the formula in {cell} has no saved value; open the workbook")


def test_a_formula_that_is_not_read_needs_no_value(folder):
    rows = [["=TODAY()"], ["question", "fact", "length", "topic"], ["q", "a", "=LEN(A3)", (None, "0%")]]
    content = workbook(cases=rows, sums=[["Total", "=1+1"]])
    assert [case.question for case in folder.read("cases", "c.xlsx", content)] == ["q"]


def with_cells(folder, cells):
    """Saves c.xlsx, with this XML in place of the cell that says what is forbidden."""
    written = zipfile.ZipFile(io.BytesIO(workbook(cases=[["question", "fact", "forbidden"], ["q", "a", "=D2"]])))
    with zipfile.ZipFile(folder.path / "c.xlsx", "w") as edited:
        for name in written.namelist():
            edited.writestr(name, re.sub(rb'<c r="C2".*?</c>', cells.encode(), written.read(name)))


@pytest.mark.parametrize("saved, forbidden", [("b", ("b",)), ("", ())])
def test_a_formula_gives_its_saved_value_even_if_that_is_empty(folder, saved, forbidden):
    with_cells(folder, f'<c r="C2" t="str"><f>D2</f><v>{saved}</v></c>')
    assert [case.expect.forbidden for case in folder.read("cases", "c.xlsx")] == [forbidden]


def test_a_share_in_a_formula_needs_a_value_of_its_own(folder):
    saved = '<c r="D2"><f t="shared" si="0" ref="C2:D2">1+1</f><v>2</v></c>'
    with_cells(folder, f'<c r="C2"><f t="shared" si="0"/></c>{saved}')
    assert "the formula in C2 has no saved value" in folder.error("cases", "c.xlsx")


def test_a_workbook_whose_formulas_all_have_values_is_opened_once(folder, monkeypatch):
    with_cells(folder, '<c r="C2"><f>1+1</f><v>2</v></c>')
    monkeypatch.setattr(openpyxl, "load_workbook", opener := Mock(wraps=openpyxl.load_workbook))
    assert [case.expect.forbidden for case in folder.read("cases", "c.xlsx")] == [("2",)]
    assert opener.call_count == 1
