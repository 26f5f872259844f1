"""What the builders share: getting the original files, by download or from a folder, and storing records.

A download comes from a fixed commit, and is refused unless its data files match their SHA-256 checksums. An
archive's own bytes are not checked, since GitHub may compress the same commit differently. Single files'
checksums are in `checksums.tsv`, and an archive's in its builder's `CHECKSUMS`. A refused download is fetched
afresh at the next try.

Local files are held to no checksum, and splits are built from whichever are there. Their build is kept in
`from_folders` in TFDS's data folder, which is safe to delete.
"""

import abc
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds
from tensorflow_datasets.core.download.download_manager import NonMatchingChecksumError
from tensorflow_datasets.core.download.extractor import ExtractError
from tensorflow_datasets.core.utils import gcs_utils

from kdc.datasets.tfds import examples
from kdc.errors import DataError
from kdc.records import Conversation, Utterance

Record = Utterance | Conversation
Files = dict[str, list[Path]]  # By split.
DOWNLOAD_ERRORS = (tfds.download.DownloadError, ExtractError, NonMatchingChecksumError, OSError)


def without_gcs() -> AbstractContextManager[None]:
    """Keep TFDS from looking for metadata or a prepared copy on Google Cloud Storage."""
    return tfds.core.utils.temporary_assignment(gcs_utils, "_is_gcs_disabled", True)


def split_patterns(template: str) -> dict[str, str]:
    """A pattern for each TFDS split, with train, dev or test in place of `{}`."""
    return {
        split: template.format(split.replace("validation", "dev"))
        for split in ("train", "validation", "test")
    }


