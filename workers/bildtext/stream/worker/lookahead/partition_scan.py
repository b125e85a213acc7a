"""What the look-ahead knows about the uncommitted messages of one partition."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class PartitionScan:
    """Tracks the offsets that are still to scan. The newest come first, so that a backlog does not delay them."""

    end_offset: int = 0
    unscanned_ranges: list[range] = field(default_factory=list)
    """In ascending order."""
    article_offsets: set[int] = field(default_factory=set)
    """The scanned messages with an article or a package that is not known to be indexed."""
    tags_by_offset: dict[int, set[str]] = field(default_factory=dict)
    """The tags through which each scanned message can still become urgent."""

    def update_bounds(self, uncommitted: range) -> None:
        """Add the new offsets of `uncommitted` to those to scan, and forget the offsets before it."""
        ranges = [*self.unscanned_ranges, range(self.end_offset, uncommitted.stop)]
        self.unscanned_ranges = list(
            filter(None, (range(max(old.start, uncommitted.start), old.stop) for old in ranges))
        )
        self.end_offset = uncommitted.stop
        self.article_offsets -= {offset for offset in list(self.article_offsets) if offset < uncommitted.start}
        self.tags_by_offset = {
            offset: tags for offset, tags in self.tags_by_offset.items() if offset >= uncommitted.start
        }

    def get_next_range(self, max_count: int) -> range:
        """Return up to `max_count` of the newest unscanned offsets; an empty range if there are none."""
        return self.unscanned_ranges[-1][-max_count:] if self.unscanned_ranges else range(0)

    def mark_scanned(self, offsets: range) -> None:
        """Remove `offsets`, the last non-empty result of `get_next_range`, from those to scan."""
        if remainder := range(self.unscanned_ranges.pop().start, offsets.start):
            self.unscanned_ranges.append(remainder)

    @property
    def first_article_offset(self) -> int:
        """The first offset that may hold an unindexed article, or the end offset if there is none."""
        return min([*self.article_offsets, *(offsets.start for offsets in self.unscanned_ranges), self.end_offset])
