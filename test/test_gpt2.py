"""The GPT-2 example, on a tiny model with random weights."""

import json
import shutil
import sys

import numpy as np
import pytest
from harness import ROOT, run_command
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from meshcc.runtime import Device

EXAMPLE = ROOT / "examples" / "gpt2"
sys.path.insert(0, str(EXAMPLE))
import generate  # noqa: E402
import reference  # noqa: E402
from checkpoint import Checkpoint, Sizes  # noqa: E402
from network import Network  # noqa: E402

pytestmark = pytest.mark.slow


WORDS = [f"w{number}" for number in range(101)]
CONFIG = {"n_layer": 2, "n_embd": 36, "n_head": 3, "vocab_size": len(WORDS), "n_positions": 40}
# No side divides a size of the model, and the weights take twice the SRAM.
SMALL_MESH = {"width": 5, "height": 2, "sram_bytes": 7168, "offwafer_gib": 1}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    random = np.random.default_rng(0)
    shapes = Sizes(
        layers=2, embedding=36, hidden=144, heads=3, vocabulary=101, positions=40, epsilon=1e-5
    ).list_shapes()
    tensors = {f"transformer.{name}": random.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}
    tensors |= {name: 0.1 * tensor for name, tensor in tensors.items() if name.endswith("bias")}  # or one token wins
    save_file(tensors, directory / "model.safetensors")
    (directory / "config.json").write_text(json.dumps(CONFIG))
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, unk_token="none"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(directory / "tokenizer.json"))
    return directory


def test_the_command_gives_the_text_of_the_reference_and_its_figures(directory, tmp_path):
    stats = tmp_path / "stats.json"
    words = "--model", directory, "--prompt", "w7 w8 w99", "--tokens", 5, "--stats", stats, "--check"
    result = run_command(sys.executable, EXAMPLE / "generate.py", *words)
    model = Checkpoint(str(directory))
    tokens = [7, 8, 99]
    for _ in range(5):
        tokens.append(reference.predict_tokens(model, tokens)[-1])
    assert len(set(tokens[3:])) > 1
    assert result.stdout.split() == [WORDS[token] for token in tokens[3:]]
    assert "NumPy chooses the same tokens" in result.stderr
    statistics = json.loads(stats.read_text())
    phases = [statistics["gpt2"][name] for name in ("prompt", "decoding")]
    assert [phase["tokens"] for phase in phases] == [3, 4]
    assert sum(phase["tokens"] * phase["cycles_a_token"] for phase in phases) == pytest.approx(statistics["cycles"])
    assert sum(phase["tokens"] * phase["joules_a_token"] for phase in phases) == pytest.approx(
        statistics["energy_joules"]
    )


def test_halves_from_off_the_wafer_give_the_features_of_the_reference(directory):
    """The text has more positions than a head has threads."""
    model = Checkpoint(str(directory), half=True)
    device = Device(SMALL_MESH)
    prompt = list(range(3, 100, 8))
    network = Network(model, device, prompt, len(prompt) + 1)
    for _ in prompt:
        network.read()
    network.choose()
    features = network.features.to_numpy().ravel()[: CONFIG["n_embd"]]
    np.testing.assert_allclose(features, reference.compute_features(model, prompt)[-1], atol=1e-4)
    assert network.tokens[-1] == reference.predict_tokens(model, prompt)[-1]
    assert sum(launch.offwafer["bytes_in"] for launch in device.launches[-17:]) > 0


def remove_tensor(directory):
    tensors = load_file(directory / "model.safetensors")
    del tensors["transformer.ln_f.bias"]
    save_file(tensors, directory / "model.safetensors")


def change_config(**changes):
    return lambda directory: (directory / "config.json").write_text(json.dumps(CONFIG | changes))


def truncate_file(name):
    return lambda directory: (directory / name).write_bytes((directory / name).read_bytes()[:50])


@pytest.mark.parametrize(
    ("damage", "words", "message"),
    [
        (shutil.rmtree, [], "is not a model's directory: it lacks config.json, model.safetensors, tokenizer.json"),
        (truncate_file("config.json"), [], "config.json: "),
        (truncate_file("model.safetensors"), [], "model.safetensors: "),
        (truncate_file("tokenizer.json"), [], "tokenizer.json: "),
        (remove_tensor, [], "has no tensor 'ln_f.bias'"),
        (change_config(n_positions=41), [], "'wpe.weight' has the shape [40, 36], not [41, 36]"),
        (change_config(n_head=5), [], "'n_head' must divide 'n_embd'"),
        (change_config(activation_function="relu"), [], "'activation_function' must be 'gelu_new', not 'relu'"),
        (None, ["--prompt", ""], "the prompt is empty"),
        (None, ["--prompt", "unheard"], "the tokenizer cannot read the prompt"),
        (None, ["--tokens", "41"], "too long for the model's 40 positions"),
        (None, ["--set", "offwafer_gb=1"], "did you mean 'offwafer_gib'"),
        (None, ["--set", "width=wide"], "'width'"),
        (None, ["--set", "width=1", "--set", "height=2"], "offwafer_gib"),
    ],
)
def test_bad_input_gets_an_error(directory, tmp_path, monkeypatch, capsys, damage, words, message):
    copy = shutil.copytree(directory, tmp_path / "model")
    if damage:
        damage(copy)
    monkeypatch.setattr(sys, "argv", ["generate.py", "--model", str(copy), "--prompt", "w1", *words])
    assert generate.main() == 1
    output = capsys.readouterr()
    assert message in output.err
    assert not output.out
