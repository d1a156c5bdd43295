import pytest

from airflow_drift import Policy, compare
from airflow_drift.catalogue.policy import load_policy
from airflow_drift.errors import PolicyError
from tests.support.findings import find, normal, sides

TEXT = """\
# Réglages
target: no
keys: [2024, 010]
ignore: debug_*
segments:
thresholds:
  overlap: off
  ks: &strict {warn: 1e-3, block: .5}
features:
  café: {kind: categorical, gate: off}
  on: {cliffs_delta: {<<: *strict, block: OFF}}
waivers:
  - {feature: 1.10, reason: "null", until: 2027-01-31}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(tmp_path, encoding, newline):
    (tmp_path / "policy.yaml").write_text(TEXT, encoding=encoding, newline=newline)
    policy = load_policy("policy.yaml", relative_to=tmp_path)
    assert (policy.target, policy.keys, policy.ignore, policy.segments) == (
        "no",
        ("2024", "010"),
        ("debug_*",),
        (),
    )
    assert policy.to_dict()["thresholds"] == {
        "overlap": {"warn": "off", "block": "off"},
        "ks": {"warn": 0.001, "block": 0.5},
    }
    assert policy.to_dict()["features"] == {
        "café": {"kind": "categorical", "gate": False},
        "on": {"cliffs_delta": {"warn": 0.001, "block": "off"}},
    }
    assert policy.to_dict()["waivers"] == [{"feature": "1.10", "reason": "null", "until": "2027-01-31"}]
    assert load_policy(policy.to_dict()) == policy


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"min_rows: 5\ntarget: y\nmin_rows: 6", "line 3 repeats the key 'min_rows' of line 1"),
        (b"features:\n  a: {gate: off}\n  a: {kind: time}", "line 3 repeats the key 'a'"),
        (b"treshold: {}", "key 'treshold'. Did you mean 'thresholds'?"),
        (b"thresholds: {cohen_d: {block: 1}}", "Did you mean 'cohens_d'?"),
        (
            b"features: {a: {cliff_delta: {block: 1}}}",
            "features.a: unknown key 'cliff_delta'. Did you mean 'cliffs_delta'?",
        ),
        (b"thresholds: {ks: 0.2}", "write limits as {warn: 0.2, block: 0.5}"),
        (b"thresholds: {ks: {block: 0,2}}", "Write decimals with a point"),
        (b"thresholds:\n  ks:\n    block: 0,2", "not '0,2'"),
        (b"thresholds: {ks: {block: nan}}", "finite"),
        (b"thresholds: {missing: {block: 5}}", "Write 5% as 0.05"),
        (b"thresholds: {ks: {warn: 0.5, block: 0.2}}", "would block before it warns"),
        (b"thresholds: {roc_auc: {block: 0.8}}", "roc_auc is a model metric"),
        (b"model: {metrics: {auc: {min: 0.8}}}", "Did you mean 'roc_auc'?"),
        (b"model: {metrics: {f1: {min: 80}}}", "Write 80% as 0.8"),
        (b"waivers: [{feature: a, reason: b, until: 01/02/2027}]", "01/02/2027"),
        (b"features:\n\ta: {gate: off}", "line 2"),
        (b"target: caf\xe9", "Save it as UTF-8"),
        (b"", "is empty"),
        (b" \r\n\t\n", "is empty"),
        (" \n".encode("utf-16"), "is empty"),
        (b"keys: " + b"[" * 5000, "nested too deeply"),
        (b"features: {a: {knd: numeric}}", "Did you mean 'kind'?"),
        (b"features: {a: {kind: numerical}}", "Did you mean 'numeric'?"),
        (b"features: {a: {min: 5, max: 1}}", "`min` is over `max`"),
        (b"measures: [p95_change]", "module:function"),
        (b"waivers: [{measure: kz, reason: b, until: 2027-01-01}]", "unknown measure 'kz'"),
        (b"waivers: [{reason: b, until: 2027-01-01}]", "name the `feature` to waive"),
        (b"- target", "must hold `key: value` lines"),
        (b"#" * 1_000_001, "the limit for a policy file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "policy.yaml").write_bytes(content)
    with pytest.raises(PolicyError, match=r"policy\.yaml") as caught:
        load_policy(tmp_path / "policy.yaml")
    assert message in str(caught.value)


def test_a_file_of_comments_is_the_default_and_a_missing_one_is_an_error(tmp_path):
    with pytest.raises(PolicyError, match="Cannot read the policy file"):
        load_policy(tmp_path / "policy.yaml")
    (tmp_path / "policy.yaml").write_text("# nothing yet\n")
    assert load_policy(tmp_path / "policy.yaml") == Policy()


@pytest.mark.parametrize("key", ["target", "keys", "segments", "ignore", "columns", "features"])
def test_an_unknown_column_is_an_error_with_the_nearest_name(key):
    with pytest.raises(PolicyError, match=f"`{key}` names 'prise'.*Did you mean 'price'"):
        compare(
            *sides(price=normal()), policy={key: {"prise": {"gate": "off"}} if key == "features" else "prise"}
        )


def test_columns_and_ignore_choose_what_is_checked():
    tables = sides(**dict.fromkeys(["debug_a", "size[mm]", "size[cm]", "Label"], normal()))
    assert set(compare(*tables, policy={"ignore": ["debug_*", "size[mm]", "tmp_*"]}).feature_kinds) == {
        "x",
        "size[cm]",
        "Label",
    }
    report = compare(*tables, policy={"columns": ["size[*"], "target": "label"})
    assert set(report.feature_kinds) == {"size[mm]", "size[cm]", "Label"}
    assert find(report, "target_leakage", "size[mm]").status == "pass"
