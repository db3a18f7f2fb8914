import json

from click.testing import CliRunner

from streams.cli.commands.tail import _line_writer
from streams.cli.main import moorline
from streams.cli.output.summary import Summary
from streams.demo.manifests import bound_to, node, pod
from tests.replay.histories import write

SUMMARY = (
    "3 bindings judged, 2 feasible (1 at rank 1, 2 at rank 3 or better, worst rank 2), "
    "1 not feasible (NodeResourcesFit 1)"
)


def shadow(tmp_path, output):
    pods = [pod("best", "1"), pod("second", "1"), pod("huge", "99")]
    bindings = map(bound_to, ("large", "small", "small"), pods)
    file = write(tmp_path / "history", node("large", "64", "256Gi"), node("small", "2", "8Gi"), *pods, *bindings)
    arguments = ["replay", "--shadow", "--output", output, file]
    return CliRunner().invoke(moorline, arguments, env={"COLUMNS": "160"}, catch_exceptions=False)


def test_the_table_and_summary_give_feasibility_and_rank(tmp_path):
    result = shadow(tmp_path, "table")
    assert [" ".join(line.split()[1:]) for line in result.stdout.splitlines()[2:]] == [
        "Feasible default/best large rank 1",
        "Feasible default/second small rank 2; Moorline would choose large",
        "Infeasible default/huge small rejected by NodeResourcesFit; Moorline would choose no node",
    ]
    assert result.stderr.splitlines()[-1] == SUMMARY


def test_tail_sums_up_verdicts_in_json_lines_too_and_passes_on_what_it_cannot_read(tmp_path, capfdbinary):
    lines = shadow(tmp_path, "jsonl").stdout_bytes.splitlines()
    assert {json.loads(line)["kind"] for line in lines} == {"Verdict"}
    lines += [b'{"kind":"Verdict"}', b'"kind":"Verdict"']
    summary = Summary()
    _line_writer(summary.add)(lines)
    assert capfdbinary.readouterr().out.splitlines() == lines
    assert str(summary) == SUMMARY
