import pytest

from gateway.common.hosts import parse_host
from gateway.toolrunner.network.line import bare_addresses, named_hosts


@pytest.mark.parametrize(
    ("line", "host", "is_named"),
    [
        ("curl 'https://ann:word@Site.test./a'", "site.test:443", True),
        ("curl https://site.test/other.test", "other.test:443", False),
        ("curl https://site.test", "site.test:22", False),
        ("scp a.txt pi@nas:/tmp", "nas:22", True),
        ("psql -h localhost -p 5433", "localhost:5433", True),
        ("psql -h localhost -p 5433", "localhost:2375", False),
        ("curl http://[::1]:8080/", "127.0.0.1:8080", True),
        ("curl http://пример.test/", "xn--e1afmkfd.test:80", True),
        ("sh status.sh", "status.sh:443", False),
        ("ls * *.test", "site.test:443", False),
    ],
)
def test_which_hosts_a_line_names(tmp_path, line, host, is_named):
    (tmp_path / "status.sh").touch()

    assert any(each.covers(parse_host(host)) for each in named_hosts(line, tmp_path)) == is_named


def test_only_an_address_outside_a_url_is_bare():
    line = "adb connect 203.0.113.5:5555; curl http://203.0.113.6:80/"

    assert [*map(str, bare_addresses(line))] == ["203.0.113.5:5555"]


@pytest.mark.parametrize("text", ["", "a b", "site.test:http", "site.test:99999", "a.*.test", "http://"])
def test_what_is_no_host_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="such as"):
        parse_host(text)
