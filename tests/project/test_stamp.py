import json

from hypothesis import given
from hypothesis import strategies as st

from transpile.project.stamp import read_stamp, stamped

SOURCE = "0123456789ab"
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff"), min_size=1).map(lambda text: f"//{text}")


@given(TEXTS)
def test_a_checkout_on_another_system_is_no_edit(text):
    data = stamped(text, SOURCE)
    for saved in (data, data.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + data, data.rstrip()):
        assert (read_stamp(saved).source, read_stamp(saved).edited) == (SOURCE, False)


@given(TEXTS, st.booleans())
def test_any_addition_is_an_edit(text, at_end):
    data = stamped(text, SOURCE)
    assert read_stamp(data + b"x" if at_end else b"x\n" + data).edited


def test_stamped_json_is_json():
    data = stamped(json.dumps({"a": 1}, indent=2), SOURCE, json=True)
    assert json.loads(data)["a"] == 1
    assert not read_stamp(data).edited
    assert read_stamp(data.replace(b'"a": 1', b'"a": 2')).edited


def test_a_strangers_file_has_no_stamp():
    assert read_stamp(b"// mine, though it mentions a transpile-stamp\n") is None
