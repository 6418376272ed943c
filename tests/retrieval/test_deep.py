import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from skimage import data

from retrieval.descriptors import deep
from retrieval.descriptors.deep import model_descriptor
from retrieval.errors import InputError
from retrieval.registry import BatchDescriptor, find

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TINY_VISION = {**TINY, "image_size": 32, "patch_size": 8}


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch", reason="the deep extra is not installed")
    return pytest.importorskip("transformers", reason="the deep extra is not installed")


@pytest.fixture(scope="module")
def photographs():
    return [data.astronaut()[::2, ::2].copy(), data.chelsea()[::2, ::2].copy()]


@pytest.fixture
def save(transformers, tmp_path):
    """Writes a model to a folder, with a preprocessor for 32×32 pixels."""

    def write(model):
        model.save_pretrained(tmp_path)
        (tmp_path / "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor", "size": 32}')
        return str(tmp_path)

    return write


@pytest.fixture
def tiny_vit(transformers):
    return transformers.ViTForImageClassification(transformers.ViTConfig(**TINY_VISION)).eval()


def prepared(image):
    import torch

    pixels = np.asarray(Image.fromarray(image).resize((32, 32), Image.Resampling.BILINEAR), np.float32) / 127.5 - 1
    return torch.from_numpy(pixels).permute(2, 0, 1)[None]


def unit(tensor):
    return (tensor / tensor.norm()).detach().numpy()


def test_listing_the_methods_does_not_import_torch():
    code = "import sys, retrieval.descriptors.deep; sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_without_the_extra_the_error_gives_the_command(monkeypatch, photographs):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'pip install "\.\[deep\]"'):
        model_descriptor("mine", "someone/something").describe(photographs)


def test_the_version_follows_the_source_and_a_folders_files(tmp_path):
    versions = [model_descriptor("mine", source).version for source in ("a/b", "a/c")]
    for name, content in [("model.safetensors", "1"), ("model.safetensors", "2"), ("preprocessor_config.json", "3")]:
        (tmp_path / name).write_text(content)
        versions.append(model_descriptor("mine", str(tmp_path)).version)
    assert len(set(versions)) == 5
    assert model_descriptor("other", str(tmp_path)).version == versions[-1]


def test_a_classifier_without_a_pooler_gives_its_class_token(tiny_vit, save, photographs):
    describe = pickle.loads(pickle.dumps(model_descriptor("mine", save(tiny_vit)).describe))
    expected = [unit(tiny_vit.vit(prepared(image)).last_hidden_state[0, 0]) for image in photographs]
    np.testing.assert_allclose(describe(photographs), expected, atol=2e-3)


def test_an_image_and_text_model_gives_its_image_embedding(transformers, save, photographs):
    model = transformers.CLIPModel(
        transformers.CLIPConfig(text_config={**TINY, "vocab_size": 9}, vision_config=TINY_VISION, projection_dim=6)
    )
    expected = unit(model.visual_projection(model.vision_model(prepared(photographs[0])).pooler_output))
    np.testing.assert_allclose(model_descriptor("mine", save(model)).describe(photographs[:1]), expected, atol=2e-3)


def test_a_masked_autoencoder_sees_the_whole_image(transformers, save, photographs):
    folder = save(transformers.ViTMAEModel(transformers.ViTMAEConfig(**TINY_VISION)))
    first, second = model_descriptor("mine", folder).describe(photographs[:1] * 2)
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_new_weights_in_a_folder_are_loaded(tiny_vit, save, photographs):
    before = model_descriptor("mine", save(tiny_vit)).describe(photographs)
    tiny_vit.vit.layernorm.weight.data *= -1
    np.testing.assert_allclose(model_descriptor("mine", save(tiny_vit)).describe(photographs), -before, atol=1e-6)


def test_threads_share_one_model_and_awkward_images_pass(tiny_vit, save):
    describe = model_descriptor("mine", save(tiny_vit)).describe
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (*shape, 3), dtype=np.uint8) for shape in [(1, 1), (3, 3), (1, 640), (640, 3)]]
    loads = deep._network.cache_info().misses
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(describe, [[image] for image in images])))
    assert deep._network.cache_info().misses == loads + 1
    np.testing.assert_allclose(alone, describe(images), atol=1e-5, equal_nan=False)


@pytest.mark.parametrize("fault", ["absent", "empty", "truncated", "pickled", "incomplete", "text", "custom code"])
def test_an_unusable_model_is_explained(fault, transformers, tiny_vit, save, tmp_path, photographs):
    import torch
    from safetensors.torch import load_file, save_file

    source = save(transformers.BertModel(transformers.BertConfig(**TINY)) if fault == "text" else tiny_vit)
    weights = tmp_path / "model.safetensors"
    if fault in ("absent", "empty"):
        (tmp_path / "empty").mkdir()
        source = str(tmp_path / fault)
    elif fault == "truncated":
        weights.write_bytes(weights.read_bytes()[:1000])
    elif fault == "pickled":
        torch.save(tiny_vit.state_dict(), tmp_path / "pytorch_model.bin")
        weights.unlink()
    elif fault == "incomplete":
        save_file({key: value.clone() for key, value in load_file(weights).items() if "cls" not in key}, weights)
    elif fault == "custom code":
        (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
        (tmp_path / "config.json").write_text(
            '{"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}'
        )
    with pytest.raises(InputError, match=r"Cannot load .* as an image model"):
        model_descriptor("mine", source).describe(photographs)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "length"), [("resnet50", 2048), ("dinov2", 384)])
def test_the_real_models_recognise_a_mirrored_photograph(name, length, transformers, photographs):
    vectors = find(BatchDescriptor, name).describe([*photographs, photographs[1][:, ::-1].copy()])
    assert (vectors.shape, vectors.dtype) == ((3, length), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[1] @ vectors[2] > 0.85
    assert vectors[1] @ vectors[0] < 0.5


def test_a_real_model_is_the_same_by_id_and_by_folder(transformers, photographs):
    from huggingface_hub import snapshot_download

    source = "google/vit-base-patch16-224"
    by_id = model_descriptor("vit", source).describe(photographs[:1])
    folder = snapshot_download(source, allow_patterns=["config.json"])
    assert by_id.shape == (1, 768)
    np.testing.assert_allclose(model_descriptor("vit", folder).describe(photographs[:1]), by_id, atol=1e-6)
