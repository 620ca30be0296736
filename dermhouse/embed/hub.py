"""A model's files, from a local folder or the Hugging Face hub."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache

from dermhouse.errors import DermhouseError

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # its download helper, hf_xet, reads this too
constants.HF_HUB_DISABLE_TELEMETRY = True  # the library read the variable when it was first imported
# Some hosts set years, to mean no limit. Past 24 days, the hub's HTTP library overflows and no download starts.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)


class OutOfReach(DermhouseError):
    """The hub may have the model, but did not give it to this machine."""


def folder_with(source: str | Path, wanted: Sequence[Sequence[str]]) -> tuple[Path, str | None]:
    """A folder that has one file of each group in `wanted`, and its commit if `source` names a hub repository.

    A cached file is used without asking the hub, so a model loads offline and does not change under its user.
    """
    if isinstance(source, Path):
        if not source.is_dir():
            raise DermhouseError(f"{source} is not a folder. Name the folder that holds the model's files.")
        for alternatives in wanted:
            first_in(source, alternatives)
        return source, None
    page = f"https://huggingface.co/{source}"
    offline = f"Or run `hf download {source} --local-dir DIR` on another machine, and copy that folder here."
    try:
        folder = _download(source, wanted)
    except errors.GatedRepoError as error:
        raise OutOfReach(
            f"{source} is gated. Accept its terms at {page}, run `hf auth login`, and try again. {offline}"
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise DermhouseError(
            f"There is no model at {page}. Check the spelling; if it is private, run `hf auth login`."
        ) from error
    except DermhouseError:
        raise
    except Exception as error:  # the hub's client passes on the errors of whichever HTTP library it uses
        raise OutOfReach(
            f"Could not download {page} ({in_brief(error.__cause__ or error)}). Check the connection, and if the "
            f"model is gated, accept its terms there and run `hf auth login`. {offline}"
        ) from error
    return folder, folder.name


def first_in(folder: Path, alternatives: Sequence[str]) -> Path:
    for name in alternatives:
        if (folder / name).is_file():
            return folder / name
    raise DermhouseError(f"{folder} has no {' or '.join(alternatives)}. Copy all of the model's files into it.")


def in_brief(error: BaseException) -> str:
    """A library's error, cut short enough to quote."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:240]


def _download(repo: str, wanted: Sequence[Sequence[str]]) -> Path:
    """The cache's folder for the commit that the first file came from, which is also the folder's name."""
    folder = _download_first(repo, wanted[0], None).parent
    for alternatives in wanted[1:]:
        file = _download_first(repo, alternatives, folder.name)
        if file.name.endswith(".index.json"):
            for shard in set(json.loads(file.read_bytes())["weight_map"].values()):
                _download_first(repo, [shard], folder.name)
    return folder


def _download_first(repo: str, alternatives: Sequence[str], revision: str | None) -> Path:
    for name in alternatives:
        if isinstance(cached := try_to_load_from_cache(repo, name, revision=revision), str):
            return Path(cached)
    for name in alternatives:
        try:
            return Path(hf_hub_download(repo, name, revision=revision))
        except errors.LocalEntryNotFoundError:  # the hub did not answer, which is not to say that it lacks the file
            raise
        except errors.EntryNotFoundError:
            continue
    raise DermhouseError(
        f"https://huggingface.co/{repo} has no {' or '.join(alternatives)}. "
        "Check that it is an image model, and that its prefix (timm:, hf: or open_clip:) names its library."
    )
