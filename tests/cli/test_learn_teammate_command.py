import json
import shutil

from servers import Server, until

from aateam_client import connect
from aateam_server.bundle import find_bundle, read_bundle


def test_a_running_server_picks_up_a_learnt_type_and_names_it(aateam, tmp_path):
    folder, recording = shutil.copytree(find_bundle("embedded"), tmp_path / "mine"), tmp_path / "mine.csv.gz"
    with Server(folder, "--watch-s=0.05") as server, connect(server.address, deadline_ms=None) as old:
        play = "play", f"--server={server.address}", "--bundle=mine", "--teammate=deep-playmaker", "--json"
        aateam(*play, "--episodes=100", "--lanes=20", f"--record={recording}")
        old.step([0.0] * 18)
        learn = "learn-teammate", str(recording), "--name=playmaker", f"--bundle={folder}", f"--out={folder}"

        assert "--overwrite" in aateam(*learn)[2]
        assert read_bundle(folder).checksum == read_bundle("embedded").checksum
        assert json.loads(aateam(*learn, "--overwrite", "--json")[1])["episodes"] == 100
        until(lambda: server.events("reloaded"))

        old.end_episode()
        assert list(old.step([0.0] * 18).belief) == [*old.experts, "playmaker"]
        later = json.loads(aateam(*play, "--episodes=40", "--lanes=4", "--seed=1")[1])
        assert later["belief"]["playmaker"] > 0.8
