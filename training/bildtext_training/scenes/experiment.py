"""An experiment: one TOML file that fully determines a training run. The field names here are its keys."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    Tag,
    ValidationError,
    model_validator,
)

from bildtext.errors import BildtextError
from bildtext.models.decoders.config import (
    DecoderConfig,
    DetectorConfig,
    RecurrentConfig,
    RoutingConfig,
    SearchConfig,
    SoftAttentionConfig,
    TransformerConfig,
    get_decoder_kind,
)
from bildtext.models.fusion import VisualFeatureConfig
from bildtext.models.repository import Backbone
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext_training.datasets.reading import DataSets

EXPERIMENTS_DIRECTORY = Path(__file__).parent / "experiments"
DEFAULT_EXPERIMENT_FILE = EXPERIMENTS_DIRECTORY / "news.toml"


def find_experiment_file(name: str | Path | None) -> Path:
    """Return `name` if it is a file, else the shipped experiment of that name; without `name`, the default one.

    Raises `BildtextError`, listing the shipped experiments, if there is no such file.
    """
    for path in [Path(name), EXPERIMENTS_DIRECTORY / f"{name}.toml"] if name else [DEFAULT_EXPERIMENT_FILE]:
        if path.is_file():
            return path
    shipped_names = ", ".join(sorted(path.stem for path in EXPERIMENTS_DIRECTORY.glob("*.toml")))
    raise BildtextError(f"{name} is neither a file nor one of the shipped experiments: {shipped_names}")


class _StrictModel(BaseModel):
    """An immutable table that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Schedule(_StrictModel):
    """The `[schedule]` table: the epochs and hyperparameters of maximum-likelihood training."""

    epochs: PositiveInt | None = None
    text_only_shares: tuple[float, ...] = ()
    """Instead of `epochs`, one entry per epoch: the fraction of the text-only captions that it also trains on."""
    patience: PositiveInt | None = None
    """Early stopping: end after this many epochs without a lower loss on the dev split, and keep the best."""
    language_shares: dict[str, float] = {}
    """By language, the fraction of its captions that an epoch uses; 1 by default."""
    batch_tokens: PositiveInt = 2560
    learning_rate: PositiveFloat = 0.004
    weight_decay: float = 0.1
    picture_noise: float = 0.5
    """The standard deviation of the Gaussian noise on the image features, relative to that of the features."""

    @model_validator(mode="after")
    def _check_epoch_count(self) -> Self:
        if bool(self.epochs) == bool(self.text_only_shares):
            raise ValueError("give either epochs or text_only_shares")
        return self

    @property
    def text_only_fractions(self) -> tuple[float, ...]:
        """For each epoch, the fraction of the text-only captions that it uses."""
        return (0,) * self.epochs if self.epochs else self.text_only_shares


class WordVectorConfig(_StrictModel):
    """The `[textual_cues]` table: the word vectors that initialize the decoder's embeddings, which stay trainable."""

    vectors: tuple[Literal["word2vec", "glove"], ...] = Field(min_length=1)
    """The sources of the vectors. Several are summed."""
    dimensions: PositiveInt = 50
    glove: dict[str, Path] = {}
    """By language, a GloVe file in the data directory. For any other language, GloVe is trained on the captions."""


class Adaptation(_StrictModel):
    """The `[adaptation]` table: the regularization of fitting the phrasebook's probes to labelled press photos."""

    stiffness: PositiveFloat = 0.1
    """The L2 penalty on the shift of the probes."""
    anchoring: float = 0.03
    """The penalty on changing the probe distribution of unlabelled photos."""


class Reward(_StrictModel):
    """The `[reward]` table: the hyperparameters of fine-tuning the decoder on CIDEr."""

    steps: PositiveInt = 400
    """The number of optimizer steps, which alternate between the languages."""
    photos: PositiveInt = 32
    """The number of photos per step."""
    samples: int = Field(6, ge=2)
    """The number of sampled sentences per photo."""
    learning_rate: PositiveFloat = 0.00025
    text_only_share: float = Field(0.3, ge=0, le=1)
    """The fraction of each step's photos that are text-only."""
    picture_noise: NonNegativeFloat = 0.7
    """As `Schedule.picture_noise`."""
    temperature: PositiveFloat = 0.6
    straying: NonNegativeFloat = 0.02
    """The penalty per nat by which a sentence has become more probable than under the fitted decoder."""
    unsupported: dict[str, NonNegativeFloat] = {}
    """By language, the penalty for each word that none of the photo's captions contains."""
    kept: float = Field(1.0, gt=0, le=1)
    """Interpolates from the fitted weights (0) to the fine-tuned ones (1). The midpoint often scores above both."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ToneConfig(RecurrentConfig):
    """The `[decoder]` table of a tone decoder, which can be trained but not exported."""

    kind: Literal["tone"] = "tone"
    method: Literal["injection", "cell"]


class Experiment(_StrictModel):
    """The content of an experiment file."""

    name: str = Field(pattern=r"^[a-z0-9-]+$")
    seed: int = 0
    vocabulary: dict[str, PositiveInt] = Field(min_length=1)
    """The languages, and the vocabulary size of each."""
    data: DataSets = DataSets.create_default()
    wording: Literal["wire", "plain", "terse"] = "wire"
    """The tokenizer: `WireTokenizer`, `PlainTokenizer`, or the latter with `terse`."""
    backbone: Backbone = Backbone()
    visual_cues: VisualFeatureConfig = VisualFeatureConfig()
    textual_cues: WordVectorConfig | None = None
    decoder: Annotated[DecoderConfig | Annotated[ToneConfig, Tag("tone")], Discriminator(get_decoder_kind)] = (
        TransformerConfig()
    )
    schedule: Schedule
    reward: Reward | None = None
    guide: DetectorConfig | None = None
    phrases: Path | None = None
    """A directory of phrase files to use instead of the shipped ones, relative to the experiment file."""
    adaptation: Adaptation | None = None
    """Without it, no press photos are needed or used."""
    search: SearchConfig = SearchConfig()
    choice: RoutingConfig = RoutingConfig()

    @model_validator(mode="after")
    def _check_compatibility(self) -> Self:
        """Raise `ValueError` unless the languages, features, word vectors and decoder can be used together."""
        if unsupported_languages := self.vocabulary.keys() - CONTENT_FILTERS.keys():
            raise ValueError(f"vocabulary has the language {min(unsupported_languages)!r}, which has no content filter")
        if self.visual_cues.grid != isinstance(self.decoder, SoftAttentionConfig):
            raise ValueError('visual_cues.grid = true and decoder.kind = "attention" require each other')
        word_width = self.decoder.width if isinstance(self.decoder, TransformerConfig) else self.decoder.word_width
        if self.textual_cues and (dimensions := self.textual_cues.dimensions) > word_width:
            raise ValueError(
                f"textual_cues.dimensions is {dimensions}, more than the decoder's word width {word_width}"
            )
        if isinstance(self.decoder, ToneConfig) and self.vocabulary.keys() != {"en"}:
            raise ValueError(f"tone is labelled in English only, but vocabulary has {sorted(self.vocabulary)}")
        return self

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read and validate a TOML file. Raises `BildtextError` if it is missing or invalid."""
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, ValidationError) as error:
            raise BildtextError(f"{path} is not a valid experiment: {error}") from error
