"""How much one visitor may ask for, on their own machine and in public."""

from collections.abc import Collection
from dataclasses import dataclass

from retrieval import archives, images
from retrieval.config import Config
from retrieval.errors import InputError
from retrieval.registry import BatchDescriptor

MB = 10**6
QUERY_BYTES = 100 * MB
"""The largest file that the API takes as a query."""

PUBLIC_FEATURES = 8
PUBLIC_SIZES = {"bow": 2048, "vlad": 64, "whiten": 256}
PUBLIC_IMAGES = 20_000
"""A larger collection is searched in public only under the configurations that its host chose."""


@dataclass(frozen=True)
class Limits:
    upload_bytes: int
    """For one visitor, archives counted unpacked. So is `upload_files`."""
    upload_files: int
    all_upload_bytes: int
    pixels: int
    idle_seconds: float
    """After this long without a request, a visitor's uploads are deleted."""
    sweep_configs: int
    job_seconds: float
    jobs_per_visitor: int
    """In each lane."""
    memory: int
    """For indexes and results."""


LOCAL = Limits(
    upload_bytes=archives.MAX_BYTES,
    upload_files=archives.MAX_FILES,
    all_upload_bytes=5 * archives.MAX_BYTES,
    pixels=images.MAX_PIXELS,
    idle_seconds=7 * 86400,
    sweep_configs=5000,
    job_seconds=float("inf"),
    jobs_per_visitor=4,
    memory=3000 * MB,
)
PUBLIC = Limits(
    upload_bytes=500 * MB,
    upload_files=3000,
    all_upload_bytes=10_000 * MB,
    pixels=64_000_000,
    idle_seconds=3600,
    sweep_configs=64,
    job_seconds=600,
    jobs_per_visitor=2,
    memory=1000 * MB,
)


def refusal(what: str) -> InputError:
    return InputError(f"This app is public, so it does not {what}. Run CBIR Lab on your own machine for that.")


def check_public(config: Config, images: int, offered: Collection[Config], uploaded: bool) -> None:
    """Refuse what would download a model or tie the server up. Whatever the host offers is allowed."""
    if uploaded and images > PUBLIC.upload_files:  # one file of CIFAR's format holds thousands
        raise refusal(f"index uploads of more than {PUBLIC.upload_files:,} images")
    if config.expanded in {own.expanded for own in offered}:
        return
    if images > PUBLIC_IMAGES:
        raise refusal(f"build new indexes of more than {PUBLIC_IMAGES:,} images")
    if len(config.features) > PUBLIC_FEATURES:
        raise refusal(f"fuse more than {PUBLIC_FEATURES} features")
    hosted = [step for own in offered for step in own.steps]
    for step in config.steps:
        name = step.method.name
        if step.key in [own.key for own in hosted]:
            continue
        if isinstance(step.method, BatchDescriptor):
            raise refusal(f"load the model {name!r}")
        if step.size > (largest := PUBLIC_SIZES.get(name, 256)):
            raise refusal(f"go beyond {name}{largest}")
        for param in step.method.params:
            if isinstance(param.default, int) and step.params[param.name] > (most := max(2 * param.default, 64)):
                raise refusal(f"take {param.name} of {name} above {most}")
