"""One comment, ours alone, whatever the server and other runs do."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from harness import serving
from mock_github import ACTIONS, NEWER, NOT_ACCESSIBLE, PULL, REPOSITORY, TOKEN, mock_github
from ragguard.core.errors import RunError
from ragguard.report import github_api as api
from ragguard.report.github_api import deliver
from ragguard.report.github_event import read_event
from ragguard.report.github_publish import marker

MARKER = marker("ragguard.yaml")
OLD, NEW = f"{MARKER}\nold", f"{MARKER}\nnew"
SERVER_ERROR = 502, {"message": "Server Error"}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds slept, on a clock that only sleeping moves."""
    slept = []
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept), time=time.time))
    return slept


@pytest.fixture
def event(github):
    return read_event(github.environment())


@pytest.mark.parametrize("has_graphql", [True, False])
@pytest.mark.parametrize("login", [ACTIONS, "gatekeeper[bot]", "curator"])
def test_every_kind_of_token_keeps_one_comment(github, event, login, has_graphql):
    github.login, github.has_graphql = login, has_graphql
    deliver(OLD, event)
    first_id = github.comments[0]["id"]
    deliver(NEW, event)
    assert github.comments == [{"id": first_id, "body": NEW, "user": {"login": login}}]


def test_ours_is_found_on_page_three_and_no_other_is_touched(github, event):
    github.add_comment(OLD, "visitor")
    github.add_comment(OLD, "other[bot]")
    github.add_comment(OLD, None)
    github.add_comment(None, ACTIONS)
    github.add_comment(f"Coverage fell.\n{OLD}", ACTIONS)
    github.add_comment(f"{MARKER} and more\nold", ACTIONS)
    github.add_comment(f"{marker('shop/ragguard.yaml')}\nold", ACTIONS)
    for number in range(220):
        github.add_comment(f"Note {number}", "visitor")
    others = github.bodies
    github.add_comment(OLD.replace("\n", "\r\n"), ACTIONS)
    deliver(NEW, event)
    assert github.bodies == [*others, NEW]
    assert github.writes == ["PATCH"]


def test_an_unchanged_comment_is_not_written_again(github, event):
    github.add_comment(NEW, ACTIONS)
    assert deliver(NEW, event) is None
    assert github.writes == []


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("login", [ACTIONS, "gatekeeper[bot]"])
def test_a_failed_post_ends_in_one_comment(github, event, login, stored):
    github.login, github.has_graphql = login, False
    github.intercept("POST .*/comments", SERVER_ERROR, takes_effect=stored)
    deliver(NEW, event)
    assert github.bodies == [NEW]


def test_a_racing_run_leaves_no_duplicate(github, event):
    github.intercept("POST .*/comments", first=lambda: github.add_comment(OLD, ACTIONS))
    deliver(NEW, event)
    assert github.bodies == [NEW]


def test_a_run_that_loses_the_race_to_a_newer_commit_withdraws(github, event):
    def newer_run():
        github.head = NEWER
        github.add_comment(NEW, ACTIONS)

    github.intercept("POST .*/comments", first=newer_run)
    assert "newer commit" in deliver(OLD, event)
    assert github.bodies == [NEW]


def test_a_comment_deleted_meanwhile_is_posted_anew(github, event):
    github.add_comment(OLD, ACTIONS)
    github.intercept("PATCH", first=github.comments.clear)
    deliver(NEW, event)
    assert github.bodies == [NEW]


def test_a_stale_run_writes_nothing(github, event):
    github.add_comment(NEW, ACTIONS)
    github.head = NEWER
    assert "newer commit" in deliver(OLD, event)
    assert github.writes == []


def test_a_run_that_goes_stale_while_it_waits_writes_nothing(github, event):
    github.add_comment(NEW, ACTIONS)
    github.intercept("PATCH", (429, {}, {"Retry-After": 30}), first=lambda: setattr(github, "head", NEWER))
    deliver(OLD, event)
    assert github.bodies == [NEW]


def test_a_token_that_cannot_read_the_pull_request_still_comments(github, event):
    github.intercept("GET .*/pulls/", NOT_ACCESSIBLE)
    deliver(NEW, event)
    assert github.bodies == [NEW]


