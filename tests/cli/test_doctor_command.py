import json
from importlib import metadata

import pytest

from aateam_server import bundle


@pytest.fixture
def doctor(aateam):
    def run(*arguments):
        code, out, _ = aateam("doctor", "--json", *arguments)
        report = json.loads(out)
        assert report["ok"] == (not code)
        assert report["ok"] == all(check["status"] != "broken" for check in report["checks"])
        return {check["name"]: f"{check['status']}: {check['detail']}" for check in report["checks"]}

    return run


def test_an_install_without_hfo_is_sound_and_told_how_to_get_it(doctor, monkeypatch):
    monkeypatch.delenv("HFO_HOME", raising=False)
    found = doctor()
    assert found["packages"].startswith("ok: grpcio ")
    assert "CPUExecutionProvider" in found["onnxruntime providers"]
    assert found["hfo"].startswith("missing: HFO was not found. Build it")
    assert all(found[f"bundle {name}"].startswith("ok") for name in bundle.shipped_names())


def test_each_fault_is_reported_with_its_mend(doctor, monkeypatch, tmp_path):
    (tmp_path / "hfo").mkdir()
    (tmp_path / "hfo" / bundle.MANIFEST).write_text("{")
    monkeypatch.setattr(bundle, "SHIPPED", tmp_path)
    monkeypatch.setenv("HFO_HOME", str(tmp_path))
    monkeypatch.setattr(metadata, "requires", lambda _: ["numpy>=2", "absent", "gone; extra == 'train'"])
    found = doctor()
    assert found["packages"] == "broken: Not installed: absent. In aateam's folder, run: pip install ."
    assert found["extra train"].startswith("missing: Not installed: gone.")
    assert found["extra train"].endswith("pip install '.[train]'")
    assert found["bundle hfo"].startswith("broken: Bundle")
    assert "has no bin/rcssserver" in found["hfo"]


@pytest.mark.hfo
def test_teams_are_checked(doctor, tmp_path):
    (tmp_path / "teams.toml").write_text('[teams]\ngood = "/bin/sh {port}"\nbad = "/no/such {port}"\n')
    found = doctor("--teams", str(tmp_path / "teams.toml"))
    assert found["team agent2d"] == "ok: comes with HFO"
    assert found["team good"] == "ok: /bin/sh {port}"
    assert found["team bad"].startswith("broken: Cannot run '/no/such'")
    assert "private network" in found