def checksum(root: Path, paths: Iterable[Path]) -> str:
    """A digest of files' names and contents: what `sha256sum FILES | sha256sum` prints in `root`."""
    listing = hashlib.sha256()
    for name in sorted({path.relative_to(root).as_posix() for path in paths}):
        with (root / name).open("rb") as file:
            listing.update(os.fsencode(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n"))
    return listing.hexdigest()


class Corpus(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder that downloads its original files, or takes them from `folder`.

    Args:
        folder: A copy of the corpus's repository, or of the data folder in it. What is built from it is kept
            under a hash of the files, so a new builder sees an edit.
        data_dir: Where TFDS keeps what it downloads and builds.
        **kwargs: As for any TFDS builder.
    """

    VERSION = tfds.core.Version("1.0.0")
    HOMEPAGE: ClassVar[str]
    LICENSE: ClassVar[str]
    CITATION: ClassVar[str]
    URL: ClassVar[str]  # One commit's zip archive or, with a final slash, its data folder.
    DATA_FOLDER: ClassVar[str]  # Within the repository.
    PATTERNS: ClassVar[dict[str, str]]  # A glob for each split's files, within the data folder.
    # GitHub may compress an archive anew, so its files are checked instead: a `checksum` for each glob.
    # Files that are downloaded one by one are in checksums.tsv.
    CHECKSUMS: ClassVar[dict[str, str]]

    def __init__(
        self,
        *,
        folder: str | os.PathLike[str] | None = None,
        data_dir: str | os.PathLike[str] | None = None,
        **kwargs: Any,
    ) -> None:
        self.folder = None if folder is None else Path(folder).expanduser().resolve()
        arguments = {"folder": self.folder, "data_dir": data_dir, **kwargs}
        if self.folder:
            self._digest = self._hash(self.folder)
            data_dir = (
                tfds.core.Path(data_dir or tfds.core.constants.DATA_DIR) / "from_folders" / self._digest
            )
        with without_gcs():
            super().__init__(data_dir=data_dir, **kwargs)
        self._original_state = arguments  # What TFDS pickles.

    def download_and_prepare(self, **kwargs: Any) -> None:
        """As for any TFDS builder, but only the corpus's own host is contacted."""
        with without_gcs():
            super().download_and_prepare(**kwargs)

    @property
    @abc.abstractmethod
    def record(self) -> type[Record]:
        """What an example is."""

    @classmethod
    def config_for(cls, record: type[Record]) -> str | None:
        """The config to use for `record`s when none is named."""
        return None

    @abc.abstractmethod
    def _read(self, path: Path, split: str) -> Iterable[Record]:
        """The records of `split` in one original file."""

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=examples.features(self.record),
            supervised_keys=("text", "label") if self.record is Utterance else None,
            homepage=self.HOMEPAGE,
            license=self.LICENSE,
            citation=self.CITATION,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator[Any]]:
        files = self.original_files(dl_manager)
        splits = {split: list(self.records(paths, split)) for split, paths in files.items()}
        if self.folder and self._hash(self.folder) != self._digest:
            raise DataError(self.folder, "the files changed after this builder was made. Make a new one.")
        if not any(splits.values()):
            raise DataError(self.folder or self.URL, f"the files hold no {self.info.full_name} examples.")
        if self.record is Utterance:
            labels = {row.label for rows in splits.values() for row in rows if isinstance(row, Utterance)}
            self.info.features["label"].names = sorted(filter(None, labels))
        return {split: self._generate_examples(records) for split, records in splits.items() if records}

    def _generate_examples(self, records: list[Record]) -> Iterator[tuple[int, dict[str, Any]]]:
        for index, record in enumerate(records):
            yield index, examples.encode(record, index)

    def original_files(self, manager: tfds.download.DownloadManager | None = None) -> Files:
        """Those in the folder, or else the downloaded ones, which are checked and cached."""
        if self.folder:
            return self._find(self.folder)
        return self._download(manager or self._make_download_manager(None, tfds.download.DownloadConfig()))

    def records(self, paths: list[Path], split: str) -> Iterator[Record]:
        """The records of `split` in some original files."""
        for path in paths:
            try:
                yield from self._read(path, split)
            except DataError:
                raise
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                cause = f"{error} is missing" if isinstance(error, KeyError) else error
                raise DataError(path, f"not in the format of {self.HOMEPAGE}: {cause}") from error

    def _download(self, manager: tfds.download.DownloadManager) -> Files:
        if self.URL.endswith("/"):
            paths = manager.download({split: self.URL + name for split, name in self.PATTERNS.items()})
            return {split: [Path(path)] for split, path in paths.items()}
        archive = Path(manager.download(self.URL))
        try:
            return self._extract(archive, manager)
        except (ExtractError, NonMatchingChecksumError, OSError):
            for cached in (archive, Path(f"{archive}.INFO")):  # Or TFDS would reuse them at the next try.
                cached.unlink()
            raise

    def _extract(self, archive: Path, manager: tfds.download.DownloadManager) -> Files:
        zipped = tfds.download.Resource(path=archive, extract_method=tfds.download.ExtractMethod.ZIP)
        extracted = Path(manager.extract(zipped))
        data = next(extracted.iterdir()) / self.DATA_FOLDER
        for pattern, expected in self.CHECKSUMS.items():
            if checksum(data, data.glob(pattern)) != expected:
                shutil.rmtree(extracted)
                raise NonMatchingChecksumError(f"{self.URL}: {pattern} differs from the original.")
        return self._find(data)

    @classmethod
    def _find(cls, folder: Path) -> Files:
        for root in (folder / cls.DATA_FOLDER, folder):
            files = {split: sorted(root.glob(pattern)) for split, pattern in cls.PATTERNS.items()}
            if any(files.values()):
                return files
        wanted = ", ".join(dict.fromkeys(cls.PATTERNS.values()))
        raise DataError(folder, f"expected a folder with files of {cls.HOMEPAGE}: {wanted}")

    @classmethod
    def _hash(cls, folder: Path) -> str:
        return checksum(folder, chain.from_iterable(cls._find(folder).values()))[:16]