@pytest.mark.parametrize("call", ["GET /user", "GET .*/comments", "GET .*/pulls/", "POST .*/comments"])
@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (429, "", {"Retry-After": 7}, 7),
        (403, "", {"Retry-After": 7, "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 2_000_000_000}, 7),
        (403, "", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1_000_040}, 40),
        (403, "You have exceeded a secondary rate limit.", {"X-RateLimit-Remaining": 900}, 60),
    ],
)
def test_rate_limits_are_waited_out(github, event, waits, call, status, message, headers, seconds):
    api.time.time = lambda: 1_000_000
    github.intercept(call, (status, {"message": message}, headers))
    deliver(NEW, event)
    assert waits == [seconds]
    assert github.bodies == [NEW]


@pytest.mark.parametrize("call", ["GET /user", "POST /graphql", "GET .*/comments", "POST .*/comments"])
def test_a_long_limit_ends_all_calls_at_once(github, event, waits, call):
    calls_so_far = []
    github.intercept(call, (403, {}, {"Retry-After": 3000}), first=lambda: calls_so_far.extend(github.requests))
    with pytest.raises(RunError, match="not posted"):
        deliver(NEW, event)
    assert (waits, github.requests) == ([], calls_so_far)


def test_waits_share_one_budget(github, event, waits):
    github.intercept("GET", (429, {}, {"Retry-After": 70}), times=9)
    with pytest.raises(RunError, match="too long to wait"):
        deliver(NEW, event)
    assert waits == [70, 70]


def test_a_server_that_keeps_failing_is_given_up_on(github, event):
    github.intercept("POST .*/comments", SERVER_ERROR, times=50)
    with pytest.raises(RunError, match="502 “Server Error”"):
        deliver(NEW, event)
    assert github.writes == ["POST"] * 4


def test_a_read_only_token_is_tried_once_and_explained(github, event):
    github.read_only = True
    with pytest.raises(RunError, match=r"403.*pull-requests: write"):
        deliver(NEW, event)
    assert github.writes == ["POST"]


def test_an_echoed_token_is_not_repeated(github, event):
    github.intercept("GET .*/comments", (400, {"message": f"{'x' * 110} {TOKEN} is odd"}))
    with pytest.raises(RunError) as raised:
        deliver(NEW, event)
    assert TOKEN[:6] not in str(raised.value)


@pytest.mark.parametrize("status", [200, 307])
def test_the_token_follows_no_link_or_redirect_to_another_origin(github, event, status):
    reached = []
    with serving(lambda request: reached.append(request) or (200, [])) as elsewhere:
        headers = {"Link": f'<{elsewhere}/page2>; rel="next"', "Location": elsewhere}
        github.intercept("GET .*/comments", (status, [], headers))
        with pytest.raises(RunError, match=r"another host|307"):
            deliver(NEW, event)
    assert (reached, github.writes) == ([], [])


def test_pages_that_loop_are_an_error(github, event):
    link = f'</repos/{REPOSITORY}/issues/{PULL}/comments?page=1>; rel="next"'
    github.intercept("GET .*/comments", (200, [], {"Link": link}), times=9)
    with pytest.raises(RunError, match="does not end"):
        deliver(NEW, event)


def test_a_page_of_html_is_not_an_empty_thread(github, event):
    github.intercept("GET .*/comments", (200, b"<html>Sign in</html>"))
    with pytest.raises(RunError, match="GITHUB_API_URL"):
        deliver(NEW, event)


def test_credentials_in_the_apis_url_do_not_replace_the_token(github, event):
    deliver(NEW, replace(event, api_url=event.api_url.replace("://", "://someone:password@")))
    assert github.bodies == [NEW]


def test_a_netrc_entry_does_not_replace_the_token(github, event, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    deliver(NEW, event)
    assert github.bodies == [NEW]


@pytest.mark.parametrize(("field", "variable"), [("token", "GITHUB_TOKEN"), ("api_url", "GITHUB_API_URL")])
def test_a_missing_variable_is_named(github, event, field, variable):
    with pytest.raises(RunError, match=variable):
        deliver(NEW, replace(event, **{field: None}))
    assert github.requests == []


def test_enterprise_urls(tmp_path):
    with mock_github(tmp_path, prefix="/api/v3") as github:
        github.login = "gatekeeper[bot]"
        github.add_comment(OLD, github.login)
        deliver(NEW, read_event(github.environment()))
    assert "POST /api/graphql" in github.requests
    assert (github.writes, github.bodies) == (["PATCH"], [NEW])


def test_markers_differ_by_manifest_and_suites_but_not_by_their_order():
    assert marker("a.yaml", ["x", "y"]) == marker("a.yaml", ["y", "x"])
    assert len({marker("a.yaml"), marker("b.yaml"), marker("a.yaml", ["x"]), marker("a.yaml", ["x", "y"])}) == 4
