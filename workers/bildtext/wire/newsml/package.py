"""Determines which photos of a NewsML-G2 packageItem belong to which article."""

from collections.abc import Mapping

from bildtext.wire.newsml.content import get_item_class
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.markup import Element, add_element
from bildtext.wire.parsing.text import clean_text


def add_member_classes(package: Element, kind_by_guid: Mapping[str, str]) -> None:
    """Add an itemClass from `kind_by_guid` to each itemRef in `package` that lacks one, in place.

    The package can then be parsed without the items that were sent in the same message.
    """
    for reference in package.iter("{*}itemRef"):
        if not get_item_class(reference) and (kind := kind_by_guid.get(_get_referenced_guid(reference))):
            add_element(reference, "itemClass", qcode=f"ninat:{kind}")


def parse_ties(package: Element) -> tuple[tuple[str, str], ...]:
    """Return the (photo guid, article guid) pairs that the groups of `package` define.

    A photo belongs to the article of its group, or else of the nearest ancestor group, or else to the package's main
    article. A group with several articles is a list, such as a top ten, and links none of its photos.
    """
    groups = package.findall("{*}groupSet/{*}group") or [package]
    members = {group: _get_members(group) for group in groups}
    group_by_id = {group.get("id"): group for group in groups}
    parents = {
        group_by_id[reference.get("idref")]: group
        for group in groups
        for reference in group.iterfind("{*}groupRef")
        if reference.get("idref") in group_by_id
    }
    main_articles = [
        guid for group in groups if "main" in group.get("role", "").lower() for guid in members[group]["text"]
    ]
    default_articles = main_articles or [guid for group in groups for guid in members[group]["text"]]
    articles_by_group = {
        group: guids_by_kind["text"] for group, guids_by_kind in members.items() if guids_by_kind["text"]
    }
    ties = []
    for group in groups:
        visited: dict[Element, None] = {}
        ancestor: Element | None = group
        while ancestor is not None and ancestor not in articles_by_group and ancestor not in visited:
            visited[ancestor] = None
            ancestor = parents.get(ancestor)
        article_guids = default_articles if ancestor is None else articles_by_group.get(ancestor, default_articles)
        articles_by_group.update(dict.fromkeys(visited, article_guids))
        if len(article_guids) == 1:
            ties += [(photo_guid, article_guids[0]) for photo_guid in members[group]["picture"]]
    return tuple(dict.fromkeys(ties))


def _get_members(group: Element) -> dict[str, list[str]]:
    """Return the distinct guids that `group` references directly, under the keys "text" and "picture"."""
    members: dict[str, dict[str, None]] = {"text": {}, "picture": {}}
    for reference in group.iterfind("{*}itemRef"):
        guid, kind = _get_referenced_guid(reference), get_item_class(reference)
        if kind in members and 0 < len(guid) <= limits.MAX_GUID_LENGTH:
            members[kind][guid] = None
    return {kind: list(guids) for kind, guids in members.items()}


def _get_referenced_guid(reference: Element) -> str:
    return clean_text(reference.get("residref") or reference.get("guidref"))
