"""`# rspec: ignore RULE`."""

import copy
import pickle

import pytest

import rspec

RESOURCE = '[resource]\nconfig = [{hosts = "elm[1-4]", cores = "0-3"}]\n'
EMPTY_QUEUE = '[queues.all]\n[queues.gpu]\nrequires = ["gpu"]'
UNUSED = "allowance-unused"


@pytest.fixture
def site(tmp_path):
    def write(*texts):
        for index, text in enumerate(texts):
            (tmp_path / f"{index}.toml").write_bytes(text.encode())
        return tmp_path

    return write


def findings(path):
    return [finding for report in rspec.validate_config(path).values() for finding in report.findings]


def rules(path):
    return [finding.rule for finding in findings(path)]


@pytest.mark.parametrize(
    "comment",
    [
        "# rspec: ignore queue-empty",
        "#rspec:ignore queue-empty\r",
        "# rspec: ignore queue-empty until the GPUs come",
        "# for the GPUs  # rspec: ignore queue-empty",
        "# rspec: ignore host-unqueued,queue-empty, allowance-unused",
    ],
)
def test_a_comment_allows_the_finding_on_its_line(site, comment):
    assert rules(site(RESOURCE + EMPTY_QUEUE)) == ["queue-empty"]
    assert rules(site(f"{RESOURCE}{EMPTY_QUEUE}  {comment}\n")) == []


def test_only_that_finding_is_allowed(site):
    (finding,) = findings(site(f'{RESOURCE}{EMPTY_QUEUE} # rspec: ignore queue-empty\n[queues.b]\nrequires = ["b"]'))
    assert (finding.rule, finding.line) == ("queue-empty", 7)


def test_a_queue_is_allowed_its_own_overlaps_from_any_file(site):
    hosts = '{hosts = "elm[1-3]", properties = ["a"]}, {hosts = "elm[3-4]", properties = ["b"]}'
    resource = RESOURCE.replace("}]", f"}}, {hosts}]")
    others = '[queues.batch]\nrequires = ["a"]\n[queues.debug]\nrequires = ["b"]\n'
    allowed = "[queues.all]  # rspec: ignore queue-overlap\n"
    assert rules(site(resource + others, "[queues.all]")) == ["queue-overlap"] * 3
    for texts in ((resource + allowed, others), (resource + others, allowed)):
        (finding,) = findings(site(*texts))
        assert "batch" in finding.message
        assert "debug" in finding.message


def test_a_value_of_several_lines_takes_the_comment_at_either_end(site):
    for value in ('[ # rspec: ignore queue-empty\n"gpu"]', '[\n"gpu",\n] # rspec: ignore queue-empty'):
        assert rules(site(RESOURCE + EMPTY_QUEUE.replace('["gpu"]', value))) == []


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("noverify = true # rspec: ignore queue-empty", 33, "no finding of queue-empty"),
        ("noverify = true # rspec: ignore queue-emtpy", 33, 'did you mean "queue-empty"?'),
        ("noverify = true # rspec: ignore", 17, "names no rule"),
        ("# rspec: ignore queue-empty", 17, "a line to itself"),
    ],
)
def test_an_allowance_that_allows_nothing(site, line, column, words):
    (finding,) = findings(site(f"{RESOURCE}{line}\n"))
    assert (finding.rule, finding.severity, finding.line, finding.column) == (UNUSED, "warning", 3, column)
    assert words in finding.message


def test_strings_and_lines_that_are_commented_out_allow_nothing(site):
    text = '[other]\nnote = """\n# rspec: ignore queue-empty\n"""\n# [queues.all]  # rspec: ignore queue-overlap\n'
    assert rules(site(RESOURCE + text)) == []


def test_a_finding_that_an_error_hides_draws_no_warning(site):
    text = f"{RESOURCE.replace('0-3', '3-0')}{EMPTY_QUEUE}  # rspec: ignore queue-empty"
    assert rules(site(text)) == ["idset-invalid"]


def test_an_allowance_holds_wherever_the_site_is_loaded(site):
    text = '[[resource.config]]\nhosts = "elm[1-4]"\ncores = "0-3"\nmemory = 64'
    with pytest.raises(rspec.Error, match="setting-unknown"):
        rspec.load_site(site(text))
    path = site(f"{text}  # rspec: ignore setting-unknown")
    loaded = rspec.load_site(path)
    for each in (loaded, copy.copy(loaded), pickle.loads(pickle.dumps(loaded)), rspec.load_site(loaded)):
        assert str(each.usable) == "0-3"
        assert rules(each) == []
    assert not rspec.recover([], config=path).problems
    assert rspec.plan(path, path).action == "none"


def test_no_comment_makes_a_faulty_value_readable(site):
    path = site(RESOURCE + 'exclude = "elm[2-1]"  # rspec: ignore hostlist-invalid')
    with pytest.raises(rspec.Error, match=r"0\.toml:3:11: error hostlist-invalid.*a comment allows this"):
        rspec.load_site(path)


def test_a_fault_of_the_text_can_be_allowed(site):
    assert rules(site(RESOURCE + "[other]\nlimit = inf")) == ["toml-unsupported"]
    assert rules(site(RESOURCE + "[other]\nlimit = inf  # rspec: ignore toml-unsupported")) == []
