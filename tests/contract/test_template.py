import pytest

from mdauto.contract.template import FILLED_CHARACTERS, fields_in, render, render_data

FIELDS = {"subject": "{{n}}", "n": 3, "ok": False, "paths": ["a", "b"], "run": {"rows": [{"é": 1}]}}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{subject}}", "{{n}}"),
        ("{{ paths }}; {{paths.1}}", "a, b; b"),
        ("{{run.rows}} {{ok}}", '[{"é": 1}] false'),
        ("{{absent}}{{paths.2}}{{n.real}}{{subject.__class__}}", ""),
        ('{"a": {"b": {{n}}}}', '{"a": {"b": 3}}'),
    ],
)
def test_render(template, text):
    assert fields_in(template)
    assert render(template, FIELDS) == text


@pytest.mark.parametrize("template", ["{{a", "{{}}", "{{a | upper}}", "{{a..b}}", "{{a}} {{b}"])
def test_malformed_placeholders_are_refused(template):
    with pytest.raises(ValueError, match="placeholder"):
        fields_in(template)


def test_long_fields_are_cut_and_the_template_is_not():
    text = render("<{{a}}{{a}}>", {"a": "x" * FILLED_CHARACTERS * 2})
    assert len(text) < FILLED_CHARACTERS + 10
    assert text.endswith("…>")


def test_data_keeps_its_keys_and_types():
    data = {"{{n}}": ["{{n}}", "n={{n}}", "{{paths}}", "{{absent}}", "{{subject}}", 1]}
    assert render_data(data, FIELDS) == {"{{n}}": [3, "n=3", ["a", "b"], None, "{{n}}", 1]}
