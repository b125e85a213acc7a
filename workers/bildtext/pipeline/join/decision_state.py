"""The combined effect of a photo's decisions. It depends on their set, never on their order of arrival."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from bildtext.schema.decisions import Decision


@dataclass(slots=True)
class DecisionState:
    """The result of applying one photo's decisions in sequence.

    A record is identified by its article's guid, or by None for the photo-only record.
    """

    latest_decisions: dict[str | None, Decision] = field(default_factory=dict)
    """The latest decision on each record."""
    added_articles: set[str] = field(default_factory=set)
    """The articles to which an editor assigned the photo."""
    reassignments: dict[str | None, Decision] = field(default_factory=dict)
    """The "change-article" decisions, by the record from which they moved the photo."""
    conflicting_ids: set[str] = field(default_factory=set)
    """The ids of the decisions whose editor had not seen the preceding decision."""
    last_number: int = 0
    """The highest sequence number; 0 if there is no decision."""

    @classmethod
    def from_decisions(cls, decisions: Iterable[Decision]) -> Self:
        """Apply one photo's `decisions` in the order of their number, time and id."""
        state = cls()
        for decision in sorted(decisions, key=lambda decision: (decision.number, decision.time, decision.id)):
            state._apply_decision(decision)
        return state

    def get_effective_decision(self, article_guid: str | None) -> Decision | None:
        """Return the latest decision on the record with `article_guid`.

        If it has none, return the decision on the photo-only record provided that it contains an editor's text: that
        text carries over to an article that arrives later.
        """
        photo_only_decision = self.latest_decisions.get(None)
        return self.latest_decisions.get(article_guid) or (
            photo_only_decision if _has_editor_text(photo_only_decision) else None
        )

    def is_overruled_elsewhere(self, article_guid: str | None) -> bool:
        """Return True if another record of the photo was rejected or edited, and this one was not approved since.

        A record that has an editor's text itself is never overruled.
        """
        decision = self.get_effective_decision(article_guid)
        objections = [
            other
            for guid, other in self.latest_decisions.items()
            if guid != article_guid and (other.action == "reject" or _has_editor_text(other))
        ]
        if decision and decision.approval:
            return not _has_editor_text(decision) and any(
                other.action != "accept" and other.number > decision.number for other in objections
            )
        return bool(objections)

    @property
    def removed_articles(self) -> set[str]:
        """The articles from which an editor moved the photo."""
        return set(filter(None, self.reassignments))

    @property
    def pinned_articles(self) -> set[str]:
        """The articles that stay matched whatever matching returns: assigned, edited or confirmed by an editor."""
        confirmed_articles = {
            article_guid
            for article_guid, decision in self.latest_decisions.items()
            if article_guid and decision.approval and (decision.approval.own or decision.approval.inferred)
        }
        return (self.added_articles | confirmed_articles) - self.removed_articles

    def _apply_decision(self, decision: Decision) -> None:
        """Update the state with the next `decision`. A "reopen" after "change-article" reverts the reassignment."""
        previous, article_guid, target_guid = (
            self.get_effective_decision(decision.article),
            decision.article,
            decision.target,
        )
        if decision.follows != (previous and previous.id):
            self.conflicting_ids.add(decision.id)
        self.last_number = decision.number
        if decision.action == "change-article":
            self.reassignments[article_guid] = decision
            self.reassignments.pop(target_guid, None)
            self.added_articles |= {target_guid} if target_guid else set()
            target_decision = self.get_effective_decision(target_guid)
            self.latest_decisions[target_guid] = (
                replace(decision, approval=target_decision.approval)
                if target_decision and _has_editor_text(target_decision)
                else decision
            )
        elif decision.action == "reopen" and previous and previous.action == "change-article":
            self.added_articles -= {previous.target}
            self.reassignments.pop(previous.article, None)
            photo_only_decision = self.latest_decisions.get(None)
            is_inherited = (
                article_guid is not None
                and photo_only_decision is not None
                and photo_only_decision.approval is previous.approval
            )
            self.latest_decisions[article_guid] = replace(
                decision, approval=None if is_inherited else previous.approval
            )
        else:
            self.latest_decisions[article_guid] = decision


def _has_editor_text(decision: Decision | None) -> bool:
    """Return True if `decision` approves a caption or alt text that an editor wrote."""
    return bool(decision and decision.approval and decision.approval.own)
