import pytest

from eruptcast import UserError
from eruptcast.monitoring.notify import find_targets


def test_a_file_adds_its_addresses_to_the_environments_and_none_is_kept_in_the_clear(tmp_path, monkeypatch):
    monkeypatch.setenv("ERUPTCAST_NOTIFY", "json://127.0.0.1:1/secret-one")
    (listed := tmp_path / "notify.txt").write_text("# duty officers\njson://127.0.0.1:1/secret-two\n")
    targets = find_targets(str(listed))
    assert len(targets) == 2 and "secret" not in "".join(targets)


@pytest.mark.parametrize("content", [None, "", "not an address with a secret"])
def test_a_file_with_no_address_is_refused_without_being_quoted(tmp_path, content):
    if content is not None:
        (tmp_path / "notify.txt").write_text(content)
    with pytest.raises(UserError, match=r"monitor\.notify_file") as refusal:
        find_targets(str(tmp_path / "notify.txt"))
    assert "secret" not in str(refusal.value)
