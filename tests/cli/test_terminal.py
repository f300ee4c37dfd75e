"""Printing tables."""

from facestream.cli.terminal import show_table


def test_a_long_table_lines_up_and_prints_no_control_code(capsys):
    show_table(
        ("Name", "Visits", "Rule"), [("张三", 3, "frequent\nsame-day"), ("\x1b[2J[b]", 12, ""), *[("", 0, "")] * 500]
    )
    assert capsys.readouterr().out.splitlines()[:5] == [
        " Name     Visits  Rule",
        " -------  ------  --------",
        " 张三          3  frequent",
        "                  same-day",
        " \ufffd[2J[b]      12",
    ]
