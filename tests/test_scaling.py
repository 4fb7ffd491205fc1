"""Two processes under `accelerate launch`, and the GPU."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from fairexplain import api
from fairexplain.workspace.catalog import open_study
from tests import replicas
from tests.support import ROOT, free_port, run_process, strict_json

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


def launch(*arguments):
    command = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
        "--num_machines=1",
    ]
    command += [f"--main_process_port={free_port()}", "--mixed_precision=no", "--dynamo_backend=no", "-m"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [*command, *map(str, arguments)],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_a_sharded_audit_equals_the_single_one_and_replicas_stay_equal(small, tmp_path):
    launch("tests.replicas", tmp_path)
    for rank in (0, 1):
        pd.testing.assert_frame_equal(
            pd.read_parquet(tmp_path / f"{rank}-of-2.parquet"), replicas.measured(small), atol=1e-3
        )
    first, second = (load_file(tmp_path / f"{rank}-of-2.safetensors") for rank in (0, 1))
    assert any(name.startswith("network/") for name in first), "the adversary is among them"
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_the_train_command_makes_one_model_and_prints_once(small):
    made = strict_json(launch("fairexplain.cli", "train", "--study", "small", "--method", "ad+ibm", "--json"))
    assert list(open_study("small").models) == ["vanilla", made["model"]]
    assert [job["state"] for job in api.jobs()] == ["done"]


@pytest.mark.gpu
@pytest.mark.skipif(not GPU, reason="needs a GPU")
@pytest.mark.parametrize("explainer", ["attention", "occlusion", "gradients"])
def test_the_gpu_agrees_with_the_cpu(small, explainer):
    text = "The lamp in my dorm is lovely, but it keeps sticking."
    command = ("explain", text, "--study", "small", "--explainer", explainer, "--json")
    on_gpu = strict_json(run_process(*command, env=os.environ | {"FAIREXPLAIN_DEVICE": GPU}).stdout)["models"][0]
    on_cpu = api.explain(text, study="small", explainer=explainer).to_dict()["models"][0]
    assert np.allclose(on_gpu["scores"], on_cpu["scores"], atol=1e-4)
    assert on_gpu["probabilities"] == pytest.approx(on_cpu["probabilities"], abs=1e-4)


@pytest.mark.gpu
@pytest.mark.skipif(not GPU, reason="needs a GPU")
def test_a_model_trained_on_the_gpu_is_as_good_as_on_the_cpu(small):
    command = ("train", "--study", "small", "--method", "ad+parity+cbe+ibm+pairing", "--name")
    for device in (GPU, "cpu"):
        assert run_process(*command, device, env=os.environ | {"FAIREXPLAIN_DEVICE": device}).returncode == 0
    _, on_gpu, on_cpu = api.audit(study="small").table()["Accuracy"]
    assert on_gpu == pytest.approx(on_cpu, abs=0.1)
